package health

import (
	"time"

	"lagwatch/collector/logs"
)

// Some clients drain one partition's backlog before they start on the next. The
// others then make no progress, though nothing is wrong.

// draining sums up the backlogs that one owner is reading off.
type draining struct {
	oldest logs.Instant  // when the oldest of their records arrived
	since  time.Duration // the watched time at which it took up the last of them
}

// isDraining reports whether its owner is reading off a backlog. The oldest of
// a burst are read first, so that backlog need not be late yet.
func (e *Evidence) isDraining() bool {
	if e.Trend == nil || e.Overdue() || e.Wait < e.limits.Late/2 {
		return false
	}
	return !e.HasSpeed() || e.Trend.gain() > 0
}

// drainingByOwner has an entry under nil for a client that uses assign.
func drainingByOwner(all partitions) map[*logs.Member]draining {
	var owners map[*logs.Member]draining
	for _, e := range all {
		if !e.isDraining() {
			continue
		}
		d := draining{oldest: e.now.Now.Add(-e.Wait), since: e.Trend.MovingSince}
		if other, found := owners[e.Owner]; found {
			d = draining{oldest: min(d.oldest, other.oldest), since: max(d.since, other.since)}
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
		return e.betweenTurns
	}
	becameLate := e.now.Now.Add(e.limits.Late - e.Wait)
	// One that moved beside the other backlog, and then stopped, is not waiting for it.
	movedBesideIt := e.window.Since > other.since+e.limits.Overdue
	return other.oldest < becameLate && !movedBesideIt
}

// TurnHasCome reports whether the group has just finished another backlog, and has made a first commit on this one.
func (e *Evidence) TurnHasCome() bool { return e.betweenTurns && e.Trend != nil && !e.HasSpeed() }
