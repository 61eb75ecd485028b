package alert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// truth is whether something holds. In this order, min is "and" and max is "or".
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

func certain(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

func truthOf(answer logs.Maybe[bool]) truth {
	if answer.Known {
		return certain(answer.Value)
	}
	return unknown
}

// comparison is one element of a rule's when.
type comparison struct {
	signal    signal // only the name is set for status and cause
	operator  string
	threshold float64
	status    health.Status
	cause     health.Cause
}

const (
	statusSignal = "status"
	causeSignal  = "cause"
)

// splitComparison reads the operator and the name of the signal, and returns the value as text.
func splitComparison(text string) (_ comparison, value string, _ error) {
	const operatorCharacters = "<>=!"
	left, rest := text, ""
	if at := strings.IndexAny(text, operatorCharacters); at >= 0 {
		left, rest = text[:at], text[at:]
	}
	right := strings.TrimLeft(rest, operatorCharacters)
	c := comparison{operator: rest[:len(rest)-len(right)]}
	if c.operator == "=" {
		c.operator = "=="
	}
	if !slices.Contains([]string{">", ">=", "<", "<=", "==", "!="}, c.operator) {
		return c, "", errors.New("write a signal, one of > >= < <= == != and a value, as in lag_seconds > 2m")
	}
	if strings.ContainsAny(right, operatorCharacters) {
		return c, "", errors.New("write one comparison, or a list of them that must all hold")
	}
	c.signal.name = strings.ToLower(strings.TrimSpace(left))
	return c, strings.Trim(strings.TrimSpace(right), `"'`), nil
}

func parseComparison(text string, perTopic bool) (comparison, error) {
	c, value, err := splitComparison(text)
	if err != nil {
		return c, err
	}
	signals := groupSignals()
	if perTopic {
		signals = topicSignals()
	}
	var names []string
	for _, s := range signals {
		if s.name == c.signal.name {
			c.signal = s
			c.threshold, err = s.unit.parse(value)
			return c, err
		}
		names = append(names, s.name)
	}
	switch name := c.signal.name; {
	case perTopic:
		err = errors.New("the signals of a rule per topic are produce_rate, idle and groups")
	case name == "idle" || name == "groups":
		err = fmt.Errorf("%s is a signal of a topic; add per: topic to the rule", name)
	case name == statusSignal:
		c.status, err = parseCode(&c, value, "statuses", health.Statuses())
	case name == causeSignal:
		c.cause, err = parseCode(&c, value, "causes", health.Causes())
	default:
		err = fmt.Errorf("the signals are %s, %s and %s", strings.Join(names, ", "), causeSignal, statusSignal)
	}
	return c, err
}

// parseCode reads the value of a signal that is one of some codes.
func parseCode[T fmt.Stringer](c *comparison, value, plural string, codes []T) (none T, _ error) {
	if c.operator != "==" && c.operator != "!=" {
		return none, fmt.Errorf("a %s takes == or !=", c.signal.name)
	}
	var names []string
	for _, code := range codes {
		if names = append(names, code.String()); strings.EqualFold(value, code.String()) {
			return code, nil
		}
	}
	return none, fmt.Errorf("the %s are %s", plural, strings.Join(names, ", "))
}

// testCause holds only while there is a cause, so != means late for another reason.
func (c *comparison) testCause(of *health.Consumption) truth {
	switch {
	case of.Cause() != health.NoCause:
		return certain((of.Cause() == c.cause) == (c.operator == "=="))
	case of.OnTime().Known:
		return no
	}
	return unknown
}

func (c *comparison) test(t target) truth {
	switch {
	case c.signal.name == causeSignal:
		return c.testCause(t.c)
	case c.requires(c.status):
		return t.is(c.status)
	case c.signal.name == statusSignal:
		return yes - t.is(c.status)
	}
	figure := c.signal.read(t)
	holds := figure.Any && c.accepts(figure.Value)
	if !figure.Partial {
		return certain(holds)
	}
	// What was read is a bound, which settles only a comparison that the rest cannot undo.
	if holds && (c.signal.falls && c.operator[0] == '<' || !c.signal.falls && c.operator[0] == '>') {
		return yes
	}
	return unknown
}

func (c *comparison) accepts(value float64) bool {
	switch c.operator {
	case ">":
		return value > c.threshold
	case ">=":
		return value >= c.threshold
	case "<":
		return value < c.threshold
	case "<=":
		return value <= c.threshold
	case "==":
		return value == c.threshold
	}
	return value != c.threshold
}

// requires reports whether the comparison holds only in the given status.
func (c *comparison) requires(status health.Status) bool {
	return c.signal.name == statusSignal && c.operator == "==" && c.status == status
}

// evidence words a comparison that holds.
func (c *comparison) evidence(t target) string {
	of := t.c
	switch {
	case t.traffic != nil:
		return c.trafficEvidence(t)
	case c.requires(c.status):
		return wording.EvidenceOf(of, c.status)
	case c.signal.name == statusSignal:
		return wording.Evidence(of)
	case c.signal.name == causeSignal:
		return cmp.Or(wording.Cause(of), wording.Evidence(of))
	}
	figure, bound := c.signal.read(t), ""
	switch {
	case figure.Partial && !c.signal.falls:
		bound = "at least "
	case figure.Partial || c.signal.name == "offset_expiry" && of.Group.ExpiryAtMost:
		bound = "at most "
	}
	format := c.signal.unit.format
	return fmt.Sprintf("%s is %s%s (the rule: %s %s).", c.signal.name, bound, format(figure.Value), c.operator, format(c.threshold))
}
