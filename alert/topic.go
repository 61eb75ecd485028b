package alert

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// The values of a rule's per.
const (
	perGroup = "group"
	perTopic = "topic"
)

func (r *Rule) validatePer() error {
	switch {
	case r.Per != "" && r.Per != perGroup && r.Per != perTopic:
		return fmt.Errorf("per: write %s or %s", perGroup, perTopic)
	case r.Per != perTopic:
	case slices.Contains(Builtins(), r.Name):
		return fmt.Errorf("per: %s is a built-in rule; leave out per, or choose another name", r.Name)
	case len(r.Groups) > 0:
		return errors.New("groups: a rule per topic has no group; select with topics")
	}
	return nil
}

// CountsGroups reports whether the rule tests the signal groups, which a shard cannot know.
func (r *Rule) CountsGroups() bool {
	return r.Per == perTopic && slices.ContainsFunc(r.When, func(source string) bool {
		c, _, _ := splitComparison(source)
		return c.signal.name == "groups"
	})
}

func (c *comparison) trafficEvidence(t target) string {
	figure, format := c.signal.read(t), c.signal.unit.format
	value := format(figure.Value)
	if figure.Partial {
		value = "at least " + value
	}
	var fact string
	switch {
	case c.signal.name == "groups":
		fact = "Groups that consume it: " + value
	case c.signal.name == "idle":
		fact = "No record has arrived for " + value
	case figure.Value == 0:
		fact = "No records are arriving"
	default:
		fact = "Records are arriving, at " + value
	}
	return fmt.Sprintf("%s (the rule: %s %s %s).", fact, c.signal.name, c.operator, format(c.threshold))
}

// trafficOutcome words the end of an alert whose condition has cleared.
func trafficOutcome(t *health.Traffic) string {
	const cleared = "The condition has cleared."
	switch idle := t.Idle.Whole(); {
	case !idle.Known:
		return cleared
	case idle.Value < time.Second:
		return cleared + " Records are arriving."
	}
	return cleared + " The last record arrived " + text.Span(t.Idle.Value) + " ago."
}

// FollowedTopics returns a test of whether a rule per topic selects a topic of the
// cluster, or nil if there is no such rule. Any goroutine may call the test.
func (e *Evaluator) FollowedTopics(cluster string) func(topic string) bool {
	set := e.rules
	if !slices.ContainsFunc(set.all, func(r *rule) bool { return r.perTopic && r.source.IsEnabled() }) {
		return nil
	}
	return func(topic string) bool {
		_, rules := set.selecting(cluster, health.Subject{Topic: topic, PerTopic: true})
		return len(rules) > 0
	}
}
