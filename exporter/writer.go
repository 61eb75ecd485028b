package exporter

import (
	"math"
	"strings"
	"time"

	"lagwatch/collector/logs"
)

// writer encodes series, as Prometheus text or as OTLP.
type writer interface {
	// beginFamily returns the labels of a series that has none. A family that gets no series leaves no trace.
	beginFamily(name, help string) labels
	endFamily()

	label(parent labels, name, value string) labels
	integer(of labels, value int64)
	decimal(of labels, value float64)

	// written counts the series so far.
	written() int
}

// labels are those of a series, in a writer's own encoding. A label is appended
// in place, so of the labels that share a parent only the latest are valid.
type labels []byte

const labelsBytes = 1 << 10 // longer labels work, but are allocated

// number is what a sample can hold. A duration is written in seconds.
type number interface {
	int | int64 | float64 | time.Duration
}

func writeSample[T number](out writer, of labels, sample logs.Maybe[T]) {
	if !sample.Known {
		return
	}
	switch value := any(sample.Value).(type) {
	case time.Duration:
		out.decimal(of, round(value.Seconds(), 1e3))
	case float64:
		out.decimal(of, round(value, 1e6))
	default:
		out.integer(of, int64(sample.Value))
	}
}

// round keeps one part in scale, since further digits are noise that does not compress.
func round(value, scale float64) float64 { return math.Round(value*scale) / scale }

func isCounter(name string) bool { return strings.HasSuffix(name, "_total") }
