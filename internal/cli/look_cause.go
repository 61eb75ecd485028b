package cli

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

// The causes that seconds can show. A commit that stands for so long may only be
// a rare one, so none of them rests on that alone. None compares with an earlier rate.

const (
	shortestLook = 10 * time.Second
	// clearly is the factor by which one rate must pass another, since a commit falls anywhere between two polls.
	clearly = 1.3
)

type tracks []*track

func (l *look) where(holds func(*track) bool) tracks {
	return tracks(slices.SortedFunc(maps.Values(l.tracks), func(a, b *track) int { return cmp.Compare(a.Partition, b.Partition) })).where(holds)
}

func (all tracks) where(holds func(*track) bool) tracks {
	return slices.DeleteFunc(slices.Clone(all), func(t *track) bool { return !holds(t) })
}

func (all tracks) every(holds func(*track) bool) bool { return len(all.where(holds)) == len(all) }

func (all tracks) partitions() (numbers []int32) {
	for _, t := range all {
		numbers = append(numbers, t.Partition)
	}
	return numbers
}

func (all tracks) owners() (members []lag.Member) {
	seen := map[string]bool{}
	for _, t := range all {
		if t.Owner != nil && !seen[t.Owner.ID] {
			members, seen[t.Owner.ID] = append(members, *t.Owner), true
		}
	}
	return members
}

func (all tracks) rates() (written, read float64) {
	for _, t := range all {
		written, read = written+t.written, read+t.read
	}
	return written, read
}

// throughputs gives what each member reads, by its id.
func (all tracks) throughputs() map[string]float64 {
	sums := map[string]float64{}
	for _, t := range all {
		sums[t.ownerID()] += t.read
	}
	return sums
}

func (t *track) ownerID() string {
	if t.Owner == nil {
		return ""
	}
	return t.Owner.ID
}

// input is the lower of the rate that we saw and the one that built the backlog, so that a burst does not count.
func (t *track) input() float64 {
	return min(t.written, float64(t.Unread)/max(t.Waited, time.Second).Seconds())
}

func anyTrack(*track) bool      { return true }
func isLate(t *track) bool      { return t.late }
func stands(t *track) bool      { return t.commits == 0 && t.rewinds == 0 }
func keepsUp(t *track) bool     { return t.commits >= manyCommits && t.Waited < shortestLook }
func losesGround(t *track) bool { return t.read > 0 && clearly*t.read < t.input() }

func (l *look) diagnose(c *health.Consumption) *health.Diagnosis {
	all := l.where(anyTrack)
	late := all.where(isLate)
	looping := late.where(func(t *track) bool { return t.rewinds >= 2 })
	var found *health.Diagnosis
	switch {
	case l.span() < shortestLook || l.partial || len(late) == 0:
	case !l.occupied && !c.Group.Standalone && all.every(stands):
		found = l.blame(health.NoMembers, late)
	case l.rebalances >= 3 && all.every(stands):
		found = l.blame(health.RebalanceLoop, late)
		found.Since = l.began
	case len(looping) > 0:
		found = l.blame(health.RewindLoop, looping)
		found.Since = l.began
	case late.every(func(t *track) bool { return t.alwaysHeld && stands(t) }):
		found = l.blame(health.OpenTransaction, late)
		found.Offset = late[0].Log.Stable.Value
	case l.rebalances > 0 || c.Group.Protocol == lag.Share || len(late.owners()) == 0:
	case late.every(stands):
		found = l.stuckPartition(all, late)
	case late.every(losesGround):
		found = l.tooSlow(all, late)
	}
	if found == nil {
		return &health.Diagnosis{Cause: health.UnknownCause}
	}
	return found
}

func (l *look) blame(cause health.Cause, atFault tracks) *health.Diagnosis {
	first := atFault[0]
	d := &health.Diagnosis{Cause: cause, Since: l.began, Partitions: atFault.partitions(), Members: atFault.owners(), Offset: first.Place}
	d.Written, d.Read = atFault.rates()
	for _, t := range atFault {
		if arrived := l.ended.Add(-t.Waited); arrived.Before(d.Since) {
			d.Since = arrived
		}
	}
	return d
}

// stuckPartition wants each owner to show, on another partition, that it commits often.
func (l *look) stuckPartition(all, late tracks) *health.Diagnosis {
	prompt := all.where(keepsUp).throughputs()
	if len(late) > 3 || !late.every(func(t *track) bool { return prompt[t.ownerID()] > 0 && !t.Held }) {
		return nil
	}
	d := l.blame(health.StuckPartition, late)
	d.OwnerKeepsUp = true
	return d
}

// tooSlow tells by the partitions that are not late whose fault it is.
func (l *look) tooSlow(all, late tracks) *health.Diagnosis {
	others := all.where(func(t *track) bool { return !t.late })
	throughputs, owners := all.throughputs(), late.owners()
	speeds := slices.Sorted(maps.Values(throughputs))
	slowest, fastest := speeds[0], speeds[len(speeds)-1]
	otherInput, _ := others.rates()
	otherInput /= float64(max(1, len(others)))
	isHot := func(t *track) bool { return t.input() > 3*otherInput && t.input() > clearly*fastest }

	switch {
	case len(others) == 0 && fastest < clearly*slowest:
		return l.blame(health.UnderCapacity, late)
	case len(others) == 0 || !others.every(func(t *track) bool { return t.Waited < shortestLook }):
		return nil
	case len(late) <= max(1, len(all)/4) && late.every(isHot):
		d := l.blame(health.HotPartition, late)
		d.Compared = otherInput
		return d
	case len(owners) == 1 && fastest > clearly*throughputs[owners[0].ID]:
		d := l.blame(health.SlowMember, late)
		d.Read, d.Compared = throughputs[owners[0].ID], fastest
		return d
	}
	return nil
}
