package statefile

import (
	"cmp"
	"slices"
	"time"
)

// stage is an alert on its way to becoming a stage of an incident.
type stage struct {
	*oldAlert
	receipts map[string]*receipt // by outbox
}

// receipt is what one outbox has been told of a stage, as format 3 stores it.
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

	queue *oldQueue
}

// These are the values of a receipt's knows.
const (
	unheard = ""
	heard   = "firing"
	missed  = "missed"
)

// heardIn returns the receipt of an address that has accepted a firing in a thread.
func (q *oldQueue) heardIn(thread string) *receipt {
	return &receipt{Outbox: q.key(), Receiver: q.Receiver, Knows: heard, Thread: thread, queue: q}
}

// renewals is 1 for a loss that has been followed by another. Format 2 did not count them.
func (s *stage) renewals() int {
	if s.RenewedAt.IsZero() {
		return 0
	}
	return 1
}

// neverHeard makes a receipt say that no firing has been accepted.
func (s *stage) neverHeard(r *receipt) {
	r.Knows, r.InDoubt, r.Fired, r.Repeated = unheard, false, time.Time{}, time.Time{}
	if s.hasEnded() {
		r.Knows = missed
	}
}

// mayHaveHeard has the firing sent again in its old thread, so that PagerDuty opens no second alert and the first is resolved.
func (s *stage) mayHaveHeard(r *receipt) {
	s.neverHeard(r)
	r.InDoubt = true
}

// attempt lets a queued message keep its id, if the same news is owed again.
func (s *stage) attempt(e *oldEntry, news string) object {
	return object{"message": e.Message.ID, "stages": len(e.Message.Alerts), "news": news, "renewals": s.renewals(), "set_aside": true}
}

// stages are those of the alerts, and those that only a queued message still knew of.
// They are indexed, since a long outage can queue thousands of firings of one alert.
type stages struct {
	all      []*stage
	open     map[string]*stage // by labels
	byEnd    map[ending]*stage
	byStart  map[beginning]*stage
	byThread map[telling]*stage
	threads  map[thread]bool // Each has a receipt.
}

// beginning is the start of an alert with some labels, in Unix nanoseconds.
type beginning struct {
	labels string
	since  int64
}

// ending tells apart two ends of one alert. They share their start if the alert fired again before everyone had heard of the first end.
type ending struct {
	beginning
	at int64
}

// thread is a thread of messages at one address. To PagerDuty it is an alert.
type thread struct {
	queue *oldQueue
	id    string
}

// telling is an alert with some labels in a thread.
type telling struct {
	labels string
	thread
}

func (ss *stages) add(a *oldAlert) *stage {
	s, began := &stage{a, map[string]*receipt{}}, beginning{a.key(), a.Since.UnixNano()}
	ss.all = append(ss.all, s)
	switch {
	case a.hasEnded():
		ss.byStart[began] = s
		// A resolve of format 2 was dated at the recovery, and one of format 1 at the end of keep_firing_for.
		ss.byEnd[ending{began, a.ClearedAt.UnixNano()}] = s
		ss.byEnd[ending{began, a.ResolvedAt.UnixNano()}] = s
	case !a.FiredAt.IsZero():
		ss.open[began.labels] = s
	}
	return s
}

func (ss *stages) setReceipt(s *stage, r *receipt) {
	in := thread{r.queue, r.Thread}
	s.receipts[r.Outbox], ss.byThread[telling{s.key(), in}], ss.threads[in] = r, s, true
}

// newStages turns the notices and the queued messages into receipts. Now is the time of the conversion.
func newStages(rows []*oldAlert, queues []*oldQueue, now time.Time) []*stage {
	ss := &stages{
		open: map[string]*stage{}, byEnd: map[ending]*stage{}, byStart: map[beginning]*stage{},
		byThread: map[telling]*stage{}, threads: map[thread]bool{},
	}
	ofReceiver := byReceiver(queues)
	for _, a := range rows {
		s := ss.add(a)
		for _, notice := range a.allNotices() {
			ss.takeNotice(s, notice, ofReceiver[notice.Receiver])
		}
	}
	// The resolves come first, since they bring back the stages that the firings are about.
	for _, q := range queues {
		for _, e := range q.entries {
			ss.takeResolves(q, e)
		}
	}
	for _, q := range queues {
		// A reminder suggests that an alert was heard of, and its first firing shows that it was not. The earlier must win.
		for _, e := range slices.Backward(q.entries) {
			ss.takeFirings(q, e)
		}
		for _, e := range q.entries {
			ss.takeClosedThreads(q, e, now)
		}
	}
	return ss.all
}

// takeNotice gives a receipt to each address of the notice's receiver. A notice says only that a firing was queued.
func (ss *stages) takeNotice(s *stage, notice oldNotice, queues []*oldQueue) {
	wasNeverQueued := notice.Owed && notice.Thread == ""
	// A notice does not say at which address a message was given up. Only format 2's queues do, and only of a first firing that surely did not arrive.
	isExplained := slices.ContainsFunc(queues, func(q *oldQueue) bool { return q.Unheard[notice.Thread] })
	isStillNews := !s.hasEnded() || notice.Message == notice.Thread
	mustBeRepeated := notice.Failure != "" && !isExplained && isStillNews
	for _, q := range queues {
		if !q.isFor(notice) {
			continue
		}
		r := q.heardIn(notice.Thread)
		r.Fired, r.Repeated = notice.At, notice.At
		if !notice.At.Before(s.RenewedAt) {
			r.Renewals = s.renewals()
		}
		switch {
		case wasNeverQueued, q.Unheard[notice.Thread]:
			s.neverHeard(r)
		case mustBeRepeated:
			s.mayHaveHeard(r)
		case q.waiting[notice.Thread]: // takeFirings will know better, unless the message's alerts were lost to damage.
			s.mayHaveHeard(r)
		}
		ss.setReceipt(s, r)
	}
}

