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
	// doubtfulAttempts is how many doubtful refusals in a row are waited out while
	// other requests wait too. They take about 90 seconds, or as long as a deployment.
	doubtfulAttempts = 10
)

// queue delivers to one address, in order. Its fields are guarded by the outbox's mutex.
type queue struct {
	outbox   *Outbox
	receiver *receiver
	sender   *sender

	entries   []*entry
	size      int           // of the entries' messages
	saved     store.Receipt // of the newest stored entry
	lastError string        // empty if the last attempt succeeded

	wake signal
	stop context.CancelFunc // nil until it is started
}

// push appends an entry, and returns the changes that made room for it.
func (q *queue) push(e *entry) (dropped []store.Change) {
	q.append(e)
	q.outbox.waiting[e.Message.ID]++
	q.wake.raise()
	// The oldest repeat goes, or else the oldest message. The first may be on its way, and the newest is kept.
	for len(q.entries) > MaxQueued || q.size > MaxQueuedBytes && len(q.entries) > 2 {
		reason := fmt.Sprintf("%d messages of %d MiB in all are waiting for this receiver", len(q.entries), q.size>>20)
		oldest := 1 + max(0, slices.IndexFunc(q.entries[1:], func(e *entry) bool { return e.Message.Repeat }))
		dropped = append(dropped, q.outbox.drop(q.receiver, q.take(oldest), reason)...)
	}
	return dropped
}

func (q *queue) append(e *entry) {
	q.entries, q.size = append(q.entries, e), q.size+e.Message.size()
}

func (q *queue) take(i int) *entry {
	e := q.entries[i]
	q.entries, q.size = slices.Delete(q.entries, i, i+1), q.size-e.Message.size()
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
		at     progress
		last   *entry
		lastBy *sender
	)
	// The pause comes before choosing the entry, since a reload or a refresh may replace it meanwhile.
	for sleep(ctx, time.Until(at.notBefore)) == nil {
		e, s, saved := q.first()
		if e == nil {
			q.wake.wait(ctx)
			continue
		}
		if e != last || s != lastBy {
			last, lastBy, at = e, s, progress{doubts: at.doubts, notBefore: at.notBefore}
		}
		saved.Wait() // or a crash could have it sent again under another id
		switch f := s.send(ctx, e.Message, &at); {
		case f == nil:
			q.finish(e, at.refusal).Wait() // or a crash could repeat it after a later one
		case ctx.Err() != nil:
		case q.givesUp(f, &at): // on this request: the message's others may still be taken
			at.done, at.failures, at.refusal = at.done+1, 0, f
		default:
			if at.failures == 1 {
				retries.Reset()
			}
			if retry := time.Now().Add(retries.NextBackOff()); retry.After(at.notBefore) {
				at.notBefore = retry
			}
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

// givesUp records a failed attempt, and reports whether it was the request's last.
func (q *queue) givesUp(f *failure, at *progress) bool {
	o, status := q.outbox, &q.receiver.status
	o.mu.Lock()
	defer o.mu.Unlock()
	q.lastError = f.text
	if at.failures++; f.outlook == doubtful {
		at.doubts++
	}
	blocking := len(q.entries) > 1 || at.done+1 < at.total
	if f.outlook == hopeless || f.outlook == doubtful && at.doubts >= doubtfulAttempts && blocking {
		return true
	}
	if at.failures&(at.failures-1) == 0 { // the 1st, 2nd, 4th, 8th and so on
		o.log.Warn().Str("receiver", status.Name).Str("reason", f.text).Int("attempt", at.failures).Int("queued", len(q.entries)).
			Msg("delivery failed and will be tried again")
	}
	status.Failed++
	return false
}

// finish removes an entry whose requests were all taken, but for any refusal.
func (q *queue) finish(e *entry, refusal *failure) (removed store.Receipt) {
	o, status := q.outbox, &q.receiver.status
	o.mu.Lock()
	defer o.mu.Unlock()
	if refusal != nil {
		status.Refused++
		o.lose(e, Refused, refusal.text)
	} else {
		if q.lastError != "" {
			o.log.Info().Str("receiver", status.Name).Msg("delivery works again")
		}
		status.Sent++
		status.LastSuccess, q.lastError = time.Now(), ""
	}
	if i := slices.Index(q.entries, e); i >= 0 {
		removed = o.store.Write(o.release(q.take(i))...)
	}
	return removed
}
