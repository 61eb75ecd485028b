package alert

import (
	"maps"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/lag"
)

// cluster is one cluster's alerts.
type cluster struct {
	report *lag.Report // the last; nil before the first
	alerts map[subject][]*instance

	seen, saved lossMark
}

// lossMark is the newest loss that the rules have been applied to. It is saved
// with the alerts that came of it, and its JSON is part of the state file's format.
type lossMark struct {
	Cluster string    `json:"cluster"`
	At      time.Time `json:"at"`
}

func (m *lossMark) include(c *lag.Consumption) {
	for _, loss := range [...]time.Time{c.LastLoss, c.LastPossibleLoss} {
		if loss.After(m.At) {
			m.At = loss
		}
	}
}

// target finds a subject in the last report.
func (c *cluster) target(s subject) (t target, found bool) {
	t = target{report: c.report, lossesSeen: c.seen.At}
	if c.report == nil || s.topic == "" {
		return t, c.report != nil
	}
	if group := c.report.Group(s.group); group != nil {
		t.c = group.Topic(s.topic)
	}
	return t, t.c != nil
}

// evaluate applies the rules to a report. For a healthy group it tests each
// rule and does nothing else: no pattern is matched and nothing is allocated.
func (e *Engine) evaluate(report *lag.Report) {
	c := e.clusters[report.Cluster]
	seen := c.seen
	for _, r := range e.rules {
		if t := (target{report: report}); r.ofCluster && r.test(t) == yes {
			e.raise(c, r, subject{}, t)
		}
	}
	for i := range report.Groups {
		group := &report.Groups[i]
		for j := range group.Topics {
			t := target{report, &group.Topics[j], c.seen.At}
			seen.include(t.c)
			for _, r := range e.rules {
				// A group that may yet prove awake would have its quiet alert taken back.
				if !r.ofCluster && r.test(t) == yes && r.exemption(t.c) == "" && (!r.onlyDormant || !group.Unjudged) {
					e.raise(c, r, subject{group.Name, t.c.Topic}, t)
				}
			}
		}
	}
	c.report = report
	e.reviewAll(c, report)
	c.seen = seen
}

// reviewAll moves on a cluster's alerts.
func (e *Engine) reviewAll(c *cluster, report *lag.Report) {
	expired := map[subject]*lag.Event{}
	for i := range report.Events {
		event := &report.Events[i]
		switch s := (subject{event.Group, event.Topic}); event.Kind {
		case lag.OffsetsExpired:
			expired[s] = event
		case lag.Loss:
			noteLoss(c.alerts[s], event)
		}
	}
	for s, alerts := range c.alerts {
		if t, found := c.target(s); found {
			e.review(alerts, t, expired[s])
		} else if report.Settled || expired[s] != nil {
			e.endAll(alerts, report, absence(report, s, expired[s]))
		}
	}
}

// raise starts an alert for a rule that holds, unless there is one. The
// cluster still has the report before t's.
func (e *Engine) raise(c *cluster, r *rule, s subject, t target) {
	alerts := c.alerts[s]
	if slices.ContainsFunc(alerts, func(a *instance) bool { return a.rule == r }) || !r.selects(t.report.Cluster, s) {
		return
	}
	id := notify.Identity{
		Name: r.name, Severity: r.severity, Cluster: t.report.Cluster, Group: s.group, Topic: s.topic, Labels: r.source.Labels,
	}
	if r.ofCluster && t.report.Shard.Count > 1 {
		id.Labels = map[string]string{shardLabel: t.report.Shard.String()}
		maps.Copy(id.Labels, r.source.Labels)
	}
	// Two rules of one name are both info on a dormant group, and may then be the same alert.
	if slices.ContainsFunc(alerts, func(a *instance) bool { return a.rule != nil && r.raises(&a.Identity) }) {
		return
	}
	e.sequence++
	a := &instance{Sequence: e.sequence, Identity: id, When: r.when, Since: t.report.Time, rule: r}
	if r.patient && c.wasEmpty(s) {
		a.Grace = t.c.Group.Patience
	}
	c.alerts[s] = append(alerts, a)
	e.touch(a)
}

// wasEmpty reports whether a group had no members when it was last seen.
func (c *cluster) wasEmpty(s subject) bool {
	if t, found := c.target(s); found && t.c.Group.Members.Known {
		return t.c.Group.Members.Value == 0
	}
	return slices.ContainsFunc(c.alerts[s], func(a *instance) bool { return a.Name == consumerStopped && a.state() == Firing })
}

// review moves on the alerts of a subject that is in the report.
func (e *Engine) review(alerts []*instance, t target, expired *lag.Event) {
	if expired != nil { // its commits went, though a member still owns the topic
		e.endAll(alerts, t.report, absence(t.report, subject{}, expired))
	}
	// Every verdict comes first, since the way an alert ends depends on the others'.
	for _, a := range alerts {
		if a.rule != nil {
			a.verdict, a.Dormant = a.rule.test(t), t.c != nil && t.c.Group.Dormant
		}
	}
	for _, a := range alerts {
		if a.rule == nil {
			continue
		}
		if reason := a.rule.exemption(t.c); reason != "" {
			e.end(a, t.report.Time, reason, false)
		} else {
			e.advance(a, t, alerts)
		}
	}
}

// overtaken reports whether an alert's condition may have cleared only because
// things are as bad or worse, as when the unread records are all deleted.
func (a *instance) overtaken(t target, siblings []*instance) bool {
	switch {
	case t.c == nil:
	case is(t.c, lag.LosingData) == yes, is(t.c, lag.OutOfRange) == yes && !a.rule.loss,
		a.rule.progress && max(is(t.c, lag.Stopped), is(t.c, lag.Stalled)) != no:
		return true
	}
	return slices.ContainsFunc(siblings, func(other *instance) bool {
		// DataLost holds for a while after a recovery, so it says nothing against one.
		return other.rule != nil && other.verdict == yes && other.rule.outranks(a.rule) && other.rule.loss == a.rule.loss
	})
}

func (e *Engine) endAll(alerts []*instance, report *lag.Report, reason string) {
	for _, a := range alerts {
		if a.rule != nil {
			a.verdict = no
			e.end(a, report.Time, reason, false)
		}
	}
}
