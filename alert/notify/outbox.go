package notify

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/internal/store"
)

// Outbox keeps each message until it is delivered. It is safe for concurrent use.
type Outbox struct {
	store     *store.Store
	log       zerolog.Logger
	transport http.RoundTripper
	// smtpAccounts outlives a reload, which must not open a second connection or repeat a failed login.
	smtpAccounts smtpAccounts

	mu          sync.Mutex
	receivers   []*receiver
	paused      []*queue           // of no configured receiver
	sequence    uint64             // of the last entry
	waiting     map[waitingKey]int // counts entries
	bodies      map[sliceID]*body
	undelivered []Undelivered

	configured, hasUndelivered signal
}

type waitingKey struct{ receiver, message string }

// receiver is a configured Receiver with its queues, one for each destination.
type receiver struct {
	status  Status
	network *network // nil until it is configured
	queues  []*queue
}

// Undelivered is a message that will never arrive.
type Undelivered struct {
	Message  *Message
	Delivery Delivery // Refused or Dropped
}

// NewOutbox returns the outbox kept in st. A nil transport means the network.
// One that also has a DialContext method carries email too.
func NewOutbox(st *store.Store, log zerolog.Logger, transport http.RoundTripper) (*Outbox, error) {
	entries, err := store.Load[*entry](st, store.Outbox, "")
	if err != nil {
		return nil, err
	}
	if err := loadAlerts(st, entries); err != nil {
		return nil, err
	}
	states, err := store.Load[queueState](st, store.Deliveries, "")
	if err != nil {
		return nil, err
	}
	o := &Outbox{store: st, log: log, transport: transport, waiting: map[waitingKey]int{}, bodies: map[sliceID]*body{}, configured: newSignal(), hasUndelivered: newSignal()}
	for _, l := range states {
		if l.Owner == nil { // an earlier release numbered queues by position
			l.Position = l.Replica
		}
		o.paused = append(o.paused, newQueue(o, l))
	}
	stored := map[uint64]bool{}
	for _, e := range entries {
		o.sequence, stored[e.Sequence] = e.Sequence, true
		q := o.storedQueue(e.Message.Receiver, e.Replica)
		if e.QueuedAt.IsZero() { // an earlier release kept no record of what it was sending
			q.InDoubt[e.Sequence] = true
		}
		q.append(e)
		e.Message.body.key = e.Body
	}
	for _, q := range o.paused { // a refresh may have been in doubt, and is not stored
		maps.DeleteFunc(q.InDoubt, func(sequence uint64, _ bool) bool { return !stored[sequence] })
	}
	return o, nil
}

// receiver finds or adds the one with this name.
func (o *Outbox) receiver(name string) *receiver {
	for _, r := range o.receivers {
		if r.status.Name == name {
			return r
		}
	}
	r := &receiver{status: Status{Name: name}}
	o.receivers = append(o.receivers, r)
	return r
}

// storedQueue finds or adds the queue of a stored entry.
func (o *Outbox) storedQueue(receiver string, replica int) *queue {
	for _, q := range o.paused {
		if q.Receiver == receiver && q.Replica == replica {
			return q
		}
	}
	q := newQueue(o, queueState{Receiver: receiver, Replica: replica, Position: replica})
	o.paused = append(o.paused, q)
	return q
}

