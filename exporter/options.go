package exporter

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

// Options are the metrics section of the configuration. The zero value is the default.
type Options struct {
	Granularity Granularity `koanf:"granularity"`
	// Members adds a series for each client of each group.
	Members bool `koanf:"members"`
	// PartitionAges adds a series for the age of each committed offset.
	PartitionAges bool         `koanf:"partition_ages"`
	OTLP          *OTLPOptions `koanf:"otlp"`
}

// OTLPOptions say where to push the metrics, as OTLP/HTTP with protobuf.
type OTLPOptions struct {
	Endpoint setting.Secret            `koanf:"endpoint"` // with no path, it gets /v1/metrics
	Headers  map[string]setting.Secret `koanf:"headers"`
	Interval *time.Duration            `koanf:"interval"` // default 1m
	CAFile   setting.Path              `koanf:"ca_file"`  // PEM authorities to trust beside the system's
}

func (o *OTLPOptions) endpoint() outbound.Endpoint {
	return outbound.Endpoint{Key: "endpoint", URL: o.Endpoint, Headers: o.Headers}
}

func (o *OTLPOptions) interval() time.Duration { return *cmp.Or(o.Interval, new(time.Minute)) }

// Validate reports the first setting that cannot work.
func (o Options) Validate() error {
	if o.PartitionAges && o.Granularity == ByTopic {
		return errors.New("partition_ages: granularity: topic exports no partitions; keep one of the two")
	}
	if o.OTLP == nil {
		return nil
	}
	if o.OTLP.interval() < time.Second {
		return errors.New("otlp.interval: write a duration of at least 1s, such as 1m")
	}
	_, caErr := outbound.Authorities(o.OTLP.CAFile)
	if err := cmp.Or(o.OTLP.endpoint().Validate(), caErr); err != nil {
		return fmt.Errorf("otlp.%w", err)
	}
	return nil
}

// Granularity says how much detail gets series of its own.
type Granularity uint8

// The granularities, from the most series to the fewest.
const (
	ByPartition Granularity = iota
	ByTopic
	// Summary has a few series for each group, and the details only of a group that is in trouble.
	Summary
)

// Granularities returns them all, from the most series to the fewest.
func Granularities() []Granularity { return []Granularity{ByPartition, ByTopic, Summary} }

func (g Granularity) String() string {
	return [...]string{ByPartition: "partition", ByTopic: "topic", Summary: "summary"}[g]
}

// UnmarshalText reads the name of a granularity.
func (g *Granularity) UnmarshalText(text []byte) error {
	for _, known := range Granularities() {
		if strings.EqualFold(string(text), known.String()) {
			*g = known
			return nil
		}
	}
	return fmt.Errorf("%q is not a granularity; write partition, topic or summary", text)
}
