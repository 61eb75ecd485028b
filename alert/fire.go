package alert

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// fireOn fires a pending stage whose condition holds on a target.
func (e *Evaluator) fireOn(s *Stage, t target) {
	began := s.Since
	if s.IsBuiltInStage() {
		waitingSince := t.report.Time.Add(-t.c.Wait)
		began = slices.MinFunc([]time.Time{began, waitingSince}, time.Time.Compare)
	}
	s.Deadline, s.Baseline = s.rule.deadline(t), s.baseline(t)
	s.keepWords(t, true)
	e.fire(s, began, t.report.Time)
}

func (s *Stage) baseline(t target) Baseline {
	if t.c == nil {
		return Baseline{}
	}
	b := Baseline{Committed: t.c.Committed.Value, HadLag: t.c.Lag.Value > 0, TopicID: t.c.TopicID, Lost: t.c.LostTotal}
	if !s.IsLoss() || t.c.Loss == nil {
		return b
	}
	isOwnLoss := t.c.AwaitsReset() || t.c.LastLoss.After(t.lossesSeen) || !t.c.LastLoss.Before(s.Since)
	if isOwnLoss {
		b.Lost -= t.c.Loss.Records
	}
	return b
}

// fire takes a pending stage that has its words. If it is the first of its incident, that began at the given time.
func (e *Evaluator) fire(s *Stage, began, now time.Time) {
	i := s.incident
	i.removePending(s)
	s.FiredAt, s.For, s.Confirmed = now, Stopwatch{}, true
	e.incidents.Touch(i)
	if earlier := e.unresolved(s, now); earlier != nil && !i.HasFired() {
		e.reopen(earlier, s, now)
		return
	}
	// The stage's words share the bytes of the timeline's, which is much of a mass incident's memory.
	heading := fmt.Sprintf("%s fired (%s). ", s.Name, s.Severity)
	line := heading + s.Words.Summary
	s.Words.Summary = line[len(heading):]
	if !i.HasFired() {
		e.begin(i, s, began, now)
	}
	i.Stages = append(i.Stages, s)
	i.Alerts = addOnce(i.Alerts, s.Name)
	i.Severity = max(i.Severity, s.Severity)
	i.Team = cmp.Or(s.Team(), i.Team)
	i.Log(now, FiredEntry, line)
	e.note(s, Fired)
}

func (e *Evaluator) begin(i *Incident, first *Stage, began, now time.Time) {
	i.Began, i.Alerted, i.Summary = stamp(began), stamp(now), first.Words.Summary
	i.Log(began, BeganEntry, "The incident began.")
	if i.Topic == "" || i.PerTopic {
		return
	}
	for _, p := range e.recentLag(e.cluster(i.Cluster).report, i.Group, i.Topic) {
		if p.At.Before(now) { // The report has the exact figures of this poll.
			i.Curve = i.Curve.extend(p)
		}
	}
}

// unresolved returns a stage with the same labels that has only just recovered, if somebody still takes it to be firing.
func (e *Evaluator) unresolved(s *Stage, now time.Time) *Stage {
	stillHeard := func(r *Receipt) bool { return r.Knows == Heard }
	for _, i := range e.incidents.Of(s.incident.Subject) {
		if i.Ended == nil || !i.Recovered {
			continue
		}
		for _, earlier := range i.Stages {
			isRecent := now.Sub(earlier.End.At) <= e.rules.resolveWait
			if isRecent && earlier.SameLabels(s) && earlier.Kind == s.Kind && slices.ContainsFunc(earlier.Receipts, stillHeard) {
				return earlier
			}
		}
	}
	return nil
}

// reopen lets a stage that fires again carry on an earlier one, so that nobody need hear of the end or of the new start.
// The incident that it leaves is empty afterwards.
func (e *Evaluator) reopen(earlier, s *Stage, now time.Time) {
	i, left := earlier.incident, s.incident
	for _, pending := range left.Pending {
		i.addPending(pending)
	}
	left.Pending = nil
	s.incident, s.Receipts, s.Renewals, s.SilencedBy = i, earlier.Receipts, earlier.Renewals, earlier.SilencedBy
	*earlier = *s // A message on its way may point to it.
	i.Ended, i.Recovered, i.Untold = nil, false, ""
	e.relapse(i, now)
	e.note(earlier, Fired)
}
