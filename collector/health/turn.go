package health

import (
	"time"

	"lagwatch/collector/logs"
)

// Some clients drain one partition's backlog before they start on the next. The
// others then make no progress, though nothing is wrong.

// draining sums up the backlogs that one owner is reading off.
type draining struct {
	owedFrom logs.Instant  // the earliest of their owedFrom
	since    time.Duration // the watched time at which it took up the last of them
}

// isDraining reports whether its owner is reading off a backlog that has lasted for half an allowance.
// The oldest of a burst are read first, so that backlog need not be late.
func (e *Evidence) isDraining() bool {
	if e.Trend == nil || e.Overdue() || max(e.Wait, e.now.Now.Since(e.Began())) < e.limits.Lasting() {
		return false
	}
	return !e.HasSpeed() || e.Trend.gain() > 0
}

// owedFrom is when the oldest of a backlog's records arrived. Near the end of a backlog from 09:00 those
// may be from 09:15, and the client still stays with it. So one that is nearly done counts from 09:00.
func (e *Evidence) owedFrom() logs.Instant {
	oldest := e.now.Now.Add(-e.Wait)
	if e.clearsWithin(e.limits.Late) {
		return min(e.Began(), oldest)
	}
	return oldest
}

// drainingByOwner has an entry under nil for a client that uses assign.
func drainingByOwner(all partitions) map[*logs.Member]draining {
	var owners map[*logs.Member]draining
	for _, e := range all {
		if !e.isDraining() {
			continue
		}
		d := draining{owedFrom: e.owedFrom(), since: e.Trend.MovingSince}
		if other, found := owners[e.Owner]; found {
			d = draining{owedFrom: min(d.owedFrom, other.owedFrom), since: max(d.since, other.since)}
		}
		put(&owners, e.Owner, d)
	}
	return owners
}

// WaitsItsTurn reports whether its owner is busy with other records that came before this partition was late.
func (e *Evidence) WaitsItsTurn() bool {
	if !e.running || e.isShareGroup() || e.Looping() {
		return false
	}
	other, found := e.draining[e.Owner]
	if !found {
		return e.betweenTurns()
	}
	becameLate := e.now.Now.Add(e.limits.Late - e.Wait)
	// One that moved beside the other backlog, and then stopped, is not waiting for it.
	movedBesideIt := e.window.Since > other.since+e.limits.Overdue
	return other.owedFrom < becameLate && !movedBesideIt
}

// betweenTurns reports whether its owner has only just finished reading off a backlog, and its next commit is yet to come.
// An hourly job finishes one at each run, so that is never taken to last for more than a stall window.
func (e *Evidence) betweenTurns() bool {
	at, drained := e.drainedAt[e.window.Owner]
	return drained && e.now.ago(at) <= min(e.limits.Overdue, e.limits.StallWindow)
}

// TurnHasCome reports whether its owner has just finished another backlog, and has made a first commit on this one.
func (e *Evidence) TurnHasCome() bool { return e.betweenTurns() && e.Trend != nil && !e.HasSpeed() }
