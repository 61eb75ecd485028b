package logs

import (
	"math"
	"time"
)

// TopicHistory is what the polls of this run have shown of a topic's logs.
type TopicHistory struct {
	ID       TopicID
	Current  *Topic // It is nil if this poll did not read the topic.
	Retained int64  // offsets in the logs that this poll read

	tracker    *Tracker
	firstSeen  Instant
	lastRead   Instant // the last poll at which a group read it, or else firstSeen
	missed     int     // polls in a row that did not list it
	logs       []LogHistory
	readers    []Reader // in this poll
	timestamps timestampCheck

	readAt    Instant   // the last poll that read it
	retention Retention // as last known
	changes   ChangeEvents

	followed bool           // Its Traffic is reported.
	newest   []newestRecord // by partition, while it is followed

	restored [][]datedOffset // by partition, during the first poll of this run
	storedAt int             // the poll that last gave its record, or 0
	changed  bool            // since then

	ratesStoredAt Instant
	storedRate    float64 // the sum of its logs' earlier rates, as stored
}

// Partitions returns how many the topic has.
func (h *TopicHistory) Partitions() int32 { return int32(len(h.logs)) }

// Log returns a partition's history. One that the topic does not have is never Read. The topic may be nil.
func (h *TopicHistory) Log(partition int32) *LogHistory {
	if h == nil || int(partition) >= len(h.logs) {
		return &LogHistory{}
	}
	return &h.logs[partition]
}

// Offsets are a log's at one poll.
type Offsets struct {
	Start, Stable, End int64
	At                 Instant
}

// InTransaction reports whether a transaction is open.
func (o Offsets) InTransaction() bool { return o.Stable < o.End }

// ReadableEnd is where a consumer at that offset must stop: the last stable offset, unless it has already passed that.
func (o Offsets) ReadableEnd(committed int64) int64 {
	if committed <= o.Stable {
		return o.Stable
	}
	return o.End
}

func (o Offsets) unreadShare(from int64) float64 {
	return float64(o.End-max(from, o.Start)) / float64(max(1, o.End-o.Start))
}

// Truncation is the offsets that a new leader did not have, up to but not including To. They will be used again.
type Truncation struct {
	From, To int64
	At       Instant // the poll that found it
}

// LogHistory follows one partition.
type LogHistory struct {
	Offsets         // as last read
	Before  Offsets // as read the time before, or zero

	Read      bool        // by this poll
	Replaced  bool        // This poll found that its offsets no longer mean what they did.
	Truncated *Truncation // the latest that leader epochs have proved, or nil

	FirstSeen, GrewAt Instant
	TransactionEnd    int64   // The marker of the last transaction that a poll saw open is below this.
	IdleEnd           int64   // E during the log's last long idleness
	ResumedAt         Instant // the poll that saw that idleness end

	asking       bool // A probe is unanswered.
	stampless    bool // The last search found no timestamp.
	probed       bool // in this poll
	rateRestored bool
	doubt        Doubt

	epoch    Maybe[int32] // the last leader epoch that is known to have cut nothing off
	epochEnd int64        // E when it was last read in that epoch

	rate    float64 // offsets a second
	earlier earlierRate
	growth  *sizeGrowth // where a size limit applies

	storedEnd int64 // Its record dates the offsets below this.
	needed    int64 // the lowest offset that a group may yet ask the age of
	arrivals  arrivals
	points    points
}

// observe takes in the topic's logs, and writes their rates into them.
func (h *TopicHistory) observe(topic *Topic, t *Tracker) {
	recreated := h.ID != topic.ID && h.ID != TopicID{} && topic.ID != TopicID{}
	h.ID, h.Current, h.missed, h.Retained = topic.ID, topic, 0, 0
	topic.Window = topic.Retention.Time
	if recreated && len(topic.Partitions) < len(h.logs) {
		h.logs, h.newest = h.logs[:len(topic.Partitions)], nil
	}
	if missing := len(topic.Partitions) - len(h.logs); missing > 0 {
		if len(h.logs) > 0 && !recreated {
			h.noteChange(ChangeEvent{Kind: PartitionsAdded, From: int64(len(h.logs)), To: int64(len(topic.Partitions))}, t)
		}
		h.logs = append(h.logs, make([]LogHistory, missing)...)
	}
	h.noteRetention(topic.Retention, t)
	for i := range h.logs {
		history := &h.logs[i]
		if recreated {
			*history = LogHistory{Replaced: true}
		}
		if i >= len(topic.Partitions) || !topic.Partitions[i].IsRead() {
			continue
		}
		log := &topic.Partitions[i]
		epochEnd, answered := topic.EpochEnds[int32(i)]
		if answered && epochEnd >= 0 && epochEnd < history.epochEnd {
			*history = LogHistory{Truncated: &Truncation{From: epochEnd, To: history.epochEnd, At: t.Now}}
			h.changed = h.changed || h.storedAt != 0
		}
		history.doubt = history.doubt.After(log.End.Value < history.End && history.At != t.Previous)
		if history.doubt.Rejects() {
			log.End, log.Stable = Maybe[int64]{}, Maybe[int64]{}
			continue
		}
		history.observe(log, t)
		if answered || !history.epoch.Known || log.Epoch <= history.epoch.Value {
			history.epoch, history.epochEnd = Some(log.Epoch), history.End
		}
		h.Retained += history.End - history.Start
		h.timestamps.observe(topic, i, history, t)
		if topic.Retention.Bytes.Known {
			topic.Window = Shorter(topic.Window, history.observeSize(log, topic.Retention, t))
		}
	}
}

