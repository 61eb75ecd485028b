package logs

import (
	"slices"
	"sort"
	"time"
)

// How many arrivals are kept. A week of one partition at full precision takes
// some hundreds. When many partitions are far behind they share the budget, and
// probes make up for the wider brackets.
const (
	arrivalBudget     = 400_000
	minArrivalsPerLog = 24
	maxArrivalsPerLog = 1000
)

// precision is how far an age may be from the truth.
func precision(age, interval time.Duration) time.Duration { return max(interval, age/100) }

// arrival says that the offsets from the previous arrival's upTo to this one's
// reached the log after one of our polls and by another.
type arrival struct {
	upTo      int64
	after, by Instant
}

// arrivals dates offsets by our own samples of E, whatever their producers stamped on them.
type arrivals struct {
	older  arrival // all that came before the list; its after is Never
	list   []arrival
	thinAt int
}

func (a *arrivals) add(next arrival, interval time.Duration, limit int) {
	a.list = append(a.list, next)
	if len(a.list) < max(a.thinAt, minArrivalsPerLog) {
		return
	}
	a.thin(next.by, interval, 1)
	for coarseness := 2; len(a.list) > limit && coarseness <= 1024; coarseness *= 2 {
		a.thin(next.by, interval, coarseness)
	}
	a.thinAt = len(a.list) + len(a.list)/4 + 4
}

// thin joins neighbours while the middle of the two is within precision of both ends.
func (a *arrivals) thin(now Instant, interval time.Duration, coarseness int) {
	kept := a.list[:1]
	for _, next := range a.list[1:] {
		last := &kept[len(kept)-1]
		if next.by.Since(last.after) <= 2*precision(now.Since(next.by)*time.Duration(coarseness), interval) {
			last.upTo, last.by = next.upTo, next.by
		} else {
			kept = append(kept, next)
		}
	}
	a.list = kept
}

func (a *arrivals) index(offset int64) int {
	return sort.Search(len(a.list), func(i int) bool { return a.list[i].upTo > offset })
}

func (a *arrivals) dropBelow(offset int64) {
	n := a.index(offset)
	if n == 0 {
		return
	}
	a.older = arrival{upTo: a.list[n-1].upTo, by: a.list[n-1].by}
	a.list = slices.Delete(a.list, 0, n)
	if cap(a.list) > 4*len(a.list)+4 {
		a.list, a.thinAt = append([]arrival(nil), a.list...), 0
	}
}

// bracket is when one offset arrived.
type bracket struct {
	after, likely, by Instant // after and likely are Never for an offset older than our samples
}

// bracket dates an offset below E.
func (a *arrivals) bracket(offset int64) bracket {
	if offset < a.older.upTo {
		return bracket{by: a.older.by}
	}
	i, from := a.index(offset), a.older.upTo
	if i > 0 {
		from = a.list[i-1].upTo
	}
	span := a.list[i]
	share := (float64(offset-from) + 0.5) / float64(span.upTo-from)
	return bracket{span.after, span.after + Instant(share*float64(span.by-span.after)), span.by}
}

// precise returns a time within precision of the whole bracket, or Never if it is too wide for that.
func (b bracket) precise(now Instant, interval time.Duration) Instant {
	allowed := precision(now.Since(b.by), interval)
	if b.after == Never || b.by.Since(b.after) > 2*allowed {
		return Never
	}
	return min(max(b.likely, b.by.Add(-allowed)), b.after.Add(allowed))
}

// narrow combines a wide bracket with the record's timestamp, which may be Never.
// A timestamp from after we saw the offset tells nothing of when it came.
func (b bracket) narrow(stamp Instant, interval time.Duration) Instant {
	if stamp == Never || stamp > b.by.Add(interval) {
		return b.likely
	}
	return min(max(stamp, b.after), b.by)
}
