package route

import (
	"iter"
	"maps"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// Outbox is what is known of one address of a receiver, beside its receipts. Its JSON is part of the state file's format.
type Outbox struct {
	// Key is in its receipts. It never changes, and no other outbox ever gets it.
	Key      string `json:"key"`
	Receiver string `json:"receiver"`
	Owner    *Owner `json:"owner,omitzero"`
	// Since is when it was first configured, or last stopped being paused.
	Since time.Time `json:"since,omitzero"`
	// Paused says that its receiver is missing only because its team's file is broken. It keeps what it is owed.
	Paused bool `json:"paused,omitzero"`
	// Hash and Position find its address again after a reload.
	Hash     string `json:"hash,omitempty"`
	Position int    `json:"position,omitzero"`

	// Sending is the message that is on its way. After a kill it is in doubt.
	Sending *Sending `json:"sending,omitempty"`
	// Posts has the post of each open thread, by thread, if the receiver edits.
	Posts map[string]*post `json:"posts,omitempty"`
	// FailingSince is the time of the first failure since a message last got through.
	FailingSince time.Time `json:"failing_since,omitzero"`
	LastSuccess  time.Time `json:"last_success,omitzero"`

	// Removed says that its receiver has left the configuration for good.
	Removed bool `json:"-"`

	receiver *notify.Receiver // nil while it is paused
	traits   notify.Traits
	label    string

	lastSent         map[groupKey]time.Time
	editsPausedUntil time.Time // as the service has asked
	retries          retries
	refresh          refresh
	counts           counts
	queued           int

	unsaved, outdated bool
}

// counts are those of alert.ReceiverStatus.
type counts struct{ sent, failed, refused, dropped uint64 }

// IsActive reports whether its receiver is configured.
func (o *Outbox) IsActive() bool { return o.receiver != nil }

// TakeOutdated reports, once, that what it is owed may have changed.
func (o *Outbox) TakeOutdated() bool {
	outdated := o.outdated
	o.outdated = false
	return outdated
}

// Backlog is what Owed can change of an outbox's status.
type Backlog struct {
	queued    int
	isFailing bool
}

// Backlog returns the outbox's backlog, as of the last call of Owed.
func (o *Outbox) Backlog() Backlog { return Backlog{o.queued, !o.FailingSince.IsZero()} }

var noReceipt alert.Receipt

// receipt returns a blank one if the outbox has none for a stage. It must not be changed.
func (o *Outbox) receipt(s *alert.Stage) *alert.Receipt {
	if receipt := s.Receipts.Of(o.Key); receipt != nil {
		return receipt
	}
	return &noReceipt
}

// newReceipt returns a copy of its receipt for a stage, to be changed and set.
func (o *Outbox) newReceipt(s *alert.Stage) alert.Receipt {
	receipt := *o.receipt(s)
	receipt.Outbox, receipt.Receiver = o.Key, o.Receiver
	if o.IsActive() {
		receipt.Address = o.label
	}
	return receipt
}

// Outboxes yields every outbox, the paused ones too, in no order.
func (r *Router) Outboxes() iter.Seq[*Outbox] { return maps.Values(r.outboxes) }

// outboxesOf yields those whose receivers take a stage.
func (r *Router) outboxesOf(s *alert.Stage) iter.Seq[*Outbox] {
	return func(yield func(*Outbox) bool) {
		id := s.Identity()
		for _, name := range r.receiversOf(&id, s.Notify) {
			for _, to := range r.byReceiver[name] {
				if accepts(to.receiver, &id) && !yield(to) {
					return
				}
			}
		}
	}
}

func (r *Router) touch(o *Outbox) {
	if !o.unsaved {
		o.unsaved = true
		r.changes.Outboxes = append(r.changes.Outboxes, o)
	}
}

// Statuses says how delivery is going, in the configuration's order.
func (r *Router) Statuses() []alert.ReceiverStatus {
	statuses := slices.Clone(r.blankStatuses)
	for i := range statuses {
		s := &statuses[i]
		for _, o := range r.byReceiver[s.Name] {
			s.Queued += o.queued
			s.Sent += o.counts.sent
			s.Failed += o.counts.failed
			s.Refused += o.counts.refused
			s.Dropped += o.counts.dropped
			s.FailingSince, s.LastSuccess = earliest(s.FailingSince, o.FailingSince), latest(s.LastSuccess, o.LastSuccess)
			if s.LastError == "" {
				s.LastError = o.retries.lastError
			}
		}
	}
	return statuses
}
