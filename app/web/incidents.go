package web

import (
	"math"
	"net/url"

	"lagwatch/alert/engine"
	"lagwatch/alert/incident"
	"lagwatch/collector/health"
)

func (s *Site) findIncidents(selects engine.IncidentSelector, query url.Values, parameter string, rows int) (section[incident.Incident], error) {
	asked := newPager(query, parameter, rows, engine.MaxIncidents*2)
	found, total, err := s.sources.Alerts.FindIncidents(selects, asked.Offset, rows)
	p := newPager(query, parameter, rows, total)
	if err == nil && p.Offset != asked.Offset { // past the end
		found, _, err = s.sources.Alerts.FindIncidents(selects, p.Offset, rows)
	}
	return section[incident.Incident]{found, p}, err
}

func ofGroup(g groupRef) engine.IncidentSelector {
	return func(b *incident.IndexEntry) bool {
		return b.Group == g.Name && b.Topic != "" && b.Cluster == g.cluster.name
	}
}

type incidentList struct{ Incidents section[incident.Incident] }

func (s *Site) incidentsPage(req request) (any, error) {
	selects, err := req.incidentSelector()
	if err != nil {
		return nil, err
	}
	found, err := s.findIncidents(selects, req.query, "page", pageRows)
	return incidentList{found}, err
}

type incidentDetail struct {
	*incident.Record
	Chart    *chart // nil if it has no curve
	Ranges   section[rangeRow]
	Unranged bool // a loss was recorded without its offsets
}

type rangeRow struct {
	health.Range
	Possible bool
}

// Last is the last offset in the range.
func (r rangeRow) Last() int64 { return r.To - 1 }

// Offsets counts them.
func (r rangeRow) Offsets() int64 { return r.To - r.From }

func (s *Site) incidentPage(req request) (any, error) {
	record, err := s.incident(req.query.Get("id"))
	if err != nil {
		return nil, err
	}
	page := incidentDetail{Record: record}
	if len(record.Curve) > 1 {
		page.Chart = new(newChart(curveSamples(record.Curve), []incident.IndexEntry{record.IndexEntry()}, math.MaxInt64, req.now))
	}
	var ranges []rangeRow
	for _, loss := range record.Losses {
		page.Unranged = page.Unranged || len(loss.Ranges) == 0
		ranges = append(ranges, present(loss.Ranges.List(), func(r health.Range) rangeRow { return rangeRow{r, loss.Possible} })...)
	}
	page.Ranges = newSection(req.query, "page", pageRows, ranges)
	return page, nil
}

func (s *Site) reportPage(req request) (any, error) {
	rows, err := s.report(req)
	return newSection(req.query, "page", pageRows, rows), err
}
