package web

import (
	"net/http"
	"strings"

	"lagwatch/app/web/burrow"
)

func (s *Site) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", s.sources.Metrics)
	routes.HandleFunc("GET /-/healthy", serveHealthy)
	routes.HandleFunc("GET /-/ready", s.serveReady)

	routes.Handle("GET /{$}", s.page("overview", "groups", s.overviewPage))
	routes.Handle("GET /group", s.page("group", "groups", s.groupPage))
	routes.Handle("GET /topics", s.page("topics", "topics", topicsPage))
	routes.Handle("GET /topic", s.page("topic", "topics", s.topicPage))
	routes.Handle("GET /alerts", s.page("alerts", "alerts", s.alertsPage))
	routes.Handle("GET /incidents", s.page("incidents", "incidents", s.incidentsPage))
	routes.Handle("GET /incident", s.page("incident", "incidents", s.incidentPage))
	routes.Handle("GET /post-mortem.md", s.download("post-mortem.md", "text/markdown", postMortemFile))
	routes.Handle("GET /offsets.csv", s.download("offsets.csv", "text/csv", offsetsFile))
	routes.Handle("GET /report", s.page("report", "report", s.reportPage))
	routes.Handle("GET /audit", s.page("audit", "audit", auditPage))
	silence := s.page("silence", "alerts", s.silencePage)
	routes.Handle("GET /silence", silence)
	routes.Handle("POST /silence", s.submitSilence(silence))
	routes.Handle("GET /runbook", s.page("runbook", "alerts", runbookPage))
	routes.Handle("GET /static/{file}", http.FileServerFS(files))

	routes.Handle("GET /api/v1/groups", s.list(listGroups, "group", "topic", "q", "status", "sort", "team"))
	routes.Handle("GET /api/v1/groups/topics", s.list(listConsumptions, "group", "topic", "team"))
	routes.Handle("GET /api/v1/groups/partitions", s.list(listPositions, "group", "topic", "team"))
	routes.Handle("GET /api/v1/groups/members", s.list(listMembers, "group", "topic", "team"))
	routes.Handle("GET /api/v1/topics", s.list(listTopics, "topic", "q", "sort", "team"))
	routes.Handle("GET /api/v1/topics/partitions", s.list(listLogs, "topic", "team"))
	routes.Handle("GET /api/v1/alerts", s.list(s.listAlerts, "group", "topic", "q", "state", "team"))
	routes.Handle("GET /api/v1/events", s.list(s.listEvents, "group", "topic", "q", "kind", "team"))
	routes.Handle("GET /api/v1/incidents", s.list(s.listIncidents, "group", "topic", "team", "q", "state", "since", "until"))
	routes.Handle("GET /api/v1/incidents/{id}", endpoint(s.getIncident))
	routes.Handle("GET /api/v1/report", s.list(s.listReport, "group", "team", "q", "since", "until"))
	routes.Handle("GET /api/v1/audit", s.list(listAudit, "outage", "load", "team", "q"))
	routes.Handle("GET /api/v1/receivers", s.list(s.listReceivers, "team"))
	routes.Handle("GET /api/v1/silences", endpoint(s.listSilences))
	routes.Handle("POST /api/v1/silences", s.asAdmin(s.addSilence))
	routes.Handle("DELETE /api/v1/silences/{id}", s.asAdmin(s.expireSilence))
	routes.Handle("GET /api/", endpoint(noSuchRoute))

	burrow.Register(routes, s.burrowState)
	return routes
}

func (s *Site) burrowState() burrow.State {
	st := s.current.Load()
	clusters := present(st.clusters, func(c cluster) burrow.Cluster { return burrow.Cluster{Name: c.name, Report: c.report} })
	return burrow.State{Ready: st.ready, PollInterval: st.pollInterval, Clusters: clusters}
}

func noSuchRoute(r *http.Request) (any, error) {
	lists := []string{"groups", "groups/topics", "groups/partitions", "groups/members", "topics", "topics/partitions", "alerts", "events", "incidents", "report", "audit", "receivers", "silences"}
	return nil, refuse(http.StatusNotFound, "there is nothing at %s; under /api/v1/ are %s, and a name goes in the query, as in /api/v1/groups?group=NAME",
		r.URL.Path, strings.Join(lists, ", "))
}
