// Package wording has every sentence about a group: its evidence, its cause, and what to do.
//
// A sentence states something that was observed, or says where to look. It promises no outcome that was not
// measured, and never suggests skipping records or deleting offsets. Those steps are in the runbook, with their dangers.
package wording

import (
	"fmt"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Advice says where to look, after any Caution. It may be "".
func Advice(c *health.Consumption) string { return text.Sentences(Caution(c), Action(c)) }

// Caution says what starting the consumer could skip, and how to prevent it. It may be "", and goes before any other advice.
func Caution(c *health.Consumption) string {
	return text.Sentences(cautionAfterLoss(c), cautionWithNoCommit(c))
}

func cautionAfterLoss(c *health.Consumption) string {
	_, readable := belowStart(c)
	if readable == 0 {
		return ""
	}
	raise, reset := "", "First reset"
	if _, canRaise := higherRetention(c); canRaise {
		raise, reset = "First raise the topic's retention, or it may overtake a reset.", "Then reset"
	}
	if ClientOf(c.Group) == Assigner {
		return text.Sentences(raise, fmt.Sprintf("A client like this one usually keeps its own offsets and ignores a reset. Before it restarts, see that it will not skip the %s that can still be read.", text.Records(readable)))
	}
	reset = fmt.Sprintf("%s the partitions that lost data to earliest: with auto.offset.reset=latest, a restart would also skip %s that can still be read.", reset, text.Records(readable))
	return text.Sentences(raise, reset, MetadataCaveat(c.HasMetadata))
}

// MetadataCaveat says what a reset does to a client whose commits carry metadata. It is "" for any other.
func MetadataCaveat(hasMetadata bool) string {
	if !hasMetadata {
		return ""
	}
	return "Its commits carry metadata, which a reset drops. If that lists finished records, it may repeat work."
}

func cautionWithNoCommit(c *health.Consumption) string {
	if c.Unclaimed == 0 || c.Late == 0 || ClientOf(c.Group) == Assigner {
		return ""
	}
	return fmt.Sprintf("With auto.offset.reset=latest, the consumer would skip the %s on partitions that have no commit.", text.Records(c.Unclaimed))
}

// belowStart returns the partitions on which auto.offset.reset would apply, and what they still hold. A share group has no such setting.
func belowStart(c *health.Consumption) (partitions []int32, readable int64) {
	if c.Is(health.LosingData).Value && c.Group.Protocol != logs.Share {
		for p := range c.Positions() {
			if p.Behind && p.Place < p.Start.Value {
				partitions, readable = append(partitions, p.Partition), readable+p.Unread
			}
		}
	}
	return partitions, readable
}

// Action says where to look for the cause, or is "".
func Action(c *health.Consumption) string {
	switch d := c.Diagnosis; {
	case d == nil || d.Over:
		return ""
	case c.Group.Together != nil && mayShareADependency(d.Cause):
		return "Look for something that these groups share, such as a database, a network or a deploy, before you restart any of them."
	case blamesMembersThatLeft(c):
		return actionWithNoMembers(c.Group)
	}
	return actionForCause(c)
}

// actionOnSteadyDelay offers a max_delay only where that would help. Retention is judged whatever the allowance is.
func actionOnSteadyDelay(c *health.Consumption) string {
	accept := "accept it " + delayEntry(c, c.Wait) + "."
	switch atRisk := c.Is(health.AtRisk).Value; {
	case atRisk && c.Late == 0:
		return "If this delay is meant, raise the topic's retention."
	case atRisk:
		return "If this delay is meant, raise the topic's retention, and " + accept
	}
	return "If this delay is meant, " + accept
}

// mayShareADependency is false for the causes that already point away from the group's own process.
func mayShareADependency(cause health.Cause) bool {
	switch cause {
	case health.TaskFailed, health.ConnectorPaused, health.Unassigned, health.OpenTransaction, health.Broker, health.ProducerSurge, health.HotPartition:
		return false
	default:
		return true
	}
}

func actionForCause(c *health.Consumption) string {
	switch d := c.Diagnosis; d.Cause {
	case health.TaskFailed, health.ConnectorPaused:
		return connectorAction(c.Group.Connector)
	case health.NoMembers:
		return actionWithNoMembers(c.Group)
	case health.TopicDropped:
		return "Find out why the listener for this topic left. Its last log lines should say."
	case health.RebalanceLoop:
		return "Look for batches that take longer than max.poll.interval.ms, and for members that crash or are evicted."
	case health.Unassigned:
		return "See that every member subscribes to the same topics, and that the members have noticed any new partitions."
	case health.RewindLoop:
		return "Look for a crash loop that restores old offsets, or for two jobs that share this group id."
	case health.OpenTransaction:
		return "Find the producer that holds the transaction open. The consumer can read no further until it ends."
	case health.Broker:
		return fmt.Sprintf("Look at broker %d: its load, its disks and its network.", d.Leader)
	case health.AllStuck:
		return "Look at what the members share downstream, such as a database or an API."
	case health.StuckMember:
		return fmt.Sprintf("Read the log of %s, and see what it is waiting for.", Members(d.Members))
	case health.StuckPartition:
		return actionOnStuckPartition(d)
	case health.HotPartition:
		return "Look for a key that skews the topic. Only one member can read a partition, however many the group has."
	case health.SlowMember:
		return fmt.Sprintf("Look at %s, and at its host.", Members(d.Members))
	case health.FewerMembers:
		return text.Sentences("Find out why the members left.", scaling(c))
	case health.ConsumerSlowdown:
		return text.Sentences("Find what changed in the consumer or downstream of it.", howMuchSlower(c), scaling(c))
	case health.ProducerSurge:
		return text.Sentences("Find out whether the rise will last.", scaling(c))
	case health.UnderCapacity:
		return text.Sentences("Look at what limits the members' speed.", scaling(c))
	case health.SteadyDelay:
		return actionOnSteadyDelay(c)
	}
	if c.Group.Occupied == logs.Some(false) {
		return actionWithNoMembers(c.Group)
	}
	return "Read the consumer's log."
}

func actionWithNoMembers(g *health.Group) string {
	switch ClientOf(g) {
	case Sink:
		return connectorAction(g.Connector)
	case Assigner:
		return "See whether the job is running, and whether its checkpoints succeed. It may be reading, and only failing to commit."
	default:
		return "See whether the application is running. If it is, it may be blocked: a consumer that stops polling is evicted from its group."
	}
}

// actionOnStuckPartition suggests a bad record only if the owner shows that it can work. Otherwise it may as well be waiting for a dead API.
func actionOnStuckPartition(d *health.Diagnosis) string {
	owner := Members(d.Members[:min(1, len(d.Members))])
	if d.OwnerKeepsUp {
		return fmt.Sprintf("Read the log of %s, for a record that keeps failing.", owner)
	}
	return fmt.Sprintf("Read the log of %s, and see what it is waiting for.", owner)
}
