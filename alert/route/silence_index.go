package route

import (
	"cmp"
	"regexp"
	"slices"

	"lagwatch/alert/notify"
	"lagwatch/internal/setting"
)

// silenceKey is the matcher of a silence that is likely to rule out most alerts. Without patterns it rules out none.
type silenceKey struct {
	label    string
	patterns setting.Patterns
}

// keyOf takes valid matchers.
func keyOf(matchers []Matcher) silenceKey {
	selectivity := func(m Matcher) int {
		if m.Op[0] == '!' {
			return -2
		}
		return slices.Index([]string{notify.TeamLabel, "topic", "consumergroup"}, m.Name)
	}
	best := slices.MaxFunc(matchers, func(a, b Matcher) int { return cmp.Compare(selectivity(a), selectivity(b)) })
	if best.Op == "=" {
		best.Op, best.Value = "=~", regexp.QuoteMeta(best.Value)
	}
	pattern := make(setting.Patterns, 1)
	if best.Op != "=~" || pattern[0].UnmarshalText([]byte(best.Value)) != nil {
		return silenceKey{}
	}
	return silenceKey{best.Name, pattern}
}

// silenceIndex finds an alert's silence without trying each.
type silenceIndex struct {
	silences []*silence
	byLabel  map[string]*setting.Index
}

func newSilenceIndex(silences []*silence) silenceIndex {
	x := silenceIndex{silences, map[string]*setting.Index{}}
	for i, s := range silences {
		if x.byLabel[s.key.label] == nil {
			x.byLabel[s.key.label] = &setting.Index{}
		}
		x.byLabel[s.key.label].Add(i, s.key.patterns)
	}
	return x
}

// matching returns the silences that match, in order.
func (x silenceIndex) matching(id *notify.Identity) (found []*silence) {
	var candidates []int
	for label, index := range x.byLabel {
		candidates = append(candidates, index.Candidates(id.Label(label))...)
	}
	slices.Sort(candidates)
	for _, i := range candidates {
		if x.silences[i].matches(id) {
			found = append(found, x.silences[i])
		}
	}
	return found
}

// find returns the id of the first silence that matches, if any.
func (x silenceIndex) find(id *notify.Identity) string {
	if found := x.matching(id); found != nil {
		return found[0].ID
	}
	return ""
}
