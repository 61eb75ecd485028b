// Package route decides what each receiver is owed, and when. It holds no store and reads no clock.
//
// There is no queue of messages. Router.Owed compares the incidents with the receipts that
// say what a receiver has accepted, and the difference is its next message. So after an
// outage or a restart a receiver gets what is true now. A worker runs this loop:
//
//	batch, wakeAt := router.Owed(outbox, now) // owed.go and debt.go
//	router.Begin(outbox, batch, now) // attempt.go
//	... store the outbox ...
//	outcome := send(router.Compose(outbox, batch)) // compose.go
//	router.Finish(outbox, batch, outcome, now)
package route

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// Config is all that a reload can change.
type Config struct {
	Options
	Receivers   notify.Receivers // the top-level ones
	Teams       Teams
	ExternalURL string // where people reach the page; without it messages have no link
}

// Router is not safe for concurrent use.
type Router struct {
	config Config
	directory
	incidents *alert.Incidents
	describe  func(*alert.Stage) notify.Details
	silences  silences
	mutesAt   time.Time // of the next look at the mute times

	outboxes   map[string]*Outbox   // by key, with the paused ones
	byReceiver map[string][]*Outbox // in the order of their addresses

	startedAt time.Time
	// unreadable has the clusters of which a poll has failed, so that stored firings need wait no longer.
	unreadable map[string]bool
	changes    Changes
}

// Changes are what the state file lacks, beside the incidents. Save them no earlier than those.
type Changes struct {
	Outboxes      []*Outbox
	EndedSilences []string

	// These two are for the log. DroppedFor names the receivers that will never get some of
	// what they were owed, and Invalid has the stored silences that can no longer be used.
	DroppedFor []string
	Invalid    []error
}

// New carries on from what was stored. Describe puts a stage in words. Configure must follow.
func New(incidents *alert.Incidents, outboxes []*Outbox, stored []Silence, describe func(*alert.Stage) notify.Details, now time.Time) *Router {
	r := &Router{incidents: incidents, describe: describe, outboxes: map[string]*Outbox{}, startedAt: now, unreadable: map[string]bool{}}
	for _, source := range stored {
		if s, err := newSilence(source); err == nil {
			r.silences.all = append(r.silences.all, s)
		} else {
			r.changes.EndedSilences = append(r.changes.EndedSilences, source.ID)
			r.changes.Invalid = append(r.changes.Invalid, fmt.Errorf("silence %s: %w", source.ID, err))
		}
	}
	for _, o := range outboxes {
		r.outboxes[o.Key] = o
	}
	r.resumeAttempts()
	return r
}

// Configure sets the receivers. A message that was given up is owed again, since this may be the reload that mends it.
func (r *Router) Configure(config Config, now time.Time) {
	config.ExternalURL = strings.TrimRight(config.ExternalURL, "/")
	r.config, r.directory = config, newDirectory(config.Receivers, config.Teams)
	r.assignOutboxes(now)
	r.reviseReceipts(now)
	r.sweepMutes(now)
	r.sweepSilences(now)
	r.reviewAll(r.silences.active, now)
}

// Note takes in the changes of one step.
func (r *Router) Note(changes []alert.Change, now time.Time) {
	pool := alert.ReceiptPool{}
	for _, change := range changes {
		s := change.Stage
		switch change.Kind {
		case alert.Raised, alert.Dropped:
			continue
		case alert.Fired:
			r.noteSilence(s, r.silences.active, now)
			r.noteSuppression(s)
		case alert.Updated:
			r.noteSuppression(s)
		case alert.Ended:
			r.noteEnd(s, pool)
		}
		r.wakeFor(s)
	}
}

// NoteUnreadable says that a poll of a cluster has failed. What was stored about it is then the best that is known.
func (r *Router) NoteUnreadable(cluster string) {
	if !r.unreadable[cluster] {
		r.unreadable[cluster] = true
		r.wakeAll()
	}
}

// Tick starts and ends silences and mute times. It returns when to call it again, or zero.
func (r *Router) Tick(now time.Time) time.Time {
	before := r.silences.active
	silencesChanged := reached(r.silences.changesAt, now) && r.sweepSilences(now)
	mutesChanged := reached(r.mutesAt, now) && r.sweepMutes(now)
	if silencesChanged || mutesChanged {
		r.reviewAll(without(r.silences.active, before), now)
	}
	return earliest(r.silences.changesAt, r.mutesAt)
}

// reviewAll follows a change of the silences or the mute times. It takes the silences that no stage has been tested against.
func (r *Router) reviewAll(untested []*silence, now time.Time) {
	for i := range r.incidents.All() {
		for s := range i.Firing() {
			r.noteSilence(s, untested, now)
			r.noteSuppression(s)
		}
	}
	r.wakeAll()
}

func (r *Router) noteSuppression(s *alert.Stage) {
	suppressed := s.SilencedBy != "" || r.muted(s)
	if !s.Lapsed() && suppressed != s.Suppressed {
		s.Suppressed = suppressed
		r.incidents.Touch(s.Incident())
	}
}

// wakeFor marks the outboxes that a stage is routed to, or that have heard of it.
func (r *Router) wakeFor(s *alert.Stage) {
	for to := range r.outboxesOf(s) {
		to.outdated = true
	}
	for _, receipt := range s.Receipts {
		if to := r.outboxes[receipt.Outbox]; to != nil {
			to.outdated = true
		}
	}
}

func (r *Router) wakeAll() {
	for _, to := range r.outboxes {
		to.outdated = true
	}
}

// TakeChanges returns the changes since the last call.
func (r *Router) TakeChanges() Changes {
	changes := r.changes
	r.changes = Changes{}
	for _, o := range changes.Outboxes {
		o.unsaved = false
	}
	return changes
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func reached(moment, now time.Time) bool { return !moment.IsZero() && !moment.After(now) }

// after adds a wait to the time of something that has happened. If that seems to lie further
// ahead than the wait itself, the clock was set back, and the wait is taken to be over.
func after(happened time.Time, wait time.Duration, now time.Time) time.Time {
	if happened.After(now.Add(wait)) {
		return now
	}
	return happened.Add(wait)
}
