package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/internal/text"
)

// noteEnd leaves a receipt for each outbox that should have heard of a stage and has not. From then on the
// receipts alone say who is owed what, so a later reload can neither lose that nor pass it to someone else.
func (r *Router) noteEnd(s *alert.Stage, pool alert.ReceiptPool) {
	i := s.Incident()
	if i.Ended != nil && len(i.Told) == 0 {
		i.Untold = r.Untold(i)
	}
	for to := range r.outboxesOf(s) {
		if to.receipt(s).Knows == alert.Heard || !r.wasOwed(to, s) || r.wasCovered(to, s) {
			continue
		}
		receipt := to.newReceipt(s)
		receipt.Knows = alert.Missed
		s.Receipts.Set(pool.Get(receipt))
	}
}

// wasOwed reports whether a stage that has ended deserved a message to an outbox.
func (r *Router) wasOwed(to *Outbox, s *alert.Stage) bool {
	id, stopped := s.Identity(), cmp.Or(s.LapsedAt, s.End.At)
	switch {
	case !r.takes(to.receiver, &id, s.Notify):
		return false
	case s.IsLoss():
		return s.SilencedBy == ""
	case s.Suppressed, !to.Since.Before(stopped):
		return false
	}
	wasTried := to.receipt(s).Attempt.Message != ""
	return wasTried || stopped.Sub(s.FiredAt) > r.config.GroupWait
}

// wasCovered reports whether an outbox has heard, or will hear, of a stage that makes word of s needless.
func (r *Router) wasCovered(to *Outbox, s *alert.Stage) bool {
	if r.inhibitor(s, r.incidents.Of(s.Incident().Subject), to) != nil {
		return true
	}
	return slices.ContainsFunc(s.Incident().Stages, func(other *alert.Stage) bool {
		endedTogether := other != s && other.End != nil && other.End.At.Equal(s.End.At)
		return endedTogether && to.goesBefore(other, s) && (to.receipt(other).Knows == alert.Heard || r.wasOwed(to, other))
	})
}

// Untold says why no receiver has accepted a firing of an incident that has fired.
func (r *Router) Untold(i *alert.Incident) string {
	s := slices.MaxFunc(i.Stages, func(a, b *alert.Stage) int { return cmp.Compare(a.Severity, b.Severity) })
	var routed int
	var failures []string
	for to := range r.outboxesOf(s) {
		routed++
		receipt := to.newReceipt(s)
		if failure := r.failureOf(to, s); failure != "" && len(failures) < maxNamedReceivers {
			failures = append(failures, fmt.Sprintf("%s did not accept it: %s.", receipt.Name(), text.Name(failure)))
		}
	}
	switch {
	case len(r.receivers) == 0:
		return "No receiver is configured."
	case routed == 0:
		return fmt.Sprintf("It is routed to no receiver that takes %s alerts.", s.Severity)
	case s.SilencedBy != "":
		return "It was silenced, by silence " + s.SilencedBy + "."
	case s.Suppressed:
		return "It was silenced, or its team was in a mute time."
	case len(failures) > 0:
		return strings.Join(failures, " ")
	case s.End != nil, s.Lapsed():
		return "It was over before its message was due, or a more severe alert held it back."
	}
	return "Its message is not due yet, or a more severe alert holds it back."
}

// failureOf says what keeps word of a stage from an outbox, or returns "". The stage's own message may not have had its turn.
func (r *Router) failureOf(to *Outbox, s *alert.Stage) string {
	if failure := to.receipt(s).Attempt.Failure; failure != "" || to.FailingSince.IsZero() {
		return failure
	}
	return to.retries.lastError
}

// IsSettled reports whether an incident has ended and nobody is owed word of it. It can then go to the history.
func IsSettled(i *alert.Incident) bool {
	isOwed := func(s *alert.Stage) bool { return slices.ContainsFunc(s.Receipts, (*alert.Receipt).IsOwed) }
	return i.Ended != nil && !slices.ContainsFunc(i.Stages, isOwed)
}

// Expire writes off what is still owed about the incidents that ended before a
// time, and about the oldest if more than a number have ended.
func (r *Router) Expire(before time.Time, most int, now time.Time) {
	var ended []*alert.Incident
	for i := range r.incidents.All() {
		if i.Ended != nil {
			ended = append(ended, i)
		}
	}
	slices.SortFunc(ended, func(a, b *alert.Incident) int { return b.Ended.Compare(*a.Ended) })
	pool, dropped := alert.ReceiptPool{}, map[*Outbox]bool{}
	for place, i := range ended {
		if place < most && !i.Ended.Before(before) {
			continue
		}
		for _, s := range i.Stages {
			for _, receipt := range s.Receipts {
				if to := r.outboxes[receipt.Outbox]; receipt.IsOwed() && to.Sending == nil {
					dropped[to] = true
					r.writeOff(s, receipt, "the history no longer keeps this incident", pool, now)
				}
			}
		}
	}
	for to := range dropped {
		r.noteDropped(to.Receiver)
		to.outdated = true
	}
}

// writeOff records that an outbox will hear no more of a stage.
func (r *Router) writeOff(s *alert.Stage, receipt *alert.Receipt, reason string, pool alert.ReceiptPool, now time.Time) {
	if receipt.Knows == alert.Done && !receipt.InDoubt {
		return
	}
	done := *receipt
	done.Knows, done.InDoubt, done.Dropped = alert.Done, false, true
	s.Receipts.Set(pool.Get(done))
	line := fmt.Sprintf("%s will hear no more of %s, since %s.", receipt.Name(), s.Name, reason)
	timelineLines{}.log(s.Incident(), alert.UndeliveredEntry, line, now)
	r.incidents.Touch(s.Incident())
}
