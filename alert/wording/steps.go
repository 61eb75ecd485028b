package wording

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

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

// Steps returns the commands of Kafka's own tools that fit the cause, in the order in which to run them. People paste
// them unread, so each only looks or saves data. Connection has their flags, as in --bootstrap-server kafka:9092.
func Steps(c *health.Consumption, connection ...string) (steps []Step) {
	add := func(purpose, tool string, arguments ...string) {
		words := slices.Concat([]string{tool}, connection, arguments)
		if i := slices.Index(connection, "--command-config"); i >= 0 && tool == consoleConsumer {
			words[1+i] = "--consumer.config" // the name that every release knows
		}
		steps = append(steps, Step{purpose, text.Command(words...)})
	}
	if raise, canRaise := higherRetention(c); canRaise {
		purpose := fmt.Sprintf("If %s is still %s and the brokers have the disk, raise it to %s%s",
			raise.Setting, retentionValue(raise.Setting, raise.From), retentionValue(raise.Setting, raise.To), needs("AlterConfigs"))
		add(purpose, "kafka-configs.sh", "--alter", "--topic", c.Topic, "--add-config", fmt.Sprintf("%s=%d", raise.Setting, raise.To))
	}
	if lost, readable := belowStart(c); readable > 0 && takesAReset(c.Group) {
		stopped := "group"
		if ClientOf(c.Group) == Sink {
			stopped = "connector" // A paused one stays in its group.
		}
		numbers := strings.Trim(strings.ReplaceAll(fmt.Sprint(lost), " ", ","), "[]")
		add("With the "+stopped+" stopped, try the reset, and then run it with --execute"+needs("Read"), "kafka-consumer-groups.sh",
			"--group", c.Group.Name, "--topic", c.Topic+":"+numbers, "--reset-offsets", "--to-earliest", "--dry-run")
	}
	switch d := c.Diagnosis; {
	case d == nil || d.Over:
	case c.Cause() == health.StuckPartition && standsOnRecord(c, d.LongestPartition(), d.Offset):
		add("See the records from there"+needs("Read"), consoleConsumer,
			"--topic", c.Topic, "--partition", fmt.Sprint(d.LongestPartition()), "--offset", fmt.Sprint(d.Offset), "--max-messages", "20",
			"--timeout-ms", "10000", "--isolation-level", "read_committed", "--property", "print.offset=true")
	case c.Cause() == health.OpenTransaction:
		add("Find the producer"+needs("Read"), "kafka-transactions.sh", "describe-producers", "--topic", c.Topic, "--partition", fmt.Sprint(d.LongestPartition()))
	}
	return steps
}

func needs(right string) string { return " (needs " + right + ", beyond lagwatch's own rights)" }

// takesAReset is false for a client that keeps its own offsets, and for the kinds of group that have a tool of their own.
func takesAReset(g *health.Group) bool {
	return ClientOf(g) != Assigner && (g.Protocol == logs.Classic || g.Protocol == logs.Consumer)
}

// standsOnRecord reports whether the group is still at an offset, and retention has not taken it.
func standsOnRecord(c *health.Consumption, partition int32, offset int64) bool {
	p, found := positionOf(c, partition)
	return found && p.Place == offset && offset >= p.Start.Value
}

// retentionRaise is a change to one of a topic's settings.
type retentionRaise struct {
	Setting  string
	From, To int64
}

// leastRaised is the least retention worth setting, since a fix takes about so long.
const leastRaised = time.Hour

// higherRetention doubles the limit that endangers a group's data, and so the disk that the topic takes.
// It goes further only where the oldest record is already past that.
func higherRetention(c *health.Consumption) (raise retentionRaise, canRaise bool) {
	worst := c.Risk
	if c.AwaitsReset() && c.Loss != nil && !c.Loss.Truncated {
		// What remains is far from the limit if someone deleted the rest by hand.
		isShort := c.Window().Known && c.Window().Value < leastRaised
		if losing := c.WorstPartitions(1); len(losing) > 0 && (isShort || losing[0].Used.Value > logs.RiskyUsed) {
			worst = &losing[0]
		}
	}
	if worst == nil || c.Logs == nil || c.Group.Dormant() {
		return raise, false
	}
	switch retention := c.Logs.Retention; {
	case retention.Bytes.Known && (worst.BySize || !retention.Time.Known):
		raise = retentionRaise{Setting: logs.RetentionBytes, From: retention.Bytes.Value}
	case retention.Time.Known:
		raise = retentionRaise{Setting: logs.RetentionMillis, From: retention.Time.Value.Milliseconds(), To: leastRaised.Milliseconds()}
	}
	// Some topics stand for no limit with a huge one, which cannot be doubled.
	const hugeValue, mostTimes = 1 << 42, 10
	if raise.From <= 0 || raise.From > hugeValue {
		return raise, false
	}
	times := min(mostTimes, max(2, int64(math.Floor(worst.Used.Value+0.5))+1))
	raise.To = max(raise.To, times*raise.From)
	return raise, true
}

// PropertiesFile stands in commands for a file that the user must write, and AboutPropertiesFile says so.
const (
	PropertiesFile      = "client.properties"
	AboutPropertiesFile = PropertiesFile + " stands for a file with this cluster's TLS and SASL settings."
)
