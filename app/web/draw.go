package web

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Drawings are SVG on a canvas of 100 by 100 that the style sheet stretches.
// Sizes go in attributes, since the content security policy forbids inline styles.

func percent(ratio float64) string { return fmt.Sprintf("%.1f%%", 100*min(max(ratio, 0), 1)) }

// timeAxis runs across the canvas.
type timeAxis struct{ from, to time.Time }

func (a timeAxis) x(t time.Time) float64 {
	if !a.to.After(a.from) {
		return 100
	}
	return 100 * min(1, max(0, float64(t.Sub(a.from))/float64(a.to.Sub(a.from))))
}

// point is a figure at one time.
type point struct {
	time  time.Time
	value logs.Maybe[float64]
}

// plot is a figure over time, as SVG paths. It breaks where the figure is unknown.
type plot struct{ Line, Area string }

// newPlot fills the canvas with the points.
func newPlot(points []point) plot {
	return drawPlot(points, timeAxis{points[0].time, points[len(points)-1].time}, axisTop(points))
}

func drawPlot(points []point, axis timeAxis, top float64) plot {
	var line, area strings.Builder
	for first := 0; first < len(points); first++ {
		var run []byte
		last := first
		for ; last < len(points) && points[last].value.Known; last++ {
			run = appendCoordinate(run, axis.x(points[last].time))
			run = appendCoordinate(run, 100-100*points[last].value.Value/top)
		}
		if last > first {
			fmt.Fprintf(&line, "M%sh0", run) // h0 draws a lone point as a dot
			fmt.Fprintf(&area, "M%sV100H%.1fZ", run, axis.x(points[first].time))
		}
		first = last
	}
	return plot{line.String(), area.String()}
}

// appendCoordinate writes one from 0 to 100, to a tenth. A page has thousands, and fmt takes several times as long.
func appendCoordinate(path []byte, coordinate float64) []byte {
	tenths := int64(math.Round(10 * coordinate))
	path = strconv.AppendInt(path, tenths/10, 10)
	path = append(path, '.')
	path = strconv.AppendInt(path, tenths%10, 10)
	return append(path, ' ')
}

// axisTop returns a round number that no point exceeds. It is at least 10, so
// that a lag of one record does not look like a mountain.
func axisTop(points []point) float64 {
	highest := 10.0
	for _, p := range points {
		if p.value.Known {
			highest = max(highest, p.value.Value)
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

// logBar places a commit in its log. The bar runs from the log's start to its
// end, and further where the commit lies outside.
type logBar struct {
	Parts  []barPart
	Commit string // empty with no commit
}

type barPart struct{ Kind, X, Width string }

func newLogBar(p *health.Position) logBar {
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
