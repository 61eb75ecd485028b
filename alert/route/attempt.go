package route

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// Sending is a message as the state file has it while it is on its way. It holds no
// words, since a retry is composed afresh. Its JSON is part of the state file's format.
type Sending struct {
	ID    string        `json:"id"`
	Items []SendingItem `json:"items"`
}

// SendingItem is the news that a message gives of one stage.
type SendingItem struct {
	Incident string     `json:"incident"`
	Stage    int        `json:"stage,omitzero"` // its index
	News     alert.News `json:"news"`
	Thread   string     `json:"thread,omitempty"`
	Renewals int        `json:"renewals,omitzero"`
}

// Begin starts an attempt at what Owed has just returned. Store the outbox before the message is sent.
func (r *Router) Begin(to *Outbox, b *Batch, now time.Time) {
	b.ID, to.retries.lastBegan = cmp.Or(b.ID, notify.NewID()), now
	if b.key.news == refreshNews { // It changes nothing that a restart needs to know.
		return
	}
	to.Sending = &Sending{ID: b.ID}
	for i := range b.debts {
		d := &b.debts[i]
		d.thread = cmp.Or(d.thread, b.ID)
		incident := d.stage.Incident()
		to.Sending.Items = append(to.Sending.Items, SendingItem{
			Incident: incident.ID, Stage: slices.Index(incident.Stages, d.stage), News: d.news, Thread: d.thread, Renewals: d.renewals,
		})
	}
	b.post = to.beginPost(b, now)
	r.touch(to)
	to.markUnanswered(b)
}

// markUnanswered gives the receipts of a message the state that they keep if no answer ever comes.
func (o *Outbox) markUnanswered(b *Batch) {
	pool := alert.ReceiptPool{}
	for _, d := range b.debts {
		receipt := o.newReceipt(d.stage)
		receipt.Attempt = alert.Attempt{
			Message: b.ID, Stages: len(b.debts), News: d.news, Renewals: d.renewals,
			SetAside: true, Failure: receipt.Attempt.Failure,
		}
		if d.news == alert.FiringNews || d.news == alert.ResolveNews {
			receipt.InDoubt, receipt.Thread = true, d.thread
		}
		d.stage.Receipts.Set(pool.Get(receipt))
	}
}

// resumeAttempts puts in doubt the messages that were on their way when lagwatch was killed.
func (r *Router) resumeAttempts() {
	byID := map[string]*alert.Incident{}
	for i := range r.incidents.All() {
		byID[i.ID] = i
	}
	for _, to := range r.outboxes {
		if to.Sending == nil {
			continue
		}
		b := &Batch{ID: to.Sending.ID}
		for _, item := range to.Sending.Items {
			i := byID[item.Incident]
			// The kill may have come after some of the receipts were saved.
			if i != nil && item.Stage < len(i.Stages) && to.receipt(i.Stages[item.Stage]).Message != b.ID {
				b.debts = append(b.debts, debt{stage: i.Stages[item.Stage], news: item.News, thread: item.Thread, renewals: item.Renewals})
				r.incidents.Touch(i)
			}
		}
		to.markUnanswered(b)
		to.Sending = nil
		r.touch(to)
	}
}

// Verdict is what became of an attempt, for the log.
type Verdict struct {
	// Failures counts the attempts in a row that have failed and will be tried again, up to this one. It is zero if this one has not.
	Failures int
	// GivenUp says that the message itself is at fault, and is not tried again.
	GivenUp bool
	// WorksAgain says that this attempt succeeded, and the one before it did not.
	WorksAgain bool
	// EditsFail says that the edit of a post has failed, and the one before it did not.
	EditsFail bool
}

// Finish records how the attempt that Begin started went.
func (r *Router) Finish(to *Outbox, b *Batch, outcome notify.Outcome, now time.Time) Verdict {
	if to.Removed {
		return Verdict{}
	}
	if b.key.news == editNews { // It counts as no failure and no success, since nobody's news hangs on it.
		to.retries.pacedUntil, to.Sending = to.traits.Pace.Next(to.retries.pacedUntil, now), nil
		r.touch(to)
		return Verdict{EditsFail: to.finishPost(b, outcome, false, now)}
	}
	hadFailed, failingSince := to.retries.lastError != "", to.FailingSince
	fate := to.judge(b, outcome, now)
	if b.key.news == refreshNews {
		to.finishRefresh(b, fate, outcome)
	} else {
		r.record(to, b, fate, outcome, now)
	}
	if to.Sending != nil || !to.FailingSince.Equal(failingSince) {
		to.Sending = nil
		r.touch(to)
	}
	verdict := Verdict{GivenUp: fate == givenUp, WorksAgain: fate == accepted && hadFailed}
	if b.post != nil {
		verdict.EditsFail = to.finishPost(b, outcome, fate == accepted, now)
	}
	if fate == stillOwed && !outcome.Interrupted {
		verdict.Failures = to.retries.failures
	}
	return verdict
}

