package wording

import (
	"fmt"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// These are the words of the built-in rules that have some of their own.

// What to do about each, beside the Action for its cause.
const (
	AdviceOnLoss           = "Replay what is missing from its source."
	AdviceOnImminentLoss   = "Raise the topic's retention now, which buys time."
	AdviceOnRisk           = "Raise the topic's retention if the fix will take long."
	AdviceOnOutOfRange     = "Find out whether the topic was recreated or truncated, and where the group should resume."
	AdviceOnExpiry         = "Have the group commit again, or save its offsets, before Kafka forgets where it was."
	AdviceOnOldTimestamps  = "Stamp records when they are sent, set the topic's message.timestamp.type to LogAppendTime, or raise its retention."
	AdviceOnAbandonedTopic = "Find out whether the group was meant to leave this topic."
	AdviceOnNoCommits      = "Have the consumer commit its offsets. Until it does, its lag cannot be measured."
	AdviceOnDormantGroup   = "Nothing has been seen to consume as this group lately. Find out whether it should still run."
)

// OldTimestamps is the evidence for the rule of that name.
const OldTimestamps = "Records arrive with timestamps older than the topic's retention, so the broker deletes them at its next check."

// Expiry says when Kafka can drop an inactive group's commits.
func Expiry(c *health.Consumption) string {
	when := "in " + text.Span(c.Group.OffsetExpiry.Value)
	switch {
	case c.Group.OffsetExpiry.Value < time.Second:
		when = "at any moment"
	case c.Group.ExpiryAtMost:
		when += " at most"
	}
	return fmt.Sprintf("The group is inactive with %s unread, and Kafka can drop its commits %s.", unread(c), when)
}

// DormantBacklog says why a group is taken for dormant, and what it has left.
func DormantBacklog(c *health.Consumption) string {
	return Dormancy(c.Group) + " It has " + unread(c) + " left to read."
}

// PartitionState sums up one partition for a message.
func PartitionState(p *health.Position) string {
	state := "lag " + text.Count(p.Lag.Value)
	switch {
	case p.OutOfRange():
		return fmt.Sprintf("commit %s is past the end at %s", text.Count(p.Committed.Value), text.Count(p.End.Value))
	case p.Uncommitted:
		state = "no commit, and at least " + text.Records(p.Unread) + " unread"
	case p.Lost.Value > 0:
		state += ", up to " + text.Count(p.Lost.Value) + " lost"
	}
	if p.Age.Value >= time.Second {
		state += ", waiting for " + text.Span(p.Age.Value)
	}
	return state
}
