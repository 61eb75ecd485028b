// Package exportertest reads a scrape with Prometheus's own parser.
package exportertest

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Scrape holds the value of each gauge and counter by Key.
type Scrape map[string]float64

// Key names a series, from label names and values in turn, in any order.
func Key(family string, labels ...string) string {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", pair[0], pair[1]))
	}
	slices.Sort(pairs)
	return family + "{" + strings.Join(pairs, ",") + "}"
}

// Parse fails on text that Prometheus would refuse, and on a series that comes twice.
func Parse(text io.Reader) (Scrape, error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(text)
	if err != nil {
		return nil, err
	}
	scrape := Scrape{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, label := range metric.GetLabel() {
				labels = append(labels, label.GetName(), label.GetValue())
			}
			key := Key(name, labels...)
			if _, seen := scrape[key]; seen {
				return nil, fmt.Errorf("%s comes twice", key)
			}
			scrape[key] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return scrape, nil
}

// With returns the series whose keys hold every one of the parts.
func (s Scrape) With(parts ...string) Scrape {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(key string, _ float64) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(key, part) })
	})
	return kept
}

// Kafka returns the series that are about Kafka, and not about lagwatch.
func (s Scrape) Kafka() Scrape {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(key string, _ float64) bool { return !strings.HasPrefix(key, "kafka_") })
	return kept
}
