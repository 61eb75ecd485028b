package exporter

import (
	"io"
	"slices"

	"lagwatch/collector/health"
)

// selection is what some options export of one report.
type selection struct {
	options Options
	all     *subjects
	// detailed has the subjects of the families that summary exports only in trouble.
	detailed *subjects
}

func newSelection(report *health.Report, options Options) selection {
	s := selection{options: options, all: allOf(report)}
	s.detailed = s.all
	if options.Granularity == Summary {
		s.detailed = troubledIn(s.all)
	}
	return s
}

// write gives out the selected series of one family, and returns how many there were.
func (s selection) write(out writer, start labels, f family) int {
	if !s.options.exports(f) {
		return 0
	}
	before, of := out.written(), out.label(start, clusterLabel, s.all.report.Cluster)
	switch {
	case f.inSummary == inTrouble:
		f.write(out, of, s.detailed)
	case f.inSummary == aboveZero && s.options.Granularity == Summary:
		f.write(withoutZeros{out}, of, s.all)
	default:
		f.write(out, of, s.all)
	}
	return out.written() - before
}

func (o Options) exports(f family) bool {
	switch {
	case o.Granularity == Summary && f.inSummary == never:
		return false
	case o.Granularity == ByTopic && slices.Contains(f.labels, partitionLabel):
		return false
	case f.name == partitionAges:
		return o.PartitionAges
	case slices.Contains(f.labels, clientLabel):
		return o.Members
	}
	return true
}

// withoutZeros is a writer that leaves out the series whose value is zero.
type withoutZeros struct{ writer }

func (w withoutZeros) integer(of labels, value int64) {
	if value != 0 {
		w.writer.integer(of, value)
	}
}

func (w withoutZeros) decimal(of labels, value float64) {
	if value != 0 {
		w.writer.decimal(of, value)
	}
}

// CountSeries returns how many series about Kafka a scrape of the report would hold.
func CountSeries(report *health.Report, options Options) int {
	out, selected := newTextWriter(io.Discard), newSelection(report, options)
	for _, f := range kafkaFamilies() {
		selected.write(out, out.beginFamily(f.name, f.help), f)
		out.endFamily()
	}
	return out.written()
}