// takeResolves makes the ended alerts of a queued message something that the outbox is owed.
func (ss *stages) takeResolves(q *oldQueue, e *oldEntry) {
	for _, a := range e.Message.Alerts {
		if a.EndsAt.IsZero() {
			continue
		}
		s, r := ss.ended(&a), q.heardIn(a.Thread)
		r.Attempt = s.attempt(e, "resolve")
		if e.Message.Missed > 0 || q.Unheard[a.Thread] {
			r.Knows, r.Attempt = missed, s.attempt(e, "summary")
		}
		ss.setReceipt(s, r)
	}
}

// ended finds the stage that a queued resolve is about. Its row was deleted once every resolve was queued, so it may have to be made anew.
func (ss *stages) ended(a *queuedAlert) *stage {
	if s := ss.byEnd[ending{beginning{a.key(), a.StartsAt.UnixNano()}, a.EndsAt.UnixNano()}]; s != nil {
		return s
	}
	return ss.add(&oldAlert{
		oldLabels: a.oldLabels, IncidentID: a.IncidentID, Outcome: a.Summary, Recovered: a.Recovered,
		Since: a.StartsAt, FiredAt: a.StartsAt, ClearedAt: a.EndsAt, ResolvedAt: a.EndsAt,
	})
}

// takeFirings makes the firing alerts of a queued message something that the outbox is owed.
func (ss *stages) takeFirings(q *oldQueue, e *oldEntry) {
	for _, a := range e.Message.Alerts {
		if !a.EndsAt.IsZero() {
			continue
		}
		if s := ss.byThread[telling{a.key(), thread{q, a.Thread}}]; s != nil {
			s.takeFiring(q, e, &a)
		} else if s := ss.unnoticed(&a); s.receipts[q.key()] == nil { // Otherwise a later firing has taken its place.
			ss.setReceipt(s, q.heardIn(a.Thread))
			s.takeFiring(q, e, &a)
		}
	}
}

// unnoticed finds the stage of a queued firing whose notice or resolve was lost to damage.
// If there is none, the alert is taken to be firing, and the first poll shows whether it still is.
func (ss *stages) unnoticed(a *queuedAlert) *stage {
	if s := cmp.Or(ss.open[a.key()], ss.byStart[beginning{a.key(), a.StartsAt.UnixNano()}]); s != nil {
		return s
	}
	return ss.add(&oldAlert{oldLabels: a.oldLabels, IncidentID: a.IncidentID, Since: a.StartsAt, FiredAt: a.StartsAt})
}

// takeFiring corrects the queue's receipt, which the stage must have.
func (s *stage) takeFiring(q *oldQueue, e *oldEntry, a *queuedAlert) {
	if s.Summary == "" {
		s.words = a.words
	}
	r := s.receipts[q.key()]
	isFirst := a.Thread == e.key() || q.Unheard[a.Thread]
	isFurtherLoss := !s.RenewedAt.IsZero() && !s.hasEnded()
	switch {
	case isFirst:
		s.neverHeard(r)
		r.InDoubt, r.Attempt = q.mayHaveSent(e), s.attempt(e, "firing")
	case e.Message.Repeat && r.Knows != heard: // The firing that it is owed says all that a reminder would.
	case e.Message.Repeat && s.hasEnded(): // So does the resolve.
	case e.Message.Repeat:
		r.Repeated, r.Attempt = time.Time{}, s.attempt(e, "reminder")
	case isFurtherLoss:
		r.Renewals, r.Attempt = 0, s.attempt(e, "firing")
	default: // It repeats a firing that was given up, or tells of a further loss in an incident that is over.
		s.mayHaveHeard(r)
		r.Attempt = s.attempt(e, "firing")
	}
}

// takeClosedThreads keeps the resolve of a PagerDuty alert whose queued message no longer names any of its alerts. Format 2
// took an alert out of a refused resolve once the alert had fired again. Only a stage can be owed, so one stands in
// for them, under the name that summaries have. A receiver that follows alerts by their labels has none open under it.
func (ss *stages) takeClosedThreads(q *oldQueue, e *oldEntry, now time.Time) {
	for _, id := range e.Message.Closed {
		if ss.threads[thread{q, id}] || q.Unheard[id] {
			continue
		}
		at := cmp.Or(e.QueuedAt, now)
		s := ss.add(&oldAlert{
			oldLabels: oldLabels{Name: "MissedAlerts", Severity: "info"},
			Outcome:   "A resolve was waiting for " + q.Receiver + " when lagwatch was upgraded. The state file no longer named its alerts.",
			Since:     at, FiredAt: at, ClearedAt: at, ResolvedAt: at,
		})
		ss.setReceipt(s, q.heardIn(id))
	}
}
