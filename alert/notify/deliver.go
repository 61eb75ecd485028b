package notify

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"lagwatch/internal/store"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	// longWait is how long a message waits before its queue counts as behind.
	longWait = 10 * time.Second
	// giveUpAfter is how long a message is tried once the receiver has refused it alone.
	giveUpAfter = time.Hour
)

// part is what one attempt sends.
type part struct {
	message  *Message
	inDoubt  bool // it may have arrived
	refusals int
	// successes is the queue's count at the last refusal.
	successes int
	// refusedAloneAt is when it was refused for the second time with a success between.
	refusedAloneAt time.Time
}

// attempt is a part on its way.
type attempt struct {
	entry       *entry
	part        *part
	destination *destination
	wasInDoubt  bool // the entry
	saved       store.Pending
}

func (q *queue) start(ctx context.Context, workers *sync.WaitGroup) {
	ctx, q.stop = context.WithCancel(ctx)
	workers.Go(func() { q.run(ctx) })
}

func (q *queue) run(ctx context.Context) {
	retries := backoff.NewExponentialBackOff()
	retries.InitialInterval, retries.MaxInterval, retries.Multiplier = firstRetry, lastRetry, 2
	var (
		paced, asked time.Time
		refusedPart  *part
	)
	// Each wait comes before the choice of a message, since a more severe one may come meanwhile.
	for sleep(ctx, time.Until(latest(paced, asked))) == nil {
		a, wakeAt := q.begin(refusedPart)
		if a == nil {
			if refusedPart != nil {
				wakeAt, refusedPart = time.Now().Add(retries.NextBackOff()), nil
			}
			q.wake.wait(ctx, wakeAt)
			continue
		}
		_ = a.saved.Wait() // this covers all earlier writes, so a crash repeats this message and no other
		o := a.destination.attempt(ctx, a.part.message)
		q.end(ctx, a, o)

		now := time.Now()
		asked = now.Add(o.pause)
		if o.result == delivered || o.result == unconfirmed {
			paced = a.destination.pace.next(paced, now)
		}
		switch {
		case o.result == notTried: // There is no failure to back off from.
		case o.result == delivered || o.result == permanent:
			refusedPart = nil
			retries.Reset()
		case o.result == refused && o.pause <= 0 && refusedPart == nil:
			refusedPart = a.part // another goes at once, which shows whether this one is at fault
		default:
			refusedPart = nil
			_ = sleep(ctx, firstRetry) // a new message or a reload cuts only the rest short
			q.wake.wait(ctx, now.Add(retries.NextBackOff()))
		}
	}
}

// begin chooses what to send, other than the given part, and records that it may
// arrive. With nothing to send, it returns when there will be, if it knows.
func (q *queue) begin(except *part) (*attempt, time.Time) {
	q.outbox.mu.Lock()
	defer q.outbox.mu.Unlock()
	for now := time.Now(); ; {
		if len(q.entries) > 0 && q.isBehind(now) {
			q.catchingUp = true
			q.outbox.store.Write(q.compact()...)
		}
		if len(q.entries) == 0 {
			q.noteEmpty()
			return nil, time.Time{}
		}
		e, wakeAt := q.choose(now, except)
		if e == nil {
			return nil, wakeAt
		}
		if e.parts == nil {
			for _, m := range q.destination.parts(e.Message) {
				e.parts = append(e.parts, &part{message: m, inDoubt: q.InDoubt[e.Sequence]})
			}
		}
		if len(e.parts) == 0 { // it has nothing for this kind of receiver
			q.outbox.store.Write(q.finish(e)...)
			continue
		}
		a := &attempt{entry: e, part: e.parts[0], destination: q.destination, wasInDoubt: q.InDoubt[e.Sequence]}
		q.sending, q.InDoubt[e.Sequence] = e, true
		a.saved = q.outbox.store.Write(q.change())
		return a, time.Time{}
	}
}

func (q *queue) isBehind(now time.Time) bool {
	return q.catchingUp || len(q.NeverSent) > 0 || !q.FailingSince.IsZero() || now.Sub(q.entries[0].QueuedAt) >= longWait
}

// noteEmpty is called when nothing waits. Then nothing is failing either, unless all was rejected.
func (q *queue) noteEmpty() {
	q.catchingUp, q.unanswered = false, nil
	if q.destination != nil && !q.FailingSince.IsZero() && !q.rejectsAll() {
		q.FailingSince = time.Time{}
		q.outbox.store.Write(q.change())
	}
}

