package exporter

import (
	"fmt"
	"slices"
	"strings"
)

// Options are the metrics section of the configuration. The zero value is the default.
type Options struct {
	Granularity Granularity `koanf:"granularity"`
	// Members adds a series for each client of each group.
	Members bool `koanf:"members"`
}

func (o Options) exports(f family) bool {
	switch {
	case slices.Contains(f.labels, partitionLabel):
		return o.Granularity == ByPartition
	case slices.Contains(f.labels, clientLabel):
		return o.Members
	}
	return true
}

// Granularity is the finest level that gets series of its own.
type Granularity uint8

// The granularities.
const (
	ByPartition Granularity = iota
	ByTopic
)

// UnmarshalText reads "partition" or "topic".
func (g *Granularity) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "partition":
		*g = ByPartition
	case "topic":
		*g = ByTopic
	default:
		return fmt.Errorf("%q is not a granularity; write partition or topic", text)
	}
	return nil
}
