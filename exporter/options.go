package exporter

import (
	"fmt"
	"strings"
)

// Options are the metrics section of the configuration. The zero value is the default.
type Options struct {
	Granularity Granularity `koanf:"granularity"`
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
