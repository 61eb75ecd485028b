package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/history"
	"lagwatch/collector/logs"
	"lagwatch/collector/recent"
)

// chart is a panel each for lag, age and rates, over one axis of time.
type chart struct {
	Panels    []panel
	Ticks     []tick
	Incidents []axisRange
	Readings  []axisRange // for the pointer, one at each sample
	Changes   changeMarks
	// LeavesOut counts the records that wait now on partitions with no commit, which its lines do not show.
	LeavesOut int64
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

// newChart takes at least one sample, in order. Lines break at a sample
// with neither lag nor age, and where samples are further apart than gap.
func newChart(samples []recent.Sample, incidents []history.IndexEntry, changes logs.ChangeEvents, gap time.Duration, now time.Time) chart {
	axis := timeAxis{samples[0].Time, samples[len(samples)-1].Time}
	c := chart{Ticks: axis.ticks(), Changes: newChangeMarks(changes, axis)}
	for _, shown := range [][]*figure{{lagFigure}, {ageFigure}, {produceFigure, consumeFigure}} {
		if slices.ContainsFunc(samples, shown[0].isKeptIn) {
			c.Panels = append(c.Panels, newPanel(samples, shown, axis, gap))
		}
	}
	for _, b := range incidents {
		left, right := axis.x(b.Began), 100.0
		if recovery := cmp.Or(b.Ended, b.Cleared); !recovery.IsZero() {
			right = axis.x(recovery)
		}
		if right > 0 {
			c.Incidents = append(c.Incidents, axisRange{X: left, Width: max(0.3, right-left)})
		}
	}
	x := func(i int) float64 { return axis.x(samples[max(0, min(i, len(samples)-1))].Time) }
	for i, s := range samples {
		left, right := (x(i-1)+x(i))/2, (x(i)+x(i+1))/2
		c.Readings = append(c.Readings, axisRange{left, right - left, reading(s, now)})
	}
	return c
}

func reading(s recent.Sample, now time.Time) string {
	var parts []string
	for _, f := range figures {
		if f.isKeptIn(s) {
			parts = append(parts, strings.ToLower(f.name)+" "+orUnknown(f.format)(f.of(s)))
		}
	}
	return clock(s.Time, now) + ": " + strings.Join(parts, ", ")
}

func newPanel(samples []recent.Sample, shown []*figure, axis timeAxis, gap time.Duration) (p panel) {
	lines := present(shown, func(f *figure) []point { return pointsOf(samples, f, gap) })
	top := axisTop(slices.Concat(lines...))
	if shown[0] == ageFigure {
		top = ageTop(top)
	}
	for i, f := range shown {
		p.Lines = append(p.Lines, series{drawPlot(lines[i], axis, top), f.name, f.class})
	}
	format := shown[0].format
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

func pointsOf(samples []recent.Sample, f *figure, gap time.Duration) []point {
	points := make([]point, 0, len(samples))
	for _, s := range samples {
		if !f.isKeptIn(s) && !isBreak(s) { // A break holds for the rates too, whichever source knows of it.
			continue
		}
		if n := len(points); n > 0 && s.Time.Sub(points[n-1].time) > gap {
			points = append(points, point{time: s.Time})
		}
		points = append(points, point{s.Time, f.of(s)})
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
