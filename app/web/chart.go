package web

import (
	"slices"
	"strings"
	"time"

	"lagwatch/alert/incident"
	"lagwatch/internal/text"
)

// chart is a panel each for lag, age and rates, over one axis of time.
type chart struct {
	Panels    []panel
	Ticks     []tick
	Incidents []axisRange
	Readings  []axisRange // for the pointer, one at each sample
}

type panel struct {
	Levels [3]string // from the top
	Lines  []series
}

type series struct {
	plot
	Name, Class string
}

type tick struct{ X, Text string }

// axisRange is a part of the axis, in hundredths.
type axisRange struct {
	X, Width float64
	Text     string
}

// figureStyle is how a figure is named and written.
type figureStyle struct {
	name, class string
	format      func(float64) string
}

func figureStyles() [figureCount]figureStyle {
	return [...]figureStyle{
		{"Lag", "lag", short},
		{"Age", "age", func(seconds float64) string { return text.Span(time.Duration(seconds) * time.Second) }},
		{"Arriving", "arriving", perSecond},
		{"Consuming", "consuming", perSecond},
	}
}

// newChart takes at least one sample, in order. Lines break where samples are further apart than gap.
func newChart(samples []sample, incidents []incident.IndexEntry, gap time.Duration, now time.Time) chart {
	axis := timeAxis{samples[0].time, samples[len(samples)-1].time}
	c := chart{Ticks: axis.ticks()}
	for _, shown := range [][]int{{lagFigure}, {ageFigure}, {produceFigure, consumeFigure}} {
		if slices.ContainsFunc(samples, func(s sample) bool { return s.keeps(shown[0]) }) {
			c.Panels = append(c.Panels, newPanel(samples, shown, axis, gap))
		}
	}
	for _, b := range incidents {
		left, right := axis.x(b.Began), 100.0
		if !b.Ended.IsZero() {
			right = axis.x(b.Ended)
		}
		if right > 0 {
			c.Incidents = append(c.Incidents, axisRange{X: left, Width: max(0.3, right-left)})
		}
	}
	x := func(i int) float64 { return axis.x(samples[max(0, min(i, len(samples)-1))].time) }
	for i, s := range samples {
		left, right := (x(i-1)+x(i))/2, (x(i)+x(i+1))/2
		c.Readings = append(c.Readings, axisRange{left, right - left, s.reading(now)})
	}
	return c
}

func (s sample) keeps(figure int) bool { return figure < figureCount-s.omitted }

func (s sample) reading(now time.Time) string {
	var parts []string
	for figure, style := range figureStyles() {
		if s.keeps(figure) {
			parts = append(parts, strings.ToLower(style.name)+" "+orUnknown(style.format)(s.figures[figure]))
		}
	}
	return clock(s.time, now) + ": " + strings.Join(parts, ", ")
}

func newPanel(samples []sample, shown []int, axis timeAxis, gap time.Duration) (p panel) {
	lines := present(shown, func(figure int) []point { return pointsOf(samples, figure, gap) })
	top, styles := axisTop(slices.Concat(lines...)), figureStyles()
	if shown[0] == ageFigure {
		top = ageTop(top)
	}
	for i, figure := range shown {
		p.Lines = append(p.Lines, series{drawPlot(lines[i], axis, top), styles[figure].name, styles[figure].class})
	}
	format := styles[shown[0]].format
	p.Levels = [3]string{format(top), format(top / 2), "0"}
	return p
}

// ageTop rounds seconds up to an even number of minutes, hours or days.
func ageTop(seconds float64) float64 {
	top := time.Duration(seconds) * time.Second
	for _, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if top > unit {
			return (top + 2*unit - 1).Truncate(2 * unit).Seconds()
		}
	}
	return seconds
}

func pointsOf(samples []sample, figure int, gap time.Duration) (points []point) {
	for _, s := range samples {
		if !s.keeps(figure) {
			continue
		}
		if n := len(points); n > 0 && s.time.Sub(points[n-1].time) > gap {
			points = append(points, point{time: s.time})
		}
		points = append(points, point{s.time, s.figures[figure]})
	}
	return points
}

// ticks returns up to five round clock times.
func (a timeAxis) ticks() (ticks []tick) {
	span, layout := a.to.Sub(a.from), "15:04"
	step := (span/4 + day).Truncate(day)
	for _, seconds := range []int{5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600} {
		if round := time.Duration(seconds) * time.Second; 5*round > span {
			step = round
			break
		}
	}
	if step < time.Minute {
		layout = time.TimeOnly
	} else if step >= day {
		layout = "Jan 2"
	}
	for t := a.from.Truncate(step).Add(step); !t.After(a.to); t = t.Add(step) {
		ticks = append(ticks, tick{percent(a.x(t) / 100), t.UTC().Format(layout)})
	}
	return ticks
}
