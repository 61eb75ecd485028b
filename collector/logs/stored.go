package logs

import (
	"cmp"
	"maps"
	"slices"
	"sort"
)

// A poll may write so many bytes of topic records for each log, and at least the minimum.
const (
	storedBytesPerLog = 32
	minStoredBytes    = 64 << 10
)

// fixedBytesPerLog is about what a log's epoch, end and rate take.
const fixedBytesPerLog = 20

// Record is what must outlive a restart of one topic's logs. Store the latest of each
// topic as JSON, delete it when Gone, and hand all back to NewTracker. Its JSON is
// part of the state file's format.
type Record struct {
	Topic   string  `json:"topic"`
	Gone    bool    `json:"-"`
	TopicID TopicID `json:"topic_id,omitzero"`
	Logs    []byte  `json:"logs,omitempty"`   // see packer
	Epochs  []int32 `json:"epochs,omitempty"` // the leader epochs, by partition

	Rates   *storedRates `json:"rates,omitempty"`
	Changes ChangeEvents `json:"changes,omitempty"`
}

// noEpoch stands in a Record for one that is not known.
const noEpoch = -1

// worthStoring leaves out the dates of a group that keeps up, so that a calm cluster writes nothing.
func (u Unread) worthStoring(log *LogHistory, now Instant) bool {
	d := u.Date
	datedOld := d.Known() && now.Since(d.Arrived) > recent
	boundedOld := d.state() == bounded && d.Stamped() != Never && now.Since(d.Stamped()) > recent
	return (datedOld || boundedOld) && max(u.Offset, log.Start) < log.End
}

// storeTopics gives the records of the topics that have changed, those stored longest ago first.
func (t *Tracker) storeTopics() {
	if t.readPolls > GoneAfter {
		for _, name := range slices.Sorted(maps.Keys(t.restored)) {
			t.records = append(t.records, Record{Topic: name, Gone: true})
		}
		clear(t.restored)
	}
	var changed []*TopicHistory
	logs := 0
	for _, h := range t.topics {
		logs += len(h.logs)
		// Without an id, a topic that is recreated while we are down would get the old one's ages.
		if (h.changed || h.ratesDrifted(t)) && h.Current != nil && h.ID != (TopicID{}) {
			changed = append(changed, h)
		}
	}
	t.storeBudget = min(t.storeBudget, 0) + max(minStoredBytes, storedBytesPerLog*logs)
	slices.SortFunc(changed, func(a, b *TopicHistory) int {
		return cmp.Or(cmp.Compare(a.storedAt, b.storedAt), cmp.Compare(a.Current.Name, b.Current.Name))
	})
	for _, h := range changed {
		if t.storeBudget <= 0 {
			return
		}
		record := h.record(t)
		t.records = append(t.records, record)
		t.storeBudget -= len(record.Logs) + fixedBytesPerLog*len(h.logs)
	}
}

// record holds, for each log with an old backlog, our samples of E and the dates of its groups' oldest unread records.
func (h *TopicHistory) record(t *Tracker) Record {
	dates := make([][]datedOffset, len(h.logs))
	for _, r := range h.readers {
		for i := range r.Partitions() {
			u := r.Unread(i)
			if log := h.Log(u.Partition); u.worthStoring(log, t.Now) {
				if dates[u.Partition] == nil {
					dates[u.Partition] = make([]datedOffset, 0, len(h.readers))
				}
				dates[u.Partition] = append(dates[u.Partition], u.Date.at(max(u.Offset, log.Start)))
			}
		}
	}
	epochs := make([]int32, len(h.logs))
	packed := packer{skew: t.Skew}
	for i := range h.logs {
		log := &h.logs[i]
		epochs[i] = noEpoch
		if log.epoch.Known && log.epochEnd == log.End { // Otherwise E was read in a later epoch than the one we know.
			epochs[i] = log.epoch.Value
		}
		if log.storedEnd = 0; len(dates[i]) == 0 {
			continue
		}
		slices.SortFunc(dates[i], func(a, b datedOffset) int {
			return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(b.arrived, a.arrived), cmp.Compare(b.stamped, a.stamped))
		})
		distinct := slices.CompactFunc(dates[i], func(a, b datedOffset) bool { return a.offset == b.offset })
		packed.log(storedLog{partition: i, end: log.End, at: log.At, arrivals: log.arrivals, dates: distinct})
		log.storedEnd = log.End
	}
	h.changed, h.storedAt = false, t.polls
	return Record{Topic: h.Current.Name, TopicID: h.ID, Logs: packed.bytes, Epochs: epochs, Rates: h.ratesToStore(t), Changes: h.changes}
}

// restore takes in an earlier run's record, after this run's first reading of the logs.
func (h *TopicHistory) restore(record Record, t *Tracker) {
	if h.storedAt = t.polls; record.TopicID != h.ID {
		return
	}
	h.changes = record.Changes
	if record.Rates != nil {
		h.restoreRates(record.Rates, t)
	}
	h.restored = make([][]datedOffset, len(h.logs))
	for stored := range unpack(record.Logs) {
		log := h.Log(int32(stored.partition))
		if epochEnd, asked := h.Current.EpochEnds[int32(stored.partition)]; asked && log.Read && epochEnd >= 0 && epochEnd < stored.end {
			log.Truncated = &Truncation{From: epochEnd, To: stored.end, At: t.Now}
			h.changed = true
			continue
		}
		if !log.Read || log.End < stored.end || t.Now < stored.at { // it was truncated, or our clock was set back
			continue
		}
		log.arrivals, log.storedEnd, h.restored[stored.partition] = stored.arrivals, stored.end, stored.dates
		if log.End > stored.end {
			log.arrivals.add(arrival{upTo: log.End, after: stored.at, by: t.Now}, t.options.PollInterval, t.arrivalsPerLog)
		}
	}
}

// restoredDate returns the last that an earlier run had at or below an offset, or zero.
func (h *TopicHistory) restoredDate(partition int32, offset int64) datedOffset {
	if h.restored == nil {
		return datedOffset{}
	}
	dates := h.restored[partition]
	if i := sort.Search(len(dates), func(i int) bool { return dates[i].offset > offset }); i > 0 {
		return dates[i-1]
	}
	return datedOffset{}
}
