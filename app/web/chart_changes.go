package web

import (
	"fmt"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/logs"
)

// changeMarks shows on a chart what changed. Each change is a line across the panels, with a number
// above it and its sentence in a numbered list below, so that it can be read with no pointer.
type changeMarks struct {
	Marks   []axisRange // oldest first; one that took some time has a width
	Numbers []tick
}

// numberRoom is the part of the axis, in hundredths, that a number needs on a phone. Changes that are closer share a label.
const numberRoom = 8

// newChangeMarks takes the changes oldest first. It leaves out those that the axis does not reach, which would be drawn at a false time.
func newChangeMarks(changes logs.ChangeEvents, axis timeAxis) (m changeMarks) {
	for i := range changes {
		change := &changes[i]
		// An incident's axis has whole seconds, so a change of its last poll may be a fraction later.
		isOutside := change.End().Before(axis.from) || change.At.Truncate(time.Second).After(axis.to)
		if !isOutside {
			left := axis.x(change.At)
			m.Marks = append(m.Marks, axisRange{X: left, Width: axis.x(change.End()) - left, Text: wording.Change(change)})
		}
	}
	for first := 0; first < len(m.Marks); {
		last := first
		for last+1 < len(m.Marks) && m.Marks[last+1].X-m.Marks[first].X < numberRoom {
			last++
		}
		number := fmt.Sprint(first + 1)
		if last > first {
			number += fmt.Sprint("–", last+1)
		}
		m.Numbers = append(m.Numbers, tick{percent(m.Marks[first].X / 100), number})
		first = last + 1
	}
	return m
}
