package route

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// matcherStart is a label and its operator. It takes dots and hyphens, which no
// label has, so that a mistyped label is refused and not read as part of a value.
const matcherStart = `([a-zA-Z_][\w.-]*)\s*(=~|!~|!=|==|=)`

var (
	leadingMatcher = regexp.MustCompile(`^` + matcherStart + `\s*`)
	// bareValueEnd is a separator with a matcher or nothing after it. Any other comma is part of the value, as in a{1,2}.
	bareValueEnd = regexp.MustCompile(`[,\s]+(` + matcherStart + `|$)`)
	// quotedValue runs to the first quote that no backslash escapes, and needs a separator or nothing after it.
	quotedValue = regexp.MustCompile(`(?s)^("(?:[^"\\]|\\.)*")(?:[,\s]|$)`)
)

// ParseMatchers reads one or more matchers, such as consumergroup=~"orders-.*", topic=orders.
// Commas or spaces part them. The quotes are optional, and so are Alertmanager's braces around the list.
func ParseMatchers(text string) ([]Matcher, error) {
	var matchers []Matcher
	rest := withoutBraces(strings.TrimSpace(text))
	for {
		matcher, after, err := cutMatcher(rest)
		if err != nil {
			return nil, err
		}
		matchers = append(matchers, matcher)
		if rest = strings.TrimLeftFunc(after, isSeparator); rest == "" {
			return matchers, nil
		}
	}
}

func isSeparator(c rune) bool { return c == ',' || unicode.IsSpace(c) }

func withoutBraces(text string) string {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return strings.TrimSpace(text[1 : len(text)-1])
	}
	return text
}

// cutMatcher reads the matcher that the text starts with, and returns what follows it.
func cutMatcher(text string) (m Matcher, rest string, err error) {
	start := leadingMatcher.FindStringSubmatch(text)
	if start == nil {
		return Matcher{}, "", fmt.Errorf("%.200q is not a matcher; write a label, one of = != =~ !~ and a value, as in consumergroup=orders", text)
	}
	m = Matcher{Name: start[1], Op: start[2]}
	if m.Op == "==" {
		m.Op = "="
	}
	m.Value, rest, err = cutValue(text[len(start[0]):])
	return m, rest, err
}

// cutValue reads the value that the text starts with, and returns what follows it.
func cutValue(text string) (value, rest string, _ error) {
	if quoted := quotedValue.FindStringSubmatch(text); quoted != nil {
		return unquote(quoted[1]), text[len(quoted[1]):], nil
	}
	if strings.HasPrefix(text, `"`) {
		return "", "", fmt.Errorf(`%.200q is not a quoted value; end it with a quote, and write \" for a quote inside it`, text)
	}
	if end := bareValueEnd.FindStringIndex(text); end != nil {
		return text[:end[0]], text[end[0]:], nil
	}
	return text, "", nil
}

func unquote(quoted string) string {
	if value, err := strconv.Unquote(quoted); err == nil {
		return value
	}
	return quoted[1 : len(quoted)-1] // Its backslashes are a pattern's, as in "a\.b".
}

// String writes the matcher as ParseMatchers reads it.
func (m Matcher) String() string {
	quoted := strconv.Quote(m.Value)
	needsEscapes := quoted != `"`+m.Value+`"`
	looksLikeSyntax := strings.ContainsAny(m.Value, " ,=~")
	if m.Value == "" || needsEscapes || looksLikeSyntax {
		return m.Name + m.Op + quoted
	}
	return m.Name + m.Op + m.Value
}
