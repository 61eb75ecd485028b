package route

import (
	"cmp"
	"math"
	"net/url"
	"slices"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/internal/text"
)

// Compose writes the message for a batch that has begun, in the newest words there are.
func (r *Router) Compose(to *Outbox, b *Batch) *notify.Message {
	var edit *notify.Edit
	if b.post != nil {
		edit = r.composePost(to, b)
	}
	if b.key.news == editNews {
		return &notify.Message{ID: b.ID, Receiver: to.Receiver, Edit: cmp.Or(edit, &notify.Edit{Only: true})}
	}
	m := &notify.Message{ID: b.ID, Receiver: to.Receiver, ExternalURL: r.config.ExternalURL, Others: b.others, Team: r.teamOf(b.debts[0].stage), Edit: edit}
	if slices.ContainsFunc(b.debts, func(d debt) bool { return r.teamOf(d.stage) != m.Team }) {
		m.Team = ""
	}
	m.Repeat = b.key.news == alert.ReminderNews || b.key.news == refreshNews
	listed := b.debts
	if b.key.news == alert.SummaryNews {
		mostSevereFirst := func(x, y debt) int {
			return cmp.Or(cmp.Compare(y.stage.Severity, x.stage.Severity), x.stage.FiredAt.Compare(y.stage.FiredAt))
		}
		listed = slices.SortedStableFunc(slices.Values(listed), mostSevereFirst)
		m.Missed, listed = len(listed), listed[:min(len(listed), notify.MaxMissed)]
	}
	m.Alerts = make([]notify.Alert, len(listed))
	for i, d := range listed {
		m.Alerts[i] = r.render(&d)
	}
	if m.Missed == 0 {
		slices.SortFunc(m.Alerts, worstFirst)
	}
	return m
}

// render returns a stage as a message has it.
func (r *Router) render(d *debt) notify.Alert {
	s, i := d.stage, d.stage.Incident()
	a := notify.Alert{Identity: s.Identity(), StartsAt: i.Began, Thread: d.thread, IncidentID: i.ID, Link: r.link(i.Subject)}
	if end := d.end; end != nil && d.news != alert.FiringNews {
		a.Summary, a.Recovered, a.EndsAt, a.EndedAfter = end.Outcome, end.Recovered, end.Cleared, end.ClearedAfter
		a.StartsAt = earliest(a.StartsAt, a.EndsAt) // The clock may have been set back.
		return a
	}
	a.Details, a.RunbookURL, a.Annotations, a.Earlier = r.describe(s), s.RunbookURL(), s.Annotations(), i.Earlier
	base := r.config.ExternalURL
	if base == "" {
		return a
	}
	if entry := s.RunbookEntry(a.Cause); a.RunbookURL == "" && entry != "" {
		a.RunbookURL = base + "/runbook#" + entry
	}
	if i.Previous != "" {
		a.PreviousLink = base + "/incident?" + url.Values{"id": {i.Previous}}.Encode()
	}
	if i.Topic != "" && !i.PerTopic {
		explain := text.Command("lagwatch", "explain", "--url", base, "--cluster", i.Cluster, "--group", i.Group)
		a.Steps = append(slices.Clip(a.Steps), wording.Step{Purpose: "Learn more", Command: explain})
	}
	return a
}

func (r *Router) link(s alert.Subject) string {
	base := r.config.ExternalURL
	if base == "" {
		return ""
	}
	page := base + "/group?" + url.Values{"cluster": {s.Cluster}, "name": {s.Group}, "topic": {s.Topic}}.Encode()
	if s.PerTopic {
		page = base + "/topic?" + url.Values{"cluster": {s.Cluster}, "name": {s.Topic}}.Encode()
	}
	if s.Topic != "" && len(page) <= notify.MaxLink {
		return page
	}
	if s.Cluster == "" {
		return base + "/alerts"
	}
	return base + "/alerts?" + url.Values{"cluster": {s.Cluster}}.Encode()
}

// worstFirst puts firing alerts first, then those that ended without recovering,
// and orders each by severity, the time left and the lag.
func worstFirst(a, b notify.Alert) int {
	order := func(a *notify.Alert) int {
		switch {
		case a.EndsAt.IsZero():
			return 0
		case !a.Recovered:
			return 1
		}
		return 2
	}
	return cmp.Or(
		cmp.Compare(order(&a), order(&b)), cmp.Compare(b.Severity, a.Severity),
		cmp.Compare(valueOr(a.Headroom, math.MaxInt64), valueOr(b.Headroom, math.MaxInt64)),
		cmp.Compare(valueOr(b.Lag, 0), valueOr(a.Lag, 0)),
		cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic),
	)
}

func valueOr[T any](value *T, absent T) T {
	if value == nil {
		return absent
	}
	return *value
}
