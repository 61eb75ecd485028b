package route

import (
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

const (
	// newIncidentGap is the most that a new incident waits for the receiver's previous message, after its group_wait.
	newIncidentGap = time.Minute
	// startGrace is the most that a stored firing waits, after a start, for a poll to show whether it still holds.
	startGrace = time.Minute
)

// debt is one piece of news that one outbox is owed about one stage.
type debt struct {
	stage   *alert.Stage
	news    alert.News
	receipt *alert.Receipt // as it was when the debt was found
	thread  string         // empty if the message will begin one
	// renewals and end are the stage's as the message has them. It may change while that is on its way.
	renewals int
	end      *alert.End
	// dueAt is when it causes a message. It may go earlier along with another debt, but not before heldUntil.
	dueAt, heldUntil time.Time
	urgency          urgency
}

// urgency orders the messages that are due. Higher goes first.
type urgency int

const (
	summaryUrgency urgency = iota
	reminderUrgency
	resolveUrgency
	firingUrgency // and above, by severity
)

// undecided is the news of a stage that is unheard and has lapsed. It will be a firing
// if its condition holds again, and a summary if it ends first.
const undecided alert.News = "undecided"

// newsOf says what an outbox is owed about a stage, or returns "". Siblings are the incidents of its subject.
func (r *Router) newsOf(to *Outbox, s *alert.Stage, siblings []*alert.Incident) alert.News {
	receipt := to.receipt(s)
	switch {
	case s.End != nil:
		return r.newsAfterEnd(to, s, receipt)
	case !r.reaches(s, to):
		return ""
	case to.mayHaveHeard(receipt):
		return alert.FiringNews // A resolve will have to follow, and must not come alone.
	case r.inhibitor(s, siblings, to) != nil:
		return ""
	case receipt.Knows != alert.Heard && isWorthAnnouncing(s):
		return alert.FiringNews
	case receipt.Knows != alert.Heard:
		return undecided
	case receipt.Renewals < s.Renewals:
		return alert.FiringNews
	case s.Incident().Quiet, s.Severity == notify.Info, to.traits.Leases:
		return ""
	}
	return alert.ReminderNews
}

// newsAfterEnd needs no routing, since noteEnd has left a receipt for whoever is still owed something.
func (r *Router) newsAfterEnd(to *Outbox, s *alert.Stage, receipt *alert.Receipt) alert.News {
	triedLastWord := receipt.Attempt.News == alert.SummaryNews || receipt.Attempt.News == alert.ResolveNews
	firingIsRuledOut := triedLastWord || !receipt.Attempt.GivenUp.IsZero()
	missesLoss := hasUntoldLoss(s, receipt) && !firingIsRuledOut
	switch {
	case !receipt.IsOwed():
		return ""
	case missesLoss && r.muted(s):
		return undecided
	case missesLoss:
		return alert.FiringNews
	case receipt.Knows == alert.Heard, receipt.InDoubt && s.Suppressed:
		return alert.ResolveNews
	case to.mayHaveHeard(receipt) && firingIsRuledOut:
		return alert.ResolveNews
	case to.mayHaveHeard(receipt):
		return alert.FiringNews
	}
	return alert.SummaryNews
}

// hasUntoldLoss reports whether a stage that has ended counts a loss, the first or a further one, that a receiver has not heard of.
func hasUntoldLoss(s *alert.Stage, receipt *alert.Receipt) bool {
	missedFurtherLoss := receipt.Knows == alert.Heard && receipt.Renewals < s.Renewals && s.SilencedBy == ""
	return s.IsLoss() && (receipt.Knows == alert.Missed || missedFurtherLoss)
}

// mayHaveHeard reports whether an unanswered message may have left the receiver with
// a wrong belief. Alertmanager's lease soon ends any such belief.
func (o *Outbox) mayHaveHeard(receipt *alert.Receipt) bool {
	return receipt.InDoubt && !o.traits.Leases
}

// isWorthAnnouncing says whether a firing stage is news to one who has not heard of it.
func isWorthAnnouncing(s *alert.Stage) bool {
	switch {
	case !s.Lapsed(), s.IsLoss():
		return true
	case s.IsBuiltInStage():
		return false
	}
	// A rule of the user's fires for its keep_firing_for, as in Prometheus. But
	// one that cleared under a silence, or while lagwatch was down, is old news.
	return !s.Suppressed && s.Confirmed
}

// reaches reports whether an outbox's receiver takes a stage, which is neither silenced nor muted.
func (r *Router) reaches(s *alert.Stage, to *Outbox) bool {
	id := s.Identity()
	return r.takes(to.receiver, &id, s.Notify) && s.SilencedBy == "" && !r.muted(s)
}

// knows reports whether the receiver takes a firing stage to be firing.
func (o *Outbox) knows(s *alert.Stage) bool {
	return o.receipt(s).Knows == alert.Heard && !o.letsExpire(s)
}

// inhibitor returns the firing stage that holds s back from an outbox: one at least as
// severe, which it has heard of or is about to.
func (r *Router) inhibitor(s *alert.Stage, siblings []*alert.Incident, to *Outbox) *alert.Stage {
	if s.Rank() == 0 {
		return nil
	}
	for _, i := range siblings {
		for other := range i.Firing() {
			if other == s || !to.goesBefore(other, s) {
				continue
			}
			// A silence on one name must not hide another that ranks alike.
			isSent := r.reaches(other, to) && (to.knows(other) || isWorthAnnouncing(other))
			if isSent || to.knows(other) && other.Outranks(s) {
				return other
			}
		}
	}
	return nil
}

// goesBefore reports whether word of a makes word of b needless. Of two that rank
// alike, the one that the receiver knows goes first, and otherwise the older.
func (o *Outbox) goesBefore(a, b *alert.Stage) bool {
	switch {
	case !a.Covers(b):
		return false
	case a.Outranks(b):
		return true
	case o.knows(a) != o.knows(b):
		return o.knows(a)
	case b.FiredAt.IsZero():
		return true
	case a.FiredAt.Equal(b.FiredAt):
		return a.Name > b.Name // Any order will do, if it is always the same.
	}
	return a.FiredAt.Before(b.FiredAt)
}

// newDebt says when news is due, and how urgent it is.
func (r *Router) newDebt(to *Outbox, s *alert.Stage, news alert.News, now time.Time) debt {
	d := debt{stage: s, news: news, receipt: to.receipt(s), thread: to.threadOf(s), renewals: s.Renewals, end: s.End}
	wait, interval := r.config.GroupWait, r.config.GroupInterval
	if to.traits.Leases {
		wait, interval = 0, 0
	}
	// News waits group_wait, and then at most a gap for the receiver's previous message of its kind.
	dueAfter := func(happened time.Time, gap time.Duration) time.Time {
		soonest := after(happened, wait, now)
		lastSent, hasSent := to.lastSent[r.groupOf(to, s, news)]
		if !hasSent {
			return soonest
		}
		return latest(soonest, earliest(after(lastSent, gap, now), soonest.Add(gap)))
	}
	switch news {
	case alert.FiringNews:
		gap := min(newIncidentGap, interval)
		if isUrgent(s) {
			gap = 0
		}
		d.urgency, d.dueAt, d.heldUntil = urgencyOfFiring(s), earliest(dueAfter(s.FiredAt, gap), s.Deadline), r.awaitedUntil(s)
	case alert.ReminderNews:
		d.urgency, d.dueAt, d.heldUntil = reminderUrgency, after(d.receipt.Repeated, r.config.RepeatInterval, now), r.awaitedUntil(s)
	case alert.ResolveNews:
		d.urgency, d.dueAt = resolveUrgency, dueAfter(s.End.At, interval)
		lastTold := d.receipt.Repeated
		wasToldLate := lastTold.After(s.End.At) && !lastTold.After(now)
		if wasToldLate {
			d.dueAt = lastTold
		}
		if wasToldLate && s.IsLoss() {
			d.heldUntil = lastTold.Add(to.traits.LossOpenFor)
		}
	case alert.SummaryNews:
		d.urgency, d.dueAt = summaryUrgency, dueAfter(s.End.At, interval)
	}
	if attempt, wasTried := d.attempt(); wasTried && attempt.GivenUp.IsZero() {
		d.dueAt = earliest(d.dueAt, r.startedAt) // It has been due once, so it waits for no other message.
	} else if wasTried {
		d.heldUntil = after(attempt.GivenUp, r.config.RepeatInterval, now)
	}
	return d
}

// attempt returns the last message that failed to give this same news.
func (d *debt) attempt() (attempt alert.Attempt, found bool) {
	attempt = d.receipt.Attempt
	return attempt, attempt.News == d.news && attempt.Renewals == d.renewals
}

// urgencyOfFiring puts what is over just behind what still fires at its severity.
func urgencyOfFiring(s *alert.Stage) urgency {
	u := firingUrgency + 2*urgency(s.Severity)
	if s.End == nil {
		u++
	}
	return u
}

// isUrgent reports whether a firing waits for no earlier message: it is a critical, a loss, or a turn for the worse.
func isUrgent(s *alert.Stage) bool {
	isSeriousLoss := s.IsLoss() && s.Severity > notify.Info
	return s.Severity == notify.Critical || isSeriousLoss || slices.ContainsFunc(s.Incident().Stages, s.Outranks)
}

// awaitedUntil is until when a stage from before the start waits for a poll to show that it still holds. It is zero if it need not.
func (r *Router) awaitedUntil(s *alert.Stage) time.Time {
	if s.Confirmed || s.Lapsed() || s.End != nil || r.unreadable[s.Incident().Cluster] {
		return time.Time{}
	}
	return r.startedAt.Add(startGrace)
}

// isOpen reports whether a receiver takes a stage to be firing, or may do so.
func isOpen(receipt *alert.Receipt) bool { return receipt.Knows == alert.Heard || receipt.InDoubt }

// threadOf returns the thread in which an outbox has heard of a stage or of its incident, or "".
func (o *Outbox) threadOf(s *alert.Stage) string {
	if own := o.receipt(s); isOpen(own) {
		return own.Thread
	}
	for _, other := range s.Incident().Stages {
		// A loss is a page of its own, since the first may have been acknowledged.
		isKeptApart := o.traits.Pages && (s.IsLoss() || other.IsLoss())
		if receipt := o.receipt(other); isOpen(receipt) && !isKeptApart {
			return receipt.Thread
		}
	}
	return ""
}

// inOrder takes the debts of one subject, oldest first. A receiver that follows alerts by their labels
// must hear the end of one before the next with the same labels fires. So that firing is left out,
// and hurries what it waits for. Only a resolve that the receiver refuses can be overtaken.
func (o *Outbox) inOrder(debts []debt) []debt {
	kept := debts[:0]
	for _, d := range debts {
		mustGoFirst := func(earlier debt) bool {
			isStuck := earlier.news == alert.ResolveNews && o.retries.refusals[earlier.receipt.Attempt.Message] != nil
			changesBelief := earlier.news == alert.FiringNews || earlier.news == alert.ResolveNews
			return changesBelief && !isStuck && earlier.stage.SameLabels(d.stage)
		}
		first := -1
		if d.news == alert.FiringNews && !o.traits.Pages {
			first = slices.IndexFunc(kept, mustGoFirst)
		}
		if first < 0 {
			kept = append(kept, d)
			continue
		}
		earlier := &kept[first]
		earlier.dueAt, earlier.heldUntil = earliest(earlier.dueAt, d.dueAt), time.Time{}
		earlier.urgency = max(earlier.urgency, d.urgency)
	}
	return kept
}
