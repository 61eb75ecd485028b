package lag

import (
	"fmt"
	"math"
	"strconv"
)

// Evidence gives the reason for the group's status.
func (g *Group) Evidence() string {
	if worst := g.Worst(); worst != nil {
		return worst.Evidence()
	}
	if g.Status == Unknown {
		return "The group's commits could not be read."
	}
	return "The group has no commits and owns no partition."
}

// Evidence gives the reason for the status in one sentence that holds no name from Kafka.
func (c *Consumption) Evidence() string { return c.EvidenceOf(c.Status) }

// EvidenceOf gives the reason why one condition holds.
func (c *Consumption) EvidenceOf(condition Condition) string {
	why, backlog := &c.reasons, Records(c.Backlog.Value)
	switch condition {
	case Abandoned, LeftBehind:
		return fmt.Sprintf("The group no longer subscribes to this topic, and has left %s unread.", backlog)
	case LosingData:
		return fmt.Sprintf("Up to %s deleted before being read: the commit is below the start of the log.", Records(c.Lost.Value))
	case OutOfRange:
		return fmt.Sprintf("The commit is past the end of the log on %s, as after a topic is recreated.", partitions(why.outOfRange))
	case AtRisk:
		return c.riskEvidence()
	case Stopped:
		return fmt.Sprintf("The group has no members, and %s.", c.waitEvidence())
	case Stalled:
		return fmt.Sprintf("The group has members, but %s.", c.waitEvidence())
	case FallingBehind:
		return fmt.Sprintf("The backlog of %s is growing by about %s a second.", backlog, rate(why.growth))
	case Lagging:
		return fmt.Sprintf("Commits move, but the oldest unread record has waited %s and the group is not catching up.", Span(c.Age.Value))
	case Unknown:
		return c.unknownEvidence()
	case CatchingUp:
		return fmt.Sprintf("The backlog of %s is shrinking, and will be gone in about %s.", backlog, Span(c.CatchUp.Value))
	case Uncommitted, NeverCommits:
		return fmt.Sprintf("The group has no commit on %s that it owns.", partitions(why.uncommitted))
	default:
		return c.backlogEvidence()
	}
}

func (c *Consumption) riskEvidence() string {
	limit, when := "time", "now"
	if c.reasons.bySize {
		limit = "size"
	}
	used := fmt.Sprintf("Unread data has used %.0f%% of the topic's %s limit", math.Min(100, 100*c.Used.Value), limit)
	if c.reasons.held > 0 {
		used += " behind an open transaction"
	}
	if !c.Headroom.Any {
		return used + "."
	}
	if c.Headroom.Value > 0 {
		when = "in " + Span(c.Headroom.Value) + " at the earliest"
	}
	return fmt.Sprintf("%s, and can be deleted %s.", used, when)
}

func (c *Consumption) waitEvidence() string {
	return fmt.Sprintf("the commit has not moved on %s for at least %s, with %s waiting",
		partitions(c.reasons.stuck), Span(c.reasons.waited), Records(c.Lag.Value))
}

func (c *Consumption) unknownEvidence() string {
	switch {
	case c.Committed.Partial:
		return "The group's commits could not be read."
	case c.reasons.unreadPartitions > 0:
		return fmt.Sprintf("The log of %s could not be read.", partitions(c.reasons.unreadPartitions))
	case c.Lag.Partial:
		return "The group's partitions could not be read."
	case c.Age.Partial:
		return fmt.Sprintf("The backlog is %s, and the age of the oldest is not known yet.", Records(c.Backlog.Value))
	case c.reasons.stuck > 0:
		return fmt.Sprintf("The group's members could not be read, and %s.", c.waitEvidence())
	}
	return fmt.Sprintf("The oldest of %s unread has waited %s, and the commit has not been watched long enough to tell whether it moves.",
		Records(c.Backlog.Value), Span(c.Age.Value))
}

func (c *Consumption) backlogEvidence() string {
	why := &c.reasons
	switch {
	case why.held > 0 && why.held == why.behind:
		return fmt.Sprintf("An open transaction holds back %s; the group has read all that it may.", Records(c.Backlog.Value))
	case why.behind > 0 && c.Age.Partial:
		return fmt.Sprintf("The backlog is %s.", Records(c.Backlog.Value))
	case why.behind > 0:
		return fmt.Sprintf("The backlog is %s, and the oldest has waited %s.", Records(c.Backlog.Value), Span(c.Age.Value))
	case why.resting > 0:
		return fmt.Sprintf("The group is caught up; the last offset on %s is taken for a transaction marker.", partitions(why.resting))
	}
	return "The group is caught up."
}

func partitions(n int) string {
	if n == 1 {
		return "1 partition"
	}
	return Count(int64(n)) + " partitions"
}

func rate(perSecond float64) string {
	if perSecond < 10 {
		return strconv.FormatFloat(perSecond, 'g', 2, 64)
	}
	return Count(int64(math.Round(perSecond)))
}
