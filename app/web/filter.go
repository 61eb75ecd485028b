package web

import (
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// filter is the part of the reports that a request asks for. An empty cluster
// or topic means all; so does an unknown group, since "" is a group's name too.
type filter struct {
	scope  []cluster
	group  logs.Maybe[string]
	topic  string
	team   string // or view.NoTeam
	search string // in lower case
}

// parseFilter reads the parameters that pages and the API share.
func parseFilter(st *state, query url.Values) (filter, error) {
	f := filter{
		scope:  st.clusters,
		group:  logs.Maybe[string]{Value: query.Get("group"), Known: query.Has("group")},
		topic:  query.Get("topic"),
		team:   strings.TrimSpace(query.Get("team")),
		search: strings.ToLower(strings.TrimSpace(query.Get("q"))),
	}
	if name := query.Get("cluster"); name != "" {
		c := st.cluster(name)
		if c == nil {
			return f, refuse(http.StatusNotFound, "no cluster is named %q", name)
		}
		f.scope = []cluster{*c}
	}
	return f, nil
}

// finds looks for the search in a name, as it is and as pages show it.
func (f filter) finds(name string) bool {
	if f.search == "" || strings.Contains(strings.ToLower(name), f.search) {
		return true
	}
	return strings.Contains(f.search, `\`) && strings.Contains(strings.ToLower(text.Line(name)), f.search)
}

// findsAny is finds over all that a row shows.
func (f filter) findsAny(shown ...string) bool { return slices.ContainsFunc(shown, f.finds) }

// equalsWord reports whether the search is the whole of a word such as a status. A part would match too many rows.
func (f filter) equalsWord(word string) bool {
	return len(f.search) == len(word) && (strings.EqualFold(f.search, word) || strings.EqualFold(f.search, label(word)))
}

// reports yields the clusters that have been polled.
func (f filter) reports(yield func(*cluster) bool) {
	for i := range f.scope {
		if c := &f.scope[i]; c.report != nil && !yield(c) {
			return
		}
	}
}

// oneOrAll yields one element if it is asked for and exists, and otherwise all.
func oneOrAll[T any](all []T, asked bool, find func(string) *T, name string) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		if asked {
			if one := find(name); one != nil {
				yield(one)
			}
			return
		}
		for i := range all {
			if !yield(&all[i]) {
				return
			}
		}
	}
}

type groupRef struct {
	cluster *cluster
	*health.Group
}

// groups lists by cluster and name. A search finds a group by its topics, status and cause too.
func (f filter) groups() []groupRef {
	var found []groupRef
	for c := range f.reports {
		for g := range oneOrAll(c.report.Groups, f.group.Known, c.report.Group, f.group.Value) {
			if f.ownedBy(g.Team) && (f.topic == "" || g.Topic(f.topic) != nil) && (f.findsGroup(g) || f.equalsWord(c.name)) {
				found = append(found, groupRef{c, g})
			}
		}
	}
	return found
}

func (f filter) findsGroup(g *health.Group) bool {
	found := f.finds(g.Name) || f.equalsWord(g.Status.String())
	for i := 0; !found && i < len(g.Topics); i++ {
		found = f.finds(g.Topics[i].Topic) || f.equalsWord(g.Topics[i].Cause().String())
	}
	return found
}

type consumptionRef struct {
	cluster *cluster
	*health.Consumption
}

// consumptions lists by cluster, group and topic.
func (f filter) consumptions() []consumptionRef {
	var found []consumptionRef
	for _, g := range f.groups() {
		for c := range oneOrAll(g.Topics, f.topic != "", g.Topic, f.topic) {
			found = append(found, consumptionRef{g.cluster, c})
		}
	}
	return found
}

type topicRef struct {
	cluster *cluster
	*logs.Topic
}

// topics lists by cluster and name.
func (f filter) topics() []topicRef {
	var found []topicRef
	for c := range f.reports {
		for t := range oneOrAll(c.report.Topics, f.topic != "", c.report.Topic, f.topic) {
			if (f.finds(t.Name) || f.equalsWord(c.name)) && (f.team == "" || f.ownedBy(c.report.TeamOfTopic(t.Name))) {
				found = append(found, topicRef{c, t})
			}
		}
	}
	return found
}
