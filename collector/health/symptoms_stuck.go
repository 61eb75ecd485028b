package health

import "slices"

// These are the rows of the table of causes for a commit that makes no progress.
// Each returns the partitions at fault, or none if it does not fit.

// few is the most partitions that can be stuck each for a reason of its own.
const few = 3

// aTenth is the share of partitions that may be exceptions to a pattern.
func aTenth(all partitions) int { return len(all) / 10 }

func (s *symptoms) waiting() partitions { return s.all.where((*Evidence).Waiting) }

func (s *symptoms) leftByListener() partitions {
	return s.waiting().when(s.out.Subscription == Dropped && !s.empty())
}

func (s *symptoms) loneAssignedPartition() partitions {
	return s.leftByMembers().when(s.out.Group.Standalone && len(s.all) == 1)
}

func (s *symptoms) leftByMembers() partitions {
	if !s.empty() || len(s.crawling) > 0 || s.keepsRebalancing() {
		return nil
	}
	return s.waiting().when(s.readersGone())
}

// readersGone reports whether an empty group has shown no member lately, and no commit since.
func (s *symptoms) readersGone() bool {
	if everHadMembers := s.members.OccupiedAt != never; !everHadMembers {
		// A client that uses assign never has members, so only its commits show that it is gone.
		plainlyGone := s.neverSeenReading && !s.out.Group.Standalone
		return !s.all.any(s.moves) && !s.allHeld() && (plainlyGone || s.stuckLongEnough())
	}
	emptyFor := s.now.ago(s.members.OccupiedAt)
	committedSince := s.all.any(func(e *Evidence) bool { return e.Unmoved() < min(emptyFor-s.limits.Prompt, s.longestStuck/2) })
	return s.stuckLongEnough() && emptyFor >= s.limits.Deploy() && !committedSince
}

func (s *symptoms) stuckInRebalances() partitions { return s.stuck.when(s.keepsRebalancing()) }

// loopRounds is over how many rounds of a loop its rebalances are looked for.
const loopRounds = 4

// keepsRebalancing wants changes that are spread out and go on, since a crash or a deploy brings a few together.
func (s *symptoms) keepsRebalancing() bool {
	mostAreStuck := len(s.stuck) >= 2*s.all.count(s.moves)
	if !s.stuckLongEnough() || !mostAreStuck || s.all.any((*Evidence).isRewinding) {
		return false
	}
	loop, sinceLastCommit := s.limits.Loop(), s.longestStuck-s.limits.Commits/2
	changes := s.members.rebalancesSince(s.now.Watched - min(sinceLastCommit, loopRounds*loop))
	if len(changes) == 0 {
		return false
	}
	first, last := changes[0], changes[len(changes)-1]
	return last-first > loop/loopRounds && s.now.ago(last) <= loop+s.limits.Prompt
}

// unassigned waits out the moment between the two rounds of a cooperative rebalance, when a stable group leaves partitions unowned.
func (s *symptoms) unassigned() partitions {
	return s.unassignedTooBrieflyToTell().when(s.now.ago(s.members.lastRebalance()) > s.limits.Prompt)
}

func (s *symptoms) unassignedTooBrieflyToTell() partitions {
	isStable := s.out.Group.State == "Stable" && s.out.Group.showsOwners
	if !isStable || s.isShareGroup() || s.out.Subscription != Subscribed {
		return nil
	}
	nobodyReads := func(e *Evidence) bool { return e.Owner == nil || slices.Contains(s.unsubscribed, e.window.Owner) }
	unassigned := s.stuck.where(nobodyReads)
	return unassigned.when(unassigned.any((*Evidence).inTrouble))
}

// haltedTooBrieflyToTell is for a rebalance loop, which looks like a hang until it has come round.
func (s *symptoms) haltedTooBrieflyToTell() partitions {
	mayLoop := !s.out.Group.Standalone && !s.allHeld() && !s.all.any((*Evidence).isRewinding)
	return s.stuck.when(mayLoop && s.halted() && !s.stuckForALoopWithoutRebalance())
}

func (s *symptoms) stuckForALoopWithoutRebalance() bool {
	loop := s.limits.Loop()
	quietFrom := max(s.members.WatchedSince, s.now.Watched-s.longestStuck+min(s.limits.Commits, loop))
	for _, change := range s.members.rebalancesSince(quietFrom) {
		if change-quietFrom > loop {
			return true
		}
		quietFrom = change
	}
	return s.now.ago(quietFrom) >= loop
}

func (s *symptoms) rewinding() partitions { return s.all.where((*Evidence).isRewinding) }

