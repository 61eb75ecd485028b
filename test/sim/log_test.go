package sim

import (
	"sort"
	"time"
)

type batchKind uint8

const (
	records batchKind = iota // what a read_committed consumer receives
	aborted
	marker
)

const (
	markerBytes = 78
	none        = -1 // no offset
)

// batch is the offsets from the previous batch's end up to its own, with one timestamp.
type batch struct {
	end  int64
	at   time.Duration
	kind batchKind
}

type segment struct {
	base, bytes int64
	first, last time.Duration // timestamps
}

// partition is one log on a broker.
type partition struct {
	topic *topic
	index int
	share float64 // of the topic's traffic

	replicas []int32 // the leader first; nil for round robin

	start, end int64
	batches    []batch // deleted ones too, for the truth
	segments   []segment
	readers    []*reader

	open     int64 // where the producer's transaction began, or none
	openedAt time.Duration
	aborting bool
	hung     int64 // where a hung transaction began, or none
}

func (p *partition) append(now time.Duration, kind batchKind, count int64) {
	bytes := count * p.topic.recordBytes
	if kind == marker {
		bytes = markerBytes
	}
	if p.shouldRoll(now, bytes) {
		p.segments = append(p.segments, segment{base: p.end, first: now})
	}
	active := &p.segments[len(p.segments)-1]
	active.bytes += bytes
	active.last = now
	p.end += count
	p.batches = append(p.batches, batch{p.end, now, kind})
}

func (p *partition) shouldRoll(now time.Duration, bytes int64) bool {
	if len(p.segments) == 0 {
		return true
	}
	active := p.segments[len(p.segments)-1]
	return active.bytes+bytes > p.topic.segmentBytes || now-active.first > p.topic.segmentTime
}

// stable returns the last stable offset.
func (p *partition) stable() int64 {
	stable := p.end
	if p.open != none {
		stable = p.open
	}
	if p.hung != none {
		stable = min(stable, p.hung)
	}
	return max(stable, p.start)
}

// size counts whole segments, including what lies below the log start.
func (p *partition) size() (bytes int64) {
	for _, s := range p.segments {
		bytes += s.bytes
	}
	return bytes
}

// checkRetention deletes whole segments, oldest first. The active one can go too.
func (p *partition) checkRetention(now time.Duration) {
	t := p.topic
	for len(p.segments) > 0 {
		oldest, next := p.segments[0], p.end
		if len(p.segments) > 1 {
			next = p.segments[1].base
		}
		purged := len(p.segments) > 1 && next <= p.start
		expired := t.retention > 0 && now-oldest.last > t.retention
		oversize := t.retentionBytes > 0 && p.size()-oldest.bytes >= t.retentionBytes
		if !purged && !expired && !oversize {
			return
		}
		p.segments = p.segments[1:]
		for _, r := range p.readers {
			r.noteDeletion(now, next, expired)
		}
		p.start = max(p.start, next)
	}
}

// deleteRecords moves the log start at once. The segments stay until the next retention check.
func (p *partition) deleteRecords(before int64) { p.start = max(p.start, before) }

// batchAt returns the index of the batch that holds an offset, or len(batches) at the end.
func (p *partition) batchAt(offset int64) int {
	return sort.Search(len(p.batches), func(i int) bool { return p.batches[i].end > offset })
}

func (p *partition) base(i int) int64 {
	if i == 0 {
		return 0
	}
	return p.batches[i-1].end
}

// firstRecord returns the first offset in [from, to) that is neither a marker nor aborted, and its timestamp.
func (p *partition) firstRecord(from, to int64) (offset int64, at time.Duration) {
	for i := p.batchAt(from); i < len(p.batches); i++ {
		offset = max(from, p.base(i))
		if offset >= to {
			break
		}
		if p.batches[i].kind == records {
			return offset, p.batches[i].at
		}
	}
	return none, 0
}

// offsetForTime answers ListOffsets by timestamp, which matches markers and aborted records too.
func (p *partition) offsetForTime(t time.Duration) (offset int64, at time.Duration) {
	i := sort.Search(len(p.batches), func(i int) bool { return p.batches[i].end > p.start && p.batches[i].at >= t })
	if i == len(p.batches) {
		return none, 0
	}
	return max(p.start, p.base(i)), p.batches[i].at
}

// offsetOfMaxTimestamp answers ListOffsets for the largest timestamp, which ignores the log start.
func (p *partition) offsetOfMaxTimestamp() (offset int64, at time.Duration) {
	if len(p.segments) == 0 {
		return none, 0
	}
	at = p.batches[len(p.batches)-1].at
	return p.base(sort.Search(len(p.batches), func(i int) bool { return p.batches[i].at >= at })), at
}
