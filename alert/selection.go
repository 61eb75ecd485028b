package alert

import (
	"encoding/binary"

	"lagwatch/collector/health"
)

// selection remembers the rules of a cluster's subjects, so that patterns are
// matched once for each, and not at each poll. The zero value is empty.
type selection struct {
	bySubject map[health.Subject]Rules
	lists     map[listKey]Rules // shared by the subjects that have the same
}

type listKey struct {
	team    *Team
	numbers string // of the rules
}

// rulesOf returns the rules that apply to a subject, with what its team adds to them.
func (e *Evaluator) rulesOf(c *cluster, s health.Subject) Rules {
	if e.rules.sameForAll && s.Topic != "" && !isConsoleConsumer(s.Group) {
		s.Group, s.Topic = "any", "any" // so that one entry serves them all
	}
	if rules, known := c.selection.bySubject[s]; known {
		return rules
	}
	if c.selection.bySubject == nil {
		c.selection = selection{map[health.Subject]Rules{}, map[listKey]Rules{}}
	}
	team, rules := e.rules.selecting(c.Cluster, s)
	var numbers []byte
	for _, r := range rules {
		numbers = binary.AppendVarint(numbers, int64(r.number))
	}
	key := listKey{team, string(numbers)}
	if c.selection.lists[key] == nil {
		c.selection.lists[key] = team.applyTo(rules)
	}
	c.selection.bySubject[s] = c.selection.lists[key]
	return c.selection.lists[key]
}

// prune forgets all subjects once most of them are gone.
func (s *selection) prune(live int) {
	if len(s.bySubject) > 2*live+100 {
		clear(s.bySubject)
	}
}
