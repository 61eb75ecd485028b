package alert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/lag"
)

// shardLabel tells one replica's alerts about its own health from another's.
const shardLabel = "shard"

// target is what a rule is tested on.
type target struct {
	report *lag.Report
	c      *lag.Consumption // nil for a rule about the cluster

	lossesSeen time.Time // the newest loss of any earlier report, in this run or another
}

// condition is what a rule tests.
type condition struct {
	when     string // as configured; empty for a built-in's own
	test     func(target) verdict
	evidence func(target) string // for a target on which it holds

	loss      bool // it tells of something that happened, so it cannot end untold
	retention bool // it foretells a loss to retention
	expiry    bool // it foretells the loss of the commits
	progress  bool // it is about the commit's progress, so a stuck one is no recovery
	patient   bool // it gives members that have just arrived time to commit
	// Which losses it tells of.
	tellsSure, tellsPossible bool
}

// rule is a Rule ready to run, with one severity. A Rule whose severity depends
// on the case becomes several.
type rule struct {
	condition
	name       string
	severity   notify.Severity
	pend, keep time.Duration // for and keep_firing_for
	advice     string
	rank       int // of a built-in, from 1 for the gravest

	ofCluster    bool
	forDormant   bool
	onlyDormant  bool
	forAbandoned bool

	source   Rule   // only the name is set for a built-in that nothing overrides
	shadowed []Rule // earlier ones, which keep what they select
}

// compile turns valid options into the rules to run.
func compile(options Options) ([]*rule, error) {
	hold := min(warningHold, options.GroupInterval)
	sources := slices.Clone(options.Rules)
	for _, builtin := range builtins(hold) {
		sources = append(sources, Rule{Name: builtin.name})
	}
	var rules []*rule
	for i, source := range sources {
		r, err := newRule(source, hold)
		if err != nil {
			return nil, fmt.Errorf("rules[%d].%w", i, err)
		}
		for _, earlier := range sources[:i] {
			if earlier.shadows(source) {
				r.shadowed = append(r.shadowed, earlier)
			}
		}
		if source.enabled() {
			for _, variant := range r.variants() {
				rules = append(rules, &variant)
			}
		}
	}
	return rules, nil
}

// builtinNamed returns the built-in rule of that name, if there is one.
func builtinNamed(name string, hold time.Duration) (rule, bool) {
	for _, r := range builtins(hold) {
		if r.name == name {
			return r, true
		}
	}
	return rule{}, false
}

func newRule(source Rule, hold time.Duration) (rule, error) {
	r, builtin := builtinNamed(source.Name, hold)
	if !builtin {
		// Old groups and topics that were left behind page only those who ask for them by name.
		r = rule{
			name: source.Name, severity: notify.Warning, keep: hold,
			forDormant: len(source.Groups) > 0, forAbandoned: len(source.Topics) > 0,
		}
	}
	r.source, r.severity = source, cmp.Or(source.Severity, r.severity)
	if source.For != nil {
		r.pend = *source.For
	}
	if source.KeepFiringFor != nil {
		r.keep = *source.KeepFiringFor
	}
	if len(source.When) == 0 {
		return r, nil
	}
	all := make([]comparison, len(source.When))
	for i, text := range source.When {
		var err error
		if all[i], err = parseComparison(text); err != nil {
			return r, fmt.Errorf("when: %q: %w", text, err)
		}
		r.forAbandoned = r.forAbandoned || all[i].requires(lag.Abandoned)
	}
	r.condition = allOf(all)
	r.when = strings.Join(source.When, "\n")
	return r, nil
}

func allOf(all []comparison) condition {
	var whole condition
	for _, c := range all {
		whole.retention = whole.retention || strings.HasPrefix(c.signal.name, "retention_") || c.requires(lag.AtRisk)
		whole.progress = whole.progress || c.requires(lag.Stopped) || c.requires(lag.Stalled) || c.requires(lag.FallingBehind)
		whole.expiry = whole.expiry || c.signal.name == "offset_expiry"
	}
	whole.test = func(t target) verdict {
		answer := yes
		for i := 0; i < len(all) && answer != no; i++ {
			answer = min(answer, all[i].test(t.c))
		}
		return answer
	}
	whole.evidence = func(t target) string {
		sentences := make([]string, len(all))
		for i := range all {
			sentences[i] = all[i].evidence(t.c)
		}
		return strings.Join(sentences, " ")
	}
	return whole
}

// variants splits the rule by severity. On a dormant group, DataLost and the
// user's own rules are info, and the other built-ins are off.
func (r rule) variants() []rule {
	variants := []rule{r}
	if r.loss {
		variants = r.withLoss()
	}
	if r.forDormant || r.rank > 0 && r.name != dataLost {
		return variants
	}
	if r.severity == notify.Info {
		variants[0].forDormant = true
		return variants
	}
	quiet := variants[0]
	quiet.severity, quiet.forDormant, quiet.onlyDormant = notify.Info, true, true
	quiet.advice = "Nothing has consumed as this group since lagwatch first saw it. If it is no longer used, delete it."
	return append(variants, quiet)
}

// selects reports whether the rule is the one of its name for a subject.
func (r *rule) selects(cluster string, s subject) bool {
	if r.ofCluster != (s.topic == "") {
		return false
	}
	if r.rank > 0 && len(r.source.Groups) == 0 && strings.HasPrefix(s.group, "console-consumer-") {
		return false
	}
	for i := range r.shadowed {
		if r.shadowed[i].selects(cluster, s) {
			return false
		}
	}
	return r.source.selects(cluster, s)
}

// exemption says why the rule passes over c for now, or is empty.
func (r *rule) exemption(c *lag.Consumption) string {
	switch {
	case c == nil:
		return ""
	case c.Group.Dormant && !r.forDormant:
		return "The group is dormant."
	case !c.Group.Dormant && r.onlyDormant:
		return "The group is no longer dormant."
	case !r.forAbandoned && is(c, lag.Abandoned) == yes:
		return "The group no longer subscribes to this topic."
	}
	return ""
}

// pendFor is the rule's for. A forecast that waited for long would come after the loss.
func (r *rule) pendFor(t target) time.Duration {
	if r.retention && t.c.Window.Known {
		return min(r.pend, t.c.Window.Value/10)
	}
	return r.pend
}

// deadline is when a forecast must go out, whatever else it would wait for.
func (r *rule) deadline(t target) time.Time {
	var left lag.Total[time.Duration]
	switch {
	case r.retention:
		left = t.c.Headroom
	case r.expiry:
		left = t.c.Group.OffsetExpiry
	}
	if !left.Any {
		return time.Time{}
	}
	return t.report.Time.Add(left.Value / 10)
}

// raises reports whether an alert with this identity can be the rule's.
func (r *rule) raises(id *notify.Identity) bool {
	if r.name != id.Name || r.severity != id.Severity {
		return false
	}
	labels := maps.Clone(id.Labels)
	delete(labels, shardLabel)
	return maps.Equal(labels, r.source.Labels)
}

func (r *rule) routesTo(to *notify.Receiver) bool {
	return r.severity >= to.Threshold() && (r.source.Notify == nil || slices.Contains(r.source.Notify, to.Name))
}

// outranks reports whether the rule's alert holds back another's on the same
// subject. A warning never holds back a critical.
func (r *rule) outranks(other *rule) bool {
	if r.rank == 0 || other.rank == 0 {
		return false
	}
	return r.rank < other.rank && r.severity >= other.severity || r.rank == other.rank && r.severity > other.severity
}
