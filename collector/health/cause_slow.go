package health

import (
	"cmp"
	"slices"

	"lagwatch/collector/lag"
)

// The causes of a commit that moves too slowly.

// risen is the factor by which a rate must have changed to be more than noise.
const risen = 1.15

func steadyDelay(e *evidence) *Diagnosis {
	steady := e.behind.where(func(f *fact) bool { return f.wait > e.overdueAfter && f.trend.holdsItsDelay(e.judge.brief()) })
	drifting := e.behind.where(func(f *fact) bool { return f.late && !f.trend.holdsItsDelay(e.judge.brief()) })
	if len(steady) == 0 || drifting.sum(written) > steady.sum(written)/2 {
		return nil
	}
	return e.blame(SteadyDelay, steady)
}

// throughput is what a partition's owner reads of the topic.
func (e *evidence) throughput(f *fact) float64 {
	if f.owner == nil || e.out.Group.Protocol == lag.Share {
		return f.read
	}
	return e.all.where(func(other *fact) bool { return other.owner == f.owner }).sum(read)
}

// hotPartition wants partitions that get far more than the others, and more than a member can read.
func hotPartition(e *evidence) *Diagnosis {
	if len(e.behind) == 0 || len(e.all) == 1 {
		return nil
	}
	hottest := slices.MaxFunc(e.behind, func(a, b fact) int { return cmp.Compare(a.written, b.written) })
	fastest := e.throughput(&hottest)
	for _, owned := range e.all.byOwner() {
		fastest = max(fastest, owned.sum(read))
	}
	// One that kept up with the same input before is not too hot: its reader has slowed.
	hot := e.behind.where(func(f *fact) bool { return f.written > 0.9*fastest && f.written > risen*f.earlier })
	others := (e.all.sum(written) - hot.sum(written)) / float64(max(1, len(e.all)-len(hot)))
	if len(hot) == 0 || len(hot) > max(1, len(e.all)/4) || hot.sum(written)/float64(len(hot)) < 2*others {
		return nil
	}
	d := e.blame(HotPartition, hot)
	d.Compared = others
	return d
}

// slowMember wants the few members that have a backlog to read clearly less than a peer that has none.
func slowMember(e *evidence) *Diagnosis {
	var slow facts
	members, slowMembers, speed, peer := e.all.byOwner(), 0, 0.0, 0.0
	for _, owned := range members {
		if behind := owned.where(func(f *fact) bool { return f.trend != nil && f.wait > e.overdueAfter }); len(behind) > 0 {
			slow, slowMembers, speed = append(slow, behind...), slowMembers+1, max(speed, owned.sum(read))
		} else {
			peer = max(peer, owned.sum(read))
		}
	}
	if e.out.Group.Protocol == lag.Share || slowMembers == 0 || slowMembers > max(1, len(members)/4) || peer < risen*speed {
		return nil
	}
	slices.SortFunc(slow, func(a, b fact) int { return int(a.partition - b.partition) })
	d := e.naming(e.blame(SlowMember, slow), slow)
	d.Read, d.Compared = speed, peer
	return d
}

// tooSlow compares the rates with the input that the group used to keep up with.
func tooSlow(e *evidence) *Diagnosis {
	if len(e.behind) == 0 {
		return nil
	}
	d, known := e.blame(UnderCapacity, e.behind), e.behind.where(func(f *fact) bool { return f.earlier > 0 })
	if len(known) == 0 {
		return d
	}
	before := known.sum(earlier)
	rise, fall := known.sum(written)/before, before/known.sum(read)
	switch {
	case rise >= risen && rise >= fall:
		d.Cause = ProducerSurge
	case fall >= 1+(risen-1)/2:
		d.Cause = ConsumerSlowdown
	default:
		return d
	}
	d.Written, d.Read, d.Compared = known.sum(written), known.sum(read), before
	return d
}
