package web

import (
	"fmt"
	"math"
	"strings"
	"time"

	"lagwatch/collector/lag"
	"lagwatch/internal/text"
)

// Drawings are SVG on a canvas of 100 by 100 that the style sheet stretches.
// Sizes go in attributes, since the content security policy forbids inline styles.

func percent(ratio float64) string { return fmt.Sprintf("%.1f%%", 100*min(max(ratio, 0), 1)) }

// plot is a line of lag over time, as SVG paths. It breaks where the lag is unknown.
type plot struct {
	Line, Area string
	points     []point
	top        float64
}

func newPlot(points []point) plot {
	p := plot{points: points, top: axisTop(points)}
	var line, area strings.Builder
	for first := 0; first < len(points); first++ {
		var run []byte
		last := first
		for ; last < len(points) && points[last].records.Known; last++ {
			run = fmt.Appendf(run, "%.1f %.1f ", p.x(last), 100-100*points[last].records.Value/p.top)
		}
		if last > first {
			fmt.Fprintf(&line, "M%sh0", run) // h0 draws a lone point as a dot
			fmt.Fprintf(&area, "M%sV100H%.1fZ", run, p.x(first))
		}
		first = last
	}
	p.Line, p.Area = line.String(), area.String()
	return p
}

func (p plot) span() time.Duration { return p.points[len(p.points)-1].time.Sub(p.points[0].time) }

func (p plot) x(index int) float64 {
	if p.span() <= 0 {
		return 100
	}
	return 100 * float64(p.points[index].time.Sub(p.points[0].time)) / float64(p.span())
}

// axisTop returns a round number that no point exceeds. It is at least 10, so
// that a lag of one record does not look like a mountain.
func axisTop(points []point) float64 {
	highest := 10.0
	for _, p := range points {
		if p.records.Known {
			highest = max(highest, p.records.Value)
		}
	}
	magnitude := math.Pow10(int(math.Log10(highest)))
	for _, multiple := range []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8} {
		if multiple*magnitude >= highest {
			return multiple * magnitude
		}
	}
	return 10 * magnitude
}

// chart is a plot with axes, and a reading for the pointer at each point.
type chart struct {
	plot
	Levels   [3]string // from the top
	Times    [3]string // from the left
	Readings []reading
}

type reading struct {
	X, Width float64
	Text     string
}

func newChart(points []point, now time.Time) chart {
	c := chart{plot: newPlot(points)}
	ago := func(t time.Time) string { return text.Span(max(0, now.Sub(t))) + " ago" }
	c.Levels = [3]string{short(c.top), short(c.top / 2), "0"}
	c.Times = [3]string{ago(points[0].time), ago(points[0].time.Add(c.span() / 2)), ago(points[len(points)-1].time)}
	for i, p := range points {
		left, right := (c.x(max(i-1, 0))+c.x(i))/2, (c.x(i)+c.x(min(i+1, len(points)-1)))/2
		caption := ago(p.time) + ": unknown"
		if p.records.Known {
			caption = ago(p.time) + ": about " + short(p.records.Value)
		}
		c.Readings = append(c.Readings, reading{left, right - left, caption})
	}
	return c
}

// logBar places a commit in its log. The bar runs from the log's start to its
// end, and further where the commit lies outside.
type logBar struct {
	Parts  []barPart
	Commit string // empty with no commit
}

type barPart struct{ Kind, X, Width string }

func newLogBar(p *lag.Position) logBar {
	var bar logBar
	if !p.Start.Known || !p.End.Known || !p.Committed.Known {
		return bar
	}
	start, commit, end := p.Start.Value, p.Committed.Value, p.End.Value
	left, right := min(start, commit), max(end, commit)
	if left == right {
		return logBar{Commit: percent(1)} // an empty log, with nothing unread
	}
	length := float64(right - left)
	add := func(kind string, from, to int64) {
		if from < to {
			bar.Parts = append(bar.Parts, barPart{kind, percent(float64(from-left) / length), percent(float64(to-from) / length)})
		}
	}
	add("lost", commit, start)
	add("read", start, min(commit, end))
	add("unread", max(commit, start), end)
	add("beyond", end, commit)
	bar.Commit = percent(float64(commit-left) / length)
	return bar
}
