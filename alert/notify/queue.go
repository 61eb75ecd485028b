package notify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"lagwatch/internal/store"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	// doubtfulAttempts is how often a doubtful refusal is tried while other messages wait behind it.
	doubtfulAttempts = 4
)

// queue delivers to one address, in order. Its fields are guarded by the outbox's mutex.
type queue struct {
	outbox   *Outbox
	receiver *receiver
	sender   *sender

	entries   []*entry
	saved     store.Receipt // of the newest stored entry
	lastError string        // empty if the last attempt succeeded

	wake signal
	stop context.CancelFunc // nil until it is started
}

// push appends an entry, and returns the changes that made room for it.
func (q *queue) push(e *entry) []store.Change {
	q.entries = append(q.entries, e)
	q.outbox.waiting[e.Message.ID]++
	q.wake.raise()
	if len(q.entries) <= MaxQueued {
		return nil
	}
	// The oldest repeat goes, or else the oldest message. The first may be on its way.
	oldest := 1 + max(0, slices.IndexFunc(q.entries[1:], func(e *entry) bool { return e.Message.Repeat }))
	return q.outbox.drop(q.receiver, q.take(oldest), fmt.Sprintf("%d messages are waiting for this receiver", MaxQueued))
}

func (q *queue) take(i int) *entry {
	e := q.entries[i]
	q.entries = slices.Delete(q.entries, i, i+1)
	return e
}

func (q *queue) start(ctx context.Context, workers *sync.WaitGroup) {
	ctx, q.stop = context.WithCancel(ctx)
	workers.Go(func() { q.run(ctx) })
}

func (q *queue) run(ctx context.Context) {
	retries := backoff.NewExponentialBackOff()
	retries.InitialInterval, retries.MaxInterval, retries.Multiplier = firstRetry, lastRetry, 2
	var (
		at       progress
		last     *entry
		lastBy   *sender
		attempts int
	)
	// The pause comes before choosing the entry, since a reload or a refresh may replace it meanwhile.
	for sleep(ctx, time.Until(at.notBefore)) == nil {
		e, s, saved := q.first()
		if e == nil {
			q.wake.wait(ctx)
			continue
		}
		if e != last || s != lastBy {
			last, lastBy, at.done, attempts = e, s, 0, 0
			retries.Reset()
		}
		saved.Wait() // or a crash could have it sent again under another id
		f := s.send(ctx, e.Message, &at)
		if f != nil && ctx.Err() != nil {
			break
		}
		attempts++
		if removed, over := q.settle(e, f, attempts); over {
			removed.Wait() // or a crash could repeat it after a later one
		} else if retry := time.Now().Add(retries.NextBackOff()); retry.After(at.notBefore) {
			at.notBefore = retry
		}
	}
	if lastBy != nil {
		lastBy.client.CloseIdleConnections()
	}
}

func (q *queue) first() (*entry, *sender, store.Receipt) {
	q.outbox.mu.Lock()
	defer q.outbox.mu.Unlock()
	if len(q.entries) == 0 {
		return nil, nil, store.Receipt{}
	}
	return q.entries[0], q.sender, q.saved
}

// settle records an attempt, and reports whether it was the entry's last.
func (q *queue) settle(e *entry, f *failure, attempts int) (removed store.Receipt, over bool) {
	o, status := q.outbox, &q.receiver.status
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case f == nil:
		if q.lastError != "" {
			o.log.Info().Str("receiver", status.Name).Msg("delivery works again")
		}
		status.Sent++
		status.LastSuccess, q.lastError = time.Now(), ""
	case f.outlook == hopeless || f.outlook == doubtful && attempts >= doubtfulAttempts && len(q.entries) > 1:
		status.Refused++
		q.lastError = f.text
		o.lose(e, Refused, f.text)
	default:
		if attempts&(attempts-1) == 0 { // the 1st, 2nd, 4th, 8th and so on
			o.log.Warn().Str("receiver", status.Name).Str("reason", f.text).Int("attempt", attempts).Int("queued", len(q.entries)).
				Msg("delivery failed and will be tried again")
		}
		status.Failed++
		q.lastError = f.text
		return removed, false
	}
	if i := slices.Index(q.entries, e); i >= 0 {
		removed = o.store.Write(o.release(q.take(i))...)
	}
	return removed, true
}
