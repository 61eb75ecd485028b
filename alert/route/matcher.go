package route

import (
	"fmt"
	"slices"
	"strconv"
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

// operators lists the longer ones first.
func operators() []string { return []string{"=~", "!~", "!=", "="} }

// ParseMatcher reads a matcher such as consumergroup=~"orders-.*". The quotes are optional.
func ParseMatcher(text string) (Matcher, error) {
	at := strings.IndexAny(text, "=!")
	for _, op := range append([]string{"=="}, operators()...) {
		if at > 0 && strings.HasPrefix(text[at:], op) {
			value := unquote(strings.TrimSpace(text[at+len(op):]))
			return Matcher{strings.TrimSpace(text[:at]), strings.Replace(op, "==", "=", 1), value}, nil
		}
	}
	return Matcher{}, fmt.Errorf("%q is not a matcher; write a label, one of = != =~ !~ and a value, as in consumergroup=orders", text)
}

func unquote(text string) string {
	if len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' {
		return text
	}
	if value, err := strconv.Unquote(text); err == nil {
		return value
	}
	return text[1 : len(text)-1] // a pattern's backslashes, as in "a\.b"
}

// String writes the matcher as ParseMatcher reads it.
func (m Matcher) String() string {
	quoted := strconv.Quote(m.Value)
	if quoted[1:len(quoted)-1] == m.Value && m.Value != "" && !strings.ContainsAny(m.Value, " =~") {
		return m.Name + m.Op + m.Value
	}
	return m.Name + m.Op + quoted
}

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
