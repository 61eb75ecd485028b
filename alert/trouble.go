package alert

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/logs"
)

// noCluster is the cluster of the incidents about lagwatch's receivers, team files and state file.
const noCluster = ""

// Self is how lagwatch itself is doing.
type Self struct {
	Receivers []ReceiverStatus
	// WriteError says why the state file cannot be written, and is nil if it can.
	WriteError error
	// Damage says what has been found wrong with the state file since the start, and DamagedAt when that last grew.
	Damage    string
	DamagedAt time.Time
	Shard     logs.Shard
}

// trouble is something that is wrong with lagwatch itself. No report shows it,
// so its rule lists all that there are, and StepTroubles keeps an incident for each.
type trouble struct {
	troubleKey
	team     string
	since    time.Time
	severity notify.Severity // if it is not the rule's
	summary  string
	advice   string // if it is not the rule's
	// unsure keeps an incident open, and starts none.
	unsure bool
}

// troubleKey tells a trouble from the others of its rule.
type troubleKey struct {
	cluster string
	value   string // of the rule's label
	kind    string
}

// troubleSource is what makes a rule one about lagwatch's own troubles.
type troubleSource struct {
	// label names what each trouble is about. It is empty if there can be only one.
	label string
	list  func(e *Evaluator, self *Self, now time.Time) []trouble
	// outcome words the end of a trouble that is no longer listed.
	outcome func(e *Evaluator, self *Self, s *Stage) (reason string, recovered bool)
}

func (r *rule) isTrouble() bool { return r.troubles != nil }

func (i *Incident) isTrouble() bool {
	return i.find(func(s *Stage) bool { return s.rule.isTrouble() }) != nil
}

// StepTroubles fires an incident for each of lagwatch's own troubles, and ends those whose trouble is over.
func (e *Evaluator) StepTroubles(self *Self, now time.Time) []Change {
	for _, name := range [...]string{clusterChanged, receiverFailing, teamFileBroken, stateFileFailing} {
		r := builtin(name)
		open := e.openTroubles(r)
		for _, t := range r.troubles.list(e, self, now) {
			if s := open[t.troubleKey]; s != nil {
				e.continueTrouble(s, t, now)
				delete(open, t.troubleKey)
			} else if !t.unsure {
				e.fireTrouble(r.name, t, self, now)
			}
		}
		for _, s := range open {
			e.clearTrouble(s, self, now)
		}
	}
	return e.takeChanges()
}

// openTroubles returns the firing stages of a rule.
func (e *Evaluator) openTroubles(r *rule) (open map[troubleKey]*Stage) {
	for cluster := range e.clusters {
		for _, i := range e.incidents.Of(Subject{Cluster: cluster}) {
			s := i.find(func(s *Stage) bool { return s.Name == r.name && s.State() == Firing })
			if s == nil {
				continue
			}
			if open == nil {
				open = map[troubleKey]*Stage{}
			}
			open[troubleKey{cluster, s.Labels[r.troubles.label], s.Kind}] = s
		}
	}
	return open
}

// troubleRule returns the rule that stands for a built-in one on a cluster, or nil if it is turned off.
func (e *Evaluator) troubleRule(name, cluster string) *rule {
	rules := e.rulesOf(e.cluster(cluster), Subject{}.inCluster())
	if i := slices.IndexFunc(rules, func(r *rule) bool { return r.name == name }); i >= 0 {
		return rules[i]
	}
	return nil
}

// fireTrouble fires a trouble that has lasted for its rule's for.
func (e *Evaluator) fireTrouble(name string, t trouble, self *Self, now time.Time) {
	r := e.troubleRule(name, t.cluster)
	if r == nil || max(0, now.Sub(t.since)) < r.forDuration {
		return
	}
	s := r.newStage(cmp.Or(t.severity, r.severity), t.since)
	s.Kind, s.Labels = t.kind, overlaid(t.labels(r, self.Shard), s.Labels)
	s.Words = t.words(r, now)
	e.add(Subject{Cluster: t.cluster}, s, now)
	s.incident.Quiet = true
	e.fire(s, t.since, now)
}

func (t trouble) labels(r *rule, shard logs.Shard) map[string]string {
	labels := map[string]string{}
	if r.troubles.label != "" {
		labels[r.troubles.label] = t.value
	}
	if t.team != "" {
		labels[notify.TeamLabel] = t.team
	}
	// Every shard reads the same team files, so their alerts about one are the same alert.
	if r.name == teamFileBroken {
		return labels
	}
	return overlaid(labels, shardLabels(shard))
}

func (t trouble) words(r *rule, now time.Time) notify.Details {
	return notify.Details{Summary: t.summary, Advice: cmp.Or(t.advice, r.advice), At: now}
}

func (e *Evaluator) continueTrouble(s *Stage, t trouble, now time.Time) {
	e.followCondition(s, yes, now)
	e.relapse(s.incident, now)
	if !t.unsure { // New words are not worth a write, since an error may differ at each try.
		s.Words = t.words(s.rule, now)
	}
}

func (e *Evaluator) clearTrouble(s *Stage, self *Self, now time.Time) {
	i := s.incident
	var unseenSince time.Time
	if !s.Confirmed { // It was over at the start, and its firing is the last that is known of it.
		unseenSince = i.Alerted
	}
	e.followCondition(s, no, now)
	e.clear(i, unseenSince, now)
	if now.Sub(i.Cleared).Abs() >= s.rule.keepFiringFor {
		reason, recovered := s.rule.troubles.outcome(e, self, s)
		e.end(i, End{Outcome: reason, Recovered: recovered}, now)
	}
}
