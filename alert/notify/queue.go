package notify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"lagwatch/internal/store"
)

// How much may wait for one destination before some is dropped.
const (
	MaxQueued      = 10_000
	MaxQueuedBytes = 128 << 20
)

const receiverGone = "its receiver is no longer in the configuration"

// queue holds what waits for one destination. The outbox's mutex guards its fields.
type queue struct {
	ledger
	outbox      *Outbox
	receiver    *receiver
	destination *destination

	entries []*entry // oldest first
	size    int      // of their messages
	// catchingUp is true from a failure or a long wait until the queue is empty.
	catchingUp bool
	// folded has the episodes that a refresh must leave out.
	folded      set
	externalURL string // of the newest message, for a summary

	sending    *entry
	unanswered *entry // that of the last attempt, if it was unconfirmed
	successes  int
	failures   int    // since the last success
	rejections int    // those of them that blamed the message
	lastError  string // empty if the last attempt succeeded

	wake signal
	stop context.CancelFunc // nil until it is started
}

// entry is a message in one queue. Its JSON is part of the state file's format.
type entry struct {
	Sequence uint64    `json:"sequence"`
	Replica  int       `json:"replica,omitzero"`
	Message  *Message  `json:"message"`
	QueuedAt time.Time `json:"queued_at,omitzero"`

	refresh   bool      // it is not stored, and the next one replaces it
	episodes  []string  // of its alerts, in their order
	subjects  []string  // entries that share one are sent in order
	parts     []*part   // those still to send; nil before the first attempt
	refusal   string    // why a part was given up
	notBefore time.Time // of the first attempt
}

func (e *entry) key() string { return fmt.Sprintf("%016x", e.Sequence) }

func (e *entry) put() []store.Change {
	if e.refresh {
		return nil
	}
	return []store.Change{store.Outbox.Put(e.key(), *e)}
}

// newQueue returns a queue that belongs to no configured receiver yet.
func newQueue(o *Outbox, l ledger) *queue {
	return &queue{ledger: l.clone(), outbox: o, receiver: &receiver{}, folded: set{}, wake: newSignal()}
}

func (q *queue) newEntry(m *Message) *entry {
	q.outbox.sequence++
	return &entry{Sequence: q.outbox.sequence, Replica: q.Replica, Message: m, QueuedAt: time.Now()}
}

// connect starts each message afresh, since the destination may be another one.
func (q *queue) connect(d *destination, owner *Owner, position int) {
	unchanged := q.Owner != nil && *q.Owner == *owner && q.Address == d.address && q.Position == position
	q.destination, q.Owner, q.Address, q.Position = d, owner, d.address, position
	if !unchanged {
		q.outbox.store.Write(q.change())
	}
	for _, e := range q.entries {
		e.parts, e.refusal = nil, ""
	}
	q.wake.raise()
}

// close drops all that waits for a destination that is gone.
func (q *queue) close() {
	var changes []store.Change
	for _, e := range slices.Clone(q.entries) {
		changes = append(changes, q.drop(e, receiverGone)...)
	}
	q.outbox.store.Write(append(changes, store.Deliveries.Delete(q.key()))...)
	q.disconnect()
}

// park moves all that waits to a queue that sends nothing until it is connected.
// It is a new one, since this one's worker may still be running.
func (q *queue) park() *queue {
	parked := newQueue(q.outbox, q.ledger)
	parked.entries, parked.size, parked.externalURL, parked.folded = q.entries, q.size, q.externalURL, q.folded
	q.entries = nil
	q.disconnect()
	return parked
}

func (q *queue) disconnect() {
	q.destination = nil
	if q.stop != nil {
		q.stop()
	}
}

// push appends an entry and makes room for it.
func (q *queue) push(e *entry) []store.Change {
	q.append(e)
	q.wake.raise()
	changes := e.put()
	for q.overfull() {
		reason := fmt.Sprintf("%d messages of %d MiB in all are waiting for this receiver", len(q.entries), q.size>>20)
		changes = append(append(changes, q.drop(q.leastNeeded(), reason)...), q.change())
	}
	return changes
}

func (q *queue) overfull() bool {
	return len(q.entries) > MaxQueued || q.size > MaxQueuedBytes && len(q.entries) > 2
}

// leastNeeded is the oldest reminder, or else the oldest message that is not of
// a loss, or else the oldest. It is neither the newest nor the one on its way.
func (q *queue) leastNeeded() *entry {
	need := func(e *entry) int {
		switch {
		case e == q.sending:
			return 3
		case e.Message.Repeat:
			return 0
		case slices.ContainsFunc(e.Message.Alerts, Alert.isLoss):
			return 2
		}
		return 1
	}
	return slices.MinFunc(q.entries[:len(q.entries)-1], func(a, b *entry) int { return need(a) - need(b) })
}

// refresh replaces the waiting refresh, and leaves out the resolves whose firing was never sent.
func (q *queue) refresh(m *Message) []store.Change {
	if i := slices.IndexFunc(q.entries, func(e *entry) bool { return e.refresh }); i >= 0 {
		q.remove(q.entries[i])
	}
	own, folded := *m, set{}
	own.Alerts = slices.DeleteFunc(slices.Clone(m.Alerts), func(a Alert) bool {
		if a.firing() || !q.folded[a.episode()] {
			return false
		}
		folded[a.episode()] = true
		return true
	})
	q.folded = folded
	if len(own.Alerts) == 0 {
		return nil
	}
	e := q.newEntry(&own)
	e.refresh = true
	return q.push(e)
}

func (q *queue) append(e *entry) {
	q.entries, q.externalURL = append(q.entries, e), e.Message.ExternalURL
	q.count(e.Message, +1)
	e.index()
}

func (q *queue) count(m *Message, sign int) {
	q.size += sign * m.size()
	q.outbox.waiting[m.ID] += sign
	if q.outbox.waiting[m.ID] == 0 {
		delete(q.outbox.waiting, m.ID)
	}
}

func (e *entry) index() {
	m := e.Message
	e.episodes, e.subjects = make([]string, len(m.Alerts)), slices.Clone(m.Closed)
	if m.isSummary() {
		return
	}
	for i := range m.Alerts {
		e.episodes[i] = m.Alerts[i].episode()
		e.subjects = append(e.subjects, m.Alerts[i].fingerprint(), m.Alerts[i].Incident)
	}
}

// rewrite gives an entry another message, since the one that it has may be shared.
func (q *queue) rewrite(e *entry, m *Message) []store.Change {
	q.count(e.Message, -1)
	q.count(m, +1)
	e.Message, e.parts, e.refusal = m, nil, ""
	e.index()
	return e.put()
}

func (q *queue) remove(e *entry) []store.Change {
	i := slices.Index(q.entries, e)
	q.entries = slices.Delete(q.entries, i, i+1)
	q.count(e.Message, -1)
	delete(q.InDoubt, e.Sequence)
	if e.refresh {
		return nil
	}
	return []store.Change{store.Outbox.Delete(e.key())}
}

func (q *queue) drop(e *entry, reason string) []store.Change {
	q.receiver.status.Dropped++
	q.outbox.lose(e.Message, Dropped, reason)
	q.settle(e.Message, q.InDoubt[e.Sequence])
	return q.remove(e)
}
