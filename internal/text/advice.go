package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

// Advice gives the one action that fits the cause, or "".
func Advice(c *health.Consumption) string {
	advice := action(c)
	// With latest, the reset that follows a start would skip all that can still be read.
	if readable := readableBehindLoss(c); readable > 0 {
		return strings.TrimSpace(fmt.Sprintf("First reset the partitions that lost data to earliest: with auto.offset.reset=latest, a restart would also skip %s that can still be read. %s",
			Records(readable), advice))
	}
	return advice
}

func readableBehindLoss(c *health.Consumption) (readable int64) {
	if c.Is(health.LosingData).Value {
		for p := range c.Positions() {
			if p.Behind && p.Place < p.Start.Value {
				readable += p.Unread
			}
		}
	}
	return readable
}

func action(c *health.Consumption) string {
	switch d := c.Diagnosis; c.Cause() {
	case health.NoCause:
		return ""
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
		return fmt.Sprintf("Read the log of %s, then restart it.", members(d.Members))
	case health.StuckPartition:
		return fmt.Sprintf("One record probably keeps failing. Read the log of %s.", members(d.Members))
	case health.HotPartition:
		return "Find the key that skews the topic, and spread it. More members will not help."
	case health.SlowMember:
		return fmt.Sprintf("Look at %s, and at its host.", members(d.Members))
	case health.ConsumerSlowdown:
		return "Find what changed in the consumer or downstream of it. " + scaling(c)
	case health.ProducerSurge, health.UnderCapacity:
		return scaling(c)
	case health.SteadyDelay:
		return "If this delay is meant, accept it under alerting.rules with " + Name(fmt.Sprintf("{name: ConsumerLagging, groups: %s, when: lag_seconds > %s}",
			strconv.Quote(regexp.QuoteMeta(c.Group.Name)), Span((c.Wait*3/2+time.Minute).Truncate(time.Minute)))) + "."
	default:
		return "Read the consumer's log, and compare its partitions on the group's page."
	}
}

func scaling(c *health.Consumption) string {
	have, needed, partitions := c.Group.Members.Value, c.MembersNeeded, c.Partitions()
	switch {
	case have >= partitions && c.Group.Protocol != lag.Share:
		return "Every partition already has a member of its own, so add partitions or make each member faster."
	case needed.Value > have:
		return fmt.Sprintf("Scale from %d to %s to catch up.", have, Plural(needed.Value, "member"))
	}
	return "Add consumers, up to one for each partition."
}

// Step is a command that helps with a cause, and what it is for.
type Step struct {
	Purpose string `json:"purpose"`
	Command string `json:"command"` // for a shell; it holds names from Kafka
}

// Steps returns the commands of Kafka's own tools that fit the cause. Only the one
// that deletes offsets changes anything. Connection has their flags, as in --bootstrap-server kafka:9092.
func Steps(c *health.Consumption, connection ...string) (steps []Step) {
	add := func(purpose, tool string, arguments ...string) {
		steps = append(steps, Step{purpose, Command(append(append([]string{tool}, connection...), arguments...)...)})
	}
	d, group := c.Diagnosis, c.Group.Name
	resettable := c.Group.Protocol == lag.Classic || c.Group.Protocol == lag.Consumer
	if readableBehindLoss(c) > 0 && resettable {
		var lost []string
		for p := range c.Positions() {
			if p.Behind && p.Place < p.Start.Value {
				lost = append(lost, fmt.Sprint(p.Partition))
			}
		}
		add("With the group stopped, try the reset", "kafka-consumer-groups.sh",
			"--group", group, "--topic", c.Topic+":"+strings.Join(lost, ","), "--reset-offsets", "--to-earliest", "--dry-run")
	}
	switch c.Cause() {
	case health.StuckPartition:
		partition := fmt.Sprint(d.Partitions[0])
		add("See the record", "kafka-console-consumer.sh", "--topic", c.Topic, "--partition", partition, "--offset", fmt.Sprint(d.Offset), "--max-messages", "1")
		if resettable {
			add("With the group stopped, try skipping only it", "kafka-consumer-groups.sh",
				"--group", group, "--topic", c.Topic+":"+partition, "--reset-offsets", "--to-offset", fmt.Sprint(d.Offset+1), "--dry-run")
		}
	case health.OpenTransaction:
		add("Find the producer", "kafka-transactions.sh", "describe-producers", "--topic", c.Topic, "--partition", fmt.Sprint(d.Partitions[0]))
	case health.TopicDropped:
		if resettable {
			add("If it was meant, delete the offsets", "kafka-consumer-groups.sh", "--group", group, "--topic", c.Topic, "--delete-offsets")
		}
	default:
	}
	return steps
}
