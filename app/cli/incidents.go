package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/alert/route"
	"lagwatch/alert/wording"
	"lagwatch/app/postmortem"
	"lagwatch/app/view"
	"lagwatch/internal/text"
)

// Alerts prints what is pending or firing.
func (c Console) Alerts(ctx context.Context, d Daemon, filter view.Filter, format Format) error {
	return listing[route.View]{
		path: "alerts", empty: "No alert is pending or firing.",
		fields:  []string{"name", "severity", "state", "cluster", "group", "topic", "since", "fired_at", "clearing", "held_back_by", "silenced_by", "summary"},
		columns: []column{words("ALERT"), words("SEVERITY"), words("STATE"), words("CLUSTER"), words("GROUP"), words("TOPIC"), words("SINCE (UTC)"), words("SUMMARY")},
		cells: func(a *route.View) []string {
			return []string{a.Name, a.Severity.String(), alertState(a), a.Cluster, a.Group, a.Topic, utc(a.Since), a.Summary}
		},
	}.print(ctx, c, d, filter, format)
}

func alertState(a *route.View) string {
	switch {
	case a.SilencedBy != "":
		return string(a.State) + ", silenced"
	case a.Muted:
		return string(a.State) + ", muted"
	case a.HeldBackBy != "":
		return string(a.State) + ", held back"
	case a.Clearing:
		return string(a.State) + ", clearing"
	}
	return string(a.State)
}

// Incidents prints the incidents on record.
func (c Console) Incidents(ctx context.Context, d Daemon, filter view.Filter, format Format) error {
	return listing[view.Incident]{
		path: "incidents", empty: "No incident is on record for that time. --since looks further back.",
		fields: []string{
			"id", "cluster", "group", "topic", "team", "alerts", "severity", "cause", "began", "alerted", "ended", "recovered",
			"peak_lag", "peak_lag_seconds", "lost", "skipped", "possibly_lost", "told",
		},
		columns: []column{
			words("ID"), words("BEGAN (UTC)"), figures("LASTED"), words("STATE"), words("SEVERITY"), words("CLUSTER"), words("GROUP"), words("TOPIC"),
			words("CAUSE"), figures("MISSED"), words("ALERTS"),
		},
		cells: func(i *view.Incident) []string {
			return []string{
				i.ID, utc(i.Began), lasted(i), incidentState(i), i.Severity.String(), i.Cluster, i.Group, i.Topic,
				i.Cause, missed(i.Loss), strings.Join(i.Alerts, ", "),
			}
		},
	}.print(ctx, c, d, filter, format)
}

// PostMortem prints one incident: in Markdown, as the API's JSON, or its ranges of offsets as CSV.
func (c Console) PostMortem(ctx context.Context, d Daemon, id string, format Format) error {
	var answer json.RawMessage
	if err := d.Get(ctx, "/api/v1/incidents/"+url.PathEscape(id), &answer); err != nil {
		return err
	}
	var incident view.IncidentWithCurve
	if err := json.Unmarshal(answer, &incident); err != nil {
		return fmt.Errorf("the daemon's answer cannot be read: %w", err)
	}
	p := c.printer()
	switch format {
	case JSON:
		p.put(text.JSON(string(answer)) + "\n")
	case CSV:
		if incident.LacksRanges() {
			c.note("A loss is left out. %s", wording.NoRanges)
		}
		p.put(postmortem.Offsets(&incident.Incident))
	default:
		p.put(postmortem.Markdown(&incident, time.Now()))
	}
	return p.Flush()
}

// lasted is the time until the recovery, or until now.
func lasted(i *view.Incident) string {
	span := text.Span(i.Duration(time.Now()))
	if !i.ClearedAfter.IsZero() {
		return "up to " + span
	}
	return span
}

func incidentState(i *view.Incident) string {
	switch {
	case i.Clearing():
		return "clearing"
	case i.Ended == nil:
		return "open"
	case i.Recovered:
		return "resolved"
	}
	return "ended"
}

// missed is the most offsets that a group never received.
func missed(l alert.Loss) string { return strconv.FormatInt(l.AtMost(), 10) }

// Report prints how each group did over a period.
func (c Console) Report(ctx context.Context, d Daemon, filter view.Filter, format Format) error {
	return listing[history.Row]{
		path: "report", empty: "No group is on record for that time.",
		fields: []string{"cluster", "group", "team", "since", "until", "on_time", "late_seconds", "not_watched", "incidents", "lost", "skipped", "possibly_lost"},
		columns: []column{
			words("CLUSTER"), words("GROUP"), words("TEAM"), figures("ON TIME"), figures("LATE"), figures("INCIDENTS"), figures("MISSED"), figures("NOT WATCHED"),
		},
		cells: func(r *history.Row) []string {
			return []string{
				r.Cluster, r.Group, r.Team, orUnknown(r.OnTime, finePercent), orUnknown(r.Late, text.Span), strconv.Itoa(r.Incidents), missed(r.Loss), finePercent(r.NotWatched),
			}
		},
	}.print(ctx, c, d, filter, format)
}

func finePercent(share float64) string { return percentDown(share, 2) }
