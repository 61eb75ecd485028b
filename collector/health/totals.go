package health

import (
	"time"

	"lagwatch/collector/logs"
)

// sumUp gives the topic's figures from those of its partitions.
func (c *consumptionState) sumUp(out *Consumption, all partitions, now *Clock, options logs.Options) {
	var sums logSums
	for _, e := range all {
		out.include(&e.Position, &sums)
	}
	out.includeUndated(&sums.undated, options.PollInterval)
	out.NeverCommits = sums.uncommitted > 0 && !out.Group.Commits && c.inputSeen
	if c.read && out.Group.showsOwners {
		out.Uncommitted = logs.Some(sums.uncommitted)
	}
	if !c.read || out.Unreadable > 0 {
		out.Committed.Partial = out.Committed.Partial || !c.read
		out.Lag.Partial, out.Lost.Partial, out.Backlog.Partial = true, true, true
		out.Age.Partial, out.Headroom.Partial, out.Used.Partial = true, true, true
		return
	}
	out.ProduceRate = sums.produceRate.Whole()
	if !out.Lag.Any {
		return
	}
	c.rate = c.rate.next(now.Now, options)
	out.ConsumeRate = c.rate.perSecond(now.Now, options)
	if retained := c.topic.Retained; retained > 0 {
		out.NeverRead = retained - sums.retained
		out.Consumed = logs.Some(max(0, 1-float64(out.Backlog.Value+out.NeverRead)/float64(retained)))
	}
}

// logSums are taken over the logs of a group's partitions.
type logSums struct {
	uncommitted int   // and owned
	retained    int64 // on those with a commit
	produceRate logs.Total[float64]
	undated     undatedAges
}

// undatedAges bound the oldest age among the partitions that have none.
type undatedAges struct {
	any, searching, untimed bool
	atLeast, atMost         time.Duration
}

// includeUndated leaves the worst figures whole if no undated partition can be worse.
func (c *Consumption) includeUndated(undated *undatedAges, interval time.Duration) {
	if !undated.any || c.Age.Value > 0 && logs.NoOlder(undated.atMost, c.Age.Value, interval) {
		return
	}
	c.Age.Raise(undated.atLeast)
	c.Age.Partial, c.Searching = true, undated.searching
	c.Used.Partial, c.Headroom.Partial = c.Used.Partial || undated.untimed, c.Headroom.Partial || undated.untimed
}

func (c *Consumption) include(p *Position, sums *logSums) {
	switch {
	case p.Uncommitted:
		if p.Owner != nil {
			sums.uncommitted++
		}
		if !p.End.Known && p.Place != logs.NoCommit && c.Group.Commits { // records may be waiting there
			c.Unreadable++
		}
	case !p.Lag.Known:
		c.Committed.Include(p.Committed)
		c.Unreadable++
		return
	default:
		c.Committed.Include(p.Committed)
		c.Lag.Add(p.Lag.Value)
		c.Lost.Add(p.Lost.Value)
		c.Backlog.Add(p.Backlog.Value)
		sums.retained += p.End.Value - p.Start.Value
		sums.produceRate.Include(p.Log.Rate)
		if p.OutOfRange() {
			c.OutOfRange++
		}
	}
	if p.Age.Known {
		c.Age.Raise(p.Age.Value)
	}
	if p.OnTxnMarker {
		c.OnTxnMarker++
	}
	if !p.Behind {
		return
	}
	c.Behind++
	if u := &sums.undated; !p.Age.Known {
		u.any, u.searching, u.untimed = true, u.searching || p.searching, u.untimed || p.untimed
		u.atLeast, u.atMost = max(u.atLeast, p.Waited), max(u.atMost, p.waitedAtMost)
	} else if p.untimed { // it is held, so its age is known without a date
		c.Used.Partial, c.Headroom.Partial = true, true
	}
	c.Headroom.Partial = c.Headroom.Partial || p.headroomPartial
	if p.Used.Known {
		c.Used.Raise(p.Used.Value)
	}
	if p.Headroom.Known {
		c.Headroom.Lower(p.Headroom.Value)
	}
}
