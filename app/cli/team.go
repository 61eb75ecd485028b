package cli

import (
	"errors"
	"slices"

	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// checkTeam refuses a team that the configuration does not have.
func (q Query) checkTeam() error {
	var names []string
	for _, team := range q.Teams.All() {
		names = append(names, team.Name)
	}
	switch {
	case q.Team == "":
		return nil
	case len(names) == 0:
		return errors.New("--team: no team is configured; give the --config file that has the teams")
	case q.Team != view.NoTeam && !slices.Contains(names, q.Team):
		return asError(notFound("--team: team", []string{q.Team}, names, "is not in the configuration", ""))
	}
	return nil
}

// groupsOfTeam returns the report with only the groups that the query's team owns.
func (q Query) groupsOfTeam(report *health.Report) *health.Report {
	if q.Team == "" {
		return report
	}
	narrowed := *report
	narrowed.Groups = slices.DeleteFunc(slices.Clone(report.Groups), func(g health.Group) bool { return !view.OwnedBy(q.Team, g.Team) })
	return &narrowed
}

// topicsOfTeam returns the report with only the topics of the query's team.
func (q Query) topicsOfTeam(report *health.Report) *health.Report {
	if q.Team == "" {
		return report
	}
	narrowed, measured := *report, *report.Report
	isOfTeam := view.TopicsOf(q.Team, report)
	measured.Topics = slices.DeleteFunc(slices.Clone(report.Topics), func(t logs.Topic) bool { return !isOfTeam(t.Name) })
	narrowed.Report = &measured
	return &narrowed
}

func (s *Source) ofTeam(reports []*health.Report) (narrowed []*health.Report) {
	for _, report := range reports {
		narrowed = append(narrowed, s.query.groupsOfTeam(report))
	}
	return narrowed
}
