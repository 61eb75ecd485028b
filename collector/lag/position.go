package lag

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// Position is a group on one partition. What could not be read, or does not
// apply, is unknown.
type Position struct {
	Partition int32
	Owner     *Member // nil with no owner

	Start, Committed, End Maybe[int64]
	Lag, Lost, Backlog    Maybe[int64]
	Age, Headroom         Maybe[time.Duration]
	Used                  Maybe[float64]

	Uncommitted bool // owned, with no commit
	Resting     bool // the offset at C is taken for a transaction marker
	Held        bool // all that is unread lies in or behind an open transaction

	bySize                       bool // size, not time, gives Used
	usedPartial, headroomPartial bool // a limit applies that cannot be forecast yet
}

// Positions yields the partitions in order.
func (c *Consumption) Positions() iter.Seq[Position] {
	return func(yield func(Position) bool) {
		for i := range c.rows {
			var p Position
			if c.locate(&c.rows[i], &p); !yield(p) {
				return
			}
		}
	}
}

// Offsets is the part of a Position that has a series per partition.
type Offsets struct {
	Partition      int32
	Committed, Lag Maybe[int64]
}

// Offsets yields the partitions in order, at a fraction of the cost of Positions.
func (c *Consumption) Offsets() iter.Seq[Offsets] {
	return func(yield func(Offsets) bool) {
		for i := range c.rows {
			if r := &c.rows[i]; !yield(c.offsets(r, c.log(r))) {
				return
			}
		}
	}
}

// log returns the row's log, or nil if it was not read.
func (c *Consumption) log(r *row) *Log {
	if c.topic == nil || int(r.partition) >= len(c.topic.Partitions) || !c.topic.Partitions[r.partition].read() {
		return nil
	}
	return &c.topic.Partitions[r.partition]
}

func (c *Consumption) offsets(r *row, log *Log) Offsets {
	offsets := Offsets{Partition: r.partition}
	if r.has(stale) || r.committed == NoCommit {
		return offsets
	}
	offsets.Committed = Some(r.committed)
	if log != nil {
		offsets.Lag = Some(c.shareLag.or(r.partition, max(0, log.End.Value-r.committed)))
	}
	return offsets
}

// locate fills in a zero Position.
func (c *Consumption) locate(r *row, p *Position) {
	log := c.log(r)
	offsets := c.offsets(r, log)
	p.Partition, p.Committed, p.Lag = r.partition, offsets.Committed, offsets.Lag
	p.Uncommitted = !r.has(stale) && r.committed == NoCommit
	if r.owner != NoOwner {
		p.Owner = &c.Group.members[r.owner]
	}
	if log != nil {
		p.Start, p.End = log.Start, log.End
	}
	if !p.Lag.Known {
		return
	}
	p.Lost = Some(min(p.Lag.Value, max(0, log.Start.Value-r.committed)))
	p.Backlog = Some(p.Lag.Value - p.Lost.Value)
	p.Resting, p.Held = r.has(resting), r.has(held)

	unread := min(p.Backlog.Value, log.End.Value-r.oldest(log.Start.Value))
	switch {
	case unread <= 0 || p.Held:
		p.Age = Some[time.Duration](0)
	case r.arrived != never:
		p.Age = Some(c.now.since(r.arrived))
	}
	if unread > 0 {
		c.forecast(r, log, unread, p)
	}
}

// forecast says how near retention is to the oldest unread record, by time and by size.
func (c *Consumption) forecast(r *row, log *Log, unread int64, p *Position) {
	if limit := c.topic.Retention.Time; limit.Known {
		if stamp := cmp.Or(r.stamped, r.arrived); stamp == never {
			p.usedPartial, p.headroomPartial = true, true
		} else {
			p.Used = Some(c.now.since(stamp).Seconds() / max(limit.Value, time.Millisecond).Seconds())
			p.Headroom = Some(stamp.add(limit.Value).since(c.now))
		}
	}
	capacity := c.topic.capacity(log)
	if !capacity.Known {
		return
	}
	if used := float64(unread) / capacity.Value; used > p.Used.Value {
		p.Used, p.bySize = Some(used), true
	}
	room := capacity.Value - float64(unread)
	switch {
	case room <= 0:
		p.Headroom = Some[time.Duration](0)
	case log.Rate.Known:
		p.Headroom = shorter(p.Headroom, timeToCover(room, log.Rate.Value))
	case p.Age.Value > 0: // one poll shows no rate, but the backlog took this long to build
		p.Headroom = shorter(p.Headroom, timeToCover(room, float64(unread)/p.Age.Value.Seconds()))
	default:
		p.headroomPartial = true
	}
}

// Partitions returns how many positions there are.
func (c *Consumption) Partitions() int { return len(c.rows) }

func (p *Position) outOfRange() bool { return p.Lag.Known && p.Committed.Value > p.End.Value }

// WorstPositionFirst orders by loss, being out of range, retention used, age and lag, and then by partition.
func WorstPositionFirst(a, b *Position) int {
	return cmp.Or(
		cmp.Compare(b.Lost.Value, a.Lost.Value),
		falseFirst(b.outOfRange(), a.outOfRange()),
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
		if p.Lag.Value == 0 && !p.outOfRange() {
			continue
		}
		if worst = append(worst, p); len(worst)/2 > n {
			keepWorst()
		}
	}
	keepWorst()
	return worst
}
