package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/app/view"
)

// reportPeriod is what a report covers by default.
const reportPeriod = 30 * 24 * time.Hour

// parsePeriod reads since and until. Each is a time, or how long before now.
func parsePeriod(query url.Values, now time.Time) (p history.Period, err error) {
	if p.Since, err = parseMoment(query, "since", now); err != nil {
		return p, err
	}
	if p.Until, err = parseMoment(query, "until", now); err == nil && !p.Until.IsZero() && !p.Since.Before(p.Until) {
		err = refuse(http.StatusBadRequest, "since must be before until")
	}
	return p, err
}

func parseMoment(query url.Values, name string, now time.Time) (time.Time, error) {
	value := strings.TrimSpace(query.Get(name))
	if value == "" {
		return time.Time{}, nil
	}
	if ago, err := model.ParseDuration(value); err == nil {
		return now.Add(-time.Duration(ago)), nil
	}
	at, err := time.Parse(time.RFC3339, value)
	if err != nil {
		return at, refuse(http.StatusBadRequest, "%s is %q, and must be a time such as 2030-01-31T22:00:00Z, or how long ago, such as 24h or 7d", name, value)
	}
	return at.UTC(), nil
}

// incidentQuery reads team, state, since and until, beside the parameters of every list.
func (req request) incidentQuery() (engine.IncidentQuery, error) {
	state, err := choice(req.query, "state", "all", "open", "ended")
	if err != nil {
		return engine.IncidentQuery{}, err
	}
	period, err := parsePeriod(req.query, time.Now())
	chosen, code := req.query.Get("cluster"), strings.ReplaceAll(req.search, " ", "_") // pages show a cause with spaces
	selects := func(b *history.IndexEntry) bool {
		switch {
		case state != "all" && b.Ended.IsZero() != (state == "open"), !b.Overlaps(period):
		case chosen != "" && b.Cluster != "" && b.Cluster != chosen, !req.ownedBy(b.Team):
		case req.group.Known && (b.Group != req.group.Value || b.Topic == ""), req.topic != "" && b.Topic != req.topic:
		default:
			return strings.Contains(b.Words, req.search) || strings.Contains(b.Words, code) || b.ID == req.search ||
				req.finds(b.Group) || req.finds(b.Topic) || req.finds(b.Team) || req.finds(b.Cluster)
		}
		return false
	}
	return engine.IncidentQuery{Group: req.group, Selects: selects}, err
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

// report reads group, team, q, since and until.
func (s *Site) report(req request) ([]history.Row, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	period, err := parsePeriod(req.query, now)
	if err != nil {
		return nil, err
	}
	if period.Until.IsZero() || period.Until.After(now) {
		period.Until = now
	}
	if period.Since.IsZero() {
		period.Since = period.Until.Add(-reportPeriod)
	}
	if !period.Since.Before(period.Until) {
		return nil, refuse(http.StatusBadRequest, "since must be in the past")
	}
	chosen := req.query.Get("cluster")
	rows, err := s.sources.Alerts.Report(req.ctx, period)
	return slices.DeleteFunc(rows, func(r history.Row) bool {
		return chosen != "" && r.Cluster != chosen || !req.ownedBy(r.Team) || req.group.Known && r.Group != req.group.Value || !req.finds(r.Group)
	}), err
}

func (s *Site) listReport(req request, w window) (any, int, error) {
	rows, err := s.report(req)
	return cut(rows, w), len(rows), err
}
