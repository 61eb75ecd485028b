package alert

import (
	"maps"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

const teamFileBroken = "TeamFileBroken"

// teamFileRule is tested by stepTeamFiles, and holds for no report.
func teamFileRule() rule {
	return rule{
		name: teamFileBroken, severity: notify.Warning, once: true, ofCluster: true,
		advice:    "Mend the file, try it with lagwatch check --offline, and reload.",
		cleared:   "The file was mended or removed.",
		condition: condition{test: never},
	}
}

const (
	displacedAdvice  = "Narrow the groups of the team that comes first. lagwatch check --route GROUP names its file."
	displacedCleared = "Other teams no longer take all of its groups."
)

// stepTeamFiles keeps one alert for each team file that is broken, or whose groups all go to other teams.
func (e *Evaluator) stepTeamFiles(now time.Time) {
	open := map[string]*Alert{} // by file
	for _, a := range e.cluster(noCluster).alerts[health.Subject{}] {
		if a.Name == teamFileBroken && a.State() != Resolved {
			open[a.Labels[notify.TeamFileLabel]] = a
		}
	}
	for _, t := range e.rules.files {
		e.stepTeamFile(t, open[t.File], now)
		delete(open, t.File)
	}
	for _, file := range slices.Sorted(maps.Keys(open)) {
		e.end(open[file], now, open[file].rule.cleared, true)
	}
}

// stepTeamFile takes the file's alert, or nil if it has none.
func (e *Evaluator) stepTeamFile(t *Team, a *Alert, now time.Time) {
	displaced, lost := e.isDisplaced(t.Name)
	if a != nil && a.Displaced && t.Fault == "" && displaced == no {
		e.end(a, now, displacedCleared, true)
	}
	if a != nil && !a.Displaced && t.Fault == "" {
		// The file is mended. If it now gets no groups, that is news and needs an alert of its own.
		e.end(a, now, a.rule.cleared, true)
		a = nil
	}
	switch {
	case t.Fault != "":
		e.fireTeamFile(t, a, t.Consequence()+" "+t.Fault, now)
	case displaced == yes:
		e.fireTeamFile(t, a, displacedSummary(t, lost), now)
	}
}

// fireTeamFile starts the file's alert if a is nil, and otherwise brings its text up to date.
func (e *Evaluator) fireTeamFile(t *Team, a *Alert, summary string, now time.Time) {
	r := e.selfRule(teamFileBroken)
	switch {
	case r == nil, a != nil && a.Summary == summary:
		return
	case a == nil:
		id := notify.Identity{Name: r.name, Severity: r.severity, Labels: r.selfLabels(notify.TeamFileLabel, t.File, t.Name)}
		a = &Alert{Identity: id, Since: now, rule: r}
		e.fireSelfAlert(a, now)
	}
	e.touch(a)
	a.Details, a.Advice, a.Displaced = notify.Details{Summary: summary, At: now}, r.advice, t.Fault == ""
	if a.Displaced {
		a.Advice = displacedAdvice
	}
}
