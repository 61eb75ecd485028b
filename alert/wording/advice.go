// Package wording has every sentence about a group: its evidence, its cause, and what to do.
package wording

import (
	"fmt"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Advice gives the one action that fits the cause, after any Caution. It may be "".
func Advice(c *health.Consumption) string { return text.Sentences(Caution(c), Action(c)) }

// PassedOver says how to get at the records that a group skipped after a truncation. It is "" for any other loss.
func PassedOver(e *health.Event) string {
	if e == nil || !e.PassedOver {
		return ""
	}
	return "The offsets that it passed over were written after the truncation, and may still be in the log. " +
		"Resetting the group to the first listed offset of each partition would read them, and read again what follows."
}

// Caution says what starting the consumer could skip, or is "". It goes before any other advice.
func Caution(c *health.Consumption) string {
	if _, readable := belowStart(c); readable > 0 {
		return fmt.Sprintf("First reset the partitions that lost data to earliest: with auto.offset.reset=latest, a restart would also skip %s that can still be read.", text.Records(readable))
	}
	return ""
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

// Action gives the one action that fits the cause, or "".
func Action(c *health.Consumption) string {
	d := c.Diagnosis
	if d == nil || d.Over {
		return ""
	}
	isEmptySink := isOfConnector(c.Group) && c.Group.Occupied == logs.Some(false)
	if isEmptySink && (d.Cause == health.NoMembers || d.Cause == health.UnknownCause) {
		return connectorAction(c.Group.Connector)
	}
	switch d.Cause {
	case health.TaskFailed, health.ConnectorPaused:
		return connectorAction(c.Group.Connector)
	case health.NoMembers:
		return "Start the consumer. If it was retired, delete its group."
	case health.TopicDropped:
		return "Find the listener that left, and restart it. If it was meant to go, delete the group's offsets for this topic."
	case health.RebalanceLoop:
		return "Look for batches that take longer than max.poll.interval.ms, and for members that crash or are evicted."
	case health.RewindLoop:
		return "Look for a crash loop that restores old offsets, or for two jobs that share this group id."
	case health.OpenTransaction:
		return "The producer is at fault, not the consumer. Find it, and restart it or abort its transaction."
	case health.Broker:
		return fmt.Sprintf("Look at broker %d: its load, its disks and its network.", d.Leader)
	case health.AllStuck:
		return "Look at what the members share downstream, such as a database or an API."
	case health.StuckMember:
		return fmt.Sprintf("Read the log of %s, then restart it.", Members(d.Members))
	case health.StuckPartition:
		return fmt.Sprintf("One record probably keeps failing. Read the log of %s.", Members(d.Members))
	case health.HotPartition:
		return "Find the key that skews the topic, and spread it. More members will not help."
	case health.SlowMember:
		return fmt.Sprintf("Look at %s, and at its host.", Members(d.Members))
	case health.ConsumerSlowdown:
		return "Find what changed in the consumer or downstream of it. " + scaling(c)
	case health.ProducerSurge, health.UnderCapacity:
		return scaling(c)
	case health.SteadyDelay:
		return "If this delay is meant, accept it " + delayEntry(c, c.Wait) + "."
	default:
		return "Read the consumer's log."
	}
}

func scaling(c *health.Consumption) string {
	have, needed, partitions := c.Readers(), c.MembersNeeded, c.Partitions()
	switch {
	case have >= partitions && c.Group.Protocol != logs.Share:
		return "Every partition already has a member of its own, so add partitions or make each member faster."
	case needed.Value > c.Group.Members.Value:
		return fmt.Sprintf("Scale from %d to %s to catch up.", have, text.Plural(needed.Value, "member"))
	}
	return "Add consumers, up to one for each partition."
}
