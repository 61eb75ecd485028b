package text

import (
	"fmt"
	"time"

	"lagwatch/collector/health"
)

// Advice gives the next step for a group that is late, or "".
func Advice(c *health.Consumption) string {
	switch c.Progress() {
	case health.Stopped:
		return "Start the consumer. If it was retired, delete its group."
	case health.Stalled:
		return "Read the owner's log for a record that keeps failing, a blocked call or endless rebalances."
	case health.Blocked:
		return "The producer is at fault. Find its transaction with kafka-transactions find-hanging."
	case health.FallingBehind:
		return "Add consumers, up to one for each partition, or find what slowed them down."
	case health.Lagging:
		return fmt.Sprintf("If this delay is meant, accept it with a rule for this group: {name: ConsumerLagging, when: lag_seconds > %s}.",
			Span((c.Wait*3/2 + time.Minute).Truncate(time.Minute)))
	default:
		return ""
	}
}
