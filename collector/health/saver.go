package health

import (
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// The drifted groups that one poll saves are about as large as windowsPerSave
// windows. Each topic also costs a page of the state file, or topicSize windows.
const windowsPerSave, topicSize = 6000, 12

// saver gives the records that have changed, at a bounded rate.
type saver struct {
	gone        []Record
	polls       int
	clockSaved  time.Duration
	hadDeferred bool
}

func (s *saver) forget(g *groupState) { s.gone = append(s.gone, Record{Group: g.name, Gone: true}) }

// save returns what this poll has changed.
func (j *Judge) save(report *Report) Memory {
	s := &j.saver
	memory := Memory{Groups: s.gone, Topics: j.logs.EndPoll()}
	s.gone = nil
	if report.Err != nil { // Nothing counts meanwhile, so the stored clock and records still agree.
		return memory
	}
	changes, backlog, counting := make([]change, len(j.groups)), 0, false
	for i, g := range j.groups {
		changes[i] = g.change(j)
		if changes[i] == drifted {
			backlog += g.size()
		}
		counting = counting || g.Activity == Active && s.clockIsDue(&report.Groups[i], j)
	}
	s.polls++
	turns, place := backlog/windowsPerSave+1, s.polls
	for i, g := range j.groups {
		if changes[i] == drifted {
			place++
		}
		if changes[i] == changed || changes[i] == drifted && place%turns == 0 {
			g.markSaved(j.options)
			memory.Groups = append(memory.Groups, g.record(j.now))
		}
	}
	memory.Deferred = s.deferred(j.groups)
	switch {
	case counting || len(memory.Groups) > 0 || s.clockSaved == 0 && len(j.groups) == 0: // The next run must know of this one even so.
		memory.Clock, s.clockSaved = j.now.Watched, j.now.Watched
	case slices.ContainsFunc(report.Groups, isStuck):
		memory.Clock, memory.ClockCanWait = j.now.Watched, true
	}
	return memory
}

// deferred returns nil if no group's losses wait for their turn, and none did at the last poll.
func (s *saver) deferred(groups []*groupState) LostTotals {
	deferred := LostTotals{}
	for _, g := range groups {
		if totals := g.unsavedLosses(); totals != nil {
			deferred[g.name] = totals
		}
	}
	if len(deferred) == 0 && !s.hadDeferred {
		return nil
	}
	s.hadDeferred = len(deferred) > 0
	return deferred
}

func isStuck(g Group) bool {
	return !g.Dormant() && slices.ContainsFunc(g.Topics, func(c Consumption) bool { return c.StuckFor > c.Allowance })
}

// clockIsDue reports whether a kill would now forget too much of a wait. The clock is saved at each poll
// while that can delay a verdict, and more rarely for a group that may wait long.
func (s *saver) clockIsDue(g *Group, j *Judge) bool {
	const parts = 10
	return slices.ContainsFunc(g.Topics, func(c Consumption) bool {
		looping := slices.ContainsFunc(c.Verdicts, func(p Partition) bool { return p.Looping })
		stands := c.StuckFor > j.options.StallWindow/4 || len(c.Verdicts) > 0 && c.StuckFor > 0
		counting := looping || stands && c.StuckFor <= c.Allowance+c.Allowance/parts
		return counting && j.now.ago(s.clockSaved) >= (c.Allowance-j.options.StallWindow)/parts
	})
}

func (g *groupState) size() (windows int) {
	for _, c := range g.topics {
		windows += topicSize + len(c.windows.bookmarks)
	}
	return windows
}

func (g *groupState) change(j *Judge) change {
	if g.saved == nil || g.lostATopic || g.memoryChanged(j) {
		return changed
	}
	most := unchanged
	for _, c := range g.topics {
		most = max(most, c.memoryChange(cadencePeriods(j.options)))
		if g.Activity == Active {
			most = max(most, c.saved.windows)
		}
	}
	return most
}

func (g *groupState) memoryChanged(j *Judge) bool {
	saved := g.saved
	// A job that joins and leaves would otherwise be written at each run.
	idleForLong := g.Expiry.Since != logs.Never && j.now.Now.Since(g.Expiry.Since) > j.options.StallWindow
	newExpiry := idleForLong && g.Expiry.Since != saved.Expiry.Since
	newMembers := g.Members.occupied() != saved.Members.occupied() || g.Members.lastRebalance() != saved.Members.lastRebalance()
	newRoster := g.Members.Roster.Pending != saved.Members.Roster.Pending
	return g.Activity != saved.Activity || newRoster || g.Connector != saved.Connector || newExpiry || newMembers
}

func (g *groupState) markSaved(options logs.Options) {
	g.saved, g.lostATopic = new(g.groupMemory), false
	for _, c := range g.topics {
		c.markSaved(options)
	}
}

// unsavedLosses returns the counters that the group's record lacks, by topic, or nil.
func (g *groupState) unsavedLosses() (totals map[string]int64) {
	for _, c := range g.topics {
		if c.saved.lossesChanged || c.shownLost > c.LostTotal {
			put(&totals, c.Topic, max(c.LostTotal, c.shownLost))
		}
	}
	return totals
}
