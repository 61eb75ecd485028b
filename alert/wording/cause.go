package wording

import (
	"fmt"
	"math"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// Cause says what was seen that shows why a group is late. It is "" if that is not known, or the cause is over.
func Cause(c *health.Consumption) string {
	switch d := c.Diagnosis; {
	case d == nil || d.Over:
		return ""
	case blamesMembersThatLeft(c) && d.Cause != health.StuckPartition: // Where a partition is stuck is still true.
		return "The group has no members."
	case hasStuckCause(c):
		return text.Sentences(causeEvidence(c), abortNote(c))
	}
	return causeEvidence(c)
}

// blamesMembersThatLeft reports whether the cause says what members do, in a group that has none.
// A group keeps its cause for a while after it empties, since it may only be restarting.
func blamesMembersThatLeft(c *health.Consumption) bool {
	aboutMembers := []health.Cause{
		health.TopicDropped, health.Unassigned, health.AllStuck, health.StuckMember, health.StuckPartition, health.SlowMember,
	}
	isEmpty := c.Group.Occupied.Known && !c.Group.Occupied.Value
	return isEmpty && ClientOf(c.Group) != Assigner && slices.Contains(aboutMembers, c.Cause())
}

func hasStuckCause(c *health.Consumption) bool {
	cause := c.Cause()
	stuck := cause == health.AllStuck || cause == health.StuckMember || cause == health.StuckPartition
	return stuck && !c.Diagnosis.Over
}

func causeEvidence(c *health.Consumption) string {
	d := c.Diagnosis
	since, atFault := clock(c, d.Since), PartitionList(d.Partitions)
	haltedSince := whileWatched(since)
	if !d.Latest.IsZero() {
		haltedSince = "since " + clock(c, d.Latest)
	}
	switch d.Cause {
	case health.TaskFailed, health.ConnectorPaused:
		return Connector(c.Group.Connector)
	case health.NoMembers:
		return noMembers(c, haltedSince)
	case health.TopicDropped:
		return fmt.Sprintf("The group runs, but no member subscribes to this topic any more. It has made no progress there %s.", haltedSince)
	case health.RebalanceLoop:
		return fmt.Sprintf("The group keeps rebalancing, and has made no progress on %s %s.", atFault, haltedSince)
	case health.Unassigned:
		return unassigned(d, since)
	case health.RewindLoop:
		return fmt.Sprintf("The commit on %s keeps going back, and has done so since about %s.", atFault, since)
	case health.OpenTransaction:
		return fmt.Sprintf("An open transaction has held back partition %d since %s, from offset %s.", d.LongestPartition(), since, text.Count(d.Offset)) + others(c, "held back")
	case health.Broker:
		return fmt.Sprintf("%s that broker %d leads are behind, whoever reads them, while partitions on other brokers keep up.", text.Partitions(len(d.Partitions)), d.Leader)
	case health.AllStuck:
		return allStuck(c, haltedSince)
	case health.StuckMember:
		return fmt.Sprintf("%s has made no progress on any of %s %s.", Members(d.Members), atFault, haltedSince)
	case health.StuckPartition:
		return stuckPartition(c, since)
	case health.HotPartition:
		return fmt.Sprintf("The input of %s is %s, against a mean of %s on the others, and only %s are read.", atFault, rate(d.Written), rate(d.Compared), rate(d.Read))
	case health.SlowMember:
		return fmt.Sprintf("%s reads %s, while another member reads %s. The group is behind on %s.", Members(d.Members[:min(1, len(d.Members))]), rate(d.Read), rate(d.Compared), atFault)
	case health.ProducerSurge:
		return fmt.Sprintf("%s rose from a usual %s to %s, and the group reads %s. It has been behind since %s.",
			whereBehind(c, "Input"), rate(d.Compared), rate(d.Written), rate(d.Read), since)
	case health.FewerMembers, health.ConsumerSlowdown:
		return slowdown(c, since)
	case health.UnderCapacity:
		return underCapacity(c)
	case health.SteadyDelay:
		return fmt.Sprintf("The group keeps pace, a steady %s behind.", text.Span(c.Wait.Round(max(time.Second, c.Wait/20).Truncate(time.Second))))
	default:
		return ""
	}
}

// whileWatched ends a sentence about a commit that was found standing. It may have moved long after its oldest record came.
func whileWatched(since string) string {
	return "while watched, and records have waited since " + since
}

func rate(perSecond float64) string { return text.Rate(perSecond) + "/s" }

// clock writes a time to the minute. It adds the date once the time alone could be taken for today's.
func clock(c *health.Consumption, t time.Time) string {
	if c.Group.Now().Sub(t) > 20*time.Hour {
		return t.UTC().Format("2 Jan 15:04 UTC")
	}
	return t.UTC().Format("15:04 UTC")
}

func noMembers(c *health.Consumption, haltedSince string) string {
	if ClientOf(c.Group) == Assigner {
		return fmt.Sprintf("No commit has moved %s. The group's client commits without joining it, as Flink, Spark and assign do, so it may still be running.", haltedSince)
	}
	return text.Sentences(fmt.Sprintf("The group has no members. It has made no progress %s.", haltedSince), Connector(c.Group.Connector))
}

func unassigned(d *health.Diagnosis, since string) string {
	waiting := fmt.Sprintf("%s waiting there, the first since %s.", text.Records(d.Unread), since)
	if d.Unread == 0 { // Retention has taken them.
		waiting = "left records unread there since " + since + "."
	}
	if len(d.Members) == 0 {
		return fmt.Sprintf("The group is stable, but no member owns %s. It has %s", PartitionList(d.Partitions), waiting)
	}
	return fmt.Sprintf("No member that subscribes to this topic owns %s. %s was given a part, and does not subscribe to it. The group has %s",
		PartitionList(d.Partitions), Members(d.Members), waiting)
}

func allStuck(c *health.Consumption, haltedSince string) string {
	progress := "progress"
	if len(c.Group.Topics) > 1 {
		progress = "progress on this topic"
	}
	if stuck, all := c.Diagnosis.Owners, c.Readers(); 0 < stuck && stuck < all {
		return fmt.Sprintf("%d of its %d members have made no %s %s.", stuck, all, progress, haltedSince)
	}
	return fmt.Sprintf("None of its %s has made %s %s.", text.Plural(c.Readers(), "member"), progress, haltedSince)
}

// stuckPartition says "at or after", since a client that commits in batches may be failing on a later record.
func stuckPartition(c *health.Consumption, since string) string {
	d := c.Diagnosis
	haltedSince := "since " + since
	if d.HaltUnseen {
		haltedSince = whileWatched(since)
	}
	longest := fmt.Sprintf("Partition %d has been stuck at or after offset %s %s.", d.LongestPartition(), text.Count(d.Offset), haltedSince)
	if p, found := positionOf(c, d.LongestPartition()); found && p.Uncommitted {
		longest = fmt.Sprintf("Partition %d has no commit, and its records have waited since %s.", p.Partition, since)
	}
	switch {
	case len(d.Members) == 0, blamesMembersThatLeft(c):
	case d.OwnerKeepsUp:
		longest += fmt.Sprintf(" Its owner, %s, keeps up elsewhere.", Members(d.Members[:1]))
	default:
		longest += fmt.Sprintf(" Its owner is %s.", Members(d.Members[:1]))
	}
	return longest + others(c, "stuck")
}

// others adds the partitions at fault beside the longest, with a time of their own.
func others(c *health.Consumption, state string) string {
	d := c.Diagnosis
	rest := slices.Delete(slices.Clone(d.Partitions), d.Longest, d.Longest+1)
	if len(rest) == 0 {
		return ""
	}
	verb := "are"
	if len(rest) == 1 {
		verb = "is"
	}
	sentence := fmt.Sprintf(" P%s %s %s too", PartitionList(rest)[1:], verb, state)
	if d.Latest.Sub(d.Since) < time.Minute {
		return sentence + "."
	}
	if len(rest) == 1 {
		return fmt.Sprintf("%s, since %s.", sentence, clock(c, d.Latest))
	}
	return fmt.Sprintf("%s, the latest since %s.", sentence, clock(c, d.Latest))
}

// whereBehind begins a sentence whose rates are those of the partitions at fault.
func whereBehind(c *health.Consumption, subject string) string {
	if behind := c.Diagnosis.Partitions; len(behind) < c.Partitions() {
		return subject + " on " + PartitionList(behind)
	}
	return subject
}

// sameInput is the most that input may change, as a share, and still be called steady.
const sameInput = 0.15

func slowdown(c *health.Consumption, since string) string {
	d := c.Diagnosis
	input := "Input is steady at " + rate(d.Written)
	if math.Abs(d.Written-d.Compared) > sameInput*d.Compared {
		input = "Input is now " + rate(d.Written)
	}
	return fmt.Sprintf("%s fell from a usual %s to %s, and the group has been behind since %s. %s.", whereBehind(c, "Reading"), rate(d.Compared), rate(d.Read), since, input)
}

func underCapacity(c *health.Consumption) string {
	d := c.Diagnosis
	rates := fmt.Sprintf("%s is %s, and the group reads %s", whereBehind(c, "Input"), rate(d.Written), rate(d.Read))
	if d.Read > d.Written {
		return rates + ", which leaves too little to clear the backlog soon."
	}
	return rates + "."
}

func positionOf(c *health.Consumption, partition int32) (p health.Position, found bool) {
	for p := range c.Positions() {
		if p.Partition == partition {
			return p, true
		}
	}
	return p, false
}
