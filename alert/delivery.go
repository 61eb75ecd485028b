package alert

import (
	"maps"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

const (
	receiverFailing = "ReceiverFailing"
	noCluster       = "" // holds the alerts about receivers
)

// deliveryRule is tested by StepDelivery, and holds for no report.
func deliveryRule() rule {
	return rule{
		name: receiverFailing, severity: notify.Critical, pend: 5 * time.Minute, once: true, ofCluster: true,
		advice:  "Run lagwatch check --notify, mend the receiver's address or credentials, and reload. Its messages are kept until then.",
		cleared: "Messages reach it again.",
		condition: condition{
			test:  func(target) verdict { return no },
			grade: func(target, *rule) notify.Severity { return 0 }, // see failureSeverity
		},
	}
}

// StepDelivery raises an alert for each receiver that has been failing for the
// rule's for, and ends those of receivers that work again.
func (e *Evaluator) StepDelivery(receivers []notify.Status, now time.Time) []Transition {
	open := map[string]bool{}
	for _, a := range e.cluster(noCluster).alerts[health.Subject{}] {
		open[a.FailingReceiver()] = true
		i := slices.IndexFunc(receivers, func(r notify.Status) bool { return r.Name == a.FailingReceiver() })
		switch {
		case i < 0:
			e.end(a, now, "The receiver was removed from the configuration.", false)
		case !receivers[i].FailingSince.IsZero():
			a.ClearedAt = time.Time{}
		case a.ClearedAt.IsZero():
			a.ClearedAt = now
		}
		if a.State() == Firing && !a.ClearedAt.IsZero() && now.Sub(a.ClearedAt) >= a.rule.keep {
			e.end(a, now, a.rule.cleared, true)
		}
	}
	for _, to := range receivers {
		// With no error yet in this run, the failure may have been mended while we were down.
		if !open[to.Name] && !to.FailingSince.IsZero() && to.LastError != "" {
			e.raiseFailure(to, receivers, now)
		}
	}
	return e.transitions()
}

func (e *Evaluator) raiseFailure(to notify.Status, receivers []notify.Status, now time.Time) {
	i := slices.IndexFunc(e.rules, func(r *rule) bool { return r.name == receiverFailing && r.selects(noCluster, health.Subject{}) })
	if i < 0 || now.Sub(to.FailingSince) < e.rules[i].pend {
		return
	}
	r, labels := e.rules[i], map[string]string{}
	maps.Copy(labels, r.source.Labels)
	labels[notify.ReceiverLabel] = to.Name
	for _, c := range e.clusters {
		if c.report != nil && c.report.Shard.Count > 1 {
			labels[ShardLabel] = c.report.Shard.String()
		}
	}
	e.sequence++
	a := &Alert{
		Sequence: e.sequence, Identity: notify.Identity{Name: r.name, Severity: r.failureSeverity(to, receivers), Labels: labels},
		Details: notify.Details{Summary: "No message gets through: " + to.LastError, At: now}, Advice: r.advice,
		Notify: r.source.Notify, Since: to.FailingSince, FiredAt: now, Quiet: true, rule: r,
	}
	alerts := e.cluster(noCluster).alerts
	alerts[a.Subject()] = append(alerts[a.Subject()], a)
	e.changed = append(e.changed, Transition{Alert: a}, Transition{a, Pending})
}

// failureSeverity is a warning if that reaches another receiver that works, so
// that a pager is told only when nobody else can be.
func (r *rule) failureSeverity(failing notify.Status, receivers []notify.Status) notify.Severity {
	takesWarning := func(to notify.Status) bool {
		routed := r.source.Notify == nil || slices.Contains(r.source.Notify, to.Name)
		return routed && to.Name != failing.Name && to.FailingSince.IsZero() && to.MinSeverity <= notify.Warning
	}
	if r.source.Severity == 0 && slices.ContainsFunc(receivers, takesWarning) {
		return notify.Warning
	}
	return r.severity
}