// Configure sets the receivers. One that keeps its name and its team keeps its
// messages. Those of one that is gone are dropped, unless its team is among the
// broken ones. On an error nothing changes.
func (o *Outbox) Configure(receivers Receivers, broken ...Owner) error {
	networks := make([]*network, len(receivers))
	for i, r := range receivers {
		var err error
		if networks[i], err = newNetwork(r, o.transport, &o.smtpAccounts); err != nil {
			return fmt.Errorf("receivers[%d].%w", i, err)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	earlier := o.detach()
	next := make([]*receiver, len(receivers))
	for i, r := range receivers {
		to, owner := o.receiver(r.Name), r.Owner()
		to.status.Kind, to.status.Team, to.status.MinSeverity = r.Kind(), r.Team, r.Threshold()
		destinations := r.service().destinations(networks[i])
		own := slices.DeleteFunc(slices.Clone(earlier[r.Name]), func(q *queue) bool { return !q.Owner.PassesTo(owner, broken) })
		to.network, to.queues = networks[i], matchQueues(own, destinations)
		for position, q := range to.queues {
			if q == nil {
				q = newQueue(o, queueState{Receiver: r.Name, Replica: unusedReplica(slices.Concat(earlier[r.Name], to.queues))})
			}
			to.queues[position], q.receiver = q, to
			q.connect(destinations[position], owner, position)
		}
		earlier[r.Name] = slices.DeleteFunc(earlier[r.Name], func(q *queue) bool { return slices.Contains(to.queues, q) })
		next[i] = to
	}
	for _, unused := range earlier {
		for _, q := range unused {
			if q.Owner.MayReturn(broken) {
				o.paused = append(o.paused, q.pause())
			} else {
				q.close()
			}
		}
	}
	o.receivers = next
	o.configured.raise()
	return nil
}

// detach takes away all the queues, and returns them by receiver name, paused ones first.
func (o *Outbox) detach() map[string][]*queue {
	queues := map[string][]*queue{}
	for _, q := range o.paused {
		queues[q.Receiver] = append(queues[q.Receiver], q)
	}
	o.paused = nil
	for _, r := range o.receivers {
		if r.network != nil {
			r.network.retire()
		}
		queues[r.status.Name] = append(queues[r.status.Name], r.queues...)
		r.network, r.queues = nil, nil
	}
	return queues
}

// matchQueues returns each destination's queue, or nil: the one with its address,
// or else the one at its position that no other destination has.
func matchQueues(queues []*queue, destinations []*destination) []*queue {
	matched := make([]*queue, len(destinations))
	find := func(fits func(*queue) bool) *queue {
		for _, q := range queues {
			if fits(q) && !slices.Contains(matched, q) {
				return q
			}
		}
		return nil
	}
	for i, d := range destinations {
		if d.address != "" {
			matched[i] = find(func(q *queue) bool { return q.Address == d.address })
		}
	}
	for i := range destinations {
		if matched[i] == nil {
			matched[i] = find(func(q *queue) bool { return q.Position == i })
		}
	}
	return matched
}

func unusedReplica(queues []*queue) (replica int) {
	for _, q := range queues {
		if q != nil {
			replica = max(replica, q.Replica+1)
		}
	}
	return replica
}

// Add queues messages for configured receivers, and stores them in one
// transaction with the changes that caused them. It does not wait for the disk.
func (o *Outbox) Add(messages []*Message, with []store.Change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range messages {
		for _, q := range o.receiver(m.Receiver).queues {
			with = append(with, q.push(q.newEntry(m))...)
		}
	}
	o.store.Write(with...)
}

// Refresh queues a message that restates all that an Alertmanager should know.
// It replaces the last one, if that is still waiting.
func (o *Outbox) Refresh(m *Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.receiver(m.Receiver).queues {
		o.store.Write(q.refresh(m)...)
	}
}

func (o *Outbox) giveUp(m *Message, delivery Delivery, reason string) {
	o.log.Error().Str("receiver", m.Receiver).Str("id", m.ID).Str("title", m.title()).Str("reason", reason).
		Msgf("a message was %s and will not be sent again", delivery)
	o.undelivered = append(o.undelivered, Undelivered{m, delivery})
	o.hasUndelivered.raise()
}

// Run delivers until ctx ends.
func (o *Outbox) Run(ctx context.Context) {
	var workers sync.WaitGroup
	for o.configured.wait(ctx, time.Time{}) {
		o.mu.Lock()
		for _, r := range o.receivers {
			for _, q := range r.queues {
				if q.stop == nil {
					q.start(ctx, &workers)
				}
			}
		}
		o.mu.Unlock()
	}
	workers.Wait()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.receivers {
		if r.network != nil {
			r.network.client.CloseIdleConnections()
		}
	}
}

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns at the signal, or at the given time unless that is zero. It reports false once ctx has ended.
func (s signal) wait(ctx context.Context, until time.Time) bool {
	var timeout <-chan time.Time
	if !until.IsZero() {
		timeout = time.After(time.Until(until))
	}
	select {
	case <-s:
	case <-timeout:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
