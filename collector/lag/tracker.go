package lag

import (
	"iter"
	"time"
)

// Options tune a Tracker.
type Options struct {
	PollInterval time.Duration `koanf:"poll_interval"`
	StallWindow  time.Duration `koanf:"stall_window"`
	TrendWindow  time.Duration `koanf:"trend_window"`
	Shard        Shard         `koanf:"shard"`
}

// Record is the memory of one group that must outlive a restart. Store the
// latest for each Group as JSON, delete it when Gone, and hand all back to NewTracker.
type Record struct {
	Group string `json:"group"`
	Gone  bool   `json:"-"`
}

// Tracker follows one cluster from poll to poll. It is not safe for concurrent use.
type Tracker struct{}

// NewTracker starts from the records of an earlier run, if any.
func NewTracker(cluster string, options Options, records []Record) *Tracker { panic("being written") }

// Observe takes in a poll.
func (t *Tracker) Observe(sample *Sample) { panic("being written") }

// Report ends the poll that Observe began.
func (t *Tracker) Report() *Report { panic("being written") }

// Positions yields the partitions in order.
func (c *Consumption) Positions() iter.Seq[Position] { panic("being written") }

// Offsets is the part of a Position that has a series per partition.
type Offsets struct {
	Partition      int32
	Committed, Lag Maybe[int64]
}

// Offsets yields the partitions in order, at a fraction of the cost of Positions.
func (c *Consumption) Offsets() iter.Seq[Offsets] { panic("being written") }

// Evidence gives the reason for the status in one sentence that holds no name from Kafka.
func (c *Consumption) Evidence() string { panic("being written") }

// EvidenceOf gives the reason why one condition holds.
func (c *Consumption) EvidenceOf(condition Condition) string { panic("being written") }

// Evidence gives the reason for the group's status.
func (g *Group) Evidence() string { panic("being written") }
