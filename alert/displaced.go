package alert

import (
	"cmp"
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
	// matching has the teams that match each group. The next look takes it over, so that only new names meet every pattern.
	matching map[string][]*health.Team
}

// lostGroup is a group that a team matches and an earlier team owns.
type lostGroup struct{ name, owner string }

// newOwnership matches a report's groups against the teams. Last is the previous result for the same teams, or nil.
func newOwnership(teams *health.Teams, report *health.Report, last *ownership) *ownership {
	o := &ownership{at: report.Time, listed: report.Listed, keeps: map[string]bool{}, loses: map[string][]lostGroup{}}
	o.matching, last = map[string][]*health.Team{}, cmp.Or(last, &ownership{})
	teamsOf := func(group string) []*health.Team {
		matching, known := last.matching[group]
		if !known {
			matching = slices.Collect(teams.MatchingGroup(report.Cluster, group))
		}
		o.matching[group] = matching
		return matching
	}
	for i := range report.Groups {
		group := &report.Groups[i]
		matching := teamsOf(group.Name)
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
		if matching := teamsOf(name); len(matching) > 0 {
			o.keeps[matching[0].Name] = true
		}
	}
	return o
}

// updateOwnership looks at the cluster's groups again, if that is due.
func (e *Evaluator) updateOwnership(c *cluster) {
	if c.report == nil || len(e.rules.files) == 0 {
		return
	}
	known := c.ownership
	isCurrent := known != nil && known.listed == c.report.Listed && c.report.Time.Sub(known.at).Abs() < ownershipInterval
	if !isCurrent {
		c.ownership = newOwnership(e.rules.owners, c.report, known)
	}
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
