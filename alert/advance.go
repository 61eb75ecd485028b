package alert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// advance moves one incident on by one poll.
func (e *Evaluator) advance(i *Incident, p *poll) {
	t, found := p.after.target(i.Subject)
	_, wasThere := p.before.target(i.Subject)
	isGone := !found && (wasThere || p.after.report.Settled)
	switch {
	case isGone, p.expired[i.Subject] != nil:
		for s := range i.Firing() {
			s.keepWords(p.before.target(i.Subject))
		}
		e.allowForGap(i, p)
		e.withdrawAll(i, goneReason(p.after.report, i.Subject, p.expired[i.Subject]), p.time())
	case !found:
		for _, s := range i.Pending {
			e.advancePending(s, unknown, t, p)
		}
		e.followRecovery(i, unknown, p)
	default:
		t.delayAccepted = e.acceptsDelay(t, i.Subject)
		e.advanceFound(i, t, p)
	}
}

func (e *Evaluator) advanceFound(i *Incident, t target, p *poll) {
	for s := range i.Alerting() {
		if reason := s.rule.exemption(t.c); reason != "" {
			e.withdraw(s, reason, p.time())
		}
	}
	if i.IsOpen() && p.afterGap {
		e.loseSight(i, p.before.PolledAt)
	}
	for s := range i.Firing() {
		e.advanceFiring(s, t, p)
	}
	for _, s := range i.Pending {
		e.advancePending(s, s.test(t), t, p)
	}
	if !i.IsOpen() {
		return
	}
	holds := i.holds(t)
	e.followRecovery(i, holds, p)
	if t.c != nil && i.measure(t.c, p.after.Gaps, p.time()) {
		e.incidents.Touch(i)
	}
	if holds != unknown {
		e.followReminders(i, t)
		e.followCause(i, t)
	}
	if holds == no && i.Hold.read(p.after.Clock) >= i.keepFiringFor() {
		for s := range i.Firing() {
			s.keepWords(t, s.IsLoss()) // Only a loss has figures that go on changing after it has lapsed.
		}
		reason, recovered := outcome(i, t)
		e.end(i, End{Outcome: reason, Recovered: recovered}, p.time())
	}
}

// test says whether a stage's condition holds.
func (s *Stage) test(t target) truth {
	if s.State() == Pending && s.IsLoss() {
		return yes // It has happened, however long its for.
	}
	answer := s.rule.test(t)
	if answer == yes && s.rule.severityOn(t) != s.Severity {
		return min(unknown, certain(t.c.Group.Activity == health.Unjudged))
	}
	return answer
}

// acceptsDelay reports whether the group lags at a distance that its rules put up with.
func (e *Evaluator) acceptsDelay(t target, s Subject) bool {
	if t.c == nil || t.c.Progress() != health.Lagging {
		return false
	}
	mindsDelay := func(r *rule) bool { return r.name == consumerLagging && r.stage }
	return !slices.ContainsFunc(e.rulesOf(e.cluster(s.Cluster), s.inCluster()), mindsDelay)
}

// advancePending counts towards the rule's for. Only the time between two polls at which the condition held counts.
func (e *Evaluator) advancePending(s *Stage, holds truth, t target, p *poll) {
	s.truth = holds
	switch holds {
	case no:
		e.withdraw(s, "", p.time())
	case unknown:
		e.setStopwatch(s.incident, &s.For, s.For.stopped(p.before.Clock))
	case yes:
		e.setStopwatch(s.incident, &s.For, s.For.started(p.after.Clock))
		if s.For.read(p.after.Clock) >= s.rule.effectiveFor(t) {
			e.fireOn(s, t)
		}
	}
}

func (e *Evaluator) setStopwatch(i *Incident, watch *Stopwatch, next Stopwatch) {
	if *watch != next {
		*watch = next
		e.incidents.Touch(i)
	}
}

// advanceFiring follows a firing stage's own condition.
func (e *Evaluator) advanceFiring(s *Stage, t target, p *poll) {
	holds := s.test(t)
	if s.truth == yes && holds != yes {
		s.keepWords(p.before.target(s.incident.Subject))
		e.incidents.Touch(s.incident)
	}
	s.truth = holds
	e.followCondition(s, holds, p.time())
	if s.rule.mayBeMeant {
		s.incident.LongestWait = max(s.incident.LongestWait, t.c.Wait)
	}
	isSureLoss := s.IsLoss() && s.Severity == s.rule.severity && t.c.Loss != nil
	if isSureLoss && t.c.Loss.Began.After(cmp.Or(s.RenewedAt, s.FiredAt)) {
		s.Renewals++
		s.RenewedAt = p.time()
		e.note(s, Updated)
	}
}

// followCondition notes when a firing stage's own condition lapses, and when it holds again.
func (e *Evaluator) followCondition(s *Stage, holds truth, now time.Time) {
	switch {
	case holds == yes && s.Lapsed():
		s.LapsedAt, s.Confirmed = time.Time{}, true
		e.note(s, Updated)
	case holds == yes && !s.Confirmed:
		s.Confirmed = true
		e.changes = append(e.changes, Change{s, Updated}) // There is nothing to save.
	case holds == no && !s.Lapsed():
		s.LapsedAt = now
		e.note(s, Updated)
	}
}

