package sim

import (
	"slices"
	"time"
)

// An injector gives a scene a fault from a time on. It returns false if the fault would not be that cause on this group.
type injector func(s *scene, from time.Duration) bool

// addFault applies one of the kinds of fault that the verdicts are scored on.
func (s *scene) addFault(kind *faultKind, from, loop time.Duration, readers []*reader) {
	f := &fault{kind: kind, span: span{from, never}, readers: readers, loop: loop}
	s.note("%s from %s, loop %s", kind.name, clock(from), short(loop))
	s.from(from, func(time.Duration) state { return f.apply(s.world, s.g) })
}

func (s *scene) halt(from time.Duration, readers []*reader) {
	s.from(from, func(time.Duration) state {
		for _, r := range readers {
			r.stuck = true
		}
		return running
	})
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

// some returns up to n of the partitions that receive records.
func (s *scene) some(n int) []*reader {
	busy := filter(s.readers, s.receives)
	s.Shuffle(len(busy), func(i, j int) { busy[i], busy[j] = busy[j], busy[i] })
	return busy[:min(n, len(busy))]
}

func countOwners(readers []*reader) int {
	owners := map[*member]bool{}
	for _, r := range readers {
		owners[r.owner] = true
	}
	return len(owners)
}

func killMembers(s *scene, from time.Duration) bool {
	s.addFault(dies, from, 0, s.readers)
	return true
}

// dropTopic stops the topic's listener, while another topic's runs on.
func dropTopic(s *scene, from time.Duration) bool {
	other := s.addTopic(pick(s.world, 1, 3, 6))
	other.topic.rate = min(other.topic.rate, s.speed/4)
	m := s.newMember(other)
	m.readers = other.readers
	for _, r := range other.readers {
		r.owner = m
	}
	s.g.members = append(s.g.members, m)
	s.addFault(dropsListener, from, 0, s.readers)
	return !s.g.client.assigns
}

// loopRebalances lets no member commit. Some loops rebalance so briefly that a poll seldom sees the state.
func loopRebalances(s *scene, from time.Duration) bool {
	loop := s.between(time.Minute, maxPollInterval)
	if s.chance(0.6) {
		s.addFault(pick(s.world, crashLoop, rebalanceLoop), from, loop, s.readers)
		return !s.g.client.assigns
	}
	s.note("evicted every %s", short(loop))
	s.from(from, func(elapsed time.Duration) state {
		if elapsed%loop == loop-tick {
			return rebalancing
		}
		return frozen
	})
	return !s.g.client.assigns
}

// loopRewinds is a crash loop that commits between crashes, or a second job with the same id that is stuck.
func loopRewinds(s *scene, from time.Duration) bool {
	every := s.g.commitEvery
	if !s.g.client.assigns {
		s.addFault(rewindLoop, from, 2*every+s.between(time.Minute, 4*time.Minute), s.readers)
		return every <= time.Minute
	}
	s.note("a stuck twin commits from %s", clock(from))
	s.from(from, func(elapsed time.Duration) state {
		for _, r := range s.readers {
			if elapsed == 0 {
				r.rewindTo = r.committed
			}
			if (s.now+s.traits[r.owner].phase)%every == every/2 {
				r.committed = r.rewindTo
			}
		}
		return running
	})
	return every >= 30*time.Second
}

func hangTransaction(s *scene, from time.Duration) bool {
	s.topic.transactional = true
	held := s.some(pick(s.world, 1, 1, 3, len(s.readers)))
	s.note("a transaction hangs on %d from %s", len(held), clock(from))
	s.from(from, func(elapsed time.Duration) state {
		for _, r := range held {
			if elapsed == 0 {
				r.hung = r.end
				r.append(s.now, records, 1)
			}
		}
		return running
	})
	return true
}

// ledByOne returns a leader's partitions, if three or more of them receive records, across members, and so do others.
func (s *scene) ledByOne() []*reader {
	leader := s.Int32N(s.brokers)
	led := filter(s.readers, func(r *reader) bool { return r.replicas[0] == leader })
	busy := filter(led, s.receives)
	if len(busy) < 3 || countOwners(busy) < 2 || len(busy) == len(filter(s.readers, s.receives)) {
		return nil
	}
	return led
}

func haltBroker(s *scene, from time.Duration) bool {
	led := s.ledByOne()
	s.note("a leader of %d serves no fetch from %s", len(led), clock(from))
	s.halt(from, led)
	return led != nil
}

// impairBroker makes one leader serve no fetches, or a part of each partition's input.
func impairBroker(s *scene, from time.Duration) bool {
	if s.chance(0.5) {
		return haltBroker(s, from)
	}
	led, served := s.ledByOne(), s.within(0.1, 0.6)
	s.note("a leader of %d serves %.0f%%", len(led), 100*served)
	for _, r := range led {
		rate, start := served*s.within(0.85, 1.15)*s.arrivals(r), int64(0)
		s.from(from, func(elapsed time.Duration) state {
			if elapsed == 0 {
				start = r.position
			}
			r.limit = start + int64(rate*elapsed.Seconds())
			return running
		})
	}
	return led != nil
}

// haltAll blocks every member on something that they share, at once or over two minutes.
func haltAll(s *scene, from time.Duration) bool {
	spread := pick(s.world, 0, 30*time.Second, 2*time.Minute)
	s.note("all hang within %s", short(spread))
	for _, m := range s.g.members {
		s.halt(from+s.between(0, spread), m.readers)
	}
	return !s.g.client.assigns && countOwners(filter(s.readers, s.receives)) >= 2
}

func haltMember(s *scene, from time.Duration) bool {
	m := pick(s.world, s.g.members...)
	s.note("%s hangs with %d from %s", m.clientID, len(m.readers), clock(from))
	s.halt(from, m.readers)
	// If its peers receive nothing, they may as well have hung too.
	onlyBusyOne := len(s.loads()) > 1 && countOwners(filter(s.readers, s.receives)) == 1
	return !s.g.client.assigns && len(filter(m.readers, s.receives)) >= 2 && !onlyBusyOne
}

// poisonPartitions halts up to three partitions that are not all that a member, a leader or the group has.
func poisonPartitions(s *scene, from time.Duration) bool {
	victims := s.some(pick(s.world, 1, 1, 1, 2, 3))
	for _, r := range victims {
		s.note("poison on %d", r.index)
		s.halt(from+s.between(0, time.Minute), []*reader{r})
	}
	spared := filter(s.readers, func(r *reader) bool { return s.receives(r) && !slices.Contains(victims, r) })
	for _, v := range victims {
		sameOwner := func(r *reader) bool { return r.owner == v.owner }
		sameLeader := func(r *reader) bool { return r.replicas[0] == v.replicas[0] }
		wholeMember := len(filter(victims, sameOwner)) >= 2 && !slices.ContainsFunc(spared, sameOwner)
		wholeLeader := len(filter(victims, sameLeader)) >= 3 && !slices.ContainsFunc(spared, sameLeader)
		if wholeMember || wholeLeader {
			return false
		}
	}
	return len(victims) == 1 || len(spared) > 0
}

// leaveUnassigned has a rebalance give some partitions to nobody, or to a member that does not subscribe to their topic.
func leaveUnassigned(s *scene, from time.Duration) bool {
	left := s.some(pick(s.world, 1, 2, (len(s.readers)+1)/2, len(s.readers)))
	stranger, joins := s.newMember(s.subscription), s.chance(0.4)
	stranger.topics = nil
	s.note("%d are unassigned from %s, to a stranger: %t", len(left), clock(from), joins)
	s.pause(from, s.between(tick, 45*time.Second), rebalancing)
	s.from(from, func(elapsed time.Duration) state {
		if elapsed == 0 && joins {
			s.g.members = append(s.g.members, stranger)
		}
		for _, r := range left {
			r.owner, r.stuck = stranger, true
		}
		return running
	})
	return !s.g.client.assigns
}