// pollsToShowAPurge covers a few refreshes of the sizes.
const pollsToShowAPurge = 8

// observeSize returns how long the size limit keeps a record at today's rate.
func (h *LogHistory) observeSize(log *Log, retention Retention, t *Tracker) Maybe[time.Duration] {
	if h.growth == nil {
		h.growth = &sizeGrowth{}
	}
	if h.Before.At != Never {
		h.growth.dailyRate = Average(h.growth.dailyRate, h.End-h.Before.End, t.Now.Since(h.Before.At), t.Now.Since(h.FirstSeen), 24*time.Hour)
	}
	log.DailyRate = float32(h.growth.dailyRate)
	log.BytesPerOffset = h.growth.bytesPerOffset(log, retention)
	log.SizeAtMost = log.SizeAtMost && t.Now.Since(h.FirstSeen) < pollsToShowAPurge*t.options.PollInterval
	if log.SizeAtMost {
		return Maybe[time.Duration]{}
	}
	return TimeToCover(float64(retention.Bytes.Value), log.Rate.Value*log.BytesPerOffset)
}

func (h *LogHistory) observe(log *Log, t *Tracker) {
	log.Start.Value = min(log.Start.Value, log.End.Value) // A truncation can come between the two reads.
	now := Offsets{Start: log.Start.Value, Stable: log.End.Value, End: log.End.Value, At: t.Now}
	if log.Stable.Known {
		now.Stable = log.Stable.Value
	}
	if now.End < h.End { // The epoch stays, since its end may yet show this to be a truncation.
		*h = LogHistory{Replaced: true, epoch: h.epoch, epochEnd: h.epochEnd}
	}
	h.Before, h.Offsets, h.Read, h.needed = h.Offsets, now, true, math.MaxInt64
	if h.InTransaction() || h.Before.InTransaction() {
		h.TransactionEnd = h.End
	}
	if h.Before.At == Never {
		h.FirstSeen, h.GrewAt = t.Now, t.Now
		h.arrivals = arrivals{older: arrival{upTo: now.End, by: t.Now}}
		return
	}
	if h.Grew() {
		h.arrivals.add(arrival{upTo: now.End, after: h.Before.At, by: t.Now}, t.options.PollInterval, t.arrivalsPerLog)
		if t.Now.Since(h.GrewAt) > t.options.StallWindow/2 {
			h.IdleEnd, h.ResumedAt = h.Before.End, t.Now
		}
		h.GrewAt = t.Now
	}
	written, span, watched := now.End-h.Before.End, t.Now.Since(h.Before.At), t.Now.Since(h.FirstSeen)
	h.rate = Average(h.rate, written, span, watched, t.options.TrendWindow/2)
	h.averageEarlierRate(written, span, t)
	log.Rate = Some(h.rate)
}

// WasReadAt reports whether one of its last two readings was at that poll.
func (h *LogHistory) WasReadAt(poll Instant) bool {
	return poll != Never && (h.At == poll || h.Before.At == poll)
}

// Grew reports whether E rose between its last two readings.
func (h *LogHistory) Grew() bool { return h.Before.At != Never && h.End > h.Before.End }

// Arrival returns the polls between which an offset below E arrived. After is Never for one that is older than our samples.
func (h *LogHistory) Arrival(offset int64) (after, by Instant) {
	between := h.arrivals.bracket(offset)
	return between.after, between.by
}

// endPoll drops what no group needs.
func (h *LogHistory) endPoll() {
	if h.Read {
		h.arrivals.dropBelow(max(h.needed, h.Start))
		h.points.dropUnused()
	}
	h.Read, h.Replaced, h.asking, h.probed = false, false, false, false
}
