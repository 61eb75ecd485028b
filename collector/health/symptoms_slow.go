package health

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// These are the rows of the table of causes for a commit that moves too slowly.
// Each returns the partitions at fault, or none if it does not fit.

const (
	// risen is the factor by which input must have changed to be more than noise.
	risen = 1.15
	// fallen is the same for reading. The group is known to be behind, so it takes less.
	fallen = 1.075
	// clearly is the factor by which two rates must differ if a few commits are all that shows them.
	clearly = 1.3
	// hotFactor is how many times the others' mean input a hot partition gets.
	hotFactor = 3
	// slowShare is the most that a slow member reads, as a share of what a peer does.
	slowShare = 0.75
	// slowParts is one part in how many of the members may be slow.
	slowParts = 4
)

// waitAtCommit is how long the oldest record that the last commit left had waited by then.
func (e *Evidence) waitAtCommit() time.Duration {
	return max(0, e.Waited-e.now.Now.Since(e.Trend.Latest.At))
}

// delayNoise is how far two waits may differ by the errors of their ages, which are right to 1%.
func (e *Evidence) delayNoise() time.Duration { return e.limits.Prompt + e.Waited/50 }

// clearlyTooSlow also compares with the input that built the backlog, since the present one may be a burst.
func (e *Evidence) clearlyTooSlow() bool {
	meanInput := float64(e.Unread) / e.Wait.Seconds()
	return clearly*e.Trend.readRateOver(e.Trend.span()-e.limits.Poll) < min(e.Written(), meanInput)
}

// holdsItsDelay reports whether the wait at each commit stays the same, as far as ages can tell.
func (e *Evidence) holdsItsDelay() bool {
	if e.clearlyTooSlow() {
		return false
	}
	origin := e.Trend.Origin
	return origin == nil || !e.Age.Known || (e.waitAtCommit()-origin.Waited).Abs() <= e.delayNoise()
}

// wouldShowDrift reports whether the trend is long enough that a reader a third too slow would not hold its delay.
// Where the rates show one that is too slow by less, it takes longer.
func (e *Evidence) wouldShowDrift() bool {
	if e.Trend.Origin == nil || !e.Age.Known {
		return false
	}
	in, out := e.Written(), e.Read()
	shortfall := 1.0 / 3
	if in > risen*out {
		shortfall = min(shortfall, (in-out)/in/clearly)
	}
	return shortfall*e.Trend.Latest.At.Since(e.Trend.Origin.At).Seconds() > e.delayNoise().Seconds()
}

// holdingTheirDelay returns those that do, if they have at least twice the input of those that drift.
func (s *symptoms) holdingTheirDelay() partitions {
	lagging := s.crawling.where((*Evidence).Lags)
	steady := lagging.where((*Evidence).holdsItsDelay)
	drifting := lagging.written() - steady.written()
	return steady.when(2*drifting <= steady.written())
}

// steadilyDelayed goes by the rates until the ages can show a drift.
func (s *symptoms) steadilyDelayed() partitions {
	steady := s.holdingTheirDelay()
	in, out := steady.written(), steady.read()
	hasSpeed := steady.any(func(e *Evidence) bool { return e.Trend.span() >= s.limits.Speed() })
	keepsPace := hasSpeed && max(in, out) < risen*min(in, out)
	return steady.when(keepsPace || steady.any((*Evidence).wouldShowDrift))
}

func (s *symptoms) crawlingWithOwnersHidden() partitions { return s.crawling.when(s.noOwnerShows()) }

// crawlingTooBrieflyToTell guards the rows that compare speeds. A rebalance or a rewind among a few commits would mislead them.
func (s *symptoms) crawlingTooBrieflyToTell() partitions {
	span := s.crawling.longest(func(e *Evidence) time.Duration { return e.Trend.span() })
	everyLateOneCrawls := !s.all.any(func(e *Evidence) bool { return e.Late() && !e.Crawling() && !e.Sparse() })
	rewound := s.all.any(func(e *Evidence) bool { return e.Rewinds != nil })
	undisturbed := !rewound && s.now.ago(s.members.lastRebalance()) > span+s.limits.Overdue
	plainAtOnce := s.crawling.any((*Evidence).clearlyTooSlow) && everyLateOneCrawls && undisturbed
	return s.crawling.when(span < s.limits.Speed() && !plainAtOnce)
}

// fastest returns the most that any member is seen to read. A partition that has no commit, or whose first has left a
// backlog, has no speed yet. To take it as keeping up would credit its member with a flood that it cannot read.
func (s *symptoms) fastest() (speed float64) {
	isMeasured := func(e *Evidence) bool { return !e.Uncommitted && (e.Trend == nil || e.HasSpeed()) }
	for _, owned := range s.byMember {
		speed = max(speed, owned.where(isMeasured).read())
	}
	return speed
}

