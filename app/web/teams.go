package web

import (
	"cmp"
	"slices"

	"lagwatch/alert/history"
	"lagwatch/app/view"
)

// ownedBy reports whether the filter takes what a team owns, or with "" what nobody does.
func (f filter) ownedBy(team string) bool { return view.OwnedBy(f.Team, team) }

// takesGroup is ownedBy for a group that may be gone.
func (f filter) takesGroup(clusterName, group string) bool {
	if f.Team == "" {
		return true
	}
	for c := range f.reports {
		if c.name == clusterName {
			return f.ownedBy(c.report.Teams.OfGroup(clusterName, group).Name)
		}
	}
	return false
}

// takesIncidentOf is ownedBy for an incident. That stays with the team that it was sent to, and also passes to a team that adopts its group.
func (f filter) takesIncidentOf(b *history.IndexEntry) bool {
	if f.Team == "" || f.Team == b.Team {
		return true
	}
	var owner string
	for c := range f.reports {
		if g := c.report.Group(b.Group); g != nil && c.name == b.Cluster && b.Topic != "" {
			owner = g.Team
		}
	}
	return f.ownedBy(cmp.Or(owner, b.Team))
}

// teamNames lists the configured teams, sorted.
func (st *state) teamNames() (names []string) {
	for c := range st.newFilter(view.Filter{}).reports {
		for _, team := range c.report.Teams.All() {
			names = append(names, team.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unowned counts the groups that no team owns. With no teams, there are none.
func unowned(groups []groupRef) (n int) {
	for _, g := range groups {
		if g.Team == "" && g.cluster.report.Teams != nil {
			n++
		}
	}
	return n
}
