// Package collector polls one Kafka cluster and returns a lag.Report.
package collector

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/collector/lag"
	"lagwatch/internal/kafka"
	"lagwatch/internal/setting"
)

// Options are the settings that all clusters share.
type Options struct {
	lag.Options     `koanf:",squash"`
	RequestTimeout  time.Duration `koanf:"request_timeout"`
	RefreshInterval time.Duration `koanf:"refresh_interval"`  // of topic configurations and sizes
	ProbesPerSecond int           `koanf:"probes_per_second"` // per broker; 0 turns probes off
}

// DefaultOptions returns the documented defaults.
func DefaultOptions() Options {
	return Options{
		Options:         lag.Options{PollInterval: 15 * time.Second, StallWindow: 10 * time.Minute, TrendWindow: 10 * time.Minute},
		RequestTimeout:  5 * time.Second,
		RefreshInterval: 30 * time.Second,
		ProbesPerSecond: 100,
	}
}

// Validate reports the first setting that cannot work.
func (o Options) Validate() error { return nil }

// Cluster is what to watch on one cluster.
type Cluster struct {
	Name          string `koanf:"name"`
	kafka.Options `koanf:",squash"`
	Groups        setting.Filter `koanf:"groups"`
	Topics        setting.Filter `koanf:"topics"`
	// OffsetsRetention stands in for the brokers' offsets.retention.minutes where that cannot be read.
	OffsetsRetention time.Duration `koanf:"offsets_retention"`
}

// Collector polls one cluster. It is not safe for concurrent use, except for Requests.
type Collector struct{}

// New reads the cluster's connection files, and uses no network. Records are
// those that earlier reports gave.
func New(cluster Cluster, options Options, records []lag.Record, log zerolog.Logger) (*Collector, error) {
	panic("being written")
}

// Poll reads the cluster, then probes for up to a quarter of the poll interval.
// A failure is in the report's Err, and is logged once until its cause changes.
func (c *Collector) Poll(ctx context.Context) *lag.Report { panic("being written") }

// Reconfigure applies a reload between polls and keeps all history. On an error nothing changes.
func (c *Collector) Reconfigure(cluster Cluster, options Options) error { panic("being written") }

// Snapshot is for a command that polls once: it probes for up to patience, whatever the interval.
func (c *Collector) Snapshot(ctx context.Context, patience time.Duration) *lag.Report {
	panic("being written")
}

// RequestCount is how often one API was called.
type RequestCount struct {
	API          string // Metadata, ListOffsets, ...; timestamp probes are "Probe"
	Sent, Failed uint64
}

// Requests returns the running totals, sorted by API.
func (c *Collector) Requests() []RequestCount { panic("being written") }

// Close drops every connection.
func (c *Collector) Close() { panic("being written") }
