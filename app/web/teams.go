package web

import (
	"slices"

	"lagwatch/app/view"
)

// ownedBy reports whether the filter takes what a team owns, or with "" what nobody does.
func (f filter) ownedBy(team string) bool { return view.OwnedBy(f.team, team) }

// takesGroup is ownedBy for a group that may be gone.
func (f filter) takesGroup(clusterName, group string) bool {
	if f.team == "" {
		return true
	}
	for c := range f.reports {
		if c.name == clusterName {
			return f.ownedBy(c.report.Teams.OfGroup(clusterName, group).Name)
		}
	}
	return false
}

// teamNames lists the configured teams, sorted.
func (f filter) teamNames() (names []string) {
	for c := range f.reports {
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
