package route

import (
	"maps"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// refreshNews restates a stage to an Alertmanager, which ends an alert that it stops hearing about. It leaves no receipt.
const refreshNews alert.News = "refresh"

// refresh is how far the restating of alerts to one Alertmanager has got.
type refresh struct {
	nextAt time.Time
	// restated has the stages that are done in this round, if it takes several messages.
	restated map[*alert.Stage]bool
	// resolved has the stages whose resolve it has lately accepted, and when. Its API asks for those to be repeated too.
	resolved map[*alert.Stage]time.Time
	// leasesEndedAt is the last failure of an outage so long that it may have ended every alert.
	leasesEndedAt time.Time
}

// letsExpire reports whether a stage that has lapsed is no longer restated. A refresh only keeps an alert
// alive. If it may have ended there, through an outage or another replica's resolve, a refresh would page again.
func (o *Outbox) letsExpire(s *alert.Stage) bool {
	if !o.traits.Leases || !s.Lapsed() {
		return false
	}
	outageEnded := o.refresh.leasesEndedAt
	lapsedUnheard := s.LapsedAt.Before(outageEnded) && o.receipt(s).Repeated.Before(outageEnded)
	return !s.Confirmed || lapsedUnheard
}

// refreshes returns what an outbox is owed to keep its leases. That includes stages
// that have been silenced or held back since, which would otherwise read as recovered.
func (r *Router) refreshes(to *Outbox, now time.Time) (debts []debt) {
	if !to.traits.Leases {
		return nil
	}
	add := func(s *alert.Stage, lastHeard time.Time) {
		if to.refresh.restated[s] {
			return
		}
		dueAt := latest(to.refresh.nextAt, after(lastHeard, notify.RefreshInterval, now))
		if len(to.refresh.restated) > 0 {
			dueAt = now
		}
		debts = append(debts, debt{
			stage: s, news: refreshNews, receipt: to.receipt(s), end: s.End,
			dueAt: dueAt, heldUntil: r.awaitedUntil(s), urgency: reminderUrgency,
		})
	}
	for s := range r.incidents.Alerting() {
		if to.knows(s) {
			add(s, to.receipt(s).Repeated)
		}
	}
	for s, at := range to.refresh.resolved {
		if s.End != nil && now.Sub(at) <= notify.RefreshResolvedFor && !r.firesAgain(to, s) {
			add(s, at)
		}
	}
	return debts
}

// firesAgain reports whether the labels of a stage that has ended now belong to another.
// It compares no times, since the clock may have been set back between the two.
func (r *Router) firesAgain(to *Outbox, ended *alert.Stage) bool {
	hasTakenOver := func(s *alert.Stage) bool {
		isOpen := s.End == nil || to.receipt(s).Knows == alert.Heard
		return isOpen && s.SameLabels(ended)
	}
	return slices.ContainsFunc(r.incidents.Of(ended.Incident().Subject), func(i *alert.Incident) bool {
		return slices.ContainsFunc(i.Stages, hasTakenOver)
	})
}

func (o *Outbox) noteResolved(s *alert.Stage, now time.Time) {
	if !o.traits.Leases {
		return
	}
	if o.refresh.resolved == nil {
		o.refresh.resolved = map[*alert.Stage]time.Time{}
	}
	o.refresh.resolved[s] = now
}

// forgetResolved lets go of the stages that need no more repeating.
func (o *Outbox) forgetResolved(now time.Time) {
	maps.DeleteFunc(o.refresh.resolved, func(_ *alert.Stage, at time.Time) bool { return now.Sub(at) > notify.RefreshResolvedFor })
}

// finishRefresh goes on past a message that was refused, since Alertmanager keeps the valid alerts of a bad one.
func (o *Outbox) finishRefresh(b *Batch, fate fate, outcome notify.Outcome) {
	switch {
	case fate == stillOwed && outcome.Result != notify.Refused:
	case b.left > 0:
		if o.refresh.restated == nil {
			o.refresh.restated = map[*alert.Stage]bool{}
		}
		for _, d := range b.debts {
			o.refresh.restated[d.stage] = true
		}
	case fate == stillOwed:
		o.refresh.restated = nil
	default:
		o.refresh.restated, o.refresh.nextAt = nil, o.retries.lastBegan.Add(notify.RefreshInterval)
	}
}
