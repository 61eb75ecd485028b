package sim

import (
	"math"
	"slices"
	"sort"
	"time"
)

// ramp returns a factor that goes from 1 to its final value at once, or over up to ten minutes.
func (s *scene) ramp(final float64) func(elapsed time.Duration) float64 {
	takes := pick(s.world, tick, tick, s.between(time.Minute, 10*time.Minute))
	return func(elapsed time.Duration) float64 { return 1 + (final-1)*min(1, float64(elapsed)/float64(takes)) }
}

// busiestShare is the part of the input that the busiest partition gets.
func (s *scene) busiestShare() (share float64) {
	for _, r := range s.readers {
		share = max(share, r.share)
	}
	return share
}

// hasHotPartition reports whether, with the input multiplied, a partition that stands out nears what one member can read.
func (s *scene) hasHotPartition(input float64) bool {
	share, others := s.busiestShare(), float64(len(s.readers)-1)
	standsOut := others > 0 && share > 2*(1-share)/others
	return standsOut && input*share*s.rateAtOnset() > 0.8*s.speed
}

// overload returns by how much the input must rise, or the speed fall, to give the busiest member 1.4 to 4 times what it can read.
func (s *scene) overload() float64 { return s.within(1.4, 4) * s.speed / slices.Max(s.loads()) }

// heatPartitions sends one or two partitions more than a member can read, and at least four times the others' mean.
func heatPartitions(s *scene, from time.Duration) bool {
	hot := s.some(pick(s.world, 1, 1, 1, 2))
	if len(s.readers) < 2*len(hot) {
		return false
	}
	rest := 1.0
	for _, r := range hot {
		rest -= r.share
	}
	least := 4 * rest / float64(len(s.readers)-len(hot))
	for _, r := range hot {
		usual, share := r.share, max(least, s.within(1.4, 4)*s.speed/s.rateAtOnset())
		factor := s.ramp(share / usual)
		s.note("%d gets %.1fx a member's speed", r.index, share*s.rateAtOnset()/s.speed)
		s.from(from, func(elapsed time.Duration) state {
			r.share = usual * factor(elapsed)
			return running
		})
	}
	return true
}

// slowOneMember leaves a member 15% to 60% of its input, where a peer has a like input.
func slowOneMember(s *scene, from time.Duration) bool {
	m := pick(s.world, s.g.members...)
	load, part := s.load(m), s.within(0.15, 0.6)
	factor := s.ramp(part * load / s.speed)
	s.note("%s reads %.0f%% of its %.3g/s", m.clientID, 100*part, load)
	s.from(from, func(elapsed time.Duration) state {
		s.traits[m].speed = factor(elapsed)
		return running
	})
	alike := filter(s.loads(), func(l float64) bool { return math.Abs(l/load-1) < 0.25 })
	return !s.g.client.assigns && len(alike) >= 2 && slices.ContainsFunc(m.readers, s.receives)
}

func surgeInput(s *scene, from time.Duration) bool {
	by := s.overload()
	s.multiply(&s.input, from, by)
	s.note("input x%.1f from %s", by, clock(from))
	return !s.hasHotPartition(by)
}

func slowAllMembers(s *scene, from time.Duration) bool {
	by := s.overload()
	s.multiply(&s.pace, from, 1/by)
	s.note("speed /%.1f from %s", by, clock(from))
	return !s.hasHotPartition(by)
}

func (s *scene) multiply(value *float64, from time.Duration, by float64) {
	factor := s.ramp(by)
	s.from(from, func(elapsed time.Duration) state {
		*value *= factor(elapsed)
		return running
	})
}

// undersize gives the group too little speed from its start, before lagwatch first runs.
func undersize(s *scene, _ time.Duration) bool {
	s.installed = s.between(10*time.Minute, time.Hour).Truncate(pollInterval)
	s.onset = s.installed
	by := s.within(1.3, 3)
	s.speed = s.rateAtOnset() / float64(len(s.loads())) / by
	s.note("input is %.1fx the capacity", by)
	return !s.hasHotPartition(1)
}

// delayOnPurpose lets the group read only records of a certain age, as a retry or delay queue does.
func delayOnPurpose(s *scene, _ time.Duration) bool {
	delay := s.between(12*time.Minute, 90*time.Minute)
	s.installed += delay.Truncate(pollInterval)
	s.onset = s.installed
	s.note("delay of %s", short(delay))
	s.from(0, func(time.Duration) state {
		for _, r := range s.readers {
			r.limit = r.base(sort.Search(len(r.batches), func(i int) bool { return r.batches[i].at > s.now-delay }))
		}
		return running
	})
	return true
}

// resizeAt changes the number of members, with the rebalance that this takes.
func (s *scene) resizeAt(at time.Duration, size int) {
	s.note("%d members from %s", size, clock(at))
	s.pause(at, s.between(tick, 45*time.Second), rebalancing)
	s.from(at, func(elapsed time.Duration) state {
		if elapsed == 0 {
			s.resize(size)
		}
		return running
	})
}

// evictMembers leaves so few members that the input is at least 1.4 times what they can read between them.
func evictMembers(s *scene, from time.Duration) bool {
	left := int(s.rateAtOnset() / s.speed / s.within(1.4, 4))
	s.resizeAt(from, left)
	return !s.g.client.assigns && left >= 1 && !s.hasHotPartition(1)
}

func (s *scene) limitAll(from time.Duration, perSecond float64) {
	s.note("all share %.3g/s from %s", perSecond, clock(from))
	s.from(from, func(time.Duration) state {
		s.bottleneck = perSecond
		return running
	})
}

// hasRoomToGrow reports whether the group has members, and could have four times as many.
func (s *scene) hasRoomToGrow() bool {
	return !s.g.client.assigns && 4*len(s.g.members) <= len(s.readers)
}

// throttleAll has something that the members share, such as a database or a quota, fall to 20% to 70% of the input.
func throttleAll(s *scene, from time.Duration) bool {
	s.limitAll(from, s.within(0.2, 0.7)*s.rateAtOnset())
	return s.hasRoomToGrow()
}

// surgeIntoALimit raises the input past a shared limit that has always been there, and that the group had never reached.
func surgeIntoALimit(s *scene, from time.Duration) bool {
	limit := s.within(1.3, 2) * s.topic.peakRate()
	by := s.within(1.5, 3) * limit / s.rateAtOnset()
	s.limitAll(0, limit)
	s.multiply(&s.input, from, by)
	s.note("input x%.1f from %s", by, clock(from))
	return s.hasRoomToGrow() && !s.hasHotPartition(by)
}

// addMembersInVain doubles the members a few minutes after they were throttled.
func addMembersInVain(s *scene, from time.Duration) bool {
	s.resizeAt(from+s.between(5*time.Minute, 12*time.Minute), 2*len(s.g.members))
	return throttleAll(s, from)
}
