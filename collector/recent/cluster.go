package recent

import (
	"sync"
	"time"

	"lagwatch/collector/health"
)

// cluster is what is in memory under one configured name. A nil one has no samples.
type cluster struct {
	mu    sync.Mutex
	id    string // of the Kafka cluster that the name leads to; empty until one is seen
	watch watch
	hour  hour
}

// dueRows says what a poll adds to the state file.
type dueRows struct {
	gap time.Time // This is a moment that was not watched, or zero.
	row bool
}

func (c *cluster) record(report *health.Report) dueRows {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Samples must stay in order, so those from before the clock was set back cannot be kept.
	clockWentBack := wallTime(report).Before(c.watch.polledAt)
	if c.isOtherThan(report) || clockWentBack {
		c.watch, c.hour = watch{}, hour{}
	}
	if report.ClusterID != "" {
		c.id = report.ClusterID
	}

	due := dueRows{gap: c.watch.gapBefore(report), row: isRowDue(report, c.watch.readAt)}
	c.watch.note(report)
	if !due.gap.IsZero() {
		c.hour.addGap(due.gap)
	}
	c.hour.add(report)
	return due
}

// isOtherThan reports whether the report is known to be of another Kafka cluster.
func (c *cluster) isOtherThan(report *health.Report) bool {
	return c.id != "" && report.ClusterID != "" && c.id != report.ClusterID
}

// copyOf returns what memory has of a pair, and whether the name still leads to the report's Kafka cluster.
func (c *cluster) copyOf(report *health.Report, key pair) (series, bool) {
	if c == nil {
		return series{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOtherThan(report) {
		return series{}, false
	}
	return c.hour.copyOf(key), true
}

func (c *cluster) totals(report *health.Report, group string, topics []string) []Total {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOtherThan(report) {
		return nil
	}
	return c.hour.totals(group, topics)
}
