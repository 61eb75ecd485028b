package alert

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/health"
)

func (a *Alert) isFiringStage() bool { return a.State() == Firing && a.rule.stage }

// keepsFiring reports whether it has not cleared, or not for all of its keep_firing_for.
func (a *Alert) keepsFiring() bool { return a.ClearedAt.IsZero() || a.Watched < a.rule.keepFiringFor }

// tick is the time for which a cluster was watched since its last report, and its clock after that.
type tick struct{ step, clock time.Duration }

// count adds to the time that an alert has been watched.
func (e *Evaluator) count(a *Alert, elapsed tick) {
	if a.Clock == 0 {
		e.touch(a)
	}
	a.Watched, a.Clock = a.Watched+elapsed.step, elapsed.clock
}

// advance moves on the alerts of one subject. Last is the cluster as of the report before.
func (e *Evaluator) advance(alerts []*Alert, t target, elapsed tick, last *cluster) {
	now := t.report.Time
	t.delayAccepted = e.acceptsDelay(t, alerts[0].Subject())
	for _, a := range alerts {
		if reason := a.rule.exemption(t.c); reason != "" {
			e.end(a, now, reason, false)
			continue
		}
		next := a.test(t)
		if t.partlyUnread() && a.truth != unknown && a.State() == Firing { // keep the last figures that we had
			a.describe(last.target(a.Subject()))
			e.touch(a)
		}
		if a.State() == Pending {
			e.advancePending(a, next, elapsed, t, alerts)
		}
		a.truth = next
	}

	open := incidentOpen(alerts, t)
	for _, a := range alerts {
		if a.State() == Firing {
			e.advanceFiring(a, open, elapsed, t)
		}
	}
	// The stages resolve together, once the longest of their keep_firing_for has run out.
	incidentGoesOn := open != no || slices.ContainsFunc(alerts, func(a *Alert) bool { return a.isFiringStage() && a.keepsFiring() })
	for _, a := range alerts {
		goesOn := a.truth != no || a.keepsFiring()
		if a.rule.stage {
			goesOn = incidentGoesOn
		}
		if a.State() == Firing && !goesOn {
			reason, recovered := outcome(a, t, alerts)
			e.end(a, now, reason, recovered)
		}
	}
}

func (a *Alert) test(t target) truth {
	if a.State() == Pending && a.IsLoss() {
		return yes // it has happened, however long its for
	}
	answer := a.rule.test(t)
	if answer == yes && a.rule.severityOn(t) != a.Severity {
		return min(unknown, certain(t.c.Group.Activity == health.Unjudged))
	}
	return answer
}

// acceptsDelay reports whether the group lags at a distance that its rules put up with.
func (e *Evaluator) acceptsDelay(t target, s health.Subject) bool {
	return t.c != nil && t.c.Progress() == health.Lagging && !slices.ContainsFunc(e.rulesOf(e.cluster(t.report.Cluster), s), func(r *rule) bool {
		return r.name == consumerLagging && r.stage
	})
}

// advancePending moves on a pending alert. Only time during which we saw it hold counts.
func (e *Evaluator) advancePending(a *Alert, next truth, elapsed tick, t target, siblings []*Alert) {
	switch next {
	case unknown:
		return
	case no:
		e.end(a, t.report.Time, "", false)
		return
	}
	if a.truth != yes {
		elapsed.step = 0 // the count begins now
	}
	e.count(a, elapsed)
	if a.Watched >= a.rule.effectiveFor(t) {
		e.touch(a)
		a.fire(t, siblings)
	}
}

func (a *Alert) fire(t target, siblings []*Alert) {
	raised := a.Since
	if i := slices.IndexFunc(siblings, (*Alert).isFiringStage); a.rule.stage && i >= 0 {
		a.Since = siblings[i].Since
	} else if a.rule.stage && t.report.Time.Add(-t.c.Wait).Before(a.Since) {
		a.Since = t.report.Time.Add(-t.c.Wait)
	}
	a.FiredAt, a.Watched, a.Clock, a.Deadline, a.truth = t.report.Time, 0, 0, a.rule.deadline(t), yes
	if t.c != nil {
		a.Committed, a.TopicID, a.LostBefore = t.c.Committed.Value, t.c.TopicID, t.c.LostTotal
		if a.IsLoss() && t.c.Loss != nil && (t.c.AwaitsReset() || t.c.LastLoss.After(t.lossesSeen) || !t.c.LastLoss.Before(raised)) {
			a.LostBefore -= t.c.Loss.Records
		}
	}
	a.describe(t, true)
}

// incidentOpen says whether a partition is late or at risk, or the condition of a stage holds.
func incidentOpen(alerts []*Alert, t target) truth {
	if t.c == nil {
		return no
	}
	open := no
	if !t.delayAccepted || t.c.Status != health.Lagging {
		open = yes - truthOf(t.c.OnTime())
	}
	for _, a := range alerts {
		if a.isFiringStage() {
			open = max(open, a.truth)
		}
	}
	return open
}

// advanceFiring moves on a firing alert, and counts the time for which we have seen it clear.
func (e *Evaluator) advanceFiring(a *Alert, incident truth, elapsed tick, t target) {
	before, goesOn := a.progress(), a.truth
	if a.rule.stage {
		goesOn = incident
	}
	if a.truth != unknown {
		a.Lapsed = a.truth == no
	}
	if a.rule.mayBeMeant {
		a.LongestWait = max(a.LongestWait, t.c.Wait)
	}
	if a.IsLoss() && a.Severity == a.rule.severity && t.c.Loss != nil && t.c.Loss.Began.After(cmp.Or(a.RenewedAt, a.FiredAt)) {
		a.RenewedAt = t.report.Time
	}
	switch {
	case goesOn == unknown:
	case goesOn == yes:
		a.ClearedAt, a.Watched, a.Clock = time.Time{}, 0, 0
	case a.ClearedAt.IsZero():
		a.ClearedAt, a.Clock = t.report.Time, elapsed.clock
	default:
		e.count(a, elapsed)
	}
	if goesOn != unknown {
		a.Dormant = t.c != nil && t.c.Group.Dormant()
		a.Quiet = goesOn == no || a.Dormant || a.rule.once || a.rule.stage && needsNoReminder(t.c)
	}
	if a.progress() != before {
		e.touch(a)
	}
}

// needsNoReminder is true of a group that keeps pace or catches up.
func needsNoReminder(c *health.Consumption) bool {
	return c.Status == health.Lagging || c.Status == health.CatchingUp
}

// progress is the part of a firing alert that a poll can change, apart from the time that it counts.
type progress struct {
	clearedAt, renewedAt   time.Time
	lapsed, quiet, dormant bool
}

func (a *Alert) progress() progress {
	return progress{a.ClearedAt, a.RenewedAt, a.Lapsed, a.Quiet, a.Dormant}
}

// end resolves an alert. It ended at the recovery, and not when its hold ran out.
func (e *Evaluator) end(a *Alert, now time.Time, reason string, recovered bool) {
	e.touch(a)
	a.ClearedAt, a.ResolvedAt, a.Outcome, a.Recovered = cmp.Or(a.ClearedAt, now), now, reason, recovered
	if !a.IsLoss() { // only a loss is ever sent as firing after its end
		a.Steps, a.Partitions, a.Advice = nil, nil, ""
	}
	if a.ClearedAt.Before(a.Since) { // the clock was set back, and Alertmanager refuses an end before the start
		a.Since = a.ClearedAt
	}
}
