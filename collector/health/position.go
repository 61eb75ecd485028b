package health

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// Position has the figures of a group on one partition. What could not be read, or does not
// apply, is unknown.
type Position struct {
	Partition int32
	Owner     *logs.Member // nil with no owner

	Start, Committed, End logs.Maybe[int64]
	Lag, Lost, Backlog    logs.Maybe[int64]
	Age, Headroom         logs.Maybe[time.Duration]
	Used                  logs.Maybe[float64]

	Log         *logs.Log // nil if it was not read
	Change      Change
	Uncommitted bool

	// Place is the first offset that the group has yet to read: C, after any markers.
	// With no commit it is the first that we saw arrive.
	Place int64
	// Behind says that Place is below E, whether or not those offsets still exist.
	Behind bool
	// Unread counts the offsets from Place that still exist.
	Unread int64
	// Unsure counts the first offsets from Place that may be markers or aborted records.
	Unsure int64
	// Waited is no more than how long the oldest has been in the log. It is Age where
	// that is known, but also runs while the partition is Held.
	Waited time.Duration

	OnTxnMarker  bool // only offsets that are taken for markers lie between C and E
	Held         bool // all that is unread lies in or behind an open transaction
	MayBeAborted bool // All that is unread arrived at once, on a client that stops at an abort. Only a verdict sets it.
	BySize       bool // size, not time, gives Used
	UsedAtMost   bool // that size may yet prove to be mostly purged records
	UsedPartial  bool // Used is unknown or only a lower bound, and the truth may be past logs.RiskyUsed

	noCommit        bool // as of the last poll that could tell
	untimed         bool // a time limit applies, and the record is not dated
	headroomPartial bool // by size
	searching       bool
	waitedAtMost    time.Duration // while Age is unknown
}

// Positions yields the partitions in order: those that the group owns, has committed on, or is behind on.
func (c *Consumption) Positions() iter.Seq[Position] {
	return func(yield func(Position) bool) {
		for i := range c.bookmarks {
			var p Position
			c.locate(&c.bookmarks[i], &p)
			if p.concernsGroup() && !yield(p) {
				return
			}
		}
	}
}

func (p *Position) concernsGroup() bool { return !p.noCommit || p.Owner != nil || p.Behind }

// Offsets is the part of a Position that has a series per partition.
type Offsets struct {
	Partition      int32
	Committed, Lag logs.Maybe[int64]
}

// Offsets yields the partitions in order, at a fraction of the cost of Positions.
func (c *Consumption) Offsets() iter.Seq[Offsets] {
	return func(yield func(Offsets) bool) {
		for i := range c.bookmarks {
			w := &c.bookmarks[i]
			offsets := Offsets{Partition: w.Partition, Committed: c.committed(w)}
			if offsets.Committed.Known && w.Change != NotRead {
				offsets.Lag = logs.Some(c.lag(w, c.log(w)))
			}
			if !yield(offsets) {
				return
			}
		}
	}
}

// committed returns the commit that this poll read.
func (c *Consumption) committed(w *bookmark) logs.Maybe[int64] {
	if w.Change != NotRead && !w.Uncommitted {
		return logs.Some(w.Commit)
	}
	if offset, read := c.withoutLog[w.Partition]; read && offset != logs.NoCommit {
		return logs.Some(offset)
	}
	return logs.Maybe[int64]{}
}

// log returns the window's log, or nil if it was not read.
func (c *Consumption) log(w *bookmark) *logs.Log {
	if c.Logs == nil || int(w.Partition) >= len(c.Logs.Partitions) || !c.Logs.Partitions[w.Partition].IsRead() {
		return nil
	}
	return &c.Logs.Partitions[w.Partition]
}

func (c *Consumption) lag(w *bookmark, log *logs.Log) int64 {
	return c.shareLag.Or(w.Partition, max(0, log.End.Value-w.Commit))
}

// locate fills in a zero Position.
func (c *Consumption) locate(w *bookmark, p *Position) {
	log := c.log(w)
	p.Partition, p.Log, p.Change, p.Place = w.Partition, log, w.Change, w.Place()
	p.Committed, p.Uncommitted, p.noCommit = c.committed(w), w.Uncommitted, w.Uncommitted
	if w.Change == NotRead {
		p.Uncommitted = c.withoutLog[w.Partition] == logs.NoCommit
		p.noCommit = !p.Committed.Known && (p.Uncommitted || w.Uncommitted)
	}
	if w.Owner != logs.NoOwner {
		p.Owner = &c.Group.MemberList[w.Owner]
	}
	if log == nil {
		return
	}
	p.Start, p.End = log.Start, log.End
	if w.Change == NotRead {
		return
	}
	start, end := log.Start.Value, log.End.Value
	unread := end - max(p.Place, start)
	if !w.Uncommitted {
		lag := c.lag(w, log)
		lost := min(lag, max(0, start-w.Commit))
		p.Lag, p.Lost, p.Backlog = logs.Some(lag), logs.Some(lost), logs.Some(lag-lost)
		p.Age.Known = true
		unread = min(unread, lag-lost)
	}
	p.Behind = p.Place < end && c.shareLag.Or(w.Partition, 1) > 0
	if !p.Behind {
		p.OnTxnMarker = w.Tail.Markers > 0
		return
	}
	p.Unread, p.Unsure, p.Held, p.Age.Known = unread, int64(w.Tail.Unsure), w.Held, true
	if unread > 0 {
		c.age(&w.Oldest, p)
		c.forecast(&w.Oldest, log, p)
	}
}

// age says how long the oldest unread record has waited.
func (c *Consumption) age(oldest *logs.Date, p *Position) {
	now := c.Group.now
	p.Waited, p.searching = now.Now.Since(oldest.Arrived), oldest.Searching()
	switch {
	case p.Held: // The group has read all that it may.
	case oldest.Known():
		p.Age.Value = p.Waited
	case oldest.Bounded() && oldest.Stamped() != logs.Never:
		p.Age.Known, p.waitedAtMost = false, now.Wall().Since(oldest.Stamped())
	default:
		p.Age.Known, p.waitedAtMost = false, logs.Forever
	}
}

// Partitions returns at most how many positions there are.
func (c *Consumption) Partitions() int { return len(c.bookmarks) }

// OutOfRange reports whether the commit is past the end of the log.
func (p *Position) OutOfRange() bool { return p.Lag.Known && p.Committed.Value > p.End.Value }

// WorstPositionFirst orders by loss, being out of range, retention used, age and lag, and then by partition.
func WorstPositionFirst(a, b *Position) int {
	return cmp.Or(
		cmp.Compare(b.Lost.Value, a.Lost.Value),
		logs.FalseFirst(b.OutOfRange(), a.OutOfRange()),
		cmp.Compare(b.Used.Value, a.Used.Value),
		cmp.Compare(b.Age.Value, a.Age.Value),
		cmp.Compare(b.Lag.Value, a.Lag.Value),
		cmp.Compare(a.Partition, b.Partition),
	)
}

// WorstPartitions returns up to n partitions that have lag or are out of range, worst first.
func (c *Consumption) WorstPartitions(n int) []Position {
	var worst []Position
	keepWorst := func() {
		slices.SortFunc(worst, func(a, b Position) int { return WorstPositionFirst(&a, &b) })
		worst = worst[:min(n, len(worst))]
	}
	for p := range c.Positions() {
		if p.Lag.Value == 0 && !p.Behind && !p.OutOfRange() {
			continue
		}
		if worst = append(worst, p); len(worst)/2 > n {
			keepWorst()
		}
	}
	keepWorst()
	return worst
}
