package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Series is one sample of a scrape, or of the answer to a query.
type Series struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Metrics is a set of series.
type Metrics []Series

// ParseMetrics reads Prometheus's text format.
func ParseMetrics(t testing.TB, text string) Metrics {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	Must(t, err)
	var metrics Metrics
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		Must(t, err)
		metrics = append(metrics, fromVector(samples)...)
	}
	return metrics
}

func fromVector(samples model.Vector) Metrics {
	metrics := make(Metrics, len(samples))
	for i, sample := range samples {
		labels := map[string]string{}
		for name, value := range sample.Metric {
			labels[string(name)] = string(value)
		}
		metrics[i] = Series{labels[model.MetricNameLabel], labels, float64(sample.Value)}
		delete(labels, model.MetricNameLabel)
	}
	return metrics
}

// Where keeps the series that have all the labels, each given as name=value.
func (m Metrics) Where(labels ...string) Metrics {
	var kept Metrics
series:
	for _, s := range m {
		for _, label := range labels {
			if name, value, _ := strings.Cut(label, "="); s.Labels[name] != value {
				continue series
			}
		}
		kept = append(kept, s)
	}
	return kept
}

// Select keeps the series of one family that have all the labels.
func (m Metrics) Select(name string, labels ...string) Metrics {
	var kept Metrics
	for _, s := range m {
		if s.Name == name {
			kept = append(kept, s)
		}
	}
	return kept.Where(labels...)
}

// Sum adds up the values.
func (m Metrics) Sum() (sum float64) {
	for _, s := range m {
		sum += s.Value
	}
	return sum
}

// Is returns an error unless exactly one series matches, and has the value.
func (m Metrics) Is(want float64, name string, labels ...string) error {
	return m.Between(want, want, name, labels...)
}

// Between returns an error unless exactly one series matches, and lies in the range.
func (m Metrics) Between(low, high float64, name string, labels ...string) error {
	found := m.Select(name, labels...)
	if len(found) != 1 {
		return fmt.Errorf("%s%v has %d series, want 1; beside it: %v", name, labels, len(found), m.Select(name))
	}
	if got := found[0].Value; got < low || got > high {
		return fmt.Errorf("%s%v is %v, want %v to %v", name, found[0].Labels, got, low, high)
	}
	return nil
}

// Absent returns an error if any series matches.
func (m Metrics) Absent(name string, labels ...string) error {
	if found := m.Select(name, labels...); len(found) > 0 {
		return fmt.Errorf("want no %s%v, got %v", name, labels, found)
	}
	return nil
}

// AllAre returns an error unless there are series, and each has the value.
func (m Metrics) AllAre(want float64) error {
	if len(m) == 0 || slices.ContainsFunc(m, func(s Series) bool { return s.Value != want }) {
		return fmt.Errorf("want all of these to be %v: %v", want, m)
	}
	return nil
}
