package wording

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Cause describes why a group is late, with the evidence. It is "" if that is not known, or the cause is over.
func Cause(c *health.Consumption) string {
	switch d := c.Diagnosis; {
	case d == nil || d.Over:
		return ""
	case hasStuckCause(c):
		return text.Sentences(causeEvidence(c), abortNote(c))
	}
	return causeEvidence(c)
}

func hasStuckCause(c *health.Consumption) bool {
	cause := c.Cause()
	stuck := cause == health.AllStuck || cause == health.StuckMember || cause == health.StuckPartition
	return stuck && !c.Diagnosis.Over
}

func causeEvidence(c *health.Consumption) string {
	d := c.Diagnosis
	since, rate := d.Since.UTC().Format("15:04 UTC"), func(r float64) string { return text.Rate(r) + "/s" }
	if c.Wait > 20*time.Hour {
		since = d.Since.UTC().Format("2 Jan 15:04 UTC")
	}
	atFault := PartitionList(d.Partitions)
	switch d.Cause {
	case health.TaskFailed, health.ConnectorPaused:
		return Connector(c.Group.Connector)
	case health.NoMembers:
		return text.Sentences(fmt.Sprintf("The group has no members and no commit that moves; records have waited since %s.", since), Connector(c.Group.Connector))
	case health.TopicDropped:
		return fmt.Sprintf("The group runs, but no member subscribes to this topic any more; records have waited since %s.", since)
	case health.RebalanceLoop:
		return fmt.Sprintf("The group has kept rebalancing since %s, with no progress between.", since)
	case health.RewindLoop:
		return fmt.Sprintf("The commit on %s has kept going back since %s.", atFault, since)
	case health.OpenTransaction:
		return fmt.Sprintf("A transaction has been open on %s since %s, from offset %s.", atFault, since, text.Count(d.Offset))
	case health.Broker:
		return fmt.Sprintf("All %s that broker %d leads are late, whoever reads them, and other brokers' are on time.", text.Partitions(len(d.Partitions)), d.Leader)
	case health.AllStuck:
		return fmt.Sprintf("All %s have stood still since %s.", text.Plural(c.Readers(), "member"), since)
	case health.StuckMember:
		return fmt.Sprintf("%s has made no progress since %s, on any of %s.", Members(d.Members), since, atFault)
	case health.StuckPartition:
		return stuckPartition(d, since)
	case health.HotPartition:
		return fmt.Sprintf("The input of %s is %s, against %s on each of the others, and only %s are read.", atFault, rate(d.Written), rate(d.Compared), rate(d.Read))
	case health.SlowMember:
		return fmt.Sprintf("%s reads %s on %s, while another member keeps up with %s.", Members(d.Members), rate(d.Read), atFault, rate(d.Compared))
	case health.ProducerSurge:
		return fmt.Sprintf("Input rose from %s to %s at about %s, and the group reads %s.", rate(d.Compared), rate(d.Written), since, rate(d.Read))
	case health.ConsumerSlowdown:
		return slowdown(d, since)
	case health.UnderCapacity:
		if d.Read > d.Written {
			return fmt.Sprintf("The group reads %s and %s arrive, which leaves too little to clear the backlog soon.", rate(d.Read), rate(d.Written))
		}
		return fmt.Sprintf("The group reads %s, and %s arrive.", rate(d.Read), rate(d.Written))
	case health.SteadyDelay:
		return fmt.Sprintf("The group keeps pace, a steady %s behind.", text.Span(c.Wait.Round(max(time.Second, c.Wait/20).Truncate(time.Second))))
	default:
		return ""
	}
}

// sameInput is the most that input may change, as a share, and still be as it was.
const sameInput = 0.15

func slowdown(d *health.Diagnosis, since string) string {
	input := "Input is as it was, but"
	switch change := d.Written - d.Compared; {
	case change > sameInput*d.Compared:
		input = fmt.Sprintf("Input rose from %s/s to %s/s, and", text.Rate(d.Compared), text.Rate(d.Written))
	case change < -sameInput*d.Compared:
		input = fmt.Sprintf("Input fell from %s/s to %s/s, and", text.Rate(d.Compared), text.Rate(d.Written))
	}
	members := "Its members did not change."
	if d.Rebalances > 0 {
		members = "Its members changed then."
	}
	return fmt.Sprintf("%s reading fell from %s/s to %s/s at about %s. %s", input, text.Rate(d.Compared), text.Rate(d.Read), since, members)
}

func stuckPartition(d *health.Diagnosis, since string) string {
	sentence := fmt.Sprintf("Partition %d has been stuck at offset %s since %s.", d.Partitions[0], text.Count(d.Offset), since)
	if len(d.Partitions) > 1 {
		sentence = fmt.Sprintf("The commits on %s have been stuck since %s, the first at offset %s.", PartitionList(d.Partitions), since, text.Count(d.Offset))
	}
	switch {
	case len(d.Members) == 0:
		return sentence
	case d.OwnerKeepsUp && len(d.Members) == 1:
		return fmt.Sprintf("%s Its owner, %s, keeps up elsewhere.", sentence, Members(d.Members))
	}
	return fmt.Sprintf("%s Owned by %s.", sentence, Members(d.Members))
}

// Members names the first, and counts the rest.
func Members(all []logs.Member) string {
	if len(all) == 0 {
		return "its owner"
	}
	first := text.Name(all[0].ClientID) + " on " + text.Name(strings.TrimPrefix(all[0].Host, "/"))
	if len(all) > 1 {
		return first + " (and " + text.Plural(len(all)-1, "other member") + ")"
	}
	return first
}

// PartitionList writes "partition 3" or "partitions 0-2, 5" for sorted partitions, and counts those past the first few runs.
func PartitionList(partitions []int32) string {
	const most = 8
	if len(partitions) == 1 {
		return fmt.Sprintf("partition %d", partitions[0])
	}
	var runs []string
	for first := 0; first < len(partitions); {
		if len(runs) == most {
			return fmt.Sprintf("partitions %s and %s more", strings.Join(runs, ", "), text.Count(int64(len(partitions)-first)))
		}
		last := first
		for last+1 < len(partitions) && partitions[last+1] == partitions[last]+1 {
			last++
		}
		run := fmt.Sprint(partitions[first])
		if last > first {
			run += fmt.Sprint("-", partitions[last])
		}
		runs, first = append(runs, run), last+1
	}
	return "partitions " + strings.Join(runs, ", ")
}
