package wording

import (
	"fmt"
	"slices"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Step is a command that helps with a cause, and what it is for.
type Step struct {
	Purpose string `json:"purpose"`
	Command string `json:"command"` // for a shell; it holds names from Kafka
}

const consoleConsumer = "kafka-console-consumer.sh"

// Steps returns the commands of Kafka's own tools that fit the cause. None changes
// anything, because people paste them unread. Connection has their flags, as in --bootstrap-server kafka:9092.
func Steps(c *health.Consumption, connection ...string) (steps []Step) {
	add := func(purpose, tool string, arguments ...string) {
		words := slices.Concat([]string{tool}, connection, arguments)
		if i := slices.Index(connection, "--command-config"); i >= 0 && tool == consoleConsumer {
			words[1+i] = "--consumer.config" // the name that every release knows
		}
		steps = append(steps, Step{purpose, text.Command(words...)})
	}
	onGroup := func(purpose, topic string, arguments ...string) {
		if c.Group.Protocol == logs.Classic || c.Group.Protocol == logs.Consumer {
			add(purpose, "kafka-consumer-groups.sh", append([]string{"--group", c.Group.Name, "--topic", topic}, arguments...)...)
		}
	}

	lost, readable := belowStart(c)
	if readable > 0 {
		numbers := make([]string, len(lost))
		for i, partition := range lost {
			numbers[i] = fmt.Sprint(partition)
		}
		onGroup("With the group stopped, try the reset", c.Topic+":"+strings.Join(numbers, ","), "--reset-offsets", "--to-earliest", "--dry-run")
	}
	switch d := c.Diagnosis; {
	case d == nil || d.Over:
	case c.Cause() == health.StuckPartition && standsOnRecord(c, d.Partitions[0], d.Offset):
		partition := fmt.Sprint(d.Partitions[0])
		add("See the record", consoleConsumer, "--topic", c.Topic, "--partition", partition, "--offset", fmt.Sprint(d.Offset), "--max-messages", "1")
		// A client that commits in batches may be failing on a later one.
		onGroup("If the log blames it, stop the group and try skipping it", c.Topic+":"+partition, "--reset-offsets", "--to-offset", fmt.Sprint(d.Offset+1), "--dry-run")
	case c.Cause() == health.OpenTransaction:
		add("Find the producer", "kafka-transactions.sh", "describe-producers", "--topic", c.Topic, "--partition", fmt.Sprint(d.Partitions[0]))
	}
	return steps
}

// standsOnRecord reports whether the group is still at an offset, and retention has not taken it.
func standsOnRecord(c *health.Consumption, partition int32, offset int64) bool {
	for p := range c.Positions() {
		if p.Partition == partition {
			return p.Place == offset && offset >= p.Start.Value
		}
	}
	return false
}
