package health

import (
	"math"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// Trend follows a partition that still has a backlog after each commit. Between commits
// a backlog always grows, so those polls tell nothing. It is replaced, never changed,
// and its JSON is part of the state file's format.
type Trend struct {
	// Latest is its last commit, and Earlier a few before that, oldest first. Each commit replaces only the latest, so they are kept apart.
	Latest  mark   `json:"latest"`
	Earlier []mark `json:"earlier,omitempty"`
	// Origin is a commit whose wait is known, for a longer view of the delay. It is nil until there is one.
	Origin *mark `json:"origin,omitempty"`
	// MovingSince is the watched time since which no commit has been overdue.
	MovingSince time.Duration `json:"moving_since"`
}

// mark is one commit.
type mark struct {
	At     logs.Instant  `json:"at"`
	Read   int64         `json:"read"` // a running count of offsets
	End    int64         `json:"end"`
	Waited time.Duration `json:"waited,omitzero"` // by the oldest record that it left; 0 if unknown, as for the latest
}

const (
	// fewestEarlier marks are kept however rare the commits are.
	fewestEarlier = 2
	// originTrends is how many trend windows an Origin lasts.
	originTrends = 6
)

// nextTrend marks a commit that leaves a backlog.
func (w *Window) nextTrend(before *Window, r *Reading, now *Clock) *Trend {
	trend, limits := before.backlog().Trend, &r.Limits
	stood := before.waitedOnCommit(now)
	read := max(0, w.Place()-r.readFrom(before.Place()))
	// While we were away, retention has taken offsets that it may or may not have read.
	uncounted := r.readFrom(before.Place()) > before.Place() && now.FollowsAPause(limits.Poll)
	switch {
	case !w.Waiting(), w.Held:
		return nil
	case !w.Moved():
		return trend
	case !w.leftABacklog(r, now):
		return nil
	case w.Change == Rewound && (trend == nil || now.Now.Since(before.Oldest.Arrived) < limits.Late):
		return nil // A replay starts afresh, but one that was already late is no nearer to being on time.
	case trend == nil, stood >= limits.Late, uncounted: // The time for which it was stalled says nothing of its speed.
		return &Trend{Latest: mark{At: now.Now, End: r.Log.End}, MovingSince: now.Watched}
	}
	next := trend.with(mark{At: now.Now, Read: trend.Latest.Read + read, End: r.Log.End}, before.Oldest, limits)
	if stood > limits.Overdue {
		next.MovingSince = now.Watched
	}
	if next.Origin == nil || now.Now.Since(next.Origin.At) > originTrends*limits.Trend {
		if i := slices.IndexFunc(next.Earlier, func(m mark) bool { return m.Waited > 0 }); i >= 0 {
			next.Origin = new(next.Earlier[i])
		}
	}
	return next
}

// with returns the trend after one more commit. It keeps about five marks over the trend window.
// Left dates the oldest record that the previous commit left, which a search has had time to find by now.
func (t *Trend) with(newest mark, left logs.Date, limits *Limits) *Trend {
	previous, marks := t.Latest, t.Earlier
	if left.Known() {
		previous.Waited = previous.At.Since(left.Arrived)
	}
	if len(marks) == 0 || previous.At.Since(marks[len(marks)-1].At) >= limits.Speed() {
		marks = slices.Concat(marks, []mark{previous})
	}
	for len(marks) > fewestEarlier && newest.At.Since(marks[1].At) >= limits.Trend {
		marks = marks[1:]
	}
	return &Trend{Latest: newest, Earlier: marks, Origin: t.Origin, MovingSince: t.MovingSince}
}

// span is the time that the marks cover. It is 0 for a nil Trend, and after a single commit. The rates need more than that.
func (t *Trend) span() time.Duration {
	if t == nil || len(t.Earlier) == 0 {
		return 0
	}
	return t.Latest.At.Since(t.Earlier[0].At)
}

// readRate is in offsets a second.
func (t *Trend) readRate() float64 { return t.readRateOver(t.span()) }

// readRateOver is for the bounds on readRate. A commit falls anywhere between two polls,
// so the true span may be a poll longer or shorter.
func (t *Trend) readRateOver(span time.Duration) float64 {
	if span <= 0 {
		return math.Inf(1)
	}
	return float64(t.Latest.Read-t.Earlier[0].Read) / span.Seconds()
}

// readRateSince leaves out earlier commits, and is unknown unless the rest span at least so long.
func (t *Trend) readRateSince(since logs.Instant, least time.Duration) logs.Maybe[float64] {
	for _, m := range t.Earlier {
		if span := t.Latest.At.Since(m.At); m.At >= since && span >= least {
			return logs.Some(float64(t.Latest.Read-m.Read) / span.Seconds())
		}
	}
	return logs.Maybe[float64]{}
}

// writeRate is in offsets a second. It leaves out a burst that is over, or a
// group that is reading one off would seem to lose ground for a whole trend window.
func (t *Trend) writeRate() float64 {
	whole, lately := t.writeRateSince(t.Earlier[0]), t.writeRateSince(t.Earlier[max(0, len(t.Earlier)-fewestEarlier)])
	if burstIsOver := lately < whole/2; burstIsOver {
		return lately
	}
	return whole
}

func (t *Trend) writeRateSince(m mark) float64 {
	return float64(t.Latest.End-m.End) / t.Latest.At.Since(m.At).Seconds()
}

// gain is the offsets a second by which the backlog shrinks.
func (t *Trend) gain() float64 { return t.readRate() - t.writeRate() }

// losesGround reports whether the backlog grows even if the span was truly a poll shorter.
func (t *Trend) losesGround(poll time.Duration) bool {
	return t.readRateOver(t.span()-poll) < t.writeRate()
}

// gainsGround reports whether the backlog shrinks even if the span was truly a poll longer.
func (t *Trend) gainsGround(poll time.Duration) bool {
	return t.readRateOver(t.span()+poll) > t.writeRate()
}
