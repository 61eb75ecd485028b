package route

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/logs"
)

// groupKey is what shares a message.
type groupKey struct {
	receiver, cluster, name, team string
	severity                      notify.Severity
}

// batch is what one channel has to say, and when.
type batch struct {
	groupKey
	changed    []*Entry // that fired or ended, unknown to the receiver
	known      []*Entry // that fire, as the receiver knows
	reminders  []*Entry // those of known that are repeated
	changesAt  time.Time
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

// Due returns the messages that are due. Call it again at Next.
func (r *Router) Due(now time.Time) (messages []*notify.Message) {
	if reached(r.silences.changesAt, now) {
		r.sweepSilences(now)
	}
	if reached(r.mutesAt, now) {
		r.sweepMutes(now)
	}
	if !reached(r.dueAt, now) {
		return nil
	}
	maps.DeleteFunc(r.lastSent, func(_ groupKey, sent time.Time) bool { return now.Sub(sent) >= r.config.GroupInterval })
	batches := map[groupKey]*batch{}
	for e, siblings := range r.all() {
		switch state := e.State(); {
		case state == alert.Resolved && len(e.Notices) == 0:
			if len(e.Paused) == 0 {
				e.Gone = true
				r.touch(e)
			}
		case state != alert.Pending:
			r.schedule(e, siblings, batches)
		}
	}
	// After a message the next time is at once, since having been told changes what is due.
	r.dueAt = time.Time{}
	c := composer{r, now, map[groupKey][]composed{}}
	for _, b := range slices.SortedFunc(maps.Values(batches), oldestChangeFirst) {
		if reached(b.reminderAt, now) {
			messages = append(messages, c.remind(b))
		}
		if reached(b.changesAt, now) {
			messages = append(messages, c.announce(b))
		}
		r.dueAt = earliest(r.dueAt, earliest(b.changesAt, b.reminderAt))
	}
	return messages
}

// Next is when Due or Refreshes will next have something to do, or zero.
func (r *Router) Next() time.Time {
	return earliest(earliest(r.dueAt, r.refreshAt), earliest(r.silences.changesAt, r.mutesAt))
}

func oldestChangeFirst(a, b *batch) int {
	return cmp.Or(a.changesAt.Compare(b.changesAt), cmp.Compare(a.severity, b.severity), cmp.Compare(a.name, b.name), cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.team, b.team))
}

// schedule puts an alert in the batch of each receiver that knows of it or should.
func (r *Router) schedule(e *Entry, siblings []*Entry, batches map[groupKey]*batch) {
	resolved := e.State() == alert.Resolved
	if muted := r.silencing(e) != "" || r.muted(e); !resolved && !e.Lapsed && muted != e.Muted {
		e.Muted = muted
		r.touch(e)
	}
	for to := range r.routedOrNotified(e) {
		notified := e.notice(to.Name)
		sendable := !resolved && r.reaches(e, to) && r.inhibitor(e, siblings, to) == nil
		changed := sendable && e.isUnsentTo(notified)
		if notified == nil && !changed || resolved && notified.Unsent && r.muted(e) {
			continue
		}
		key := groupKey{to.Name, e.Cluster, e.Name, r.messageTeam(e), e.Severity}
		b := batches[key]
		if b == nil {
			b = &batch{groupKey: key}
			batches[key] = b
		}
		if resolved || changed {
			b.changed, b.changesAt = append(b.changed, e), earliest(b.changesAt, r.sendTime(e, siblings, to, key))
			continue
		}
		b.known = append(b.known, e)
		if sendable && !e.Quiet && e.Severity > notify.Info && to.Alertmanager == nil {
			b.reminders, b.reminderAt = append(b.reminders, e), earliest(b.reminderAt, notified.At.Add(r.config.RepeatInterval))
		}
	}
}

// isUnsentTo takes what a receiver has been told, or nil. An alert that cleared under a silence is not notified at its end.
func (e *Entry) isUnsentTo(notified *Notice) bool {
	if notified != nil && !notified.Unsent {
		return notified.At.Before(e.RenewedAt)
	}
	return e.ShouldNotify() && (!e.Lapsed || !e.Muted || e.IsLoss())
}

// reaches reports whether a receiver takes an alert, which is neither silenced nor muted.
func (r *Router) reaches(e *Entry, to *notify.Receiver) bool {
	return r.takes(to, &e.Identity, e.Notify) && r.silencing(e) == "" && !r.muted(e)
}

// inhibitor returns the alert that inhibits e to a receiver: one at least as
// severe, which it has heard of or is about to.
func (r *Router) inhibitor(e *Entry, siblings []*Entry, to *notify.Receiver) *Entry {
	for _, other := range siblings {
		if other == e || other.State() != alert.Firing || !other.Covers(e.Alert) {
			continue
		}
		notified, knowsThis := other.notice(to.Name) != nil, e.notice(to.Name) != nil
		outranks := !e.Covers(other.Alert)
		// Of two that rank alike, the one that it knows goes first, and else the older.
		first := outranks || cmp.Or(logs.FalseFirst(knowsThis, notified), cmp.Compare(other.Sequence, e.Sequence)) < 0
		// A silence on one name must not hide another that ranks alike.
		sent := (notified || other.ShouldNotify()) && r.reaches(other, to)
		if notified && outranks || first && sent {
			return other
		}
	}
	return nil
}

// sendTime is when a receiver is to hear that an alert has fired or ended.
func (r *Router) sendTime(e *Entry, siblings []*Entry, to *notify.Receiver, key groupKey) time.Time {
	happened := cmp.Or(e.ResolvedAt, e.FiredAt)
	switch {
	case to.Alertmanager != nil: // it does its own grouping
		return happened
	case e.Dormant && e.Rank() > 0: // long-dead groups are found one by one, and share a message
		return happened.Add(max(r.config.GroupWait, r.config.GroupInterval))
	}
	at := happened.Add(r.config.GroupWait)
	if next := r.lastSent[key].Add(r.config.GroupInterval); next.After(at) && !e.urgent(siblings) {
		at = next
	}
	if e.State() == alert.Firing {
		at = earliest(at, e.Deadline)
	}
	return at
}

// urgent reports whether an alert skips group_interval: it is a critical, a
// loss, or a turn for the worse.
func (e *Entry) urgent(siblings []*Entry) bool {
	if e.State() != alert.Firing {
		return false
	}
	return e.Severity == notify.Critical || e.IsLoss() && e.Severity > notify.Info || slices.ContainsFunc(siblings, func(other *Entry) bool {
		return other.State() == alert.Firing && e.Covers(other.Alert) && !other.Covers(e.Alert)
	})
}
