package alert

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// ShardLabel tells one shard's alerts about its own health from another's.
const ShardLabel = "shard"

// target is what a rule is tested on.
type target struct {
	report  *health.Report
	c       *health.Consumption // nil for a rule about the cluster or a topic
	traffic *health.Traffic     // set for a rule per topic

	lossesSeen    time.Time // the newest loss of any earlier report, in this run or another
	delayAccepted bool      // it is lagging, and no built-in rule minds
}

func (t target) is(status health.Status) truth { return truthOf(t.c.Is(status)) }

// partlyUnread reports whether a part of the group's offsets could not be read.
func (t target) partlyUnread() bool { return t.c != nil && t.c.Lag.Partial }

// condition is what a rule tests.
type condition struct {
	when     string // as configured; empty for a built-in's own
	stage    bool   // The rule shares one incident with the other built-in stages.
	test     func(target) truth
	evidence func(target) string // for a target on which it holds

	// These may be nil.
	severityOf func(target, *rule) notify.Severity                 // where the severity depends on the case; 0 for no alert
	timeLeft   func(*health.Consumption) logs.Total[time.Duration] // until what it foretells
}

// rule is a Rule ready to run.
type rule struct {
	condition
	name                       string
	builtin                    bool
	rank                       int
	severity                   notify.Severity
	forDuration, keepFiringFor time.Duration // for and keep_firing_for
	advice                     string
	cleared                    string // the outcome of a rule about the cluster

	once         bool // it is never repeated
	notOfDelay   bool // why the group is late would be beside its point
	mayBeMeant   bool // a job or a sink may wait like this on purpose
	ofCluster    bool
	perTopic     bool
	forAbandoned bool

	troubles *troubleSource // set for a rule about lagwatch's own troubles, which has no condition

	source Rule // only the name is set for a built-in that nothing overrides
	number int  // in its RuleSet
}

func newRule(source Rule, keepFiringFor time.Duration) (rule, error) {
	r := *builtin(source.Name)
	if r.keepFiringFor == defaultKeepFiring {
		r.keepFiringFor = keepFiringFor
	}
	if !r.builtin {
		// Topics that were left behind page only those who ask for them by name.
		r = rule{name: source.Name, severity: notify.Warning, keepFiringFor: keepFiringFor, forAbandoned: len(source.Topics) > 0}
	}
	r.perTopic = source.Per == perTopic
	r.source, r.severity = source, cmp.Or(source.Severity, r.severity)
	if source.For != nil {
		r.forDuration = *source.For
	}
	if source.KeepFiringFor != nil {
		r.keepFiringFor = *source.KeepFiringFor
	}
	if len(source.When) == 0 {
		return r, nil
	}
	all := make([]comparison, len(source.When))
	for i, text := range source.When {
		var err error
		if all[i], err = parseComparison(text, r.perTopic); err != nil {
			return r, fmt.Errorf("when: %q: %w", text, err)
		}
		r.forAbandoned = r.forAbandoned || all[i].requires(health.Abandoned)
	}
	r.condition = allOf(all)
	r.when = strings.Join(source.When, "\n")
	return r, nil
}

func allOf(all []comparison) condition {
	var whole condition
	for _, c := range all {
		switch {
		case strings.HasPrefix(c.signal.name, "retention_") || c.requires(health.AtRisk):
			whole.timeLeft = headroom
		case c.signal.name == "offset_expiry" && whole.timeLeft == nil:
			whole.timeLeft = offsetExpiry
		}
	}
	whole.test = func(t target) truth {
		answer := yes
		for i := 0; i < len(all) && answer != no; i++ {
			answer = min(answer, all[i].test(t))
		}
		return answer
	}
	whole.evidence = func(t target) string {
		sentences := make([]string, len(all))
		for i := range all {
			sentences[i] = all[i].evidence(t)
		}
		return strings.Join(sentences, " ")
	}
	return whole
}

func (r *rule) newStage(severity notify.Severity, since time.Time) *Stage {
	return &Stage{Name: r.name, Severity: severity, Labels: r.source.Labels, When: r.when, Notify: r.source.Notify, Since: since, rule: r}
}

// severityOn returns the severity of an alert on a target, or 0 if it gets none.
func (r *rule) severityOn(t target) notify.Severity {
	switch {
	case t.c == nil:
		return r.severity
	case r.severityOf != nil:
		return r.severityOf(t, r)
	case !r.builtin && len(r.source.Groups) > 0: // it asks for the group by name
		return r.severity
	case !r.builtin && t.c.Group.Dormant():
		return notify.Info
	}
	return r.severityIfAwake(t)
}

// severityIfAwake gives none to a dormant group, or one that may yet prove so.
func (r *rule) severityIfAwake(t target) notify.Severity {
	if t.c.Group.Activity != health.Active {
		return 0
	}
	return r.severity
}

// allows reports whether the rule could have given a stage its severity.
func (r *rule) allows(s *Stage) bool {
	switch {
	case s.Severity == r.severity:
		return true
	case r.severityOf != nil, r.name == receiverFailing:
		return s.Severity < r.severity || s.Severity == notify.Warning && r.source.Severity == 0
	}
	return !r.builtin && s.incident.Dormant && s.Severity == notify.Info
}

// exemption says why the rule passes over c for now, or is empty.
func (r *rule) exemption(c *health.Consumption) string {
	switch {
	case c == nil:
		return ""
	case r.builtin && c.Group.Activity == health.Replaced:
		return wording.GroupReplaced
	case !r.forAbandoned && c.Status == health.Abandoned:
		return wording.GroupLeftTopic
	}
	return ""
}

// effectiveFor is the rule's for. A forecast that waited for long would come after the loss.
func (r *rule) effectiveFor(t target) time.Duration {
	if r.timeLeft != nil && t.c.Window().Known {
		return min(r.forDuration, t.c.Window().Value/10)
	}
	return r.forDuration
}

// deadline is when a forecast must go out. Long-dead groups are in no hurry, and share a message.
func (r *rule) deadline(t target) time.Time {
	if r.timeLeft == nil || !r.timeLeft(t.c).Any || t.c.Group.Dormant() {
		return time.Time{}
	}
	return t.report.Time.Add(r.timeLeft(t.c).Value / 10)
}

// labels reports whether a stage has the rule's name and labels.
func (r *rule) labels(s *Stage) bool {
	if r.name != s.Name {
		return false
	}
	labels := maps.Clone(s.Labels)
	delete(labels, ShardLabel)
	delete(labels, newClusterLabel)
	if s.incident.Cluster == noCluster {
		for _, own := range []string{notify.ReceiverLabel, notify.TeamFileLabel, notify.TeamLabel} {
			if r.source.Labels[own] == "" {
				delete(labels, own)
			}
		}
	}
	return maps.Equal(labels, r.source.Labels)
}
