package recent

import (
	"time"

	"lagwatch/collector/health"
)

const (
	// gapMargin is how far from a poll a gap is marked. An incident's curve keeps
	// whole seconds, and the mark must stay on its side of the poll there too.
	gapMargin = time.Second
	// clockSlack is by how much the wall clock may run ahead of watched time however short the polls are.
	clockSlack = time.Second
)

// watch follows the polls of a cluster, to find the time between them that was not watched.
type watch struct {
	polledAt time.Time     // when the last poll was, failed or not
	readAt   time.Time     // when the last one was that did not fail
	watched  time.Duration // the Watched of that one
}

// wallTime leaves out the monotonic clock, which stops while the machine sleeps and which the state file lacks.
func wallTime(report *health.Report) time.Time { return report.Time.Round(0) }

func (w *watch) note(report *health.Report) {
	w.polledAt = wallTime(report)
	if report.Err == nil {
		w.readAt, w.watched = w.polledAt, report.Watched
	}
}

// gapBefore returns a moment in the gap that a report ends, or zero if it ends none.
func (w *watch) gapBefore(report *health.Report) time.Time {
	if report.Err != nil {
		return time.Time{}
	}
	now := wallTime(report)
	if isFirstRead := w.readAt.IsZero(); isFirstRead {
		return now.Add(-gapMargin)
	}
	elapsed, watched := now.Sub(w.readAt), report.Watched-w.watched
	pollsFailed := w.polledAt.After(w.readAt)
	// Watched time leaves out the pauses of this process. A poll that is only somewhat late is no gap.
	wasPaused := elapsed > watched+watched/2+clockSlack
	if pollsFailed || wasPaused {
		return w.readAt.Add(min(gapMargin, elapsed/2))
	}
	return time.Time{}
}
