package setting

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

// Pattern is a regular expression that must match a whole name.
type Pattern struct {
	source string
	whole  *regexp.Regexp
}

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) error {
	// Parsed alone first: "a)|(b" would be valid, and unanchored, once wrapped.
	if _, err := syntax.Parse(string(text), syntax.Perl); err != nil {
		return fmt.Errorf(`%q is not a regular expression (%w); write "orders-.*" for every name that starts with "orders-"`, text, err)
	}
	whole, err := regexp.Compile(`^(?s:` + string(text) + `)$`)
	*p = Pattern{string(text), whole}
	return err
}

// WildcardSize is what anything but a plain character adds to a PatternSize. It costs that much more to match.
const WildcardSize = 20

// PatternSize estimates, without compiling it, what a pattern costs in memory and time.
// The unit is one plain character. A pattern that is not valid costs only its length.
func PatternSize(source string) int {
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return len(source)
	}
	return max(len(source), expandedSize(parsed))
}

func expandedSize(re *syntax.Regexp) int {
	inner := 0
	for _, part := range re.Sub {
		inner += expandedSize(part)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass: // one such as \pL has hundreds of ranges
		return max(WildcardSize, len(re.Rune))
	case syntax.OpConcat:
		return inner
	case syntax.OpRepeat: // Max is -1 where there is no upper bound
		return max(re.Min, re.Max, 1) * max(inner, WildcardSize)
	}
	return WildcardSize + inner
}

// String returns the pattern as it was written.
func (p Pattern) String() string { return p.source }

// Patterns match a name when any of them does.
type Patterns []Pattern

// MustPatterns compiles patterns that are part of the program.
func MustPatterns(sources ...string) Patterns {
	patterns := make(Patterns, len(sources))
	for i, source := range sources {
		if err := patterns[i].UnmarshalText([]byte(source)); err != nil {
			panic(err)
		}
	}
	return patterns
}

// Match reports whether any pattern matches name. An empty list matches nothing.
func (ps Patterns) Match(name string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.whole.MatchString(name) })
}

// Select is Match, except that an empty list selects everything.
func (ps Patterns) Select(name string) bool { return len(ps) == 0 || ps.Match(name) }

// Filter chooses names. The zero value allows all.
type Filter struct {
	Include Patterns `koanf:"include"`
	Exclude Patterns `koanf:"exclude"`
}

// Allows reports whether name is included and not excluded.
func (f Filter) Allows(name string) bool { return f.Include.Select(name) && !f.Exclude.Match(name) }
