package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"lagwatch/internal/setting"
)

const (
	maxMatcherValue   = 32 << 10 // the longest name that Kafka allows a group
	maxMatcherPattern = 1 << 10
)

// Matcher tests one label. An absent label counts as empty.
type Matcher struct {
	Name  string `json:"name"`
	Op    string `json:"op"` // =, !=, =~ or !~; default =
	Value string `json:"value"`
}

func operators() []string { return []string{"=", "!=", "=~", "!~"} }

// compile returns the matcher's test of a label's value.
func (m Matcher) compile() (func(value string) bool, error) {
	negated := strings.HasPrefix(m.Op, "!")
	switch {
	case !model.LegacyValidation.IsValidLabelName(m.Name):
		return nil, fmt.Errorf("%.80q cannot be a label; write letters, digits and underscores, as in kafka_cluster", m.Name)
	case !slices.Contains(operators(), m.Op):
		return nil, fmt.Errorf("%q is not an operator; write =, !=, =~ or !~", m.Op)
	case len(m.Value) > maxMatcherValue:
		return nil, fmt.Errorf("a value may have at most %d bytes", maxMatcherValue)
	case !strings.HasSuffix(m.Op, "~"):
		return func(value string) bool { return (value == m.Value) != negated }, nil
	case len(m.Value) > maxMatcherPattern:
		return nil, fmt.Errorf("a pattern may have at most %d bytes", maxMatcherPattern)
	}
	pattern := make(setting.Patterns, 1)
	err := pattern[0].UnmarshalText([]byte(m.Value))
	return func(value string) bool { return pattern.Match(value) != negated }, err
}
