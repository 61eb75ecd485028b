package alert

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"unicode"

	"lagwatch/collector/health"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// maxNamed is how many groups, topics or teams a warning names before it counts the rest.
const maxNamed = 5

// Shadow is an entry of the rules list that loses live groups to an earlier one of its name.
type Shadow struct {
	Name           string
	Earlier, Later int      // indexes in the list
	Groups         []string // sorted
}

func (s Shadow) String() string {
	return fmt.Sprintf("alerting.rules[%d] (%s) does not apply to %s, since rules[%d] selects them first; put the narrower one first",
		s.Later, s.Name, text.Few(s.Groups, maxNamed), s.Earlier)
}

// Shadows finds the entries that lose subjects to an earlier one which is no
// narrower. A subject with no topic stands for a group whose topics are not known.
func Shadows(rules []Rule, cluster string, subjects iter.Seq[health.Subject]) (shadows []Shadow) {
	type pair struct{ earlier, later int }
	selected, lost, groups := make([]int, len(rules)), map[pair]int{}, map[pair]map[string]bool{}
	var index ruleIndex
	for i := range rules {
		index.add(i, &rules[i])
	}
	for s := range subjects {
		var winners []int
		for _, i := range index.candidates(s) {
			r, anyTopic := &rules[i], s.Topic == ""
			if r.Per == perTopic || !r.Clusters.Select(cluster) || !r.Groups.Select(s.Group) || !anyTopic && !r.Topics.Select(s.Topic) {
				continue
			}
			selected[i]++
			if at := slices.IndexFunc(winners, func(j int) bool { return rules[j].shadows(r) }); at >= 0 {
				p := pair{winners[at], i}
				if groups[p] == nil {
					groups[p] = map[string]bool{}
				}
				lost[p]++
				groups[p][s.Group] = true
			} else if !anyTopic || len(r.Topics) == 0 {
				winners = append(winners, i)
			}
		}
	}
	for p, n := range lost {
		earlier, later := &rules[p.earlier], &rules[p.later]
		// The patterns decide only where the live subjects cannot.
		isException := n == selected[p.earlier] && (n < selected[p.later] || earlier.detail() > later.detail())
		if !isException && later.detail() > 0 {
			shadows = append(shadows, Shadow{later.Name, p.earlier, p.later, slices.Sorted(maps.Keys(groups[p]))})
		}
	}
	slices.SortFunc(shadows, func(a, b Shadow) int { return cmp.Or(a.Later-b.Later, a.Earlier-b.Earlier) })
	return shadows
}

// Subjects yields each group of a report on each of its topics.
func Subjects(report *health.Report) iter.Seq[health.Subject] {
	return func(yield func(health.Subject) bool) {
		for i := range report.Groups {
			group := &report.Groups[i]
			for j := range group.Topics {
				if !yield(health.Subject{Group: group.Name, Topic: group.Topics[j].Topic}) {
					return
				}
			}
		}
	}
}

// detail estimates how narrow a rule's selectors are, by the letters and digits that they spell out.
func (r *Rule) detail() (sum int) {
	for _, patterns := range []setting.Patterns{r.Clusters, r.Groups, r.Topics} {
		var counts []int
		for _, p := range patterns {
			spelled := slices.DeleteFunc([]rune(p.String()), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
			counts = append(counts, len(spelled))
		}
		if len(counts) > 0 {
			sum += slices.Min(counts)
		}
	}
	return sum
}
