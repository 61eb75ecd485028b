package alert

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// Overlap is the live groups, or topics, that a team matches and an earlier team owns.
type Overlap struct {
	Kind         string // groups or topics
	Owner, Later string
	Names        []string // sorted
}

func (o Overlap) String() string {
	return fmt.Sprintf("the teams %s and %s both match the %s %s; %[1]s comes first and owns them; narrow one team's pattern",
		o.Owner, o.Later, o.Kind, text.Few(o.Names, maxNamed))
}

// Overlaps finds where teams overlap among a cluster's groups and topics.
func Overlaps(teams *health.Teams, cluster string, groups, topics []string) []Overlap {
	return append(overlaps("groups", cluster, groups, teams.MatchingGroup), overlaps("topics", cluster, topics, teams.MatchingTopic)...)
}

func overlaps(kind, cluster string, names []string, matching func(cluster, name string) iter.Seq[*health.Team]) (all []Overlap) {
	type pair struct{ owner, later string }
	shared := map[pair][]string{}
	for _, name := range names {
		teams := slices.Collect(matching(cluster, name))
		for i := 1; i < len(teams); i++ {
			p := pair{teams[0].Name, teams[i].Name}
			shared[p] = append(shared[p], name)
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(shared), func(a, b pair) int { return cmp.Or(cmp.Compare(a.owner, b.owner), cmp.Compare(a.later, b.later)) }) {
		slices.Sort(shared[p])
		all = append(all, Overlap{kind, p.owner, p.later, shared[p]})
	}
	return all
}
