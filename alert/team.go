package alert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// Team is what a team adds to the alerts about its groups and topics.
type Team struct {
	health.Team `koanf:",squash"`

	// A rule's own labels, annotations and runbook_url win over these.
	Labels      map[string]string `koanf:"labels"`
	Annotations map[string]string `koanf:"annotations"`
	RunbookURL  string            `koanf:"runbook_url"`

	Rules []Rule `koanf:"rules"` // they apply to what it owns, before the top-level ones

	File  string `koanf:"-"` // empty for a team of the main file
	Fault string `koanf:"-"` // why its file cannot be used as it is now
	// LastGood says that a team with a fault is as its file last was, and not only what it owns.
	LastGood bool `koanf:"-"`
}

// Validate reports the first setting that cannot work.
func (t *Team) Validate() error {
	switch {
	case t.Name == "" || len(t.Name) > maxRuleName || strings.TrimSpace(text.Line(t.Name)) != t.Name:
		return fmt.Errorf("name: write one line of at most %d characters, such as payments", maxRuleName)
	case len(t.Groups)+len(t.Topics) == 0:
		return errors.New("groups: missing; write a pattern for the team's groups, such as payments-.*")
	case t.Labels[notify.TeamLabel] != "":
		return errors.New("labels.team: lagwatch sets this label to the team's name; leave it out")
	}
	for i, r := range t.Rules {
		switch {
		case builtin(r.Name).ofCluster:
			return fmt.Errorf("rules[%d].name: %s is about no team's groups; override it under alerting.rules", i, r.Name)
		case t.File != "" && cmp.Or(r.Labels[notify.TeamLabel], t.Name) != t.Name:
			return fmt.Errorf("rules[%d].labels.team: a team file cannot give its alerts to another team; leave it out, or move the rule to the main file", i)
		case r.Per == perTopic && len(t.Topics) == 0:
			return fmt.Errorf("rules[%d].per: the team owns no topic; name its topics under topics, beside its name", i)
		}
	}
	_, err := compileAll(t.Rules, 0)
	message := Rule{Labels: t.Labels, Annotations: t.Annotations, RunbookURL: t.RunbookURL}
	return cmp.Or(message.validateMessage(), health.ValidateDelays(t.Delays), err)
}

// Consequence says what becomes of the alerts of a team with a fault.
func (t *Team) Consequence() string {
	if t.LastGood {
		return "For now the team runs on its last good version, which a restart would drop."
	}
	return "Its alerts go to the top-level receivers."
}

// Owners returns what the teams own. One whose file is too broken to name it owns nothing.
func Owners(teams []Team) *health.Teams {
	var owners []health.Team
	for i := range teams {
		if teams[i].Name != "" {
			owners = append(owners, teams[i].Team)
		}
	}
	return health.NewTeams(owners)
}

// applyTo returns the rules as they apply to what the team owns. A nil team changes nothing.
func (t *Team) applyTo(rules Rules) Rules {
	if t == nil {
		return rules
	}
	labels := overlaid(t.Labels, map[string]string{notify.TeamLabel: t.Name})
	applied := make(Rules, len(rules))
	for i, r := range rules {
		applied[i] = new(*r)
		source := &applied[i].source
		source.Labels, source.Annotations = overlaid(labels, source.Labels), overlaid(t.Annotations, source.Annotations)
		source.RunbookURL = cmp.Or(source.RunbookURL, t.RunbookURL)
	}
	return applied
}

// overlaid returns under with the entries of over. It changes neither, and may return under.
func overlaid(under, over map[string]string) map[string]string {
	if len(over) == 0 {
		return under
	}
	both := maps.Clone(over)
	for key, value := range under {
		both[key] = cmp.Or(both[key], value)
	}
	return both
}
