package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lagwatch/collector/logs"
)

// partitions is some of a topic's partitions, as evidence.
type partitions []*Evidence

func (all partitions) where(holds func(*Evidence) bool) (found partitions) {
	for i, e := range all {
		if !holds(e) {
			continue
		}
		if found == nil {
			found = make(partitions, 0, len(all)-i)
		}
		found = append(found, e)
	}
	return found
}

func (all partitions) any(holds func(*Evidence) bool) bool { return slices.ContainsFunc(all, holds) }

func (all partitions) count(holds func(*Evidence) bool) (n int) {
	for _, e := range all {
		if holds(e) {
			n++
		}
	}
	return n
}

func (all partitions) sum(of func(*Evidence) float64) (total float64) {
	for _, e := range all {
		total += of(e)
	}
	return total
}

func (all partitions) written() float64 { return all.sum((*Evidence).Written) }
func (all partitions) read() float64    { return all.sum((*Evidence).Read) }

func (all partitions) longest(of func(*Evidence) time.Duration) (longest time.Duration) {
	for _, e := range all {
		longest = max(longest, of(e))
	}
	return longest
}

// byOwner groups those that have an owner, in the order of each owner's first partition.
func (all partitions) byOwner() (owned []partitions) {
	sorted := all.where(func(e *Evidence) bool { return e.Owner != nil })
	slices.SortStableFunc(sorted, func(a, b *Evidence) int { return strings.Compare(a.Owner.ID, b.Owner.ID) })
	for from, i := 0, 1; i <= len(sorted); i++ {
		if i == len(sorted) || sorted[i].Owner != sorted[from].Owner {
			owned = append(owned, sorted[from:i:i])
			from = i
		}
	}
	slices.SortFunc(owned, func(a, b partitions) int { return cmp.Compare(a[0].Partition, b[0].Partition) })
	return owned
}

// ofCommonestLeader returns those of the leader that has the most.
func (all partitions) ofCommonestLeader() partitions {
	counts := map[int32]int{}
	var commonest int32
	for _, e := range all {
		counts[e.Log.Leader]++
		if counts[e.Log.Leader] > counts[commonest] {
			commonest = e.Log.Leader
		}
	}
	return all.where(func(e *Evidence) bool { return e.Log.Leader == commonest })
}

// put makes the map only when it is needed, which for most groups is never.
func put[K comparable, V any](into *map[K]V, key K, value V) {
	if *into == nil {
		*into = map[K]V{}
	}
	(*into)[key] = value
}

// first returns the earliest of their times, and last the latest. There must be a partition.
func (all partitions) first(of func(*Evidence) logs.Instant) logs.Instant {
	return of(slices.MinFunc(all, func(a, b *Evidence) int { return cmp.Compare(of(a), of(b)) }))
}

func (all partitions) last(of func(*Evidence) logs.Instant) logs.Instant {
	return of(slices.MaxFunc(all, func(a, b *Evidence) int { return cmp.Compare(of(a), of(b)) }))
}
