package alert

import (
	"maps"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

// Evaluator applies rules to reports. It is not safe for concurrent use.
type Evaluator struct {
	rules    *RuleSet
	clusters map[string]*cluster
	polled   []string // their names
	sequence uint64   // of the newest alert
	changed  []Transition
}

// cluster is one cluster's pending and firing alerts.
type cluster struct {
	name       string
	report     *health.Report // the last; nil before the first
	alerts     map[health.Subject][]*Alert
	lossesSeen time.Time
	clock      time.Duration
	selection  selection
	history    *ClusterHistory
	ownership  *ownership // nil before the first report
}

// Checkpoint is how far the rules have got on a cluster. Save it no earlier than
// the alerts. Its JSON is part of the state file's format.
type Checkpoint struct {
	Cluster    string    `json:"cluster"`
	LossesSeen time.Time `json:"at"` // the newest loss that they have been applied to
	// Clock runs while some alert counts towards its for or keep_firing_for.
	Clock time.Duration `json:"clock,omitzero"`
}

// NewEvaluator carries on from what was stored. Configure must follow.
func NewEvaluator(alerts []*Alert, checkpoints []Checkpoint, histories []*ClusterHistory) *Evaluator {
	e := &Evaluator{clusters: map[string]*cluster{}}
	for _, checkpoint := range checkpoints {
		c := e.cluster(checkpoint.Cluster)
		c.lossesSeen, c.clock = checkpoint.LossesSeen, checkpoint.Clock
	}
	for _, history := range histories {
		e.cluster(history.Cluster).history = history
	}
	for _, a := range alerts {
		c := e.cluster(a.Cluster)
		a.truth, e.sequence = unknown, max(e.sequence, a.Sequence)
		if a.Clock != 0 {
			a.Watched, a.Clock = a.Watched+max(0, c.clock-a.Clock), c.clock
		}
		if a.State() != Resolved {
			c.alerts[a.Subject()] = append(c.alerts[a.Subject()], a)
		}
	}
	return e
}

func (e *Evaluator) cluster(name string) *cluster {
	if e.clusters[name] == nil {
		e.clusters[name] = &cluster{name: name, alerts: map[health.Subject][]*Alert{}}
	}
	return e.clusters[name]
}

// Report returns a cluster's last, or nil.
func (e *Evaluator) Report(cluster string) *health.Report { return e.cluster(cluster).report }

// Checkpoint returns a cluster's.
func (e *Evaluator) Checkpoint(cluster string) Checkpoint {
	c := e.cluster(cluster)
	return Checkpoint{cluster, c.lossesSeen, c.clock}
}

// Incidents returns the subjects on which a stage fires.
func (e *Evaluator) Incidents(cluster string) health.Incidents {
	open := health.Incidents{}
	for s, alerts := range e.cluster(cluster).alerts {
		if slices.ContainsFunc(alerts, func(a *Alert) bool { return a.isFiringStage() && a.Severity > notify.Info }) {
			open[s] = true
		}
	}
	return open
}

// target finds a subject in the last report.
func (c *cluster) target(s health.Subject) (t target, found bool) {
	t = target{report: c.report, lossesSeen: c.lossesSeen, history: c.history}
	if c.report == nil || s.Topic == "" {
		return t, c.report != nil
	}
	if s.PerTopic {
		t.traffic = c.report.TrafficOf(s.Topic)
		return t, t.traffic != nil
	}
	if group := c.report.Group(s.Group); group != nil {
		t.c = group.Topic(s.Topic)
	}
	return t, t.c != nil
}

// has reports whether the last report has a subject. If the next lacks it, it is gone.
func (c *cluster) has(s health.Subject) bool {
	_, found := c.target(s)
	return found
}

// Step applies the rules to a cluster's next report. For a healthy group that it
// knows, it tests the group's rules: no pattern is matched and nothing is allocated.
func (e *Evaluator) Step(report *health.Report) []Transition {
	c := e.cluster(report.Cluster)
	e.followCluster(c, report)
	last, newestLoss := *c, c.lossesSeen
	c.report = report
	e.raise(c, health.Subject{}, target{report: report, history: c.history})
	e.raiseOnTopics(c)
	subjects := len(report.Traffic)
	for i := range report.Groups {
		group := &report.Groups[i]
		subjects += len(group.Topics)
		for j := range group.Topics {
			t := target{report: report, c: &group.Topics[j], lossesSeen: c.lossesSeen}
			e.raise(c, health.Subject{Group: group.Name, Topic: t.c.Topic}, t)
			for _, loss := range [...]time.Time{t.c.LastLoss, t.c.LastPossibleLoss, t.c.LastDoubtfulLoss} {
				if loss.After(newestLoss) {
					newestLoss = loss
				}
			}
		}
	}

	expired := map[health.Subject]*health.Event{}
	for i := range report.Events {
		if event := &report.Events[i]; event.Kind == health.OffsetsExpired {
			expired[health.Subject{Group: event.Group, Topic: event.Topic}] = event
		}
	}
	elapsed := tick{clock: c.clock}
	if last.report != nil {
		elapsed.step = max(0, report.Watched-last.report.Watched)
		elapsed.clock += elapsed.step
	}
	for s, alerts := range c.alerts {
		switch t, found := c.target(s); {
		case expired[s] != nil, !found && (report.Settled || last.has(s)):
			for _, a := range alerts {
				e.end(a, report.Time, goneReason(report, s, expired[s]), false)
			}
		case found:
			e.advance(alerts, t, elapsed, &last)
		}
		for _, a := range alerts {
			if a.Clock == elapsed.clock {
				c.clock = elapsed.clock
			} else if a.Clock != 0 { // it has stopped counting
				e.touch(a)
				a.Clock = 0
			}
		}
	}
	c.lossesSeen = newestLoss
	c.selection.prune(subjects)
	if len(e.rules.files) > 0 && e.updateOwnership(c) {
		e.stepTeamFiles(report.Time)
	}
	return e.transitions()
}

// raise starts an alert for each rule that holds, unless there is one.
func (e *Evaluator) raise(c *cluster, s health.Subject, t target) {
	for _, r := range e.rulesOf(c, s) {
		if r.test(t) != yes {
			continue
		}
		severity := r.severityOn(t)
		// Two rules of one name are both info on a dormant group, and may then be the same alert.
		same := func(a *Alert) bool { return a.Severity == severity && (a.rule == r || r.labels(&a.Identity)) }
		if severity == 0 || r.exemption(t.c) != "" || slices.ContainsFunc(c.alerts[s], same) {
			continue
		}
		id := notify.Identity{Name: r.name, Severity: severity, Cluster: t.report.Cluster, Group: s.Group, Topic: s.Topic, PerTopic: s.PerTopic, Labels: r.source.Labels}
		if r.ofCluster && t.report.Shard.Count > 1 {
			id.Labels = withLabel(id.Labels, ShardLabel, t.report.Shard.String())
		}
		if r.name == clusterChanged {
			id.Labels = withLabel(id.Labels, newClusterLabel, t.history.ID)
		}
		e.add(&Alert{Identity: id, When: r.when, Notify: r.source.Notify, Since: t.report.Time, rule: r})
	}
}

// add takes in a new alert.
func (e *Evaluator) add(a *Alert) {
	e.sequence++
	a.Sequence, a.changed = e.sequence, true
	alerts := e.cluster(a.Cluster).alerts
	alerts[a.Subject()] = append(alerts[a.Subject()], a)
	e.changed = append(e.changed, Transition{Alert: a})
}

// touch gives an alert its one transition of this step. Call it before the alert's state changes.
func (e *Evaluator) touch(a *Alert) {
	if !a.changed {
		a.changed, e.changed = true, append(e.changed, Transition{a, a.State()})
	}
}

func withLabel(labels map[string]string, name, value string) map[string]string {
	with := map[string]string{name: value}
	maps.Copy(with, labels)
	return with
}

// transitions returns what has changed, and lets go of the alerts that have ended.
func (e *Evaluator) transitions() []Transition {
	e.dropResolved()
	changed := e.changed
	e.changed = nil
	for _, t := range changed {
		t.changed = false
	}
	return changed
}

func (e *Evaluator) dropResolved() {
	for _, t := range e.changed {
		if t.State() != Resolved {
			continue
		}
		alerts, s := e.clusters[t.Cluster].alerts, t.Subject()
		alerts[s] = slices.DeleteFunc(alerts[s], func(a *Alert) bool { return a == t.Alert })
		if len(alerts[s]) == 0 {
			delete(alerts, s)
		}
	}
}

// Configure takes new rules, and the names of the clusters that are polled. An
// alert keeps its state as long as a rule would raise it with the same labels.
func (e *Evaluator) Configure(rules *RuleSet, clusters []string, now time.Time) []Transition {
	e.rules, e.polled = rules, clusters
	for name, c := range e.clusters {
		c.selection, c.ownership = selection{}, nil
		polled := name == noCluster || slices.Contains(clusters, name)
		if !polled {
			c.report = nil
		}
		e.updateOwnership(c)
		for _, alerts := range c.alerts {
			for _, a := range alerts {
				if polled {
					e.rebind(a, now)
				} else {
					e.end(a, now, "The cluster was removed from the configuration.", false)
				}
			}
		}
	}
	e.stepTeamFiles(now)
	return e.transitions()
}

// rebind hands an alert to the rule that now stands for it, or ends it.
func (e *Evaluator) rebind(a *Alert, now time.Time) {
	var found *rule
	reason := "Its rule was removed or turned off."
	for _, r := range e.rulesOf(e.cluster(a.Cluster), a.Subject()) {
		if r.name != a.Name {
			continue
		}
		reason = "Its rule now has another severity or other labels. If the condition holds, it fires under those."
		if r.source.Labels[notify.TeamLabel] != a.Team() {
			reason = "It now belongs to another team, or to none. If the condition holds, it fires there."
		}
		// Of two that would do, the one that it was raised by is better.
		if r.labels(&a.Identity) && r.allows(a) && (found == nil || r.when == a.When) {
			found = r
		}
	}
	// How long the old condition held says nothing of a new one.
	if found == nil || found.when != a.When && a.State() == Pending {
		e.end(a, now, reason, false)
		return
	}
	a.rule = found
	if found.when != a.When || !slices.Equal(found.source.Notify, a.Notify) {
		a.When, a.Notify, a.truth = found.when, found.source.Notify, unknown
		e.touch(a)
	}
}
