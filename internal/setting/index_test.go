package setting

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnIndexMissesNoMatch(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", "b", "ab", "é", `\x{fffd}`, ".*", "|", "(a|bb)", "(ab)+", "(ba)?", "(?i:b)", "[ab]", "a{0,2}", "^"})
	letters := rapid.SampledFrom([]string{"a", "b", "B", "é", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		patterns := MustPatterns(strings.Join(rapid.SliceOfN(parts, 1, 4).Draw(t, "pattern"), ""))
		var index Index
		index.Add(7, patterns)
		for range 50 {
			name := strings.Join(rapid.SliceOfN(letters, 0, 4).Draw(t, "name"), "")
			if patterns.Match(name) && !slices.Equal(index.Candidates(name), []int{7}) {
				t.Fatalf("%s matches %q, and is no candidate", patterns, name)
			}
		}
	})
}

func TestAnIndexLeavesOutWhatCannotMatch(t *testing.T) {
	for _, form := range []string{"team-%d-.*", ".*-%d-app", "(team-%[1]d-|old-%[1]d-).*"} {
		var index Index
		for i := range 500 {
			index.Add(i, MustPatterns(fmt.Sprintf(form, i)))
		}
		if got := index.Candidates("team-42-app"); !slices.Equal(got, []int{42}) {
			t.Errorf("%s: the candidates are %v", form, got)
		}
	}
}
