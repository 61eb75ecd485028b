package web

import (
	"net/url"
	"slices"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/lag"
)

// accepts applies the filter to an alert or an event. A search looks in its
// names and in what it is called.
func (f filter) accepts(clusterName, group, topic, called string) bool {
	return slices.ContainsFunc(f.scope, func(c cluster) bool { return c.name == clusterName }) &&
		(!f.group.Known || f.group.Value == group) && (f.topic == "" || f.topic == topic) &&
		(f.finds(group) || f.finds(topic) || f.finds(called))
}

// alerts lists the gravest first.
func (s *Site) alerts(f filter) []alert.Alert {
	return slices.DeleteFunc(s.sources.Alerts.Alerts(), func(a alert.Alert) bool {
		return !f.accepts(a.Cluster, a.Group, a.Topic, a.Name)
	})
}

// events lists the newest first.
func (s *Site) events(f filter) []*lag.Event {
	return s.sources.Store.Events(func(e *lag.Event) bool { return f.accepts(e.Cluster, e.Group, e.Topic, string(e.Kind)) })
}

// pickAlerts applies the state parameter.
func pickAlerts(alerts []alert.Alert, query url.Values) ([]alert.Alert, error) {
	state, err := choice(query, "state", "all", string(alert.Firing), string(alert.Pending))
	return slices.DeleteFunc(alerts, func(a alert.Alert) bool { return state != "all" && state != string(a.State) }), err
}

// countCalling counts the alerts that call for someone.
func countCalling(alerts []alert.Alert) int {
	calling := 0
	for i := range alerts {
		if a := &alerts[i]; a.State == alert.Firing && a.Severity != notify.Info && a.SilencedBy == "" && a.HeldBackBy == "" {
			calling++
		}
	}
	return calling
}

// incidents are the alerts and events of a page.
type incidents struct {
	Alerts section[alert.Alert]
	Events section[*lag.Event]
}

type alertList struct {
	incidents
	Calling   int
	Receivers []notify.Status
	Silences  section[alert.Silence]
}

func (s *Site) alertsPage(req request) (any, error) {
	alerts := s.alerts(req.filter)
	return alertList{
		incidents: incidents{
			Alerts: newSection(req.query, "page", pageRows, alerts),
			Events: newSection(req.query, "events", sideRows, s.events(req.filter)),
		},
		Calling:   countCalling(alerts),
		Receivers: s.sources.Alerts.Receivers(),
		Silences:  newSection(req.query, "silences", sideRows, s.sources.Alerts.Silences()),
	}, nil
}
