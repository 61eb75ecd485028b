package web

import (
	"math"

	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/app/view"
)

// latestIncidents returns the few that a group's page shows, and whether it has more.
func (s *Site) latestIncidents(req request, g groupRef) (latest section[view.Incident], hasMore bool, _ error) {
	onItsCluster := func(b *history.IndexEntry) bool { return b.Topic != "" && b.Cluster == g.cluster.name }
	found, err := s.sources.Alerts.LatestIncidents(req.ctx, g.Name, onItsCluster, sideRows+1)
	shown := present(found[:min(sideRows, len(found))], view.NewIncident)
	return newSection(nil, "incidents", sideRows, shown), len(found) > sideRows, err
}

type incidentList struct{ Incidents section[view.Incident] }

func (s *Site) incidentsPage(req request) (any, error) {
	q, err := req.incidentQuery()
	if err != nil {
		return nil, err
	}
	asked := newPager(req.query, "page", pageRows, engine.MaxIncidents*2)
	found, total, err := s.sources.Alerts.FindIncidents(req.ctx, q, asked.Offset, pageRows)
	p := newPager(req.query, "page", pageRows, total)
	if isPastTheEnd := p.Offset != asked.Offset; isPastTheEnd && err == nil {
		found, _, err = s.sources.Alerts.FindIncidents(req.ctx, q, p.Offset, pageRows)
	}
	return incidentList{section[view.Incident]{present(found, view.NewIncident), p}}, err
}

type incidentDetail struct {
	view.Incident
	Chart     *chart // nil if it has no curve
	RangeRows section[view.MissedRange]
}

func (s *Site) incidentPage(req request) (any, error) {
	record, err := s.incident(req.ctx, req.query.Get("id"))
	if err != nil {
		return nil, err
	}
	page := incidentDetail{Incident: view.NewIncident(record)}
	if len(record.Curve) > 1 {
		page.Chart = new(newChart(curveSamples(record.Curve), []history.IndexEntry{history.EntryOf(record)}, record.Changes, math.MaxInt64, req.now))
	}
	page.RangeRows = newSection(req.query, "page", pageRows, page.Ranges())
	return &page, nil
}

func (s *Site) reportPage(req request) (any, error) {
	rows, err := s.report(req)
	return newSection(req.query, "page", pageRows, rows), err
}
