package view

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"lagwatch/collector/logs"
)

// Scope is what a reader has chosen to look at. It holds from page to page. An empty field sets no limit.
type Scope struct {
	Cluster string
	Team    string // NoTeam stands for what nobody owns.
	// Since and Until are as they were written, so that "7d" moves with the clock. Only history has a period.
	Since, Until string
}

// Filter is the part of a list that a page, the API or a command asks for.
type Filter struct {
	Scope
	Group logs.Maybe[string] // A group's name may be empty.
	Topic string
	// On is the cluster of the group or topic that is named. Unlike the scope's cluster, it does not pass to the next page.
	On     string
	Search Search
}

// ParseFilter reads the parameters that Query writes, and ignores any other.
func ParseFilter(query url.Values) Filter {
	trimmed := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	return Filter{
		Scope:  Scope{Cluster: query.Get("cluster"), Team: trimmed("team"), Since: trimmed("since"), Until: trimmed("until")},
		Group:  logs.Maybe[string]{Value: query.Get("group"), Known: query.Has("group")},
		Topic:  query.Get("topic"),
		On:     query.Get("on"),
		Search: strings.Fields(strings.ToLower(query.Get("q"))),
	}
}

// Condition is one part of a filter, under the name of its parameter.
type Condition struct{ Name, Value string }

// Conditions lists the parts that are set.
func (f Filter) Conditions() []Condition {
	all := []Condition{
		{"cluster", f.Cluster}, {"team", f.Team}, {"since", f.Since}, {"until", f.Until},
		{"group", f.Group.Value}, {"topic", f.Topic}, {"on", f.On}, {"q", strings.Join(f.Search, " ")},
	}
	return slices.DeleteFunc(all, func(c Condition) bool { return c.Value == "" && (c.Name != "group" || !f.Group.Known) })
}

// Query returns the filter as parameters.
func (f Filter) Query() url.Values {
	query := url.Values{}
	for _, c := range f.Conditions() {
		query.Set(c.Name, c.Value)
	}
	return query
}

// TakesCluster is also true of what belongs to no cluster, such as a failing receiver, since that concerns them all.
func (f Filter) TakesCluster(name string) bool {
	chosen := cmp.Or(f.On, f.Cluster)
	return chosen == "" || name == "" || name == chosen
}

// TakesSubject applies the cluster, the group and the topic to an alert, an event or an incident. One with no topic has no group.
func (f Filter) TakesSubject(cluster, group, topic string) bool {
	isOfGroup := f.Group.Value == group && topic != ""
	return (!f.Group.Known || isOfGroup) && (f.Topic == "" || f.Topic == topic) && f.TakesCluster(cluster)
}
