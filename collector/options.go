package collector

import (
	"fmt"
	"time"

	"lagwatch/collector/connect"
	"lagwatch/collector/kafka"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// Options are the settings that all clusters share.
type Options struct {
	logs.Options    `koanf:",squash"`
	RequestTimeout  time.Duration `koanf:"request_timeout"`
	RefreshInterval time.Duration `koanf:"refresh_interval"`  // of topic configurations and sizes
	ProbesPerSecond int           `koanf:"probes_per_second"` // per broker; 0 turns probes off
}

// DefaultOptions returns the documented defaults.
func DefaultOptions() Options {
	return Options{
		Options:         logs.Options{PollInterval: 15 * time.Second, StallWindow: 10 * time.Minute, TrendWindow: 10 * time.Minute},
		RequestTimeout:  5 * time.Second,
		RefreshInterval: 30 * time.Second,
		ProbesPerSecond: 2000,
	}
}

// Validate reports the first setting that cannot work.
func (o Options) Validate() error {
	const day = 24 * time.Hour
	defaults := DefaultOptions()
	for _, d := range []struct {
		key                 string
		value, usual, limit time.Duration
	}{
		{"poll_interval", o.PollInterval, defaults.PollInterval, day},
		{"request_timeout", o.RequestTimeout, defaults.RequestTimeout, 10 * time.Minute},
		{"refresh_interval", o.RefreshInterval, defaults.RefreshInterval, day},
		{"stall_window", o.StallWindow, defaults.StallWindow, 14 * day},
		{"trend_window", o.TrendWindow, defaults.TrendWindow, 14 * day},
	} {
		if d.value < time.Millisecond || d.value > d.limit {
			return fmt.Errorf("%s: must be between 1ms and %s; the default is %s", d.key, text.Span(d.limit), text.Span(d.usual))
		}
	}
	if o.ProbesPerSecond < 0 {
		return fmt.Errorf("probes_per_second: cannot be negative; the default is %d, and 0 turns probes off", defaults.ProbesPerSecond)
	}
	return nil
}

// Cluster is what to watch on one cluster.
type Cluster struct {
	Name          string `koanf:"name"`
	kafka.Options `koanf:",squash"`
	Groups        setting.Filter `koanf:"groups"`
	Topics        setting.Filter `koanf:"topics"`
	// OffsetsRetention stands in for the brokers' offsets.retention.minutes where that cannot be read.
	OffsetsRetention time.Duration `koanf:"offsets_retention"`
	// ReadTails is nil unless it was configured. ReadsTails applies the default.
	ReadTails *bool `koanf:"read_tails"`
	// Connect lists the Kafka Connect clusters whose sinks read this one.
	Connect []connect.Options `koanf:"connect"`
}

// ReadsTails reports whether tails may be fetched from the topics on which Read is granted.
func (c Cluster) ReadsTails() bool { return c.ReadTails == nil || *c.ReadTails }
