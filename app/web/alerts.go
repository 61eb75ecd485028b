package web

import (
	"net/url"
	"slices"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
)

// accepts is TakesSubject for an alert or an event. It leaves out those of a cluster that is no longer configured.
func (f filter) accepts(clusterName, group, topic string) bool {
	isConfigured := clusterName == "" || slices.ContainsFunc(f.chosen, func(c cluster) bool { return c.name == clusterName })
	return isConfigured && f.TakesSubject(clusterName, group, topic)
}

// takesAlert applies all of the filter but its search.
func (f filter) takesAlert(a *notify.Identity) bool {
	return f.ownedBy(a.Team()) && (!a.PerTopic || !f.Group.Known) && f.accepts(a.Cluster, a.Group, a.Topic)
}

func (f filter) selectsAlert(a *notify.Identity, state alert.State) bool {
	return f.takesAlert(a) && f.findsAlert(a, state, "")
}

func (f filter) findsAlert(a *notify.Identity, state alert.State, summary string) bool {
	return len(f.Search) == 0 || f.Search.FindsIn(a.Name, a.Group, a.Topic, a.Cluster, a.Severity.String(), string(state), a.FailingReceiver(), summary)
}

// findsEvent also finds a loss by the alert that tells of it.
func (f filter) findsEvent(e *health.Event) bool {
	return f.Search.Finds(func(word string) bool {
		return view.InName(word, e.Group, e.Topic, e.Cluster, string(e.Kind), eventLabel(e), eventSeverity(e).String()) ||
			e.Kind == health.Loss && view.InName(word, notify.LossName) || view.InName(word, wording.Event(e))
	})
}

func eventLabel(e *health.Event) string {
	if e.Kind == health.Loss && e.Possible {
		return "Possible loss"
	}
	return label(e.Kind)
}

func eventSeverity(e *health.Event) notify.Severity {
	switch {
	case e.Kind == health.Rewind:
		return notify.Info
	case e.Kind == health.Loss && !e.Possible:
		return notify.Critical
	}
	return notify.Warning
}

// selectsSilence keeps one that can apply to a cluster in scope. One for a cluster
// that this daemon lacks is kept too, or no page would offer to end it.
func (req request) selectsSilence(s route.Silence) bool {
	admitted := func(c cluster) bool { return s.Admits(c.name) }
	inScope := slices.ContainsFunc(req.chosen, admitted) || !slices.ContainsFunc(req.clusters, admitted)
	shown := append(present(s.Matchers, route.Matcher.String), s.ID, s.CreatedBy, s.Comment)
	return inScope && req.Search.FindsIn(shown...)
}

// alerts returns one page of the alerts, gravest first, with one row for the stages of an incident.
func (s *Site) alerts(f filter, query url.Values, parameter string, rows int) section[route.View] {
	var id notify.Identity
	selects := func(a *alert.Stage) bool {
		id = a.Identity()
		return f.takesAlert(&id) && f.findsAlert(&id, a.State(), a.Words.Summary)
	}
	return pageOfAlerts(s.sources.Alerts.FindByIncident, selects, query, parameter, rows)
}

func (s *Site) findAlerts(selects route.Selector, query url.Values, parameter string, rows int) section[route.View] {
	return pageOfAlerts(s.sources.Alerts.Find, selects, query, parameter, rows)
}

func pageOfAlerts[Selector any](find func(Selector, int, int) ([]route.View, int), selects Selector, query url.Values, parameter string, rows int) section[route.View] {
	alerts, total := find(selects, 0, rows)
	p := newPager(query, parameter, rows, total)
	if p.Offset > 0 {
		alerts, _ = find(selects, p.Offset, rows)
	}
	return section[route.View]{alerts, p}
}

// events lists the newest first.
func (s *Site) events(f filter) []*health.Event {
	return s.sources.Store.Events(func(e *health.Event) bool {
		return f.accepts(e.Cluster, e.Group, e.Topic) && f.takesGroup(e.Cluster, e.Group) && f.findsEvent(e)
	})
}

type alertsAndEvents struct {
	Alerts section[route.View]
	Events section[*health.Event]
}

type alertList struct {
	alertsAndEvents
	Silences section[route.Silence]
}

func (s *Site) alertsPage(req request) (any, error) {
	silences := slices.DeleteFunc(s.sources.Alerts.Silences(), func(s route.Silence) bool { return !req.selectsSilence(s) })
	return alertList{
		alertsAndEvents: alertsAndEvents{
			Alerts: s.alerts(req.filter, req.query, "page", pageRows),
			Events: newSection(req.query, "events", sideRows, s.events(req.filter)),
		},
		Silences: newSection(req.query, "silences", sideRows, silences),
	}, nil
}
