package lag

import (
	"slices"
	"time"
)

// rhythm learns how long a group lets data wait before it commits.
type rhythm struct {
	waits, gaps lastFive // before each commit, and between commits
	last        instant
	typical     time.Duration
}

// observe takes in a commit that came after data had waited so long.
//
// The median wait alone is too short for a periodic job on a bursty topic, where
// data arrives anywhere in the period. The gap between commits shows that period,
// but on an idle topic it only shows the idleness, so the waits must bear it out.
func (r *rhythm) observe(wait time.Duration, now instant) {
	r.waits.add(wait)
	if r.last != never {
		r.gaps.add(now.since(r.last))
	}
	r.last = now
	r.typical = max(r.waits.median(), min(r.gaps.median(), 5*slices.Max(r.waits.values[:])))
}

// restoredRhythm holds its value until most of five commits have shown another.
func restoredRhythm(typical time.Duration) rhythm {
	r := rhythm{typical: typical}
	for i := 0; typical > 0 && i < 3; i++ {
		r.waits.add(typical)
		r.gaps.add(typical)
	}
	return r
}

type lastFive struct {
	values [5]time.Duration
	count  int
}

func (l *lastFive) add(value time.Duration) {
	l.values[l.count%len(l.values)] = value
	l.count++
}

// median takes the lower of two middles, so that one outage does not become the rhythm.
func (l *lastFive) median() time.Duration {
	sorted, n := l.values, max(1, min(l.count, len(l.values)))
	slices.Sort(sorted[:n])
	return sorted[(n-1)/2]
}
