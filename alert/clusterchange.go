package alert

import (
	"maps"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

// ClusterHistory says which Kafka cluster a name's incidents are about, and keeps the
// alerts of the others that it has led to. It is replaced and never changed. Save it
// with the incidents. Its JSON is part of the state file's format.
type ClusterHistory struct {
	Cluster   string               `json:"cluster"`
	ID        string               `json:"id"`
	Previous  string               `json:"previous,omitempty"`
	ChangedAt time.Time            `json:"changed_at,omitzero"`
	Suspended map[string]suspended `json:"suspended,omitempty"` // by id
}

// suspended is the state of the rules on a cluster when we left it.
type suspended struct {
	Alerts     []suspendedAlert `json:"alerts,omitempty"`
	LossesSeen time.Time        `json:"losses_seen,omitzero"`
}

// suspendedAlert keeps a stage's start, and whatever it has served of its for.
type suspendedAlert struct {
	notify.Identity
	When    string        `json:"when,omitempty"`
	Since   time.Time     `json:"since"`
	Watched time.Duration `json:"watched,omitzero"`
}

// ClusterHistory returns a name's history, or nil before its first id.
func (e *Evaluator) ClusterHistory(cluster string) *ClusterHistory { return e.cluster(cluster).history }

// followCluster swaps a name's incidents for those of the report's cluster, if that is another.
func (e *Evaluator) followCluster(c *cluster, report *health.Report) {
	last, id := c.history, report.ClusterID
	switch {
	case id == "" || last != nil && last.ID == id:
		return
	case last == nil:
		c.history = &ClusterHistory{Cluster: report.Cluster, ID: id}
		return
	}
	others := map[string]suspended{last.ID: e.suspend(c, report.Time)}
	maps.Copy(others, last.Suspended)
	e.resume(c, others[id], report.Time)
	delete(others, id)
	c.report = nil
	c.history = &ClusterHistory{Cluster: report.Cluster, ID: id, Previous: last.ID, ChangedAt: report.Time, Suspended: others}
}

// suspend ends the incidents on a cluster that is no longer watched, since those on the next have the same labels.
func (e *Evaluator) suspend(c *cluster, now time.Time) suspended {
	kept := suspended{LossesSeen: c.LossesSeen}
	for _, i := range slices.Collect(e.incidents.All()) {
		isAboutTheAddress := i.Topic == ""
		if i.Cluster != c.Cluster || isAboutTheAddress {
			continue
		}
		for s := range i.Alerting() {
			switch {
			case s.State() == Pending:
				kept.Alerts = append(kept.Alerts, suspendedAlert{s.Identity(), s.When, s.Since, s.For.read(c.Clock)})
			case !s.IsLoss(): // A loss is told once.
				kept.Alerts = append(kept.Alerts, suspendedAlert{s.Identity(), s.When, i.Began, s.rule.forDuration})
			}
		}
		e.withdrawAll(i, "The address leads to another cluster now, so this group is not watched. This is not a recovery.", now)
	}
	return kept
}

// resume brings alerts back as pending. Each fires again once its condition is seen to hold.
func (e *Evaluator) resume(c *cluster, kept suspended, now time.Time) {
	c.LossesSeen = kept.LossesSeen
	for _, a := range kept.Alerts {
		s := &Stage{Name: a.Name, Severity: a.Severity, Labels: a.Labels, When: a.When, Since: a.Since, For: Stopwatch{Counted: a.Watched}, truth: unknown}
		e.add(Subject{a.Cluster, a.Group, a.Topic, a.PerTopic}, s, now)
		e.rebind(s, now)
	}
}