// end records how an attempt went.
func (q *queue) end(ctx context.Context, a *attempt, o outcome) {
	q.outbox.mu.Lock()
	defer q.outbox.mu.Unlock()
	q.sending, q.unanswered = nil, nil
	if q.destination == nil {
		return
	}
	e, p := a.entry, a.part
	switch o.result {
	case delivered:
		q.succeeded()
	case unconfirmed:
		q.unanswered, p.inDoubt = e, true
	default:
		if !a.wasInDoubt {
			delete(q.InDoubt, e.Sequence)
		}
	}
	done := o.result == delivered
	if !done && o.result != notTried && ctx.Err() == nil {
		done = q.failed(p, o)
	}
	var changes []store.Change
	if slices.Contains(q.entries, e) { // a refresh may have been replaced meanwhile
		changes = q.advance(e, p, o, done)
	}
	if o.result == delivered && q.catchingUp {
		changes = append(changes, q.dropOvertaken(e, p.message)...)
	}
	q.outbox.store.Write(append(changes, q.change())...)
}

func (q *queue) succeeded() {
	if q.lastError != "" {
		q.outbox.log.Info().Str("receiver", q.Receiver).Msg("delivery works again")
	}
	q.successes++
	q.failures, q.rejections, q.lastError, q.FailingSince = 0, 0, "", time.Time{}
	q.LastSuccess = time.Now()
}

// failed counts a failed attempt, and reports whether it was the part's last.
func (q *queue) failed(p *part, o outcome) (last bool) {
	now := time.Now()
	q.catchingUp, q.lastError = true, o.reason
	if o.result == refused {
		p.refuse(now, q.successes)
	}
	if o.result == permanent {
		q.rejections++
	}
	if q.givesUp(p, o.result, now) {
		if q.FailingSince.IsZero() && q.rejectsAll() {
			q.FailingSince = now
		}
		return true
	}
	refusedAlone := o.result == refused && !p.refusedAloneAt.IsZero()
	if q.FailingSince.IsZero() && !refusedAlone {
		q.FailingSince = now
	}
	q.receiver.status.Failed++
	q.failures++
	if q.failures&(q.failures-1) == 0 { // the 1st, 2nd, 4th, 8th and so on
		q.outbox.log.Warn().Str("receiver", q.Receiver).Str("reason", o.reason).Int("attempt", q.failures).Int("queued", len(q.entries)).
			Msg("delivery failed and will be tried again")
	}
	return false
}

// rejectsAll reports whether the fault is the receiver's, although its answers blame each message.
func (q *queue) rejectsAll() bool {
	return q.rejections > 1 || q.rejections == 1 && q.LastSuccess.IsZero()
}

func (p *part) refuse(now time.Time, successes int) {
	if p.refusals > 0 && successes > p.successes && p.refusedAloneAt.IsZero() {
		p.refusedAloneAt = now
	}
	p.refusals, p.successes = p.refusals+1, successes
}

// givesUp believes that a refusal is for the message only if the receiver takes others.
func (q *queue) givesUp(p *part, r result, now time.Time) bool {
	refusedAlone := r == refused && !p.refusedAloneAt.IsZero() && q.FailingSince.IsZero()
	return r == permanent || refusedAlone && now.Sub(p.refusedAloneAt) >= giveUpAfter
}

// advance moves an entry on to its next part, if this one is done or was refused.
func (q *queue) advance(e *entry, p *part, o outcome, done bool) []store.Change {
	if done {
		q.settle(p.message, o.result == delivered || p.inDoubt)
	}
	switch {
	case len(e.parts) == 0: // a reload has started it afresh
		return nil
	case done:
		e.parts = e.parts[1:]
	case o.result == refused:
		e.parts = append(e.parts[1:], p)
	}
	if done && o.result != delivered {
		e.refusal = o.reason
	}
	if len(e.parts) > 0 {
		return nil
	}
	return q.finish(e)
}

// finish removes an entry that has no part left to send.
func (q *queue) finish(e *entry) []store.Change {
	if e.refusal != "" {
		q.receiver.status.Refused++
		q.outbox.giveUp(e.Message, Refused, e.refusal)
	} else {
		q.receiver.status.Sent++
		q.settle(e.Message, true)
		q.keepLossesOpen(e)
	}
	return q.remove(e)
}

func sleep(ctx context.Context, span time.Duration) error {
	if span > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(span):
		}
	}
	return ctx.Err()
}
