package alert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

const maxRuleName = 80

// Rule is one entry of the rules list. With a built-in's name it takes that
// rule's place for what it selects, and inherits the fields it leaves out.
type Rule struct {
	Name    string `koanf:"name"`
	Enabled *bool  `koanf:"enabled"` // default true

	Per      string           `koanf:"per"` // group, the default, or topic
	Clusters setting.Patterns `koanf:"clusters"`
	Groups   setting.Patterns `koanf:"groups"`
	Topics   setting.Patterns `koanf:"topics"`

	When          []string       `koanf:"when"` // comparisons that must all hold
	For           *time.Duration `koanf:"for"`
	KeepFiringFor *time.Duration `koanf:"keep_firing_for"`

	Severity    notify.Severity   `koanf:"severity"` // default warning
	Labels      map[string]string `koanf:"labels"`
	Annotations map[string]string `koanf:"annotations"`
	RunbookURL  string            `koanf:"runbook_url"`
	Notify      []string          `koanf:"notify"` // default: the team's receivers, or every top-level one
}

func (r *Rule) validateName() error {
	if r.Name == "" || len(r.Name) > maxRuleName || text.Line(r.Name) != r.Name {
		return fmt.Errorf("name: write one line of at most %d characters, such as PaymentsBehind", maxRuleName)
	}
	for _, name := range Builtins() {
		if r.Name != name && strings.EqualFold(r.Name, name) {
			return fmt.Errorf("name: write %s to override the built-in rule, or choose another name", name)
		}
	}
	return nil
}

func (r *Rule) validateCondition() error {
	overridden := builtin(r.Name)
	switch {
	case !overridden.builtin && len(r.When) == 0 && r.IsEnabled():
		return fmt.Errorf(`when: missing, and %s is not a built-in rule; write a comparison such as "lag_seconds > 2m"`, r.Name)
	case r.Name == receiverFailing && (len(r.When)+len(r.Clusters)+len(r.Groups)+len(r.Topics) > 0 || r.Labels[notify.ReceiverLabel] != ""):
		return fmt.Errorf("name: %s is about a receiver; leave out when, clusters, groups, topics and the label receiver", r.Name)
	case (r.Name == teamFileBroken || r.Name == stateFileFailing) && (len(r.When)+len(r.Clusters)+len(r.Groups)+len(r.Topics) > 0 || r.For != nil || r.KeepFiringFor != nil):
		return fmt.Errorf("name: %s is about a file; leave out when, for, keep_firing_for, clusters, groups and topics", r.Name)
	case overridden.ofCluster && len(r.When)+len(r.Groups)+len(r.Topics) > 0:
		return fmt.Errorf("name: %s is about a whole cluster; leave out when, groups and topics", r.Name)
	case r.For != nil && *r.For < 0:
		return errors.New("for: it cannot be negative; write a duration such as 5m")
	case r.KeepFiringFor != nil && *r.KeepFiringFor < 0:
		return errors.New("keep_firing_for: it cannot be negative; write a duration such as 5m")
	}
	return nil
}

func (r *Rule) validateMessage() error {
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		switch {
		case !model.LegacyValidation.IsValidLabelName(name) || strings.HasPrefix(name, "__"):
			return fmt.Errorf("labels.%s: write a name of letters, digits and underscores that starts with a letter", name)
		case name == ShardLabel || name == notify.TeamFileLabel || slices.Contains(notify.OwnLabels(), name):
			return fmt.Errorf("labels.%s: lagwatch sets this label itself; choose another name, or for a severity use the rule's severity key", name)
		case r.Labels[name] == "":
			return fmt.Errorf("labels.%s: it is empty; give it a value or leave it out", name)
		}
	}
	if r.RunbookURL != "" && (!outbound.IsWebAddress(r.RunbookURL) || len(r.RunbookURL) > notify.MaxLink) {
		return fmt.Errorf("runbook_url: write an address of at most %d characters that starts with https:// or http://", notify.MaxLink)
	}
	return notify.ValidateAnnotations(r.Annotations)
}

// validateReach refuses a rule that would never be used.
func (r *Rule) validateReach(earlier []Rule) error {
	covers := func(wide, narrow setting.Patterns) bool {
		return len(wide) == 0 || slices.EqualFunc(wide, narrow, func(a, b setting.Pattern) bool { return a.String() == b.String() })
	}
	for i := range earlier {
		if e := &earlier[i]; covers(e.Clusters, r.Clusters) && covers(e.Groups, r.Groups) && covers(e.Topics, r.Topics) && e.shadows(r) {
			return fmt.Errorf("name: rules[%d] is also named %s and selects all that this one does; put the narrower one first, or rename one", i, r.Name)
		}
	}
	return nil
}

// IsEnabled reports whether the entry turns its name on or off.
func (r *Rule) IsEnabled() bool { return r.Enabled == nil || *r.Enabled }

// FullSeverity is the severity of the rule's most severe alerts.
func (r *Rule) FullSeverity() notify.Severity {
	return cmp.Or(r.Severity, builtin(r.Name).severity, notify.Warning)
}

// shadows reports whether r takes the place of a later rule for what it selects.
// The user's own rules may share a name across severities.
func (r *Rule) shadows(later *Rule) bool {
	if r.Name != later.Name || (r.Per == perTopic) != (later.Per == perTopic) {
		return false
	}
	return builtin(r.Name).builtin || !r.IsEnabled() || r.FullSeverity() == later.FullSeverity()
}

func (r *Rule) selects(cluster string, s health.Subject) bool {
	return r.Clusters.Select(cluster) && r.Groups.Select(s.Group) && r.Topics.Select(s.Topic)
}
