package postmortem

import (
	"fmt"
	"math"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/collector/logs"
)

// curve draws the lag as one line of bars, evenly spaced in time, and marks the changes under it.
func (d *document) curve(points []alert.Point, changes logs.ChangeEvents) {
	bars := []rune("▁▂▃▄▅▆▇█")
	if len(points) < 2 {
		return
	}
	var peak int64
	for _, point := range points {
		peak = max(peak, point.Lag.Value)
	}
	first, last := points[0].At, points[len(points)-1].At
	line := []rune(strings.Repeat(" ", curveWidth))
	for i := range line {
		at := first.Add(last.Sub(first) / (curveWidth - 1) * time.Duration(i)).Round(time.Second)
		for len(points) > 1 && !points[1].At.After(at) {
			points = points[1:]
		}
		if records := points[0].Lag; records.Known {
			line[i] = bars[int(float64(max(0, records.Value))/float64(max(1, peak))*float64(len(bars)-1))]
		}
	}
	fmt.Fprintf(d, "\n## Lag\n\nFrom %s to %s.\n\n    %s\n", utc(first), utc(last), string(line))
	if marks := changeMarks(changes, first, last); marks != "" {
		d.WriteString("    " + marks + "\n\nEach ^ marks a change in the timeline.\n")
	}
}

// curveWidth counts the bars of a curve.
const curveWidth = 48

// changeMarks returns a line with a mark under the bar nearest to each change. It is "" if none falls within the curve.
func changeMarks(changes logs.ChangeEvents, first, last time.Time) string {
	line := []byte(strings.Repeat(" ", curveWidth))
	for i := range changes {
		at := changes[i].At.Truncate(time.Second) // A curve's times are no finer.
		if isWithin := !at.Before(first) && !at.After(last); isWithin && last.After(first) {
			share := float64(at.Sub(first)) / float64(last.Sub(first))
			line[int(math.Round(share*(curveWidth-1)))] = '^'
		}
	}
	return strings.TrimRight(string(line), " ")
}
