package wording

import (
	"fmt"
	"math"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// GroupEvidence gives the reason for a group's status.
func GroupEvidence(g *health.Group) string {
	if worst := g.Worst(); worst != nil {
		return Evidence(worst)
	}
	if g.Status == health.Unknown {
		return "The group's commits could not be read."
	}
	return "The group has no commits and owns no partition."
}

// Evidence gives the reason for the status in words that hold no name from Kafka.
func Evidence(c *health.Consumption) string { return EvidenceOf(c, c.Status) }

// EvidenceOf gives the reason why one status holds.
func EvidenceOf(c *health.Consumption, status health.Status) string {
	evidence := statusEvidence(c, status)
	// A message may hold both the evidence and the cause, and should have the note once.
	if (status == health.Stalled || status == health.AtRisk) && !hasStuckCause(c) {
		return text.Sentences(evidence, abortNote(c))
	}
	return evidence
}

// unread counts the records that wait, also on partitions with no commit.
func unread(c *health.Consumption) string { return text.Records(c.Backlog.Value + c.Unclaimed) }

// abortNote warns that all that is late may not be records at all, or is "".
func abortNote(c *health.Consumption) string {
	if c.MayBeAborted == 0 || c.MayBeAborted < c.Late {
		return ""
	}
	return "These offsets may be an aborted transaction that the client does not commit past."
}

func statusEvidence(c *health.Consumption, status health.Status) string {
	backlog, late := unread(c), summarizeLate(c, status)
	switch status {
	case health.Abandoned:
		return fmt.Sprintf("The group no longer subscribes to this topic, and has left %s unread.", backlog)
	case health.LosingData:
		if c.AwaitsReset() {
			return Event(c.Loss)
		}
		return fmt.Sprintf("Up to %s deleted before being read.", text.Records(c.Lost.Value))
	case health.OutOfRange:
		return fmt.Sprintf("The commit is past the end of the log on %s, as after a topic is recreated.", text.Partitions(int(c.OutOfRange)))
	case health.AtRisk:
		return riskEvidence(c)
	case health.Stopped:
		if c.Group.ConnectorCrashed() {
			return fmt.Sprintf("The group has committed nothing since its connector failed, and the oldest of %s has waited %s.", backlog, text.Span(c.Wait))
		}
		if c.Subscription == health.Dropped {
			return fmt.Sprintf("No member subscribes to this topic any more, and %s.", late.standing(c))
		}
		return fmt.Sprintf("The group has no members, and %s.", late.standing(c))
	case health.Stalled:
		if c.Group.Occupied.Value {
			return fmt.Sprintf("The group has members, but %s.", late.standing(c))
		}
		return fmt.Sprintf("The group has no members to be seen, and %s.", late.standing(c))
	case health.Blocked:
		return fmt.Sprintf("An open transaction has held back %s for at least %s, with %s behind it.", text.Partitions(late.count), text.Span(late.stood), backlog)
	case health.FallingBehind:
		return fmt.Sprintf("The oldest of %s has waited %s, and over the last minutes the backlog has grown by about %s a second.", backlog, text.Span(c.Wait), text.Rate(late.growth))
	case health.Lagging:
		return fmt.Sprintf("Commits move, but the oldest of %s has waited %s and the group is not catching up.", backlog, text.Span(c.Wait))
	case health.Unknown:
		return unknownEvidence(c)
	case health.CatchingUp:
		if c.CatchUp.Value >= time.Second {
			return fmt.Sprintf("The backlog of %s is shrinking, and will be gone in about %s.", backlog, text.Span(c.CatchUp.Value))
		}
		return fmt.Sprintf("The backlog of %s is shrinking.", backlog)
	case health.Recovering:
		return "The group is on time again, and its alerts have yet to end."
	case health.Uncommitted:
		if c.Uncommitted.Value > 0 {
			return fmt.Sprintf("The group has no commit on %s that it owns.", text.Partitions(c.Uncommitted.Value))
		}
		return fmt.Sprintf("The group has no commit on partitions that hold %s.", text.Records(c.NeverRead))
	default:
		return backlogEvidence(c)
	}
}

// lateSummary sums up the late partitions of one status.
type lateSummary struct {
	count, looping int
	stood          time.Duration
	growth         float64
}

func summarizeLate(c *health.Consumption, status health.Status) (sum lateSummary) {
	for _, p := range c.Verdicts {
		if p.Status != status {
			continue
		}
		sum.count, sum.stood, sum.growth = sum.count+1, max(sum.stood, p.StuckFor), sum.growth+float64(p.Written-p.Read)
		if p.Looping {
			sum.looping++
		}
	}
	return sum
}

func (s lateSummary) standing(c *health.Consumption) string {
	if s.looping > 0 {
		return fmt.Sprintf("the commit has kept going back on %s for at least %s", text.Partitions(s.looping), text.Span(s.stood))
	}
	if c.Unclaimed > 0 && c.Backlog.Value == 0 {
		return fmt.Sprintf("it has no commit on %s, where the oldest record has waited %s", text.Partitions(s.count), text.Span(c.Wait))
	}
	return fmt.Sprintf("the commit has not moved on %s for at least %s, where the oldest record has waited %s", text.Partitions(s.count), text.Span(s.stood), text.Span(c.Wait))
}

func riskEvidence(c *health.Consumption) string {
	p, limit, when := c.Risk, "time", "now"
	if p.BySize {
		limit = "size"
	}
	share, timeLeft := fmt.Sprintf("%.0f%%", math.Min(100, 100*p.Used.Value)), "in %s at the earliest"
	if p.UsedPartial { // the record is at least so old
		share, timeLeft = "at least "+share, "within %s"
	}
	used := fmt.Sprintf("Unread data has used %s of the topic's %s limit", share, limit)
	if p.Held {
		used += " behind an open transaction"
	}
	if !p.Headroom.Known {
		return used + "."
	}
	if p.Headroom.Value >= time.Second {
		when = fmt.Sprintf(timeLeft, text.Span(p.Headroom.Value))
	}
	return fmt.Sprintf("%s, and can be deleted %s.", used, when)
}

func unknownEvidence(c *health.Consumption) string {
	switch {
	case c.Committed.Partial:
		return "The group's commits could not be read."
	case c.Unreadable > 0:
		return fmt.Sprintf("The log of %s could not be read.", text.Partitions(int(c.Unreadable)))
	case c.Age.Partial:
		return fmt.Sprintf("The backlog is %s, and the age of the oldest is not known yet.", unread(c))
	case c.UnsureLate && c.Late == 0:
		return UnsureTail(c)
	case !c.Group.Occupied.Known:
		return fmt.Sprintf("The group's members could not be read, and the oldest unread record has waited %s.", text.Span(c.Wait))
	}
	return fmt.Sprintf("The oldest of %s unread has waited %s, and the commit has not been watched long enough to tell how it moves.",
		unread(c), text.Span(c.Wait))
}

func backlogEvidence(c *health.Consumption) string {
	backlog := unread(c)
	switch {
	case c.Behind == 0 && c.OnTxnMarker > 0:
		return fmt.Sprintf("The group is caught up; the last offsets on %s are taken for transaction markers.", text.Partitions(int(c.OnTxnMarker)))
	case c.Behind == 0:
		return "The group is caught up."
	case c.Unsure == c.Behind:
		return UnsureTail(c)
	case c.Held+c.Unsure == c.Behind:
		return fmt.Sprintf("An open transaction holds back %s; the group has read all that it may.", backlog)
	}
	return fmt.Sprintf("The backlog is %s, and the oldest has waited %s.", backlog, Waited(c))
}

// Waited sets the wait against the allowance, as in "3m of the 10m allowed", for as long as it is within it.
func Waited(c *health.Consumption) string {
	if c.Wait > c.Allowance {
		return text.Span(c.Wait)
	}
	return text.Span(c.Wait) + " of the " + text.Span(c.Allowance) + " allowed"
}

// Event describes an event in one sentence that holds no name from Kafka.
func Event(e *health.Event) string {
	if e == nil {
		return "Records were deleted before being read."
	}
	records := text.Records(e.Records)
	switch {
	case e.Kind == health.Rewind:
		return fmt.Sprintf("The commit moved back by %s.", records)
	case e.Kind == health.OffsetsExpired && e.Possible:
		return fmt.Sprintf("The group's commits expired or were deleted with %s unread.", records)
	case e.Kind == health.OffsetsExpired:
		return fmt.Sprintf("The group's commits expired with %s unread.", records)
	case e.Truncated && e.Possible:
		return fmt.Sprintf("The log was truncated below the commit and has grown back, so up to %s may have been skipped.", records)
	case e.Truncated:
		return fmt.Sprintf("The log was truncated, as after an unclean leader election, and the group has missed up to %s.", records)
	case e.Possible && e.Skipped > 0:
		return fmt.Sprintf("The start of the log passed the last commit we saw, so up to %s may have been deleted unread, and up to %s more skipped by a reset.", records, text.Count(e.Skipped))
	case e.Possible:
		return fmt.Sprintf("The start of the log passed the last commit we saw, so up to %s may have been deleted unread.", records)
	case e.Skipped > 0:
		return fmt.Sprintf("Up to %s deleted before being read, and up to %s more may have been skipped by the reset.", records, text.Count(e.Skipped))
	}
	return fmt.Sprintf("Up to %s deleted before being read.", records)
}
