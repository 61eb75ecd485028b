package alert

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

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

// Shadows finds the entries that the live subjects show to be below a wider one.
// A subject with no topic stands for a group whose topics are not known.
func Shadows(rules []Rule, cluster string, subjects iter.Seq[health.Subject]) (shadows []Shadow) {
	c := contest{rules: rules, cluster: cluster, selected: map[int][]health.Subject{}, kept: map[int][]health.Subject{}, lost: map[rivals][]health.Subject{}}
	for s := range subjects {
		c.award(s)
	}
	for pair, lost := range c.lost {
		if !c.isException(pair) && c.losesWholePattern(pair) {
			shadows = append(shadows, Shadow{rules[pair.later].Name, pair.earlier, pair.later, distinct(lost, groupOfSubject)})
		}
	}
	slices.SortFunc(shadows, func(a, b Shadow) int { return cmp.Or(a.Later-b.Later, a.Earlier-b.Earlier) })
	return shadows
}

// rivals are the indexes of two entries, of which the earlier takes subjects from the later.
type rivals struct{ earlier, later int }

// contest records which entries of the rules list get the subjects of one cluster.
type contest struct {
	rules   []Rule
	cluster string

	selected map[int][]health.Subject // These are the subjects that each entry's patterns match.
	kept     map[int][]health.Subject // These are the selected subjects that no earlier entry takes.
	lost     map[rivals][]health.Subject
}

// award gives a subject to each entry that selects it, unless an earlier one takes its place.
func (c *contest) award(s health.Subject) {
	var winners []int
	for i := range c.rules {
		r := &c.rules[i]
		if !c.maySelect(r, s) {
			continue
		}
		c.selected[i] = append(c.selected[i], s)
		if at := slices.IndexFunc(winners, func(j int) bool { return c.rules[j].shadows(r) }); at >= 0 {
			pair := rivals{winners[at], i}
			c.lost[pair] = append(c.lost[pair], s)
			continue
		}
		c.kept[i] = append(c.kept[i], s)
		if isSure := s.Topic != "" || len(r.Topics) == 0; isSure {
			winners = append(winners, i)
		}
	}
}

func (c *contest) maySelect(r *Rule, s health.Subject) bool {
	if r.Per == perTopic || !r.Clusters.Select(c.cluster) || !r.Groups.Select(s.Group) {
		return false
	}
	return s.Topic == "" || r.Topics.Select(s.Topic)
}

// isException reports whether the earlier entry may well be the narrower one. If
// both select the same subjects, nothing shows that their order is a mistake.
func (c *contest) isException(pair rivals) bool {
	earlier, later := &c.rules[pair.earlier], &c.rules[pair.later]
	if len(earlier.Clusters) > 0 && len(later.Clusters) == 0 {
		return true // The later entry still applies on other clusters.
	}
	return !slices.ContainsFunc(c.selected[pair.earlier], func(s health.Subject) bool { return !c.maySelect(later, s) })
}

// losesWholePattern reports whether the later entry, or one of its patterns, is left with no subject.
// Entries that only cross, such as .*-canary above payments-.*, both have their effect.
func (c *contest) losesWholePattern(pair rivals) bool {
	later, lost, kept := &c.rules[pair.later], c.lost[pair], c.kept[pair.later]
	isLost := func(patterns setting.Patterns, name func(health.Subject) string) bool {
		return slices.ContainsFunc(patterns, func(p setting.Pattern) bool {
			matches := func(s health.Subject) bool { return setting.Patterns{p}.Match(name(s)) }
			return slices.ContainsFunc(lost, matches) && !slices.ContainsFunc(kept, matches)
		})
	}
	return len(kept) == 0 || isLost(later.Groups, groupOfSubject) || isLost(later.Topics, topicOfSubject)
}

func groupOfSubject(s health.Subject) string { return s.Group }
func topicOfSubject(s health.Subject) string { return s.Topic }

// distinct returns the subjects' names, sorted and each once.
func distinct(subjects []health.Subject, name func(health.Subject) string) (names []string) {
	for _, s := range subjects {
		names = append(names, name(s))
	}
	slices.Sort(names)
	return slices.Compact(names)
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
