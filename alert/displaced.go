package alert

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// ownershipInterval is how often a cluster's groups are matched against every team's patterns.
const ownershipInterval = time.Minute

// unforeseenGroups stand for groups that no team has thought of. They are unlike each other, so
// that a catch-all gets one even behind teams with wide patterns.
var unforeseenGroups = []string{"qxz", "7", "~"}

// ownership is what each team gets, by its name, of the live groups that it matches on one cluster.
type ownership struct {
	at     time.Time // of the report
	listed bool      // the report had every group
	keeps  map[string]bool
	loses  map[string][]lostGroup
}

// lostGroup is a group that a team matches and an earlier team owns.
type lostGroup struct{ name, owner string }

func newOwnership(teams *health.Teams, report *health.Report) *ownership {
	o := &ownership{at: report.Time, listed: report.Listed, keeps: map[string]bool{}, loses: map[string][]lostGroup{}}
	for i := range report.Groups {
		group := &report.Groups[i]
		matching := slices.Collect(teams.MatchingGroup(report.Cluster, group.Name))
		if len(matching) == 0 || group.Dormant() {
			continue
		}
		owner := matching[0].Name
		o.keeps[owner] = true
		for _, later := range matching[1:] {
			o.loses[later.Name] = append(o.loses[later.Name], lostGroup{group.Name, owner})
		}
	}
	// A team may have its groups on another shard, and a catch-all may well have none.
	for _, name := range slices.Concat(unforeseenGroups, report.LeftOut) {
		o.keeps[teams.OfGroup(report.Cluster, name).Name] = true
	}
	return o
}

// updateOwnership reports whether it has looked at the cluster's groups again.
func (e *Evaluator) updateOwnership(c *cluster) bool {
	switch known := c.ownership; {
	case c.report == nil:
		return false
	case known != nil && known.listed == c.report.Listed && c.report.Time.Sub(known.at).Abs() < ownershipInterval:
		return false
	}
	c.ownership = newOwnership(e.rules.owners, c.report)
	return true
}

// isDisplaced says whether every live group that a team matches, on any cluster, goes to another team.
// It returns those groups if so.
func (e *Evaluator) isDisplaced(team string) (truth, []lostGroup) {
	var lost []lostGroup
	allPolled, allListed := true, true
	for _, name := range e.polled {
		o := e.cluster(name).ownership
		switch {
		case o == nil:
			allPolled = false
		case o.keeps[team]:
			return no, nil
		default:
			lost = append(lost, o.loses[team]...)
			allListed = allListed && o.listed
		}
	}
	switch {
	case allPolled && len(lost) > 0: // a cluster that cannot be read must not hide it for ever
		return yes, lost
	case allPolled && allListed:
		return no, nil
	}
	return unknown, nil
}

func displacedSummary(t *Team, lost []lostGroup) string {
	groups, owners := map[string]bool{}, map[string]bool{}
	for _, group := range lost {
		groups[group.name], owners[group.owner] = true, true
	}
	return fmt.Sprintf("The team gets no alerts about its groups. Every live group that %s matches (%s) belongs to a team that comes before it: %s.",
		t.File, text.Few(slices.Sorted(maps.Keys(groups)), maxNamed), text.Few(slices.Sorted(maps.Keys(owners)), maxNamed))
}
