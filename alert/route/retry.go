package route

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/alert/notify"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	// giveUpAfter is how long a message is tried once the receiver has refused it alone.
	giveUpAfter = time.Hour
)

// retries is how the attempts at one address have gone in this run. It decides when the next may be made.
type retries struct {
	// pacedUntil and pausedUntil are the service's limit and its own request. No message goes before them.
	pacedUntil, pausedUntil time.Time
	// retryAt is the end of the backoff. Only after a refusal may another message go earlier.
	retryAt time.Time
	backoff time.Duration

	last       notify.Result
	lastTried  string // the message, as Batch.name gives it
	lastBegan  time.Time
	lastError  string // empty if the last attempt succeeded
	isProbing  bool   // One message was refused, and another goes at once to show which is at fault.
	successes  int
	failures   int // since the last success
	rejections int // those of them that blamed the message

	refusals map[string]*refusal // by message
}

// refusal is the history of a message that the receiver has refused.
type refusal struct {
	count int
	// successes is the outbox's count at the last refusal.
	successes int
	// aloneSince is when it was refused for the second time with a success between.
	aloneSince time.Time
}

// name tells a batch from the others while it is tried. A refresh has a new id each time.
func (b *Batch) name() string {
	if b.key.news == refreshNews {
		return string(refreshNews)
	}
	return b.ID
}

func (r *retries) refusalOf(b *Batch) refusal {
	if found := r.refusals[b.name()]; found != nil {
		return *found
	}
	return refusal{}
}

func (r *retries) notBefore() time.Time { return latest(r.pacedUntil, r.pausedUntil) }

// choose returns which of some batches to send now, or nil and when one may go.
func (o *Outbox) choose(due []*Batch, now time.Time) (*Batch, time.Time) {
	r := &o.retries
	if r.notBefore().After(now) {
		return nil, r.notBefore()
	}
	slices.SortFunc(due, func(a, b *Batch) int {
		// A message that alone is refused must not hold up the others.
		return cmp.Or(r.refusalOf(a).aloneSince.Compare(r.refusalOf(b).aloneSince), mostUrgentFirst(a, b))
	})
	if r.retryAt.After(now) {
		return o.chooseDuringBackoff(due), r.retryAt
	}
	// A firing that goes unanswered must be sent even after it has ended, so
	// while there are no answers only a more severe one takes that risk.
	unanswered := slices.IndexFunc(due, func(b *Batch) bool { return r.last == notify.Unconfirmed && b.name() == r.lastTried })
	if unanswered >= 0 && due[0].firingSeverity() <= due[unanswered].firingSeverity() {
		return due[unanswered], time.Time{}
	}
	return due[0], time.Time{}
}

// chooseDuringBackoff returns a batch that is less likely to be refused than the last was, or nil.
func (o *Outbox) chooseDuringBackoff(due []*Batch) *Batch {
	r := &o.retries
	others := slices.DeleteFunc(due, func(b *Batch) bool { return b.name() == r.lastTried })
	if r.last != notify.Refused || len(others) == 0 {
		return nil
	}
	next := slices.MinFunc(others, func(a, b *Batch) int { return r.refusalOf(a).count - r.refusalOf(b).count })
	isUntried := r.refusalOf(next).count == 0
	isNew := next.dueAt.After(r.lastBegan)
	if r.isProbing || isUntried && (isNew || o.FailingSince.IsZero()) {
		return next
	}
	return nil
}

// fate is what an attempt means for the debts in its message.
type fate int

const (
	accepted fate = iota
	stillOwed
	givenUp
)

// judge notes how an attempt went, and sets the time of the next.
func (o *Outbox) judge(b *Batch, outcome notify.Outcome, now time.Time) fate {
	if outcome.Interrupted {
		return stillOwed
	}
	r := &o.retries
	r.last, r.lastTried, r.pausedUntil = outcome.Result, b.name(), now.Add(outcome.Pause)
	r.isProbing = outcome.Result == notify.Refused && !r.isProbing
	if outcome.Result == notify.Delivered || outcome.Result == notify.Unconfirmed {
		r.pacedUntil = o.traits.Pace.Next(r.pacedUntil, now)
	}
	if outcome.Result == notify.Delivered {
		o.succeeded(b, now)
		return accepted
	}
	r.lastError = outcome.Reason
	if outcome.Result == notify.Refused {
		r.noteRefusal(b, now)
	}
	if o.givesUp(b, outcome.Result, now) {
		o.rejected(b, outcome.Result, now)
		return givenUp
	}
	o.failed(b, outcome.Result, now)
	return stillOwed
}

func (o *Outbox) succeeded(b *Batch, now time.Time) {
	r := &o.retries
	r.successes++
	r.failures, r.rejections, r.lastError = 0, 0, ""
	r.retryAt, r.backoff = time.Time{}, 0
	delete(r.refusals, b.name())
	o.counts.sent++
	o.FailingSince, o.LastSuccess = time.Time{}, now
}

func (r *retries) noteRefusal(b *Batch, now time.Time) {
	next := r.refusalOf(b)
	if next.count > 0 && r.successes > next.successes && next.aloneSince.IsZero() {
		next.aloneSince = now
	}
	next.count, next.successes = next.count+1, r.successes
	if r.refusals == nil {
		r.refusals = map[string]*refusal{}
	}
	r.refusals[b.name()] = &next
}

// forgetRefusals keeps only those of messages that are still owed.
func (r *retries) forgetRefusals(due []*Batch) {
	if len(r.refusals) <= len(due) {
		return
	}
	owed := map[string]bool{}
	for _, b := range due {
		owed[b.name()] = true
	}
	maps.DeleteFunc(r.refusals, func(name string, _ *refusal) bool { return !owed[name] })
}

// givesUp believes that a refusal is for the message only if the receiver takes others.
func (o *Outbox) givesUp(b *Batch, result notify.Result, now time.Time) bool {
	aloneSince := o.retries.refusalOf(b).aloneSince
	isRefusedAlone := result == notify.Refused && !aloneSince.IsZero() && o.FailingSince.IsZero()
	return result == notify.Permanent || isRefusedAlone && now.Sub(aloneSince) >= giveUpAfter
}

func (o *Outbox) rejected(b *Batch, result notify.Result, now time.Time) {
	r := &o.retries
	r.retryAt, r.backoff = time.Time{}, 0
	delete(r.refusals, b.name())
	if result == notify.Permanent {
		r.rejections++
	}
	o.counts.refused++
	if o.FailingSince.IsZero() && o.rejectsAll() {
		o.FailingSince = now
	}
}

// rejectsAll reports whether the fault is the receiver's, although its answers blame each message.
func (o *Outbox) rejectsAll() bool {
	return o.retries.rejections > 1 || o.retries.rejections == 1 && o.LastSuccess.IsZero()
}

func (o *Outbox) failed(b *Batch, result notify.Result, now time.Time) {
	r := &o.retries
	r.failures++
	r.backoff = min(max(firstRetry, 2*r.backoff), lastRetry)
	r.retryAt, r.pausedUntil = now.Add(r.backoff), latest(r.pausedUntil, now.Add(firstRetry))
	o.counts.failed++
	isRefusedAlone := result == notify.Refused && !r.refusalOf(b).aloneSince.IsZero()
	if o.FailingSince.IsZero() && !isRefusedAlone {
		o.FailingSince = now
	}
	if !o.FailingSince.IsZero() && now.Sub(o.FailingSince) >= notify.Lease-notify.RefreshInterval {
		o.refresh.leasesEndedAt = now
	}
}