// record writes the receipts of a message, and its line in each timeline.
func (r *Router) record(to *Outbox, b *Batch, fate fate, outcome notify.Outcome, now time.Time) {
	pool, lines := alert.ReceiptPool{}, timelineLines{}
	for i := range b.debts {
		d := &b.debts[i]
		receipt, incident := to.newReceipt(d.stage), d.stage.Incident()
		if fate == accepted {
			receipt = d.accepted(receipt, now)
			r.noteAccepted(to, d, now)
			lines.logAccepted(incident, &receipt, d, now)
		} else {
			receipt = d.failed(receipt, fate, outcome, now)
			isFirstFailure := d.receipt.Attempt.Failure == "" || d.receipt.Attempt.News != d.news
			if fate == givenUp || isFirstFailure && !outcome.Interrupted {
				lines.logFailed(incident, &receipt, d, fate, now)
			}
		}
		d.stage.Receipts.Set(pool.Get(receipt))
		if isWorthSaving(*d.receipt, receipt) || IsSettled(incident) {
			r.incidents.Touch(incident)
		}
	}
	if fate == accepted && b.left == 0 && b.key.news != alert.ReminderNews {
		r.noteSent(to, b, now)
	}
}

// isWorthSaving is false for a retry that changes only the words of the error.
func isWorthSaving(before, after alert.Receipt) bool {
	if before.Attempt.Failure != "" {
		before.Attempt.Failure = after.Attempt.Failure
	}
	return before != after
}

// accepted returns the receipt as it is once the receiver has accepted the news.
func (d *debt) accepted(receipt alert.Receipt, now time.Time) alert.Receipt {
	switch d.news {
	case alert.FiringNews:
		if receipt.Knows != alert.Heard {
			receipt.Fired, receipt.Resolved = now, time.Time{}
		}
		receipt.Knows, receipt.Repeated, receipt.Renewals = alert.Heard, now, receipt.Attempt.Renewals
	case alert.ReminderNews:
		receipt.Repeated = now
	case alert.ResolveNews:
		receipt.Knows, receipt.Resolved = alert.Done, now
	case alert.SummaryNews:
		receipt.Knows, receipt.Summarized = alert.Done, now
	}
	receipt.Message, receipt.Attempt, receipt.InDoubt = receipt.Attempt.Message, alert.Attempt{}, false
	return receipt
}

// failed returns the receipt as it is after an attempt that was not accepted.
func (d *debt) failed(receipt alert.Receipt, fate fate, outcome notify.Outcome, now time.Time) alert.Receipt {
	if !outcome.Interrupted {
		receipt.Attempt.Failure = outcome.Reason
	}
	if outcome.Result != notify.Unconfirmed { // It surely did not arrive.
		receipt.InDoubt, receipt.Thread = d.receipt.InDoubt, d.receipt.Thread
	}
	earlier, wasTried := d.attempt()
	receipt.Attempt.SetAside = outcome.Result != notify.Retryable || wasTried && earlier.SetAside
	if fate != givenUp {
		return receipt
	}
	receipt.Attempt.GivenUp = now
	if isLastWord := d.news == alert.ResolveNews || d.news == alert.SummaryNews; isLastWord {
		receipt.Knows, receipt.InDoubt = alert.Done, false
	}
	return receipt
}

// noteAccepted does what follows from accepted news, beside its own receipt.
func (r *Router) noteAccepted(to *Outbox, d *debt, now time.Time) {
	switch d.news {
	case alert.FiringNews:
		d.stage.Incident().NoteTold(to.Receiver)
		r.dropOvertaken(to, d.stage)
	case alert.ResolveNews:
		to.noteResolved(d.stage, now)
	}
}

// dropOvertaken writes off the resolve of an earlier stage with the same labels, since it would now end this one.
func (r *Router) dropOvertaken(to *Outbox, s *alert.Stage) {
	if to.traits.Pages { // There each has a key of its own.
		return
	}
	for _, i := range r.incidents.Of(s.Incident().Subject) {
		for _, earlier := range i.Stages {
			awaitsResolve := earlier.End != nil && r.newsAfterEnd(to, earlier, to.receipt(earlier)) == alert.ResolveNews
			if earlier != s && awaitsResolve && earlier.SameLabels(s) {
				receipt := to.newReceipt(earlier)
				receipt.Knows, receipt.InDoubt = alert.Done, false
				earlier.Receipts.Set(&receipt)
				r.incidents.Touch(i)
			}
		}
	}
}

// noteSent starts the group_interval of a message's alerts.
func (r *Router) noteSent(to *Outbox, b *Batch, now time.Time) {
	if to.lastSent == nil {
		to.lastSent = map[groupKey]time.Time{}
	}
	first := b.debts[0]
	to.lastSent[r.groupOf(to, first.stage, first.news)] = now
}
