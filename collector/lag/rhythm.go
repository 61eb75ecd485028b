package lag

import (
	"slices"
	"time"
)

// rhythm learns how long a group lets data wait before it commits.
type rhythm struct {
	commitTimes
	last    instant
	typical time.Duration
}

// commitTimes is the part of a rhythm that is stored.
type commitTimes struct {
	Waits lastFive `json:"waits,omitzero"` // of unread data, before each commit
	Gaps  lastFive `json:"gaps,omitzero"`  // between commits
}

// observe takes in a commit that came after data had waited so long.
func (r *rhythm) observe(wait time.Duration, now instant) {
	r.Waits.add(wait)
	if r.last != never {
		r.Gaps.add(now.since(r.last))
	}
	r.last, r.typical = now, r.typicalWait()
}

// typicalWait is at least the median wait. That alone is too short for a periodic
// job on a bursty topic, where data arrives anywhere in the period. The gap between
// commits shows the period, but on an idle topic it shows only the idleness, so
// the waits must bear it out.
func (c *commitTimes) typicalWait() time.Duration {
	return max(c.Waits.median(), min(c.Gaps.median(), 5*c.Waits.longest()))
}

type lastFive struct {
	Values [5]time.Duration `json:"ns"` // newest first
	Count  uint8            `json:"count"`
}

func (l *lastFive) add(value time.Duration) {
	copy(l.Values[1:], l.Values[:])
	l.Values[0], l.Count = value, min(l.Count+1, uint8(len(l.Values)))
}

func (l *lastFive) longest() time.Duration { return slices.Max(l.Values[:]) }

// median takes the lower of two middles, so that one outage does not become the rhythm.
func (l *lastFive) median() time.Duration {
	sorted, n := l.Values, max(1, min(int(l.Count), len(l.Values)))
	slices.Sort(sorted[:n])
	return sorted[(n-1)/2]
}
