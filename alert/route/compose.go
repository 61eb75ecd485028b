package route

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/internal/text"
)

// composer writes the messages that are due at one time.
type composer struct {
	*Router
	now     time.Time
	written map[groupKey][]composed // with no receiver in the key
}

// composed is a message, and all that its alerts were made from.
type composed struct {
	items   []item
	message *notify.Message
}

// item is an alert as one receiver is to hear of it.
type item struct {
	entry    *Entry
	incident string // empty if this is the first that it hears
	firing   bool
}

// announce tells a receiver of a batch's changes.
func (c composer) announce(b *batch) *notify.Message {
	m := c.compose(b, b.changed)
	m.Others = len(b.known)
	open := map[string]bool{}
	for _, e := range slices.Concat(b.known, b.changed) {
		if notified := e.notice(b.receiver); notified != nil {
			open[notified.Incident] = true
		}
	}
	for _, a := range m.Alerts {
		if !open[a.Incident] {
			open[a.Incident] = true // so that it is closed once
			m.Closed = append(m.Closed, a.Incident)
		}
	}
	c.lastSent[b.groupKey] = c.now
	return m
}

// remind repeats all of a batch's alerts together, once the oldest is due.
func (c composer) remind(b *batch) *notify.Message {
	m := c.compose(b, b.reminders)
	m.Repeat, m.Others = true, len(b.known)-len(b.reminders)
	return m
}

// compose writes a message, and records that its receiver has been told.
func (c composer) compose(b *batch, entries []*Entry) *notify.Message {
	items := make([]item, len(entries))
	for i, e := range entries {
		items[i] = item{entry: e, firing: e.State() == alert.Firing}
		if notified := e.notice(b.receiver); notified != nil {
			items[i].incident, items[i].firing = notified.Incident, items[i].firing || notified.Unsent && e.IsLoss()
		}
	}
	m := c.message(b.groupKey, items)
	owner, notices := c.receivers[b.receiver].Owner(), NoticePool{}
	for _, it := range items {
		var notice *Notice
		incident := cmp.Or(it.incident, m.Key())
		if it.firing {
			notice = notices.get(Notice{Receiver: b.receiver, Owner: owner, At: c.now, Message: m.Key(), Incident: incident})
		}
		it.entry.setNotice(b.receiver, notice)
		c.noteForRefresh(b.receiver, it.entry, incident, it.firing)
		c.touch(it.entry)
	}
	return m
}

// message puts items in words, unless another receiver's message has the same ones: then they share its alerts.
func (c composer) message(to groupKey, items []item) *notify.Message {
	m := c.newMessage(to.receiver)
	m.Team, to.receiver = to.team, ""
	for _, earlier := range c.written[to] {
		if slices.Equal(earlier.items, items) {
			m.Alerts, m.CopyOf = earlier.message.Alerts, earlier.message.ID
			return m
		}
	}
	m.Alerts = make([]notify.Alert, len(items))
	for i, it := range items {
		m.Alerts[i] = c.render(it.entry, cmp.Or(it.incident, m.ID), it.firing)
	}
	slices.SortFunc(m.Alerts, worstFirst)
	c.written[to] = append(c.written[to], composed{items, m})
	return m
}

func (r *Router) newMessage(receiver string) *notify.Message {
	return &notify.Message{ID: notify.NewID(), Receiver: receiver, ExternalURL: r.config.ExternalURL}
}

// render returns the alert as a message has it, with the newest details there are.
func (r *Router) render(e *Entry, incident string, firing bool) notify.Alert {
	a := notify.Alert{Identity: e.Identity, StartsAt: e.Since, Incident: incident, IncidentID: e.IncidentID, Link: r.link(e)}
	if !firing {
		a.Summary, a.EndsAt, a.Recovered = e.Outcome, e.ClearedAt, e.Recovered
		return a
	}
	r.describe(e.Alert)
	a.Details, a.Advice, a.RunbookURL = e.Details, e.Advice, e.RunbookURL()
	a.Annotations = e.Annotations()
	base := r.config.ExternalURL
	if base == "" {
		return a
	}
	if entry := e.RunbookEntry(); a.RunbookURL == "" && entry != "" {
		a.RunbookURL = base + "/runbook#" + entry
	}
	if e.Topic != "" && !e.PerTopic {
		explain := text.Command("lagwatch", "explain", "--url", base, "--cluster", e.Cluster, "--group", e.Group)
		a.Steps = append(slices.Clip(a.Steps), wording.Step{Purpose: "Learn more", Command: explain})
	}
	return a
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
		cmp.Compare(order(&a), order(&b)),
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
