package web

import (
	"iter"
	"slices"
	"strings"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// filter applies a view.Filter to the reports.
type filter struct {
	view.Filter
	chosen []cluster // those that it takes
}

func (st *state) newFilter(f view.Filter) filter {
	return filter{f, slices.DeleteFunc(slices.Clone(st.clusters), func(c cluster) bool { return !f.TakesCluster(c.name) })}
}

// inScope returns a filter of the reader's scope alone.
func (req request) inScope() filter { return req.newFilter(view.Filter{Scope: req.Scope}) }

// reports yields the clusters that have been polled.
func (f filter) reports(yield func(*cluster) bool) {
	for i := range f.chosen {
		if c := &f.chosen[i]; c.report != nil && !yield(c) {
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

// groups lists by cluster and name.
func (f filter) groups() []groupRef {
	var found []groupRef
	for c := range f.reports {
		for g := range oneOrAll(c.report.Groups, f.Group.Known, c.report.Group, f.Group.Value) {
			shows := func(word string) bool { return groupShows(g, word) || f.clusterShows(c, word) }
			if f.ownedBy(g.Team) && (f.Topic == "" || g.Topic(f.Topic) != nil) && f.Search.Finds(shows) {
				found = append(found, groupRef{c, g})
			}
		}
	}
	return found
}

// clusterShows takes a part of the name only where the rows show it, since it would match them all.
func (f filter) clusterShows(c *cluster, word string) bool {
	return strings.EqualFold(word, c.name) || len(f.chosen) > 1 && view.InName(word, c.name)
}

// groupShows looks for a word in a group's name, team and status, and in its topics and their causes.
func groupShows(g *health.Group, word string) bool {
	found := view.InName(word, g.Name) || view.InLabel(word, g.Team, g.Status.String(), bucket(g))
	for i := 0; !found && i < len(g.Topics); i++ {
		c := &g.Topics[i]
		found = view.InName(word, c.Topic) || c.Diagnosis != nil && view.InLabel(word, c.Cause().String(), wording.CauseName(c.Cause().String()))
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
		for c := range oneOrAll(g.Topics, f.Topic != "", g.Topic, f.Topic) {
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
		isOfTeam := view.TopicsOf(f.Team, c.report)
		for t := range oneOrAll(c.report.Topics, f.Topic != "", c.report.Topic, f.Topic) {
			shows := func(word string) bool {
				return view.InName(word, t.Name) || f.clusterShows(c, word) || view.InLabel(word, c.report.TeamOfTopic(t.Name))
			}
			if isOfTeam(t.Name) && f.Search.Finds(shows) {
				found = append(found, topicRef{c, t})
			}
		}
	}
	return found
}
