package lag

import (
	"maps"
	"time"
)

// findings are what the partitions show beyond the totals.
type findings struct {
	reasons
	partial   bool // a partition could not be read
	committed int  // partitions
	unread    int64
	retained  int64

	losing, neverCommits, lagging bool
	unsized                       bool // a size limit applies to unread data in a log of unknown size
	idle                          bool // a commit is overdue, so the trend is out of date
	mayBeStuck                    bool // one has not been watched long enough to tell

	atRisk             *row // the partition that has used most of its retention
	produceRate        Total[float64]
	stuckAt, watchedAt map[int32]int64
}

// report sums up the partitions and judges the group on this topic.
func (c *consumptionHistory) report(out *Consumption, group *Group, g *groupHistory, t *Tracker) {
	*out = Consumption{Group: group, Topic: c.Topic, History: c.History, rows: c.rows, shareLag: c.shareLag, now: t.now}
	if c.topic != nil && c.topic.current != nil {
		out.topic, out.Window = c.topic.current, c.topic.window
	}
	found := findings{partial: !c.read}
	for i := range c.rows {
		found.include(out, &c.rows[i])
	}
	found.finish(out)
	if c.read && g.showsOwners() {
		out.Uncommitted = Some(found.uncommitted)
	}
	if !found.partial {
		c.remember(out, &found, g)
	}
	c.judge(out, &found, g, t)
}

func (f *findings) include(c *Consumption, r *row) {
	var p Position
	c.locate(r, &p)
	if p.Uncommitted {
		f.uncommitted++
		f.neverCommits = f.neverCommits || r.has(endMoved)
		return
	}
	c.Committed.include(p.Committed)
	if !p.Lag.Known {
		f.partial = true
		f.unreadPartitions++
		return
	}
	f.committed++
	f.retained += p.End.Value - p.Start.Value
	f.produceRate.include(c.topic.Partitions[r.partition].Rate)
	c.Lag.add(p.Lag.Value)
	c.Lost.add(p.Lost.Value)
	c.Backlog.add(p.Backlog.Value)
	if p.outOfRange() {
		f.outOfRange++
	}
	if p.Age.Known {
		c.Age.raise(p.Age.Value)
	} else {
		c.Age.Partial = true
	}
	r.set(nearLoss, p.Used.Value > nearLossUsed || p.usedPartial && r.has(nearLoss))
	if r.has(waiting | held) {
		f.includeUnread(c, r, &p)
	} else if p.Resting {
		f.resting++
	}
}

func (f *findings) includeUnread(c *Consumption, r *row, p *Position) {
	f.behind++
	f.unread += min(p.Backlog.Value, p.End.Value-r.oldest(p.Start.Value))
	f.losing = f.losing || r.place() < p.Start.Value
	if p.Held {
		f.held++
	}

	f.unsized = f.unsized || c.topic.Retention.Bytes.Known && !c.topic.Partitions[r.partition].Size.Known
	c.Used.Partial = c.Used.Partial || p.usedPartial
	c.Headroom.Partial = c.Headroom.Partial || p.headroomPartial
	if p.Used.Known && (f.atRisk == nil || p.Used.Value > c.Used.Value) {
		c.Used.raise(p.Used.Value)
		f.atRisk, f.bySize = r, p.bySize
	}
	if p.Headroom.Known {
		c.Headroom.lower(p.Headroom.Value)
	}

	if r.has(watched) && (r.waited() > 0 || r.has(unseen)) && p.Lag.Value == 1 {
		put(&f.watchedAt, r.partition, r.committed)
	}
	patience := c.Group.Patience
	f.waited = max(f.waited, r.waited())
	switch {
	case r.waited() >= patience:
		put(&f.stuckAt, r.partition, r.place())
		f.stuck++
	case r.has(unseen):
		f.mayBeStuck = f.mayBeStuck || !p.Age.Known || p.Age.Value >= patience || p.Backlog.Value == 0
	case p.Age.Value > patience:
		f.lagging = true
	}
}

func (f *findings) finish(c *Consumption) {
	if f.partial {
		c.Committed.Partial = c.Committed.Partial || len(c.rows) == 0
		c.Lag.Partial, c.Lost.Partial, c.Backlog.Partial = true, true, true
		c.Age.Partial, c.Headroom.Partial, c.Used.Partial = true, true, true
		return
	}
	c.ProduceRate = f.produceRate.Whole()
	if f.retained > 0 {
		c.Consumed = Some(max(0, 1-float64(c.Backlog.Value)/float64(f.retained)))
	}
}

// remember keeps what later polls, or a later run, will need of a whole reading.
func (c *consumptionHistory) remember(out *Consumption, found *findings, g *groupHistory) {
	c.unread = found.unread
	if g.wakefulness == awake && (!maps.Equal(c.Stuck, found.stuckAt) || !maps.Equal(c.Watched, found.watchedAt)) {
		c.Stuck, c.Watched, g.changed = found.stuckAt, found.watchedAt, true
	}
	switch {
	case !c.Abandoned || !c.Consumed || c.LeftBehind:
	case !c.lagWhenLeft.Known:
		c.lagWhenLeft = Some(out.Lag.Value)
	case out.Lag.Value > c.lagWhenLeft.Value:
		c.LeftBehind, g.changed = true, true
	}
}

// put makes the map only when it is needed, which for most groups is never.
func put[V any](byPartition *map[int32]V, partition int32, value V) {
	if *byPartition == nil {
		*byPartition = map[int32]V{}
	}
	(*byPartition)[partition] = value
}

// reasons are the facts that only the evidence shows.
type reasons struct {
	// Counts of partitions.
	unreadPartitions, uncommitted, outOfRange, behind, held, resting, stuck int

	waited time.Duration // the longest
	growth float64       // offsets a second
	bySize bool          // size, not time, gives Used
}
