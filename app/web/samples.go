package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/collector/logs"
	"lagwatch/collector/recent"
)

const day = 24 * time.Hour

// groupChart draws the last day of a group on a topic, or the part that the chart parameter asks for.
// The samples are far apart after the first hour, so the latest incident's curve adds detail.
func (s *Site) groupChart(req request, c consumptionRef) (chart, error) {
	chosen, err := choice(req.query, "chart", "24h", "6h", "1h")
	if err != nil {
		return chart{}, err
	}
	span, _ := time.ParseDuration(chosen) // Each choice is one.
	report := c.cluster.report
	since := report.Time.Add(-span)
	kept, err := s.sources.Recent.Since(report, c.Group.Name, c.Topic, since)
	if err != nil {
		return chart{}, err
	}
	incidents, err := s.sources.Alerts.IncidentsSince(req.ctx, alert.Subject{Cluster: report.Cluster, Group: c.Group.Name, Topic: c.Topic}, since)
	if err != nil {
		return chart{}, err
	}
	curve := slices.DeleteFunc(s.latestCurve(req.ctx, incidents), func(s recent.Sample) bool { return s.Time.Before(since) || s.Time.After(report.Time) })
	current := []recent.Sample{recent.SampleOf(report.Time, c.Consumption)}
	samples := oneEachSecond(slices.Concat(current, kept, curve))

	// Rows from an earlier release mark no gaps, so lines also break where two samples in a row are missing.
	step := max(recent.Step(report), req.pollInterval)
	drawn := newChart(samples, incidents, c.ChangesSince(since), 2*step+step/2, req.now)
	drawn.LeavesOut = c.Unclaimed
	return drawn, nil
}

func (s *Site) latestCurve(ctx context.Context, incidents []history.IndexEntry) []recent.Sample {
	if len(incidents) == 0 {
		return nil
	}
	latest := slices.MaxFunc(incidents, func(a, b history.IndexEntry) int { return a.Began.Compare(b.Began) })
	if latest.WasWithdrawn() { // It may be of another Kafka cluster, to which the name led earlier.
		return nil
	}
	record, _ := s.sources.Alerts.Incident(ctx, latest.ID) // The chart can do without it.
	if record == nil {
		return nil
	}
	return curveSamples(record.Curve)
}

func curveSamples(curve alert.Curve) []recent.Sample {
	return present(curve.Points(), func(p alert.Point) recent.Sample { return recent.Sample{Time: p.At, Lag: p.Lag, Age: p.Age} })
}

// isBreak reports whether a sample may stand for time that was not watched.
func isBreak(s recent.Sample) bool { return !s.Lag.Known && !s.Age.Known }

// oneEachSecond sorts by time, and keeps one sample of each second, since a curve's times are no finer.
// It prefers a break, so that no source can bridge another's, then one with rates, and then the first given.
func oneEachSecond(samples []recent.Sample) []recent.Sample {
	slices.SortStableFunc(samples, func(a, b recent.Sample) int {
		if order := cmp.Compare(a.Time.Unix(), b.Time.Unix()); order != 0 {
			return order
		}
		return cmp.Or(logs.FalseFirst(isBreak(b), isBreak(a)), logs.FalseFirst(b.HasRates, a.HasRates))
	})
	return slices.CompactFunc(samples, func(a, b recent.Sample) bool { return a.Time.Unix() == b.Time.Unix() })
}

// trend draws a group's lag over some of its topics, for about the last hour. It ends at the current figure.
func (s *Site) trend(c *cluster, group string, topics []string, current logs.Maybe[int64]) plot {
	totals := s.sources.Recent.Totals(c.report, group, topics)
	points := make([]point, 0, len(totals)+1)
	for _, total := range totals {
		points = append(points, point{total.Time, total.Lag})
	}
	return newPlot(append(points, point{c.report.Time, asFloat(current, 1)}))
}
