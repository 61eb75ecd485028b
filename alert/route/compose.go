package route

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/internal/text"
)

// announce tells a receiver of a batch's news.
func (r *Router) announce(b *batch, now time.Time) *notify.Message {
	m := r.compose(b, b.news, now)
	m.Others = len(b.known)
	open := map[string]bool{}
	for _, e := range slices.Concat(b.known, b.news) {
		if told := e.notice(b.receiver); told != nil {
			open[told.Incident] = true
		}
	}
	for _, told := range m.Alerts {
		if !open[told.Incident] {
			open[told.Incident] = true // so that it is closed once
			m.Closed = append(m.Closed, told.Incident)
		}
	}
	r.lastSent[b.channel] = now
	return m
}

// remind repeats all of a batch's alerts together, once the oldest is due.
func (r *Router) remind(b *batch, now time.Time) *notify.Message {
	m := r.compose(b, b.reminders, now)
	m.Repeat, m.Others = true, len(b.known)-len(b.reminders)
	return m
}

// compose writes a message, and records that its receiver has been told.
func (r *Router) compose(b *batch, entries []*Entry, now time.Time) *notify.Message {
	m := r.newMessage(b.receiver, len(entries))
	m.Team = b.team
	owner := r.receivers[b.receiver].Owner()
	for _, e := range entries {
		next, firing := Notice{Receiver: b.receiver, Owner: owner, At: now, Message: m.ID, Incident: m.ID}, e.State() == alert.Firing
		if told := e.notice(b.receiver); told != nil {
			next.Incident, firing = cmp.Or(told.Incident, m.ID), firing || told.Owed && e.IsLoss()
		}
		e.Notices = slices.DeleteFunc(e.Notices, func(n Notice) bool { return n.Receiver == b.receiver })
		if firing {
			e.Notices = append(e.Notices, next)
		}
		told := r.told(e, next.Incident, firing)
		m.Alerts = append(m.Alerts, told)
		r.mirrors[b.receiver].note(e, told)
		r.touch(e)
	}
	slices.SortFunc(m.Alerts, worstFirst)
	return m
}

func (r *Router) newMessage(receiver string, size int) *notify.Message {
	return &notify.Message{ID: notify.NewID(), Receiver: receiver, ExternalURL: r.config.ExternalURL, Alerts: make([]notify.Alert, 0, size)}
}

// told returns the alert as a message tells it, with the newest details there are.
func (r *Router) told(e *Entry, incident string, firing bool) notify.Alert {
	told := notify.Alert{Identity: e.Identity, StartsAt: e.Since, Incident: incident, IncidentID: e.IncidentID, Link: r.link(e)}
	if !firing {
		told.Summary, told.EndsAt, told.Recovered = e.Outcome, e.ClearedAt, e.Recovered
		return told
	}
	r.describe(e.Alert)
	told.Details, told.Advice, told.RunbookURL = e.Details, e.Advice, e.RunbookURL()
	told.Annotations = e.Annotations()
	base := r.config.ExternalURL
	if base == "" {
		return told
	}
	if entry := e.RunbookEntry(); told.RunbookURL == "" && entry != "" {
		told.RunbookURL = base + "/runbook#" + entry
	}
	if e.Topic != "" && !e.PerTopic {
		explain := text.Command("lagwatch", "explain", "--url", base, "--cluster", e.Cluster, "--group", e.Group)
		told.Steps = append(slices.Clip(told.Steps), text.Step{Purpose: "Learn more", Command: explain})
	}
	return told
}

func (r *Router) link(e *Entry) string {
	base := r.config.ExternalURL
	if base == "" {
		return ""
	}
	page := base + "/group?" + url.Values{"cluster": {e.Cluster}, "name": {e.Group}, "topic": {e.Topic}}.Encode()
	if e.PerTopic {
		page = base + "/topic?" + url.Values{"cluster": {e.Cluster}, "name": {e.Topic}}.Encode()
	}
	if e.Topic != "" && len(page) <= notify.MaxLink {
		return page
	}
	if e.Cluster == "" {
		return base + "/alerts"
	}
	return base + "/alerts?" + url.Values{"cluster": {e.Cluster}}.Encode()
}

// worstFirst puts firing alerts first, then those that ended without recovering,
// and orders each by the time left and the lag.
func worstFirst(a, b notify.Alert) int {
	standing := func(a *notify.Alert) int {
		switch {
		case a.EndsAt.IsZero():
			return 0
		case !a.Recovered:
			return 1
		}
		return 2
	}
	return cmp.Or(
		cmp.Compare(standing(&a), standing(&b)),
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
