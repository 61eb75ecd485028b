package alert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
	"lagwatch/internal/text"
)

// verdict is whether something holds. In this order, min is "and" and max is "or".
type verdict uint8

const (
	no verdict = iota
	unknown
	yes
)

func certain(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

func verdictOf(answer lag.Maybe[bool]) verdict {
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

func parseComparison(text string) (comparison, error) {
	c, value, err := splitComparison(text)
	if err != nil {
		return c, err
	}
	switch c.signal.name {
	case "idle", "groups":
		return c, fmt.Errorf("%s is a signal of a topic; add per: topic to the rule", c.signal.name)
	case statusSignal:
		c.status, err = parseCode(&c, value, "statuses", health.Statuses())
		return c, err
	case causeSignal:
		c.cause, err = parseCode(&c, value, "causes", health.Causes())
		return c, err
	}
	var names []string
	for _, s := range signals() {
		if names = append(names, s.name); s.name == c.signal.name {
			c.signal = s
			c.threshold, err = s.unit.parse(value)
			return c, err
		}
	}
	return c, fmt.Errorf("the signals are %s, %s and %s", strings.Join(names, ", "), causeSignal, statusSignal)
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
func (c *comparison) testCause(of *health.Consumption) verdict {
	switch {
	case of.Cause() != health.NoCause:
		return certain((of.Cause() == c.cause) == (c.operator == "=="))
	case of.OnTime().Known:
		return no
	}
	return unknown
}

func (c *comparison) test(of *health.Consumption) verdict {
	if c.signal.name == causeSignal {
		return c.testCause(of)
	}
	if c.signal.name == statusSignal {
		if c.operator == "!=" {
			return yes - verdictOf(of.Is(c.status))
		}
		return verdictOf(of.Is(c.status))
	}
	return c.testFigure(c.signal.read(of))
}

func (c *comparison) testFigure(figure lag.Total[float64]) verdict {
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
func (c *comparison) evidence(of *health.Consumption) string {
	switch {
	case c.requires(c.status):
		return text.EvidenceOf(of, c.status)
	case c.signal.name == statusSignal:
		return text.Evidence(of)
	case c.signal.name == causeSignal:
		return cmp.Or(text.Cause(of), text.Evidence(of))
	}
	figure, bound := c.signal.read(of), ""
	switch {
	case figure.Partial && !c.signal.falls:
		bound = "at least "
	case figure.Partial || c.signal.name == "offset_expiry" && of.Group.ExpiryAtMost:
		bound = "at most "
	}
	format := c.signal.unit.format
	return fmt.Sprintf("%s is %s%s (the rule: %s %s).", c.signal.name, bound, format(figure.Value), c.operator, format(c.threshold))
}
