package web

import (
	"slices"
	"time"

	"lagwatch/alert/incident"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// The figures of a chart. Their order is part of the state file's format.
const (
	lagFigure = iota
	ageFigure // in seconds
	produceFigure
	consumeFigure
	figureCount
)

type figures [figureCount]logs.Maybe[float64]

// sample is the figures at one time.
type sample struct {
	time time.Time
	figures
	omitted int // how many of the last figures its source does not keep
}

func asFloat[T logs.Number](m logs.Maybe[T], unit T) logs.Maybe[float64] {
	return logs.Maybe[float64]{Value: float64(m.Value) / float64(unit), Known: m.Known}
}

func figuresOf(c *health.Consumption) figures {
	return figures{asFloat(c.Lag.Whole(), 1), asFloat(c.Age.Whole(), time.Second), c.ProduceRate, c.ConsumeRate}
}

func (f figures) levels() (levels [figureCount]level) {
	for i, figure := range f {
		levels[i] = levelOf(figure)
	}
	return levels
}

func figuresFrom(levels [figureCount]level) (f figures) {
	for i, l := range levels {
		f[i] = logs.Maybe[float64]{Value: l.value(), Known: l != 0}
	}
	return f
}

func curveSamples(curve []incident.Point) []sample {
	return present(curve, func(p incident.Point) sample {
		return sample{p.At, figures{asFloat(p.Lag, 1), asFloat(p.Age, time.Second)}, figureCount - 2}
	})
}

// dayChart draws the last day of a group on a topic. The stored rows are far
// apart, so the recent history and the latest incident's curve add detail.
func (s *Site) dayChart(req request, c consumptionRef) (chart, error) {
	report := c.cluster.report
	samples, err := loadDay(s.sources.Store, c)
	if err != nil {
		return chart{}, err
	}
	var incidents []incident.IndexEntry
	today := func(b *incident.IndexEntry) bool {
		return b.Group == c.Group.Name && b.Topic == c.Topic && b.Cluster == report.Cluster && b.Overlaps(incident.Period{Since: report.Time.Add(-day)})
	}
	err = s.sources.Alerts.EachIncident(today, func(b *incident.IndexEntry) { incidents = append(incidents, *b) })
	if len(incidents) > 0 {
		latest := slices.MaxFunc(incidents, func(a, b incident.IndexEntry) int { return a.Began.Compare(b.Began) })
		if record, _ := s.sources.Alerts.Incident(latest.ID); record != nil { // the chart can do without it
			samples = append(samples, curveSamples(record.Curve)...)
		}
	}
	samples = append(samples, c.cluster.history.samples(c.Consumption)...)
	samples = slices.DeleteFunc(samples, func(s sample) bool { return s.time.After(report.Time) || report.Time.Sub(s.time) > day })
	samples = append(samples, sample{time: report.Time, figures: figuresOf(c.Consumption)})
	return newChart(oneEachSecond(samples), incidents, 5*max(dayStep(report), req.pollInterval)/2, req.now), err
}

// oneEachSecond sorts by time. Of the samples of one poll it keeps the fullest.
func oneEachSecond(samples []sample) []sample {
	slices.Reverse(samples) // among equals, the current one wins
	slices.SortStableFunc(samples, func(a, b sample) int {
		if a.time.Unix() == b.time.Unix() {
			return a.omitted - b.omitted
		}
		return a.time.Compare(b.time)
	})
	return slices.CompactFunc(samples, func(a, b sample) bool { return a.time.Unix() == b.time.Unix() })
}