// holds says whether the incident goes on: the condition of a stage holds or, for the built-in stages, a partition is late or at risk.
func (i *Incident) holds(t target) truth {
	answer := no
	for s := range i.Firing() {
		answer = max(answer, s.truth)
	}
	isAccepted := t.delayAccepted && t.c.Status == health.Lagging
	if i.IsStaged() && !isAccepted {
		answer = max(answer, yes-truthOf(t.c.OnTime()))
	}
	return answer
}

// loseSight notes the last time at which it was known how an open incident stood.
func (e *Evaluator) loseSight(i *Incident, lastPoll time.Time) {
	if i.UnseenSince.IsZero() {
		i.UnseenSince = slices.MaxFunc([]time.Time{lastPoll, i.Alerted}, time.Time.Compare)
		e.incidents.Touch(i)
	}
}

// followRecovery notes when the incident clears or relapses, and counts the time for which it is seen to be clear.
func (e *Evaluator) followRecovery(i *Incident, holds truth, p *poll) {
	if !i.IsOpen() {
		return
	}
	if holds == unknown {
		e.loseSight(i, p.before.PolledAt)
		e.setStopwatch(i, &i.Hold, i.Hold.stopped(p.before.Clock))
		return
	}
	unseenSince := i.UnseenSince
	if !unseenSince.IsZero() {
		e.regainSight(i, p.time())
	}
	if holds == yes {
		e.relapse(i, p.time())
		return
	}
	e.clear(i, unseenSince, p.time())
	e.setStopwatch(i, &i.Hold, i.Hold.started(p.after.Clock))
}

// regainSight puts the time that was not watched into the timeline and the curve.
func (e *Evaluator) regainSight(i *Incident, now time.Time) {
	gap := max(0, now.Sub(i.UnseenSince))
	i.Log(i.UnseenSince, NotWatchedEntry, fmt.Sprintf("Not watched for %s, until %s: lagwatch was down, or could not tell how things stood.", text.Span(gap), notify.Moment(now)))
	if len(i.Curve) > 0 {
		i.plot(Point{At: i.UnseenSince.Add(gap / 2)})
	}
	i.UnseenSince = time.Time{}
	e.incidents.Touch(i)
}

// allowForGap notes, of an incident whose subject is found to be gone, that it may have gone while it was not watched.
func (e *Evaluator) allowForGap(i *Incident, p *poll) {
	if i.IsOpen() && p.afterGap {
		e.loseSight(i, p.before.PolledAt)
	}
	if i.UnseenSince.IsZero() {
		return
	}
	if i.Cleared.IsZero() {
		i.ClearedAfter = stamp(i.UnseenSince)
	}
	e.regainSight(i, p.time())
}

// clear notes that the incident's conditions have stopped holding. If the time
// just before now was not watched, unseenSince is its start, and otherwise zero.
func (e *Evaluator) clear(i *Incident, unseenSince, now time.Time) {
	if !i.Cleared.IsZero() {
		return
	}
	i.Cleared = stamp(now)
	if !unseenSince.IsZero() {
		i.ClearedAfter = stamp(unseenSince)
	}
	if hold := i.keepFiringFor(); hold > 0 {
		i.Log(now, ClearedEntry, "The condition cleared. The incident ends if it stays clear for "+text.Span(hold)+".")
	}
	e.incidents.Touch(i)
}

func (e *Evaluator) relapse(i *Incident, now time.Time) {
	if i.Cleared.IsZero() {
		return
	}
	i.Cleared, i.ClearedAfter, i.Hold = time.Time{}, time.Time{}, Stopwatch{}
	i.Log(now, RelapsedEntry, "The condition came back.")
	e.incidents.Touch(i)
}

// followCause notes a change in why the group is late, for the receivers that can edit what they were told.
func (e *Evaluator) followCause(i *Incident, t target) {
	cause := health.NoCause
	if t.c != nil && t.c.Diagnosis != nil && !t.c.Diagnosis.Over {
		cause = t.c.Diagnosis.Cause
	}
	if cause == i.PresentCause {
		return
	}
	i.PresentCause = cause
	for s := range i.Firing() {
		s.keepWords(t, !s.FiredAt.Equal(t.report.Time)) // One that has just fired has these words.
		e.note(s, Updated)
	}
}

// followReminders notes whether the incident needs reminders, and whether its group is dormant.
func (e *Evaluator) followReminders(i *Incident, t target) {
	dormant := t.c != nil && t.c.Group.Dormant()
	keepsPace := i.IsStaged() && (t.c.Status == health.Lagging || t.c.Status == health.CatchingUp)
	toldOnce := i.find(func(s *Stage) bool { return s.rule.once }) != nil
	quiet := i.Clearing() || dormant || keepsPace || toldOnce
	if quiet == i.Quiet && dormant == i.Dormant {
		return
	}
	i.Quiet, i.Dormant = quiet, dormant
	for s := range i.Firing() {
		e.note(s, Updated)
	}
}
