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

// record returns a moment before the report that was not watched, and when the cluster was last read. Either may be zero.
func (c *cluster) record(report *health.Report) (gap, lastRead time.Time) {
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

	gap, lastRead = c.watch.gapBefore(report), c.watch.readAt
	c.watch.note(report)
	if !gap.IsZero() {
		c.hour.addGap(gap)
	}
	c.hour.add(report)
	return gap, lastRead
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
