package statefile

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// otherAddresses is the position of an outbox that stands for each address of its receiver that has none of its own.
const otherAddresses = -1

// stage is an alert on its way to becoming a stage of an incident.
type stage struct {
	*oldAlert
	receipts map[string]*receipt // by outbox
}

// receipt is format 3's.
type receipt struct {
	Outbox   string    `json:"outbox"`
	Receiver string    `json:"receiver"`
	Knows    string    `json:"knows,omitempty"`
	InDoubt  bool      `json:"in_doubt,omitzero"`
	Thread   string    `json:"thread,omitempty"`
	Renewals int       `json:"renewals,omitzero"`
	Fired    time.Time `json:"fired,omitzero"`
	Repeated time.Time `json:"repeated,omitzero"`
	Attempt  object    `json:"attempt,omitempty"`
}

// These are the values of a receipt's knows.
const (
	unheard = ""
	heard   = "firing"
	missed  = "missed"
)

// renewals is 1 for a loss that has been followed by another. Format 2 did not count them.
func (s *stage) renewals() int {
	if s.RenewedAt.IsZero() {
		return 0
	}
	return 1
}

// neverHeard makes a receipt say that no firing has been accepted.
func (s *stage) neverHeard(r *receipt) {
	r.Knows, r.Fired, r.Repeated = unheard, time.Time{}, time.Time{}
	if !s.ResolvedAt.IsZero() {
		r.Knows = missed
	}
}

func (q *oldQueue) key() string { return fmt.Sprintf("%s/%d", q.Receiver, q.Replica) }

func (q *oldQueue) outbox() object {
	position := q.Position
	if q.Owner == nil { // The first release numbered its queues by position.
		position = q.Replica
	}
	return object{
		"key": q.key(), "receiver": q.Receiver, "owner": q.Owner, "hash": q.Address, "position": position,
		"failing_since": q.FailingSince, "last_success": q.LastSuccess,
	}
}

// stages are those of the alerts, and those that only a queued message still knew of.
type stages struct {
	all      []*stage
	byLabels map[string][]*stage
}

func (ss *stages) add(a *oldAlert) *stage {
	s := &stage{a, map[string]*receipt{}}
	ss.all, ss.byLabels[a.key()] = append(ss.all, s), append(ss.byLabels[a.key()], s)
	return s
}

// newStages turns the notices and the queued messages into receipts. It also returns the queues, with any that it had to add.
func newStages(rows []*oldAlert, queues []*oldQueue) ([]*stage, []*oldQueue) {
	ss := &stages{byLabels: map[string][]*stage{}}
	queues = withOtherAddresses(queues, rows)
	for _, a := range rows {
		s := ss.add(a)
		for _, notice := range slices.Concat(a.Parked, a.Notices) {
			for _, q := range queues {
				if q.isFor(notice) {
					s.takeNotice(q, notice)
				}
			}
		}
	}
	for _, q := range queues {
		// A later entry shows that an alert has ended, and an earlier one that it was never heard of. The earlier must win.
		for _, e := range slices.Backward(q.entries) {
			for i := range e.Message.Alerts {
				ss.takeQueued(q, e, &e.Message.Alerts[i])
			}
		}
	}
	return ss.all, queues
}

// withOtherAddresses adds a queue for each receiver whose addresses are not known. Format 1 recorded only those that had something waiting.
func withOtherAddresses(queues []*oldQueue, rows []*oldAlert) []*oldQueue {
	isKnown := map[string]bool{}
	for _, q := range queues {
		isKnown[q.Receiver] = isKnown[q.Receiver] || q.Owner != nil
	}
	for _, a := range rows {
		for _, notice := range a.Notices {
			if !isKnown[notice.Receiver] {
				isKnown[notice.Receiver] = true
				queues = append(queues, &oldQueue{Receiver: notice.Receiver, Replica: otherAddresses})
			}
		}
	}
	return queues
}

func (q *oldQueue) isFor(notice oldNotice) bool {
	sameTeam := q.Owner == nil || notice.Owner == nil || *q.Owner == *notice.Owner
	return q.Receiver == notice.Receiver && sameTeam
}

// takeNotice takes the firing to have been accepted, unless it was given up. takeQueued corrects that if it still waits.
func (s *stage) takeNotice(q *oldQueue, notice oldNotice) {
	r := &receipt{Outbox: q.key(), Receiver: q.Receiver, Knows: heard, Thread: notice.Thread, Fired: notice.At, Repeated: notice.At}
	if !notice.At.Before(s.RenewedAt) {
		r.Renewals = s.renewals()
	}
	// Format 1 did not record which firing had failed, so it may have been the first.
	wasGivenUp := q.Unheard[notice.Thread] || q.Owner == nil && notice.Failure != ""
	if wasNeverQueued := notice.Owed && notice.Thread == ""; wasGivenUp || wasNeverQueued {
		s.neverHeard(r)
	}
	s.receipts[q.key()] = r
}

// takeQueued makes an alert of a queued message something that the outbox is owed, under the same id.
func (ss *stages) takeQueued(q *oldQueue, e *oldEntry, a *queuedAlert) {
	m := &e.Message
	attempt := func(s *stage, news string) object {
		return object{"message": m.ID, "stages": len(m.Alerts), "news": news, "renewals": s.renewals(), "set_aside": true}
	}
	if !a.EndsAt.IsZero() {
		s := ss.ended(a)
		r := &receipt{Outbox: q.key(), Receiver: q.Receiver, Knows: heard, Thread: a.Thread, Attempt: attempt(s, "resolve")}
		if m.Missed > 0 || q.Unheard[a.Thread] {
			r.Knows, r.Attempt = missed, attempt(s, "summary")
		}
		s.receipts[q.key()] = r
		return
	}
	s, r := ss.inThread(q, a)
	if s == nil {
		return
	}
	if s.Summary == "" {
		s.words = a.words
	}
	switch isFirst := a.Thread == cmp.Or(m.CopyOf, m.ID) || q.Unheard[a.Thread]; {
	case isFirst:
		s.neverHeard(r)
		// The first release kept no record of what it was sending.
		r.InDoubt, r.Attempt = q.InDoubt[e.Sequence] || e.QueuedAt.IsZero(), attempt(s, "firing")
	case !s.ResolvedAt.IsZero(): // The resolve says all that a reminder would.
	case m.Repeat:
		r.Repeated, r.Attempt = time.Time{}, attempt(s, "reminder")
	default: // It tells of a further loss.
		r.Renewals, r.Attempt = 0, attempt(s, "firing")
	}
}

// ended finds the stage that a queued resolve is about. Its row was deleted once every resolve was queued, so it may have to be made anew.
func (ss *stages) ended(a *queuedAlert) *stage {
	for _, s := range ss.byLabels[a.key()] {
		if !s.ResolvedAt.IsZero() && s.Since.Equal(a.StartsAt) {
			return s
		}
	}
	return ss.add(&oldAlert{
		oldLabels: a.oldLabels, IncidentID: a.IncidentID, Outcome: a.Summary, Recovered: a.Recovered,
		Since: a.StartsAt, FiredAt: a.StartsAt, ClearedAt: a.EndsAt, ResolvedAt: a.EndsAt,
	})
}

// inThread finds the stage that a queued firing is about, and the queue's receipt for it.
func (ss *stages) inThread(q *oldQueue, a *queuedAlert) (*stage, *receipt) {
	for _, s := range ss.byLabels[a.key()] {
		if r := s.receipts[q.key()]; r != nil && r.Thread == a.Thread {
			return s, r
		}
	}
	return nil, nil
}
