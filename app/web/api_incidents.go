package web

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/app/view"
	"lagwatch/collector/health"
)

// reportPeriod is what a report covers by default.
const reportPeriod = 30 * 24 * time.Hour

// incidentQuery reads state, beside the filter.
func (req request) incidentQuery() (engine.IncidentQuery, error) {
	state, err := choice(req.query, "state", "all", "open", "ended")
	period, _ := req.Period(req.now) // The request has checked it.
	selects := func(b *history.IndexEntry) bool {
		isInState := state == "all" || b.Ended.IsZero() == (state == "open")
		return isInState && b.Overlaps(period) && req.takesIncident(b) && req.Search.Finds(func(word string) bool { return incidentShows(b, word) })
	}
	return engine.IncidentQuery{Group: req.Group, Selects: selects}, err
}

// takesIncident is the one test for the list and the report, so that each count opens what it counted.
func (f filter) takesIncident(b *history.IndexEntry) bool {
	return f.TakesSubject(b.Cluster, b.Group, b.Topic) && f.takesIncidentOf(b)
}

func incidentShows(b *history.IndexEntry, word string) bool {
	const besideUnknown = "cause" // The list writes "cause unknown".
	hasUnknownCause := strings.HasSuffix(b.Words, " "+health.UnknownCause.String())
	inCause := hasUnknownCause && strings.HasPrefix(besideUnknown, word)
	return inCause || strings.Contains(b.Words, word) || strings.HasPrefix(b.ID, word) || strings.HasPrefix(b.State(), word) ||
		view.InName(word, b.Group, b.Topic, b.Team, b.Cluster)
}

func (s *Site) listIncidents(req request, w window) (any, int, error) {
	q, err := req.incidentQuery()
	if err != nil {
		return nil, 0, err
	}
	found, total, err := s.sources.Alerts.FindIncidents(req.ctx, q, w.Offset, w.Limit)
	return present(found, view.NewIncident), total, err
}

func (s *Site) incident(ctx context.Context, id string) (*alert.Incident, error) {
	found, err := s.sources.Alerts.Incident(ctx, id)
	if found == nil && err == nil {
		err = refuse(http.StatusNotFound, "no incident has the id %q; it may be older than the record, or on another shard", id)
	}
	return found, err
}

func (s *Site) getIncident(r *http.Request) (any, error) {
	found, err := s.incident(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return view.NewIncidentWithCurve(found), nil
}

// report covers the scope's period, up to now at the latest.
func (s *Site) report(req request) ([]history.Row, error) {
	now := req.now.UTC().Truncate(time.Millisecond)
	period, _ := req.Period(now) // The request has checked it.
	if period.Until.IsZero() || period.Until.After(now) {
		period.Until = now
	}
	if period.Since.IsZero() {
		period.Since = period.Until.Add(-reportPeriod)
	}
	if !period.Since.Before(period.Until) {
		return nil, refuse(http.StatusBadRequest, "since must be in the past")
	}
	rows, err := s.sources.Alerts.Report(req.ctx, period, req.takesIncident)
	return slices.DeleteFunc(rows, func(r history.Row) bool {
		isOfGroup := !req.Group.Known || r.Group == req.Group.Value
		return !isOfGroup || !req.TakesCluster(r.Cluster) || !req.ownedBy(r.Team) || !req.Search.FindsIn(r.Group, r.Team, r.Cluster)
	}), err
}

func (s *Site) listReport(req request, w window) (any, int, error) {
	rows, err := s.report(req)
	return cut(rows, w), len(rows), err
}
