package alert

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/internal/text"
)

// withdraw takes one stage out of its incident, for a reason that is no recovery. The incident ends with its last firing stage.
func (e *Evaluator) withdraw(s *Stage, reason string, now time.Time) {
	i := s.incident
	isAnother := func(other *Stage) bool { return other != s && other.State() == Firing }
	switch {
	case s.State() == Pending:
		i.removePending(s)
		e.note(s, Dropped)
	case i.find(isAnother) == nil:
		e.end(i, End{Outcome: reason, Withdrawn: true}, now)
	default:
		s.End = &End{At: now, Cleared: stamp(now), Outcome: reason, Withdrawn: true}
		i.Log(now, ResolvedEntry, s.Name+" ended. "+reason)
		e.note(s, Ended)
	}
}

// withdrawAll drops an incident's pending stages, and ends it if it has fired.
func (e *Evaluator) withdrawAll(i *Incident, reason string, now time.Time) {
	for _, s := range i.Pending {
		e.withdraw(s, reason, now)
	}
	if i.IsOpen() {
		e.end(i, End{Outcome: reason, Withdrawn: true}, now)
	}
}

// end ends an open incident with all its firing stages. It fills in the times of the end.
func (e *Evaluator) end(i *Incident, end End, now time.Time) {
	i.logEnd(end, now)
	i.Cleared = cmp.Or(i.Cleared, stamp(now))
	i.allowForClockStep(now)
	i.Ended, i.Recovered = new(i.Cleared), end.Recovered
	i.Hold, i.UnseenSince = Stopwatch{}, time.Time{}
	end.At, end.Cleared, end.ClearedAfter = now, i.Cleared, i.ClearedAfter
	for s := range i.Firing() {
		s.End = &end
		e.note(s, Ended)
	}
	// What is still pending will be another incident.
	pending := i.Pending
	i.Pending = nil
	for _, s := range pending {
		e.add(i.Subject, s, now)
	}
}

// logEnd dates the outcome at the recovery, which is in the timeline already if a hold followed it.
// A withdrawal is no outcome of that recovery, and keeps its own time.
func (i *Incident) logEnd(end End, now time.Time) {
	isRecovery := func(entry Entry) bool { return entry.Kind == ClearedEntry && entry.At.Equal(i.Cleared) }
	recovery := slices.IndexFunc(i.Timeline, isRecovery)
	wasHeld := recovery >= 0 && i.Hold.Running
	if !wasHeld || end.Withdrawn {
		i.Log(now, ResolvedEntry, end.Outcome)
		return
	}
	i.Timeline[recovery].Text = end.Outcome
	i.Log(now, ResolvedEntry, "The incident was closed, with no relapse seen in "+text.Span(max(0, now.Sub(i.Cleared)))+".")
}

// allowForClockStep keeps an incident from ending in the future or before it began, when the clock was set back meanwhile.
func (i *Incident) allowForClockStep(now time.Time) {
	if i.Cleared.After(now) {
		i.Cleared = stamp(now)
	}
	if i.Began.After(i.Cleared) {
		i.Began = i.Cleared
	}
	if i.Alerted.After(i.Cleared) {
		i.Alerted = i.Cleared
	}
	if i.ClearedAfter.After(i.Cleared) {
		i.ClearedAfter = time.Time{}
	}
}
