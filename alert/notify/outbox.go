package notify

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"lagwatch/internal/store"
)

// How much may wait for one destination before some is dropped.
const (
	MaxQueued      = 10_000
	MaxQueuedBytes = 128 << 20
)

// Outbox keeps each message until it is delivered. It is safe for concurrent use.
type Outbox struct {
	store     *store.Store
	log       zerolog.Logger
	transport http.RoundTripper

	mu        sync.Mutex
	receivers []*receiver
	restored  []*entry       // from the state file, until the first Configure
	sequence  uint64         // of the last entry
	waiting   map[string]int // entries by message id
	losses    []Loss

	configured, lost signal
}

// receiver is a configured Receiver with its queues, one for each replica.
type receiver struct {
	status Status
	queues []*queue
}

// entry is a message in one queue. Its JSON is part of the state file's format.
type entry struct {
	Sequence uint64   `json:"sequence"`
	Replica  int      `json:"replica,omitzero"`
	Message  *Message `json:"message"`

	refresh bool // it is not stored, and the next one replaces it
}

func (e *entry) key() string { return fmt.Sprintf("%016x", e.Sequence) }

// Loss is a message that will never arrive.
type Loss struct {
	Message  *Message
	Delivery Delivery // Refused or Dropped
}

// NewOutbox returns the outbox kept in st. A nil transport means the network.
func NewOutbox(st *store.Store, log zerolog.Logger, transport http.RoundTripper) (*Outbox, error) {
	restored, err := store.Load[*entry](st, store.Outbox, "")
	if err != nil {
		return nil, err
	}
	o := &Outbox{
		store: st, log: log, transport: transport, restored: restored,
		waiting: map[string]int{}, configured: newSignal(), lost: newSignal(),
	}
	for _, e := range restored {
		o.sequence = e.Sequence
		o.waiting[e.Message.ID]++
	}
	return o, nil
}

// Configure sets the receivers. One that keeps its name keeps its messages, and
// those of one that is gone are dropped. On an error nothing changes.
func (o *Outbox) Configure(receivers Receivers) error {
	senders := make([][]*sender, len(receivers))
	for i, r := range receivers {
		var err error
		if senders[i], err = newSenders(r, o.transport); err != nil {
			return fmt.Errorf("receivers[%d].%w", i, err)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	next := make([]*receiver, len(receivers))
	for i, r := range receivers {
		if next[i] = o.receiver(r.Name); next[i] == nil {
			next[i] = &receiver{}
		}
		next[i].status.Name, next[i].status.Kind, next[i].status.MinSeverity = r.Name, r.Kind(), r.Threshold()
		o.connect(next[i], senders[i])
	}
	for _, r := range o.receivers {
		if !slices.Contains(next, r) {
			o.connect(r, nil)
		}
	}
	o.receivers = next
	for _, e := range o.restored {
		if r := o.receiver(e.Message.Receiver); r != nil && e.Replica < len(r.queues) {
			r.queues[e.Replica].append(e)
		} else {
			o.store.Write(o.drop(&receiver{}, e, receiverGone)...)
		}
	}
	o.restored = nil
	o.configured.raise()
	return nil
}

const receiverGone = "its receiver is no longer in the configuration"

// connect gives a receiver one queue for each sender.
func (o *Outbox) connect(r *receiver, senders []*sender) {
	for _, q := range r.queues {
		q.sender.client.CloseIdleConnections()
	}
	for i, s := range senders {
		if i == len(r.queues) {
			r.queues = append(r.queues, &queue{outbox: o, receiver: r, wake: newSignal()})
		}
		r.queues[i].sender = s
	}
	for _, q := range r.queues[len(senders):] {
		for _, e := range q.entries {
			o.store.Write(o.drop(r, e, receiverGone)...)
		}
		if q.entries = nil; q.stop != nil {
			q.stop()
		}
	}
	r.queues = r.queues[:len(senders)]
}

func (o *Outbox) receiver(name string) *receiver {
	for _, r := range o.receivers {
		if r.status.Name == name {
			return r
		}
	}
	return nil
}

// Add queues messages for configured receivers, and stores them in one
// transaction with the changes that caused them. It does not wait for the disk.
func (o *Outbox) Add(messages []*Message, with []store.Change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var touched []*queue
	for _, m := range messages {
		for replica, q := range o.receiver(m.Receiver).queues {
			o.sequence++
			e := &entry{Sequence: o.sequence, Replica: replica, Message: m}
			with = append(append(with, store.Outbox.Put(e.key(), e)), q.push(e)...)
			touched = append(touched, q)
		}
	}
	saved := o.store.Write(with...)
	for _, q := range touched {
		q.saved = saved
	}
}

// Refresh queues a message that restates all that an Alertmanager should know.
// It replaces the last one, if that is still waiting.
func (o *Outbox) Refresh(m *Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.receiver(m.Receiver).queues {
		if i := slices.IndexFunc(q.entries, func(e *entry) bool { return e.refresh }); i >= 0 {
			o.release(q.take(i))
		}
		o.store.Write(q.push(&entry{Message: m, refresh: true})...)
	}
}

// release forgets an entry that has left its queue.
func (o *Outbox) release(e *entry) []store.Change {
	if o.waiting[e.Message.ID]--; o.waiting[e.Message.ID] == 0 {
		delete(o.waiting, e.Message.ID)
	}
	if e.refresh {
		return nil
	}
	return []store.Change{store.Outbox.Delete(e.key())}
}

func (o *Outbox) drop(r *receiver, e *entry, reason string) []store.Change {
	r.status.Dropped++
	o.lose(e, Dropped, reason)
	return o.release(e)
}

func (o *Outbox) lose(e *entry, delivery Delivery, reason string) {
	m := e.Message
	o.log.Error().Str("receiver", m.Receiver).Str("id", m.ID).Str("title", m.title()).Str("reason", reason).
		Msgf("a message was %s and will not be sent again", delivery)
	o.losses = append(o.losses, Loss{m, delivery})
	o.lost.raise()
}

// Run delivers until ctx ends.
func (o *Outbox) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	for o.configured.wait(ctx) {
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

// wait reports false once ctx has ended.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
