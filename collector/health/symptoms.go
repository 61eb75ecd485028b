package health

import (
	"time"

	"lagwatch/collector/logs"
)

// symptoms sorts a topic's partitions for the table of causes. Its rows are in
// symptoms_stuck.go for commits that do not move, symptoms_slow.go for those that do, and connector.go for sinks.
type symptoms struct {
	*topicEvidence
	all      partitions
	stuck    partitions   // They have missed a commit, and they are not waiting their turn.
	crawling partitions   // Their commits come on time, and leave a backlog.
	byMember []partitions // It is empty where a partition has no one owner.

	longestStuck time.Duration
	sharedDelay  time.Duration // the longest wait among those that crawl
}

func newSymptoms(all partitions, topic *topicEvidence) *symptoms {
	s := &symptoms{topicEvidence: topic, all: all, crawling: all.where((*Evidence).Crawling)}
	s.sharedDelay = s.crawling.longest(func(e *Evidence) time.Duration { return e.Wait })
	s.stuck = all.where(s.isStuck)
	s.longestStuck = s.stuck.longest(func(e *Evidence) time.Duration { return max(e.Stood, e.StuckFor()) })
	if !s.isShareGroup() {
		s.byMember = all.byOwner()
	}
	return s
}

// isStuck leaves out a sparse partition that has waited no longer than those that move, since it only shares their delay.
func (s *symptoms) isStuck(e *Evidence) bool {
	if missed := e.Stood > s.limits.Missed() || e.Looping(); !missed || e.status == CatchingUp {
		return false
	}
	sharesDelay := s.sharedDelay > 0 && e.Sparse() && e.Wait <= s.sharedDelay+s.limits.Overdue
	return !sharesDelay
}

// isRewinding is also true of a partition in trouble whose commit has gone back twice, which is not yet a loop.
func (e *Evidence) isRewinding() bool {
	twiceLately := e.Rewinds != nil && e.Rewinds.Count >= 2 && e.now.ago(e.Rewinds.Last) <= e.limits.Late
	return e.Looping() || twiceLately && e.inTrouble()
}

// inTrouble reports whether it is late, at risk, or below the start of its log.
func (e *Evidence) inTrouble() bool {
	return e.Late() || e.atRisk.Value || e.Waiting() && e.Place < e.Start.Value
}

// unseenSinceRestart returns the partitions that were keeping up, and have yet to show it again with a commit.
func (s *symptoms) unseenSinceRestart() partitions {
	return s.all.when(s.justRestarted).where(func(e *Evidence) bool { return e.window.MovedAt == never && !e.window.Standing })
}

// moves reports whether a partition has committed well after the others stopped. An idle one shows nothing.
func (s *symptoms) moves(e *Evidence) bool {
	return e.Unmoved() < s.longestStuck/2 && (!s.isStuck(e) || e.isRewinding())
}

// stuckLongEnough reports whether some commit has been stuck for long enough to be the trouble.
func (s *symptoms) stuckLongEnough() bool {
	return s.longestStuck >= s.limits.Fault() && s.stuck.any(func(e *Evidence) bool { return e.StuckFor() > 0 })
}

// halted reports whether no commit moves. Members that commit every few minutes miss their commits one after another,
// so it is enough that most have, and that none of the rest has committed within half of its usual interval.
func (s *symptoms) halted() bool {
	if !s.stuckLongEnough() {
		return false
	}
	moving := s.all.where(s.moves)
	committedLately := moving.any(func(e *Evidence) bool { return e.Unmoved() <= s.limits.Commits/2 })
	outnumbered := len(s.stuck.byOwner()) > max(1, len(moving.byOwner()))
	return len(moving) == 0 || outnumbered && !committedLately
}

// allHeld reports whether the group has read all that open transactions let it.
func (s *symptoms) allHeld() bool {
	return len(s.stuck) > 0 && !s.stuck.any(func(e *Evidence) bool { return !e.Held })
}

func (t *topicEvidence) isShareGroup() bool { return t.out.Group.Protocol == logs.Share }

func (s *symptoms) empty() bool { return s.out.Group.Occupied == logs.Some(false) }

// noOwnerShows reports whether the group has members and none is seen to own a partition of this topic, as during a rebalance.
func (s *symptoms) noOwnerShows() bool {
	return s.out.Group.Occupied.Value && len(s.byMember) == 0 && !s.isShareGroup()
}

// when returns the partitions if a condition holds, and otherwise none.
func (all partitions) when(holds bool) partitions {
	if !holds {
		return nil
	}
	return all
}
