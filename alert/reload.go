package alert

import (
	"slices"
	"time"

	"lagwatch/alert/notify"
)

// Configure takes new rules, and the names of the clusters that are polled. A
// stage keeps its state as long as a rule would raise it with the same labels.
func (e *Evaluator) Configure(rules *RuleSet, clusters []string, now time.Time) []Change {
	e.rules, e.polled = rules, clusters
	for name, c := range e.clusters {
		c.selection, c.ownership = selection{}, nil
		if !slices.Contains(clusters, name) {
			c.report = nil
		}
		e.updateOwnership(c)
	}
	for _, i := range slices.Collect(e.incidents.All()) {
		if i.Cluster != noCluster && !slices.Contains(clusters, i.Cluster) {
			e.withdrawAll(i, "The cluster was removed from the configuration.", now)
			continue
		}
		for _, s := range slices.Collect(i.Alerting()) {
			e.rebind(s, now)
		}
	}
	return e.takeChanges()
}

// rebind hands a stage to the rule that now stands for it, or withdraws it.
func (e *Evaluator) rebind(s *Stage, now time.Time) {
	var found *rule
	reason := "Its rule was removed or turned off."
	for _, r := range e.rulesOf(e.cluster(s.incident.Cluster), s.incident.inCluster()) {
		if r.name != s.Name {
			continue
		}
		reason = "Its rule now has another severity or other labels. If the condition holds, it fires under those."
		if r.source.Labels[notify.TeamLabel] != s.Team() {
			reason = "It now belongs to another team, or to none. If the condition holds, it fires there."
		}
		// Of two that would do, the one that it was raised by is better.
		if r.labels(s) && r.allows(s) && (found == nil || r.when == s.When) {
			found = r
		}
	}
	// How long the old condition held says nothing of a new one.
	if found == nil || found.when != s.When && s.State() == Pending {
		e.withdraw(s, reason, now)
		return
	}
	s.rule = found
	if found.when != s.When || !slices.Equal(found.source.Notify, s.Notify) {
		s.When, s.Notify, s.truth = found.when, found.source.Notify, unknown
		e.incidents.Touch(s.incident)
	}
}
