package text

import (
	"slices"
	"testing"
)

func TestFewCountsTheNamesThatItLeavesOut(t *testing.T) {
	for want, names := range map[string][]string{
		"":                    nil,
		"a, b":                {"a", "b"},
		"a, b and 1 more":     {"a", "b", "c"},
		"a, a and 1,200 more": slices.Repeat([]string{"a"}, 1202),
		`a\nb`:                {"a\nb"},
	} {
		if got := Few(names, 2); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
