package cli

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lag"
	"lagwatch/internal/text"
)

const (
	// ExplainInterval is the time between the polls with which explain watches a late group.
	ExplainInterval = time.Second
	// shortWindow takes the place of stall_window, and is the least time in which a cause is named.
	shortWindow = 10 * time.Second
	// rateMargin is the factor by which input must pass reading, since a commit falls anywhere between two polls.
	rateMargin = 1.3
)

// An observation finds causes in a few seconds of one cluster's polls, with a judge that has short windows.
type observation struct {
	judge       *health.Judge
	first, last *health.Report
}

func newObservation(first *health.Report) *observation {
	o := &observation{judge: health.NewShortJudge(lag.Options{PollInterval: ExplainInterval, StallWindow: shortWindow, TrendWindow: 2 * shortWindow})}
	o.add(first)
	o.first = o.last
	return o
}

func (o *observation) add(report *health.Report) { o.last = o.judge.Judge(report.Report, nil) }

// conclude gives a late c the cause that was observed, and says what the answer rests on.
// Its own cause needs an allowance of history, and with less it can be wrong.
func (o *observation) conclude(c *health.Consumption) (basis string) {
	watched := o.last.Time.Sub(o.first.Time)
	if watched >= c.Allowance && c.Cause() != health.UnknownCause {
		return ""
	}
	c.Diagnosis, c.MembersNeeded = &health.Diagnosis{Cause: health.UnknownCause}, lag.Maybe[int]{}
	before, span := findConsumption(o.first, c), text.Span(watched)
	late := latePartitions(c, before)
	enough := watched >= shortWindow && len(late) > 0
	if d := findConsumption(o.last, c).Diagnosis; enough && d != nil && confirmed(d, late, before) {
		c.Diagnosis = d
		return "This rests on " + span + " of watching."
	}
	var all, unmoved []int32
	var owners []lag.Member
	for _, p := range late {
		all = append(all, p.Partition)
		if p.moved {
			continue
		}
		unmoved = append(unmoved, p.Partition)
		if p.Owner != nil && !slices.ContainsFunc(owners, func(m lag.Member) bool { return m.ID == p.Owner.ID }) {
			owners = append(owners, *p.Owner)
		}
	}
	switch {
	case c.Status == health.CatchingUp:
		return ""
	case !enough:
		return "The group was not watched for long enough to show a cause."
	case len(unmoved) == 0:
		return fmt.Sprintf("In %s of watching, commits moved on %s, and showed no clear cause.", span, wording.PartitionList(all))
	}
	where := wording.PartitionList(unmoved)
	if len(owners) > 0 {
		where += ", owned by " + wording.Members(owners)
	}
	return fmt.Sprintf("In %s of watching, no commit moved on %s. So short a time cannot tell a stuck consumer from a slow one.", span, where)
}

func findConsumption(report *health.Report, c *health.Consumption) *health.Consumption {
	if g := report.Group(c.Group.Name); g != nil {
		return g.Topic(c.Topic)
	}
	return nil
}

// latePartition is one that is late, at risk or losing data by the configured windows.
type latePartition struct {
	lag.Position
	moved bool // its commit has, since the first poll
}

// latePartitions returns none unless both polls read every offset.
func latePartitions(c, before *health.Consumption) (late []latePartition) {
	if before == nil || before.Lag.Partial || c.Lag.Partial {
		return nil
	}
	commits := map[int32]lag.Maybe[int64]{}
	for p := range before.Positions() {
		commits[p.Partition] = p.Committed
	}
	for p := range c.Positions() {
		if p.Behind && (c.Partition(p.Partition).Late || p.Lost.Value > 0 || p.Used.Value > 0.5) {
			late = append(late, latePartition{p, p.Committed != commits[p.Partition]})
		}
	}
	return late
}

// confirmed reports whether seconds are enough to show a cause. A commit that stands
// for so long may only be a rare one, and input that is high may only be a burst.
func confirmed(d *health.Diagnosis, late []latePartition, before *health.Consumption) bool {
	blamed, moved, meanInput := 0, 0, 0.0
	for _, p := range late {
		if _, found := slices.BinarySearch(d.Partitions, p.Partition); !found {
			continue
		}
		blamed++
		meanInput += float64(p.Unread) / max(p.Waited, time.Second).Seconds()
		if p.moved {
			moved++
		}
	}
	if d.Over || blamed == 0 {
		return false
	}
	switch d.Cause {
	case health.NoMembers:
		return moved == 0 && before.Group.Occupied == lag.Some(false) && !before.Group.Standalone
	case health.RebalanceLoop:
		return moved == 0 && d.Rebalances >= 3
	case health.RewindLoop:
		return true
	case health.OpenTransaction:
		return moved == 0
	case health.StuckPartition:
		return moved == 0 && blamed == len(d.Partitions) && d.OwnerKeepsUp && d.Fine > 0
	case health.HotPartition, health.SlowMember, health.UnderCapacity:
		return moved == len(late) && moved == len(d.Partitions) && d.Rebalances == 0 && rateMargin*d.Read < min(d.Written, meanInput)
	default:
		return false
	}
}