// behindOldTransaction also counts one that a stuck commit has yet to reach, if much has been written behind it.
// The date of a held record shows a transaction to be old, however briefly it was watched.
func (s *symptoms) behindOldTransaction() partitions {
	blocked := s.stuck.where(func(e *Evidence) bool {
		stable := e.Log.Stable
		ahead := stable.Known && e.Place <= stable.Value && !e.Sparse()
		old := float64(e.End.Value-stable.Value) > e.Written()*s.limits.Fault().Seconds()
		return e.Held || ahead && old
	})
	return blocked.when(blocked.any(func(e *Evidence) bool {
		return e.Stood >= s.limits.Fault() || e.Held && e.window.StartUnseen && e.Late()
	}))
}

// stuckOnOneBroker allows a few partitions elsewhere to be stuck for reasons of their own.
func (s *symptoms) stuckOnOneBroker() partitions {
	return s.ofOneLeader(s.isStuck, few).when(s.stuckLongEnough() && !s.halted())
}

func (s *symptoms) behindOnOneBroker() partitions {
	return s.ofOneLeader(func(e *Evidence) bool { return s.isStuck(e) || e.Lags() }, 0)
}

// ofOneLeader returns the partitions in trouble if, but for some strays, they are all that one leader has, across members.
func (s *symptoms) ofOneLeader(inTrouble func(*Evidence) bool, strays int) partitions {
	suspects := s.all.where(inTrouble)
	led := suspects.ofCommonestLeader()
	if len(led) < few || len(led.byOwner()) == 1 {
		return nil
	}
	elsewhere := func(e *Evidence) bool { return e.Log.Leader != led[0].Log.Leader }
	// A commit shows a partition to be fine only if it came well after the trouble began. To clear a leader it must be later still.
	lately, veryLately := s.out.Wait/2, s.out.Wait/3
	fine := s.all.where(func(e *Evidence) bool { return !inTrouble(e) && e.Unmoved() < lately })
	others := suspects.count(func(e *Evidence) bool { return elsewhere(e) && !e.Sparse() })
	spared := fine.count(func(e *Evidence) bool { return !elsewhere(e) && !e.Sparse() && e.Unmoved() < veryLately })
	return led.when(others <= strays && spared <= aTenth(led) && fine.any(elsewhere))
}

func (s *symptoms) stuckWithOwnersHidden() partitions {
	return s.stuck.when(s.stuckLongEnough() && len(s.stuck) > 1 && s.noOwnerShows())
}

func (s *symptoms) stuckOnEveryMember() partitions {
	several := len(s.stuck.byOwner()) > 1 || s.isShareGroup() && len(s.stuck) > 1
	return s.stuck.when(several && s.halted())
}

func (s *symptoms) ofStuckMembers() (atFault partitions) {
	mayYetMove := func(e *Evidence) bool { return e.Waiting() && !s.isStuck(e) && !e.Sparse() }
	for _, owned := range s.byMember {
		if stuck := owned.where(s.isStuck); len(stuck) > 1 && !owned.any(s.moves) && !owned.any(mayYetMove) {
			atFault = append(atFault, stuck...)
		}
	}
	return atFault.when(s.stuckLongEnough())
}

// fewStuck need not wait if their records were already late when we first looked, and their owners commit elsewhere.
func (s *symptoms) fewStuck() partitions {
	isFew := len(s.stuck) <= max(few, aTenth(s.all))
	allOfSeveral := len(s.stuck) > 1 && len(s.stuck) == len(s.all)
	plainAtOnce := !s.stuck.any(func(e *Evidence) bool { return !e.window.StartUnseen || !e.Late() || !s.ownerKeepsUp(e) })
	return s.stuck.when(isFew && !allOfSeveral && (s.stuckLongEnough() || plainAtOnce))
}

// ownerKeepsUp reports whether a stuck partition's owner commits on another, and is on time there.
func (s *symptoms) ownerKeepsUp(stuck *Evidence) bool {
	return stuck.Owner != nil && !s.isShareGroup() && s.all.any(func(e *Evidence) bool {
		return e.Owner == stuck.Owner && s.moves(e) && !e.Late()
	})
}

// stuckOtherwise includes a commit that we have never seen move, while its records are late.
func (s *symptoms) stuckOtherwise() partitions {
	neverMoved := s.all.where(func(e *Evidence) bool { return e.Late() && e.window.StartUnseen && !e.Sparse() })
	if len(neverMoved) > 0 {
		return neverMoved
	}
	return s.stuck.when(s.stuckLongEnough())
}
