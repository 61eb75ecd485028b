package health

import (
	"time"

	"lagwatch/collector/lag"
)

// fact is one partition, as evidence.
type fact struct {
	partition, leader int32
	owner             *lag.Member
	offset, unread    int64

	late, held, rewinding bool
	standing              bool // its commit is overdue, and it is not waiting its turn
	wait, stood           time.Duration
	unmoved               time.Duration // since its commit last advanced

	written, read float64 // offsets a second
	earlier       float64 // its input while it kept up, or 0 if we did not see that
	trend         *trend  // nil unless it moves, has a backlog and has a speed
}

type facts []fact

func (all facts) where(holds func(*fact) bool) (found facts) {
	for i := range all {
		if holds(&all[i]) {
			found = append(found, all[i])
		}
	}
	return found
}

func (all facts) sum(of func(*fact) float64) (total float64) {
	for i := range all {
		total += of(&all[i])
	}
	return total
}

func written(f *fact) float64 { return f.written }
func read(f *fact) float64    { return f.read }
func earlier(f *fact) float64 { return f.earlier }

// byOwner groups those that have an owner, in the order of each owner's first partition.
func (all facts) byOwner() (owned []facts) {
	index := map[*lag.Member]int{}
	for _, f := range all {
		if f.owner == nil {
			continue
		}
		i, seen := index[f.owner]
		if !seen {
			i, index[f.owner], owned = len(owned), len(owned), append(owned, nil)
		}
		owned[i] = append(owned[i], f)
	}
	return owned
}

func (all facts) longestStand() (longest time.Duration) {
	for i := range all {
		longest = max(longest, all[i].stood)
	}
	return longest
}

// evidence is all that a cause is found from.
type evidence struct {
	*terms
	out   *Consumption
	group *group
	judge *Judge

	all, standing, behind facts // behind has those that move and have a backlog
}

// gatherEvidence takes a second look at a topic that has a backlog.
func (c *consumption) gatherEvidence(out *Consumption, t *terms, g *group, j *Judge) *evidence {
	e := &evidence{terms: t, out: out, group: g, judge: j, all: make(facts, 0, out.Partitions())}
	states := c.partitions
	for p := range out.Positions() {
		if p.Log == nil {
			continue
		}
		f := fact{
			partition: p.Partition, leader: p.Log.Leader, owner: p.Owner, offset: max(p.Place, p.Start.Value), unread: p.Unread, held: p.Held,
			unmoved: time.Duration(p.PollsUnmoved) * j.options.PollInterval, written: p.Log.Rate.Value, read: p.Log.Rate.Value,
		}
		if p.PollsUnmoved == lag.ManyPolls {
			f.unmoved = lag.Forever
		}
		for len(states) > 0 && states[0].number < p.Partition {
			states = states[1:]
		}
		if len(states) > 0 && states[0].number == p.Partition {
			f.include(&states[0], out.Partition(p.Partition), t, j)
		}
		e.all = append(e.all, f)
	}
	e.standing = e.all.where(func(f *fact) bool { return f.standing })
	e.behind = e.all.where(func(f *fact) bool { return f.trend != nil })
	return e
}

func (f *fact) include(s *partition, verdict Partition, t *terms, j *Judge) {
	f.wait, f.stood, f.late = s.waited, verdict.Stood, verdict.Late || s.risk.atRisk()
	f.standing = f.stood > min(t.overdueAfter, t.grace) && verdict.Status != CatchingUp
	if s.motion == nil {
		return
	}
	f.earlier, f.rewinding = s.earlierRate, s.rewinds != nil && s.rewinds.Count >= 2 && f.late
	if !f.standing && s.trend.span() > 0 && f.wait > j.brief() {
		f.trend, f.written, f.read = s.trend, s.trend.meanWriteRate(), s.trend.readRate(0)
	}
}
