package alert

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"lagwatch/alert/notify"
)

// channel is what shares a message.
type channel struct {
	receiver, cluster, name string
	severity                notify.Severity
}

// batch is what one channel has to say, and when.
type batch struct {
	channel
	news       []*instance // that fired or ended, unknown to the receiver
	known      []*instance // that fire, as the receiver knows
	reminders  []*instance // those of known that are repeated
	newsAt     time.Time
	reminderAt time.Time
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func reached(moment, now time.Time) bool { return !moment.IsZero() && !moment.After(now) }

// dispatch returns the messages that are due, and when to call it again. After
// a message that is at once, since having been told changes what is due.
func (e *Engine) dispatch(now time.Time) (messages []*notify.Message, next time.Time) {
	maps.DeleteFunc(e.lastSent, func(_ channel, sent time.Time) bool { return now.Sub(sent) >= e.config.GroupInterval })
	batches := map[channel]*batch{}
	for a, siblings := range e.all() {
		if a.state() != Pending {
			e.schedule(a, siblings, batches)
		}
	}
	for _, b := range slices.SortedFunc(maps.Values(batches), oldestNewsFirst) {
		if reached(b.reminderAt, now) {
			messages = append(messages, e.remind(b, now))
		}
		if reached(b.newsAt, now) {
			messages = append(messages, e.announce(b, now))
		}
		next = earliest(next, earliest(b.newsAt, b.reminderAt))
	}
	return messages, next
}

func oldestNewsFirst(a, b *batch) int {
	return cmp.Or(a.newsAt.Compare(b.newsAt), cmp.Compare(a.severity, b.severity), cmp.Compare(a.name, b.name), cmp.Compare(a.cluster, b.cluster))
}

// schedule puts an alert in the batch of each receiver that knows of it or should.
func (e *Engine) schedule(a *instance, siblings []*instance, batches map[channel]*batch) {
	muted, resolved := a.Muted && a.lapsed(), a.state() == Resolved
	if resolved && len(a.Notices) == 0 {
		e.discard(a)
	}
	stale := muted
	a.owed = false
	for i := range e.config.Receivers {
		to := &e.config.Receivers[i]
		told := a.notice(to.Name)
		routed := !resolved && a.rule.routesTo(to)
		if told == nil && !routed {
			continue
		}
		audible := routed && e.silencing(a) == "" && e.holdingBack(a, siblings, to) == nil
		muted = muted || routed && !audible

		key := channel{to.Name, a.Cluster, a.Name, a.Severity}
		b := batches[key]
		if b == nil {
			b = &batch{channel: key}
			batches[key] = b
		}
		switch {
		case resolved || audible && !stale && (told == nil || told.again):
			a.owed = true
			b.news, b.newsAt = append(b.news, a), earliest(b.newsAt, e.newsTime(a, siblings, to, key))
		case told != nil:
			b.known = append(b.known, a)
			if audible && !a.lapsed() && !a.Dormant && a.Severity > notify.Info && to.Alertmanager == nil {
				b.reminders, b.reminderAt = append(b.reminders, a), earliest(b.reminderAt, told.At.Add(e.config.RepeatInterval))
			}
		}
	}
	a.Muted = muted
}

// holdingBack returns the graver alert that speaks for a, to one receiver or,
// given nil, to any. One that the receiver does not hear of holds nothing back.
func (e *Engine) holdingBack(a *instance, siblings []*instance, to *notify.Receiver) *instance {
	for _, other := range siblings {
		if other.rule == nil || other.state() != Firing || other.Overtaken || !other.rule.outranks(a.rule) {
			continue
		}
		if to == nil || other.notice(to.Name) != nil || other.rule.routesTo(to) && e.silencing(other) == "" {
			return other
		}
	}
	return nil
}

// newsTime is when a receiver is to hear that an alert has fired or ended.
func (e *Engine) newsTime(a *instance, siblings []*instance, to *notify.Receiver, key channel) time.Time {
	happened := cmp.Or(a.ResolvedAt, a.FiredAt)
	if to.Alertmanager != nil {
		return happened // it does its own grouping
	}
	at := happened.Add(e.config.GroupWait)
	if next := e.lastSent[key].Add(e.config.GroupInterval); next.After(at) && !a.urgent(siblings) {
		at = next
	}
	if a.state() == Firing {
		at = earliest(at, a.deadline)
	}
	return at
}

// urgent reports whether an alert skips group_interval: it is a critical, a
// loss, or a turn for the worse.
func (a *instance) urgent(siblings []*instance) bool {
	if a.state() != Firing {
		return false
	}
	return a.Severity == notify.Critical || a.rule.loss && !a.Dormant || slices.ContainsFunc(siblings, func(other *instance) bool {
		return other.rule != nil && other.state() == Firing && a.rule.outranks(other.rule)
	})
}

// announce tells a receiver of a batch's news.
func (e *Engine) announce(b *batch, now time.Time) *notify.Message {
	m := e.compose(b, b.news, now)
	m.Others = len(b.known)
	open := map[string]bool{}
	for _, a := range slices.Concat(b.known, b.news) {
		if told := a.notice(b.receiver); told != nil {
			open[told.Incident] = true
		}
	}
	for _, told := range m.Alerts {
		if !open[told.Incident] {
			open[told.Incident] = true // so that it is closed once
			m.Closed = append(m.Closed, told.Incident)
		}
	}
	e.lastSent[b.channel] = now
	return m
}

// remind repeats all of a batch's alerts together, once the oldest is due.
func (e *Engine) remind(b *batch, now time.Time) *notify.Message {
	m := e.compose(b, b.reminders, now)
	m.Repeat, m.Others = true, len(b.known)-len(b.reminders)
	return m
}

// compose writes a message, and records that its receiver has been told.
func (e *Engine) compose(b *batch, alerts []*instance, now time.Time) *notify.Message {
	m := e.newMessage(b.receiver, len(alerts))
	for _, a := range alerts {
		next := notice{Receiver: b.receiver, At: now, Message: m.ID, Incident: m.ID}
		if told := a.notice(b.receiver); told != nil {
			next.Incident = told.Incident
		}
		a.Notices = slices.DeleteFunc(a.Notices, func(n notice) bool { return n.Receiver == b.receiver })
		if a.state() == Firing {
			a.Notices = append(a.Notices, next)
		}
		told := e.told(a, next.Incident)
		m.Alerts = append(m.Alerts, told)
		e.mirrors[b.receiver].note(a, told)
		e.touch(a)
	}
	slices.SortFunc(m.Alerts, worstFirst)
	return m
}

func (e *Engine) newMessage(receiver string, size int) *notify.Message {
	return &notify.Message{ID: notify.NewID(), Receiver: receiver, ExternalURL: e.config.ExternalURL, Alerts: make([]notify.Alert, 0, size)}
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