// meanOfOthers is the mean input of the partitions that are not among these.
func (s *symptoms) meanOfOthers(these partitions) float64 {
	return (s.all.written() - these.written()) / float64(len(s.all)-len(these))
}

// hot returns the partitions that get far more than the others, and more than a member can read.
func (s *symptoms) hot() partitions {
	fastest := s.fastest()
	hot := s.crawling.where(func(e *Evidence) bool {
		// One that kept up with the same input before is not too hot. Its reader has slowed.
		return e.Written() > max(fastest, e.Read(), risen*e.EarlierInput())
	})
	if len(hot) == 0 || len(hot) > len(s.all)/2 || hot.written()/float64(len(hot)) < hotFactor*s.meanOfOthers(hot) {
		return nil
	}
	if len(s.byMember) > 0 {
		return hot
	}
	// With no owners we cannot tell what a member can read, so no other partition may come near.
	coolest := hot[0].Written()
	for _, e := range hot {
		coolest = min(coolest, e.Written())
	}
	return hot.when(s.all.count(func(e *Evidence) bool { return e.Written() > coolest/2 }) == len(hot))
}

// slowMembers returns the partitions of each member that has a backlog and reads clearly less than a peer.
func (s *symptoms) slowMembers() []partitions {
	fastest := s.fastest()
	return slices.DeleteFunc(slices.Clone(s.byMember), func(owned partitions) bool {
		return !owned.any((*Evidence).Lags) || owned.read() >= slowShare*fastest
	})
}

func (s *symptoms) ofSlowMembers() partitions {
	slow := s.slowMembers()
	areFew := len(slow) <= max(1, len(s.byMember)/slowParts)
	// Kafka shares a quota unevenly, so a member that is slower than its peers is not to blame if they have slowed too.
	isAsBefore := func(owned partitions) bool { return fallen*owned.read() >= owned.sum((*Evidence).EarlierInput) }
	return slices.Concat(slow...).where((*Evidence).Lags).when(areFew && slices.ContainsFunc(s.byMember, isAsBefore))
}

// withOnset returns the crawling partitions whose earlier input is known.
func (s *symptoms) withOnset() partitions {
	return s.crawling.where(func(e *Evidence) bool { return e.EarlierInput() > 0 })
}

// changeSinceOnset returns the factors by which input has risen above what the group kept up with, and reading has fallen below it.
func (s *symptoms) changeSinceOnset() (rise, fall float64) {
	known := s.withOnset()
	if len(known) == 0 {
		return 1, 1
	}
	before := known.sum((*Evidence).EarlierInput)
	return known.written() / before, before / known.read()
}

func (s *symptoms) flooded() partitions {
	rise, fall := s.changeSinceOnset()
	return s.withOnset().when(rise >= risen && rise >= fall)
}

// membersAtOnset counts those that can have had a partition of this topic. It is 0 if that is not known.
func (s *symptoms) membersAtOnset() (most int) {
	known := s.withOnset()
	if len(known) == 0 {
		return 0
	}
	first := slices.MinFunc(known, func(a, b *Evidence) int { return cmp.Compare(a.Began(), b.Began()) })
	most = first.window.backlog().Onset.Members
	if fewer := s.membersThatKeptUp(s.now.WallTime(first.Began())); fewer.Known {
		most = min(most, fewer.Value)
	}
	if s.isShareGroup() {
		return most
	}
	return min(most, len(s.all))
}

// membersThatKeptUp returns the count of members just before the onset, if a backlog would have shown sooner had they been
// as slow then as now. A group that reads half of its input shows one within a minute or two, so it was not short of members before that.
func (s *symptoms) membersThatKeptUp(onset time.Time) logs.Maybe[int] {
	const margin = 2
	_, fall := s.changeSinceOnset()
	if fall < fallen {
		return logs.Maybe[int]{}
	}
	shortfall := 1 - 1/fall
	showsWithin := time.Duration(margin * float64(s.limits.Overdue) / shortfall)
	return s.members.Roster.countThrough(onset.Add(-showsWithin), onset)
}

// keptUpWith is the offsets a second that the whole group kept up with before its onset.
func (s *symptoms) keptUpWith() float64 {
	known := s.withOnset()
	return known.sum((*Evidence).EarlierInput) + s.all.written() - known.written()
}

func (s *symptoms) leftToFewerMembers() partitions {
	before, now := s.membersAtOnset(), s.out.Group.Members.Value
	if now == 0 || now >= before {
		return nil
	}
	eachReads, eachKeptUpWith := s.all.read()/float64(now), s.keptUpWith()/float64(before)
	return s.slowed().when(fallen*eachReads >= eachKeptUpWith)
}

func (s *symptoms) slowed() partitions {
	_, fall := s.changeSinceOnset()
	return s.withOnset().when(fall >= fallen)
}
