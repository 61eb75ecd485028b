package alerting

import (
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

func logFaults(teams route.Teams, log zerolog.Logger) {
	for _, t := range teams {
		if t.Fault != "" {
			log.Error().Str("error", text.Line(t.Fault)).Msg("a team file is broken. " + t.Consequence())
		}
	}
}

// teamLog warns once for each configuration of teams that overlap, and of a max_delay that a group cannot meet.
type teamLog struct {
	teams  *health.Teams
	due    map[string]time.Time // by cluster
	warned map[teamWarning]bool
}

type teamWarning struct{ cluster, kind, team, other string }

func newTeamLog(teams *health.Teams) teamLog {
	return teamLog{teams, map[string]time.Time{}, map[teamWarning]bool{}}
}

func (l teamLog) review(report *health.Report, log zerolog.Logger) {
	if l.teams == nil || !report.Listed || report.Time.Before(l.due[report.Cluster]) {
		return
	}
	l.due[report.Cluster] = report.Time.Add(shadowInterval)
	var groups, topics []string
	for i := range report.Groups {
		groups = append(groups, report.Groups[i].Name)
		l.reviewMaxDelay(report.Cluster, &report.Groups[i], log)
	}
	for i := range report.Topics {
		topics = append(topics, report.Topics[i].Name)
	}
	for _, o := range alert.Overlaps(l.teams, report.Cluster, groups, topics) {
		if l.isNew(teamWarning{report.Cluster, o.Kind, o.Owner, o.Later}) {
			log.Warn().Str("cluster", report.Cluster).Msg(o.String())
		}
	}
}

func (l teamLog) reviewMaxDelay(cluster string, group *health.Group, log zerolog.Logger) {
	for i := range group.Topics {
		allowance := group.Topics[i].Allowance
		if group.MaxDelay > 0 && allowance > group.MaxDelay && l.isNew(teamWarning{cluster: cluster, team: group.Team}) {
			log.Warn().Str("cluster", cluster).Str("team", group.Team).Str("group", text.Line(group.Name)).
				Msgf("max_delay is %s, less than this group's gap between commits plus two polls, so it is allowed %s", text.Span(group.MaxDelay), text.Span(allowance))
		}
	}
}

func (l teamLog) isNew(w teamWarning) bool {
	known := l.warned[w]
	l.warned[w] = true
	return !known
}
