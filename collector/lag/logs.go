package lag

import (
	"math"
	"time"
)

// topicHistory is what earlier polls showed of a topic's logs.
type topicHistory struct {
	id      TopicID
	current *Topic // nil if this poll did not read it
	missed  int    // polls in a row that did not list it
	window  Maybe[time.Duration]
	logs    []logHistory
}

// extent is a log's offsets at one poll.
type extent struct {
	start, stable, end int64
	at                 instant
}

func (e extent) inTransaction() bool { return e.stable < e.end }

// logHistory follows one partition.
type logHistory struct {
	extent        // as last read
	before extent // as read the time before, or zero

	read     bool // by this poll
	replaced bool // this poll found it recreated or truncated
	asking   bool // a probe is unanswered
	probes   uint8
	doubt    doubt

	firstSeen instant
	rate      float64 // offsets a second

	needed   int64 // the lowest offset that a group may yet ask the age of
	arrivals arrivals
	points   points
}

// observe takes in the topic's logs, and writes their rates into them.
func (h *topicHistory) observe(topic *Topic, t *Tracker) {
	recreated := h.id != topic.ID && h.id != TopicID{} && topic.ID != TopicID{}
	h.id, h.current, h.missed, h.window = topic.ID, topic, 0, topic.Retention.Time
	if missing := len(topic.Partitions) - len(h.logs); missing > 0 {
		h.logs = append(h.logs, make([]logHistory, missing)...)
	}
	for i := range h.logs {
		history := &h.logs[i]
		if recreated {
			*history = logHistory{replaced: true}
		}
		if i >= len(topic.Partitions) || !topic.Partitions[i].read() {
			continue
		}
		log := &topic.Partitions[i]
		if history.doubt.holdsBack(log.End.Value < history.end && history.at != t.previous) {
			log.End, log.Stable = Maybe[int64]{}, Maybe[int64]{}
			continue
		}
		history.observe(log, t)
		if capacity := topic.capacity(log); capacity.Known {
			h.window = shorter(h.window, timeToCover(capacity.Value, log.Rate.Value))
		}
	}
}

func shorter(a, b Maybe[time.Duration]) Maybe[time.Duration] {
	if !a.Known || b.Known && b.Value < a.Value {
		return b
	}
	return a
}

// log returns a partition's history. One that the topic does not have is never read.
func (h *topicHistory) log(partition int32) *logHistory {
	if h == nil || int(partition) >= len(h.logs) {
		return &logHistory{}
	}
	return &h.logs[partition]
}

func (h *logHistory) observe(log *Log, t *Tracker) {
	log.Start.Value = min(log.Start.Value, log.End.Value) // a truncation can come between the two reads
	now := extent{start: log.Start.Value, stable: log.End.Value, end: log.End.Value, at: t.now}
	if log.Stable.Known {
		now.stable = log.Stable.Value
	}
	if now.end < h.end {
		*h = logHistory{replaced: true}
	}
	h.before, h.extent, h.read, h.needed = h.extent, now, true, math.MaxInt64
	if h.before.at == never {
		h.firstSeen = t.now
		h.arrivals = arrivals{older: arrival{upTo: now.end, by: t.now}}
		return
	}
	if h.grew() {
		h.arrivals.add(arrival{upTo: now.end, after: h.before.at, by: t.now}, t.options.PollInterval, t.arrivalsPerLog)
	}
	// A plain mean until the trend window is full, and a moving one from then on.
	if step := t.now.since(h.before.at); step > 0 {
		weight := min(1, step.Seconds()/min(t.now.since(h.firstSeen), t.options.TrendWindow/2).Seconds())
		h.rate += weight * (float64(now.end-h.before.end)/step.Seconds() - h.rate)
	}
	log.Rate = Some(h.rate)
}

// wasReadAt reports whether one of its last two readings was at that poll.
func (h *logHistory) wasReadAt(poll instant) bool {
	return poll != never && (h.at == poll || h.before.at == poll)
}

func (h *logHistory) grew() bool { return h.before.at != never && h.end > h.before.end }

// endPoll drops what no group needs.
func (h *logHistory) endPoll() {
	if h.read {
		h.arrivals.dropBelow(max(h.needed, h.start))
		h.points.dropUnused()
	}
	h.read, h.replaced, h.asking = false, false, false
}
