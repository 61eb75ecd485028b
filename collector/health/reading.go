package health

import (
	"slices"
	"time"

	"lagwatch/collector/health/tail"
	"lagwatch/collector/logs"
)

// Reading is what one poll read of a group on a partition.
type Reading struct {
	logs.Commit
	Log *logs.LogHistory
	// Before is the window that the last poll left. It is blank if there is none, or its offsets no longer mean what they did.
	Before Window
	// Fetched is the answer to that window's question about its tail, or nil if none came.
	Fetched *fetchedTail
	*topicReading
}

// topicReading is the part of a Reading that a group's partitions of one topic share.
type topicReading struct {
	Topic      *logs.TopicHistory
	ShareLag   logs.ShareLag
	Limits     Limits
	Habit      tail.Habit
	HaltedAt   time.Duration // the watched time until which the group's connector was crashed or paused, or never
	ReadBefore logs.Instant  // the last poll that read these commits, or Never

	Share        bool  // It is a share group.
	Down         bool  // The group is empty or keeps rebalancing.
	Running      bool  // Something may be reading.
	Purges       bool  // The group deletes what it has read, so S follows its commits.
	Abandoned    bool  // The group has left the topic, so nothing waits for it.
	Restarted    bool  // Members have just joined after a long absence.
	NeedsCommits bool  // The group commits somewhere, so records wait where it has no commit.
	LongWatched  bool  // This run has watched it for a trend window.
	Continuous   bool  // It has been seen to keep up, in this run or an earlier one.
	Outpaced     bool  // It has not kept up with the earlier input.
	Members      int   // the most that it has had in the last trend window
	Partitions   int32 // how many the topic had when we first saw the group on it
}

// pair gives each commit its log and its last window. The result is valid until the next call.
// SawNoCommit says that the last poll would have shown a commit on a partition that has no window.
func (c *consumptionState) pair(commits []logs.Commit, sawNoCommit bool, j *Judge) []Reading {
	j.readings = slices.Grow(j.readings[:0], len(commits))[:len(commits)]
	last, at := c.windows.bookmarks, 0
	for i, commit := range commits {
		for at < len(last) && last[at].Partition < commit.Partition {
			at++
		}
		r := &j.readings[i]
		r.Commit, r.Log, r.Fetched, r.topicReading = commit, c.topic.Log(commit.Partition), nil, &j.topicReading
		if at < len(last) && last[at].Partition == commit.Partition && !r.Log.Replaced {
			r.Before.bookmark, r.Before.Backlog = last[at], c.windows.backlog(at)
			continue
		}
		r.Before = blankWindow(commit.Partition)
		r.Before.Uncommitted = sawNoCommit && r.Log.WasReadAt(j.now.Previous)
	}
	return j.readings
}

// newCut returns a truncation of the log that the group has not been compared with yet, or nil.
func (r *Reading) newCut() *logs.Truncation {
	if cut := r.Log.Truncated; cut != nil && cut.At > r.ReadBefore {
		return cut
	}
	return nil
}

// readFrom returns the first offset that the group can have read since it was at a place. What retention took was not read.
func (r *Reading) readFrom(place int64) int64 {
	if r.Purges {
		return place
	}
	return max(place, r.Log.Start)
}

// firstOffsetOwed returns where records begin to wait on a partition that has no commit.
func (r *Reading) firstOffsetOwed(known int64) int64 {
	switch {
	case !r.NeedsCommits:
		return r.Log.End
	case known != logs.NoCommit:
		return known
	case r.Partition >= r.Partitions: // It was added since we first saw the group.
		return r.Log.Start
	}
	return r.Log.End
}

// looksStale reports whether the commits, or the logs beside them, may be old state.
func (c *consumptionState) looksStale(readings []Reading, g *groupState, readLastPoll bool) bool {
	if c.topic == nil || c.topic.Current == nil {
		return false
	}
	retention := c.topic.Current.Retention
	onlyPurged := retention.Known && !retention.Time.Known && !retention.Bytes.Known
	// A coordinator that stands in for a frozen one can be behind it, with no poll failing in between.
	afterGap := !readLastPoll || g.coordinatorMoved
	for i := range readings {
		commit, before, log := readings[i].Offset, &readings[i].Before, readings[i].Log
		if before.isBlank() || commit == logs.NoCommit {
			continue
		}
		newlyPastEnd := g.occupied.Value && log.Read && before.Commit <= log.End && commit > log.End
		wentBack := before.HasCommit() && commit < before.Commit
		belowPurge := onlyPurged && commit < log.Start-1 && commit != before.Commit
		if newlyPastEnd || afterGap && (wentBack || belowPurge) {
			return true
		}
	}
	return false
}

// mayBeRunning is also true of an empty group that commits, as one that uses assign does.
func (c *consumptionState) mayBeRunning(readings []Reading, g *groupState, limits *Limits, now *Clock) bool {
	if c.Subscription != Subscribed {
		return false
	}
	if !g.empty() || now.ago(c.MovedAt) <= limits.Prompt+min(limits.Commits, limits.LongWait()) {
		return true
	}
	return now.Previous != logs.Never && slices.ContainsFunc(readings, func(r Reading) bool {
		return r.Before.HasCommit() && r.Offset > r.Before.Commit
	})
}

// withUncommitted adds the partitions that the group should read, and neither owns
// nor has committed on. A client that uses assign may skip some on purpose, so
// for it these are only the ones added since it read them all.
func (c *consumptionState) withUncommitted(commits []logs.Commit, g *groupState) []logs.Commit {
	if c.topic == nil || g.protocol == logs.Share {
		return commits
	}
	total, from := c.topic.Partitions(), int32(0)
	if c.Partitions == 0 {
		c.Partitions = total
	}
	if g.sample.Standalone {
		from = c.Partitions
	}
	if int32(len(commits)) >= total || from >= total {
		return commits
	}
	all, rest := make([]logs.Commit, 0, total), commits
	for partition := range total {
		switch log := c.topic.Log(partition); {
		case len(rest) > 0 && rest[0].Partition == partition:
			all, rest = append(all, rest[0]), rest[1:]
		case partition >= from:
			all = append(all, logs.Commit{Partition: partition, Owner: logs.NoOwner, Offset: logs.NoCommit})
		case log.End > log.Start:
			return commits
		}
	}
	return all
}
