package lag

import (
	"slices"
	"time"
)

// trend follows a group's backlog on a topic from commit to commit. Between
// commits a backlog always grows, so those polls tell nothing.
type trend struct {
	marks      []mark // oldest first; the last is the latest commit
	consumed   int64
	partitions int

	// Whether retention_used last turned up or down, and its extreme since.
	rising  bool
	extreme Maybe[float64]
}

type mark struct {
	at                instant
	consumed, backlog int64
}

func (t *trend) restart(partitions int) { *t = trend{partitions: partitions} }

// mark notes the backlog at a commit. It keeps about five marks over the window,
// and at least three however rare the commits.
func (t *trend) mark(now instant, backlog int64, window time.Duration) {
	if n := len(t.marks); n >= 2 && t.marks[n-1].at.since(t.marks[n-2].at) < window/4 {
		t.marks = t.marks[:n-1]
	}
	for len(t.marks) >= 3 && now.since(t.marks[1].at) >= window {
		t.marks = slices.Delete(t.marks, 0, 1)
	}
	t.marks = append(t.marks, mark{now, t.consumed, backlog})
}

// turn is the change in retention_used that counts as a turn. Ages are right to 1%.
const turn = 0.02

func (t *trend) followUsed(used float64) {
	switch change := used - t.extreme.Value; {
	case !t.extreme.Known, t.rising == (change > 0):
		t.extreme = Some(used)
	case change > turn || change < -turn:
		t.rising, t.extreme = !t.rising, Some(used)
	}
}

func (t *trend) last() mark { return t.marks[len(t.marks)-1] }

// covers reports whether there are three marks that span d.
func (t *trend) covers(d time.Duration) bool {
	return len(t.marks) >= 3 && t.last().at.since(t.marks[0].at) >= d
}

// consumeRate averages from the first mark until the given time.
func (t *trend) consumeRate(until instant) Maybe[float64] {
	span := until.since(t.marks[0].at)
	if span == 0 {
		return Maybe[float64]{}
	}
	return Some(float64(t.last().consumed-t.marks[0].consumed) / span.Seconds())
}

// growth returns the offsets a second by which the backlog grew over the window,
// or 0 unless it grew in both halves. Noise is what commits that fall anywhere
// between two polls can add or take away.
func (t *trend) growth(window time.Duration, noise float64) float64 {
	if !t.covers(window) {
		return 0
	}
	first, middle, last := t.marks[0], t.marks[(len(t.marks)-1)/2], t.last()
	if float64(min(middle.backlog-first.backlog, last.backlog-middle.backlog)) <= noise/2 {
		return 0
	}
	return float64(last.backlog-first.backlog) / last.at.since(first.at).Seconds()
}

// gain returns the offsets a second by which the backlog has shrunk since its
// peak, or 0 if it has not, is growing again, or is as good as gone.
func (t *trend) gain(noise float64) float64 {
	peak, last := t.marks[0], t.last()
	for _, m := range t.marks {
		if m.backlog >= peak.backlog {
			peak = m
		}
	}
	if float64(min(peak.backlog-last.backlog, last.backlog)) <= noise || last.at <= peak.at ||
		float64(last.backlog-t.marks[len(t.marks)-2].backlog) > noise {
		return 0
	}
	return float64(peak.backlog-last.backlog) / last.at.since(peak.at).Seconds()
}
