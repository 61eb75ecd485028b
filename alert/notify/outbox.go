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

	mu        sync.Mutex
	receivers []*receiver
	sequence  uint64         // of the last entry
	waiting   map[string]int // entries by message id
	losses    []Loss

	configured, lost signal
}

// receiver is a configured Receiver with its queues, one for each destination.
type receiver struct {
	status  Status
	network *network // nil until it is configured
	queues  []*queue
}

// Loss is a message that will never arrive.
type Loss struct {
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
	ledgers, err := store.Load[ledger](st, store.Deliveries, "")
	if err != nil {
		return nil, err
	}
	o := &Outbox{store: st, log: log, transport: transport, waiting: map[string]int{}, configured: newSignal(), lost: newSignal()}
	for _, l := range ledgers {
		o.queue(o.receiver(l.Receiver), l.Replica).ledger = l.clone()
	}
	stored := map[uint64]bool{}
	for _, e := range entries {
		o.sequence, stored[e.Sequence] = e.Sequence, true
		q := o.queue(o.receiver(e.Message.Receiver), e.Replica)
		if e.QueuedAt.IsZero() { // an earlier release kept no record of what it was sending
			q.InDoubt[e.Sequence] = true
		}
		q.append(e)
	}
	for _, l := range ledgers { // a refresh may have been in doubt, and is not stored
		inDoubt := o.queue(o.receiver(l.Receiver), l.Replica).InDoubt
		maps.DeleteFunc(inDoubt, func(sequence uint64, _ bool) bool { return !stored[sequence] })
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

// queue finds or adds one of a receiver's queues.
func (o *Outbox) queue(r *receiver, replica int) *queue {
	for len(r.queues) <= replica {
		r.queues = append(r.queues, newQueue(o, r, len(r.queues)))
	}
	return r.queues[replica]
}

// Configure sets the receivers. One that keeps its name keeps its messages, and
// those of one that is gone are dropped. On an error nothing changes.
func (o *Outbox) Configure(receivers Receivers) error {
	networks := make([]*network, len(receivers))
	for i, r := range receivers {
		var err error
		if networks[i], err = newNetwork(r, o.transport); err != nil {
			return fmt.Errorf("receivers[%d].%w", i, err)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	next := make([]*receiver, len(receivers))
	for i, r := range receivers {
		next[i] = o.receiver(r.Name)
		next[i].status.Kind, next[i].status.Team, next[i].status.MinSeverity = r.Kind(), r.Team, r.Threshold()
		o.connect(next[i], networks[i], r.service().destinations(networks[i]))
	}
	for _, r := range o.receivers {
		if !slices.Contains(next, r) {
			o.connect(r, nil, nil)
		}
	}
	o.receivers = next
	o.configured.raise()
	return nil
}

// connect gives a receiver one queue for each destination.
func (o *Outbox) connect(r *receiver, n *network, destinations []*destination) {
	if r.network != nil {
		r.network.client.CloseIdleConnections()
	}
	r.network = n
	for i, d := range destinations {
		o.queue(r, i).connect(d)
	}
	for _, q := range r.queues[len(destinations):] {
		q.close()
	}
	r.queues = r.queues[:len(destinations)]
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

func (o *Outbox) lose(m *Message, delivery Delivery, reason string) {
	o.log.Error().Str("receiver", m.Receiver).Str("id", m.ID).Str("title", m.title()).Str("reason", reason).
		Msgf("a message was %s and will not be sent again", delivery)
	o.losses = append(o.losses, Loss{m, delivery})
	o.lost.raise()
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
