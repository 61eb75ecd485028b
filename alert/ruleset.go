package alert

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

// Rules are ready to run.
type Rules []*rule

// RuleSet has the teams' rules, the top-level ones and the built-in ones. It is never changed.
type RuleSet struct {
	all    Rules // with those that turn a name off
	shared Rules // all but the teams'

	sameForAll bool // no team or rule selects by group or topic

	// resolveWait is the longest that a resolve waits for a receiver that works.
	resolveWait time.Duration

	owners *health.Teams
	teams  map[string]teamRules
	files  []*Team // the teams that have a file, even one too broken to name them
}

type teamRules struct {
	*Team
	own Rules
}

// Compile reports the first rule that cannot work. A rule of the user's that sets
// no keep_firing_for keeps firing for groupInterval, or for five minutes if that is less.
func Compile(configured []Rule, teams []Team, groupWait, groupInterval time.Duration) (*RuleSet, error) {
	shared, err := compileAll(configured, groupInterval)
	if err != nil {
		return nil, err
	}
	for _, name := range Builtins() {
		r, _ := newRule(Rule{Name: name}, min(warningKeepFiring, groupInterval)) // it has no when to parse
		shared = append(shared, &r)
	}
	set := &RuleSet{all: slices.Clone(shared), shared: shared, owners: Owners(teams), teams: map[string]teamRules{}}
	set.resolveWait = groupWait + groupInterval
	for i, t := range teams {
		own, err := compileAll(t.Rules, groupInterval)
		if err != nil {
			return nil, fmt.Errorf("the team %s: %w", t.Name, err)
		}
		if t.Name != "" {
			set.teams[t.Name], set.all = teamRules{&teams[i], own}, append(set.all, own...)
		}
		if t.File != "" {
			set.files = append(set.files, &teams[i])
		}
	}
	for i, r := range set.all {
		r.number = i
	}
	selectsSome := func(r Rule) bool { return len(r.Groups)+len(r.Topics) > 0 }
	set.sameForAll = len(teams) == 0 && !slices.ContainsFunc(configured, selectsSome)
	return set, nil
}

func compileAll(configured []Rule, groupInterval time.Duration) (rules Rules, _ error) {
	for i, source := range configured {
		r, err := newRule(source, min(warningKeepFiring, groupInterval))
		if err = cmp.Or(source.validateName(), source.validatePer(), source.validateCondition(), source.validateMessage(), source.validateReach(configured[:i]), err); err != nil {
			return nil, fmt.Errorf("rules[%d].%w", i, err)
		}
		rules = append(rules, &r)
	}
	return rules, nil
}

// Severities yields each rule's name and severity.
func (set *RuleSet) Severities() iter.Seq2[string, notify.Severity] {
	return func(yield func(string, notify.Severity) bool) {
		for _, r := range set.all {
			if r.source.IsEnabled() && !yield(r.name, r.severity) {
				return
			}
		}
	}
}

// owner returns the team of a subject, which is zero if there is none.
func (set *RuleSet) owner(cluster string, s health.Subject) teamRules {
	switch {
	case s.Topic == "":
		return teamRules{}
	case s.PerTopic:
		return set.teams[set.owners.OfTopic(cluster, s.Topic).Name]
	}
	return set.teams[set.owners.OfGroup(cluster, s.Group).Name]
}

// selecting returns a subject's team, and the rules that apply to it.
func (set *RuleSet) selecting(cluster string, s health.Subject) (*Team, Rules) {
	team := set.owner(cluster, s)
	candidates := slices.DeleteFunc(slices.Concat(team.own, set.shared), func(r *rule) bool {
		return r.ofCluster != (s.Topic == "") || r.perTopic != s.PerTopic || !r.source.selects(cluster, s)
	})
	return team.Team, effective(candidates, s.Group, func(*rule) bool { return true })
}

// effective leaves out the rules that are off or pass over the group, and those
// that an earlier one shadows, if that one is sure to select what they do.
func effective(candidates Rules, group string, isSure func(*rule) bool) (rules Rules) {
	for i, r := range candidates {
		shadowed := slices.ContainsFunc(candidates[:i], func(earlier *rule) bool { return earlier.source.shadows(&r.source) && isSure(earlier) })
		skipped := r.builtin && len(r.source.Groups) == 0 && isConsoleConsumer(group)
		if r.source.IsEnabled() && !shadowed && !skipped {
			rules = append(rules, r)
		}
	}
	return rules
}

func isConsoleConsumer(group string) bool { return strings.HasPrefix(group, "console-consumer-") }

// OfGroup returns a group's team or nil, and the rules that may apply to it, with what the team adds to them.
func (set *RuleSet) OfGroup(cluster, group string) (*Team, []Rule) {
	team := set.teams[set.owners.OfGroup(cluster, group).Name]
	candidates := slices.DeleteFunc(slices.Concat(team.own, set.shared), func(r *rule) bool {
		return r.ofCluster || r.perTopic || !r.source.Clusters.Select(cluster) || !r.source.Groups.Select(group)
	})
	var rules []Rule
	for _, r := range team.applyTo(effective(candidates, group, func(r *rule) bool { return len(r.source.Topics) == 0 })) {
		source := r.source
		source.Severity = r.severity
		rules = append(rules, source)
	}
	return team.Team, rules
}
