package web

import (
	"net/url"
	"slices"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/lag"
)

// accepts applies the filter to an alert or an event. A search looks in its
// names and in what it is called.
func (f filter) accepts(clusterName, group, topic, called string) bool {
	ofGroup := f.group.Value == group && topic != "" // an alert about the cluster has no topic
	// An alert about a receiver has no cluster, and concerns them all.
	inScope := clusterName == "" || slices.ContainsFunc(f.scope, func(c cluster) bool { return c.name == clusterName })
	return (!f.group.Known || ofGroup) && (f.topic == "" || f.topic == topic) && inScope &&
		(f.finds(group) || f.finds(topic) || f.finds(called))
}

func (f filter) selectsAlert(a *notify.Identity, _ alert.State) bool {
	return (!a.PerTopic || !f.group.Known) && f.accepts(a.Cluster, a.Group, a.Topic, a.Name)
}

// alerts returns one page of them, gravest first.
func (s *Site) alerts(f filter, query url.Values, parameter string, rows int) section[route.View] {
	return s.findAlerts(f.selectsAlert, query, parameter, rows)
}

func (s *Site) findAlerts(selects route.Selector, query url.Values, parameter string, rows int) section[route.View] {
	alerts, total := s.sources.Alerts.Find(selects, 0, rows)
	p := newPager(query, parameter, rows, total)
	if p.Offset > 0 {
		alerts, _ = s.sources.Alerts.Find(selects, p.Offset, rows)
	}
	return section[route.View]{alerts, p}
}

// events lists the newest first.
func (s *Site) events(f filter) []*lag.Event {
	return s.sources.Store.Events(func(e *lag.Event) bool { return f.accepts(e.Cluster, e.Group, e.Topic, string(e.Kind)) })
}

// incidents are the alerts and events of a page.
type incidents struct {
	Alerts section[route.View]
	Events section[*lag.Event]
}

type alertList struct {
	incidents
	Silences section[route.Silence]
}

func (s *Site) alertsPage(req request) (any, error) {
	return alertList{
		incidents: incidents{
			Alerts: s.alerts(req.filter, req.query, "page", pageRows),
			Events: newSection(req.query, "events", sideRows, s.events(req.filter)),
		},
		Silences: newSection(req.query, "silences", sideRows, s.sources.Alerts.Silences()),
	}, nil
}
