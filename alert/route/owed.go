package route

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// Batch is the debts that one message settles.
type Batch struct {
	// ID is that of the message. It is empty until Begin, unless the same message has been tried before.
	ID string

	key     batchKey
	debts   []debt
	dueAt   time.Time
	urgency urgency
	// left counts the debts that found no room in the message.
	left int
	// others counts the stages of its rule that the receiver knows to be firing, and that are not in it.
	others int
	// post is nil unless the receiver edits.
	post *postWork
}

// Len counts its alerts, or those of the post that it edits.
func (b *Batch) Len() int {
	if b.post != nil {
		return max(len(b.debts), b.post.last.Incidents)
	}
	return len(b.debts)
}

// ruleKey is what a webhook's groupKey is made from.
type ruleKey struct {
	cluster, name string
	severity      notify.Severity
}

// groupKey is what the alerts of one message share, and what group_interval spaces out. A summary has only a team.
type groupKey struct {
	ruleKey
	team string
}

// batchKey is what shares a message.
type batchKey struct {
	groupKey
	// news is FiringNews for resolves too, where they can go together.
	news alert.News
	// thread is set where a message is about one thread.
	thread string
	// setAside is the id of a message that was refused or got no answer. Its debts stay together, and no others join them.
	setAside string
}

// ledger is all that one outbox is owed.
type ledger struct {
	batches map[batchKey]*Batch
	// wakeAt is when the first debt that is held is released.
	wakeAt time.Time
	// known counts the stages that the receiver knows to be firing.
	known map[ruleKey]int
	// openThreads has the threads in which a stage fires.
	openThreads map[string]bool
	// hasUndecided says that a stage is waiting for a poll to show what is owed about it.
	hasUndecided bool
}

// Owed returns the most urgent message that an outbox is owed now, or nil. It also returns when the
// answer will change if no incident does, which is zero if it never will.
func (r *Router) Owed(to *Outbox, now time.Time) (next *Batch, wakeAt time.Time) {
	to.forgetResolved(now)
	l := r.ledgerOf(to, now)
	var due []*Batch
	wakeAt = l.wakeAt
	for _, b := range l.batches {
		switch isOpenPage := b.key.news == alert.ResolveNews && l.openThreads[b.key.thread]; {
		case isOpenPage: // A page is resolved with the last of its alerts.
		case b.dueAt.After(now):
			wakeAt = earliest(wakeAt, b.dueAt)
		default:
			due = append(due, b.fit(to.traits.MaxAlerts, l.known))
		}
	}
	r.noteBacklog(to, due, l.hasUndecided)
	if len(due) == 0 {
		next, editAt := r.owedEdit(to, now)
		return next, earliest(wakeAt, editAt)
	}
	next, retryAt := to.choose(due, now)
	return next, earliest(wakeAt, retryAt)
}

func (r *Router) ledgerOf(to *Outbox, now time.Time) *ledger {
	l := &ledger{batches: map[batchKey]*Batch{}, known: map[ruleKey]int{}, openThreads: map[string]bool{}}
	var debts []debt
	for incidents := range r.incidents.BySubject() {
		debts = debts[:0]
		for _, i := range incidents {
			for _, s := range i.Stages {
				news := r.newsOf(to, s, incidents)
				l.note(to, s, news)
				if news != "" && news != undecided {
					debts = append(debts, r.newDebt(to, s, news, now))
				}
			}
		}
		for _, d := range to.inOrder(debts) {
			l.add(r.batchOf(to, &d), d, now)
		}
	}
	for _, d := range r.refreshes(to, now) {
		l.add(batchKey{news: refreshNews}, d, now)
	}
	return l
}

// note takes in what the receiver knows of a stage.
func (l *ledger) note(to *Outbox, s *alert.Stage, news alert.News) {
	receipt := to.receipt(s)
	if s.End == nil && receipt.Knows == alert.Heard {
		l.known[ruleOf(s)]++
	}
	if to.traits.Pages && receipt.IsOwed() && (s.End == nil || news == alert.FiringNews) {
		l.openThreads[receipt.Thread] = true
	}
	l.hasUndecided = l.hasUndecided || news == undecided
}

func (l *ledger) add(key batchKey, d debt, now time.Time) {
	closesPage := key.news == alert.ResolveNews
	if d.heldUntil.After(now) && !closesPage {
		l.hasUndecided = l.hasUndecided || !d.stage.Confirmed && d.stage.End == nil
		l.wakeAt = earliest(l.wakeAt, d.heldUntil)
		return
	}
	b := l.batches[key]
	if b == nil {
		b = &Batch{key: key, dueAt: d.dueAt}
		l.batches[key] = b
	}
	b.debts, b.urgency = append(b.debts, d), max(b.urgency, d.urgency)
	if closesPage { // It ends for all its alerts at once, so it waits for the last.
		b.dueAt = latest(b.dueAt, latest(d.dueAt, d.heldUntil))
	} else if d.dueAt.Before(b.dueAt) {
		b.dueAt = d.dueAt
	}
}

func ruleOf(s *alert.Stage) ruleKey { return ruleKey{s.Incident().Cluster, s.Name, s.Severity} }

func (r *Router) groupOf(to *Outbox, s *alert.Stage, news alert.News) (key groupKey) {
	if news != alert.SummaryNews {
		key.ruleKey = ruleOf(s)
	}
	if !to.traits.MixesTeams {
		key.team = r.teamOf(s)
	}
	return key
}

func (r *Router) batchOf(to *Outbox, d *debt) batchKey {
	if to.traits.Pages && d.news == alert.ResolveNews {
		return batchKey{news: alert.ResolveNews, thread: d.thread}
	}
	key := batchKey{groupKey: r.groupOf(to, d.stage, d.news), news: d.news}
	if d.news == alert.ResolveNews {
		key.news = alert.FiringNews
	}
	// Summaries always merge, or a receiver that refused them for an hour would get one for each incident.
	if d.news == alert.SummaryNews {
		return key
	}
	if to.traits.Pages || to.traits.Edits {
		key.thread = d.thread
	}
	if attempt, wasTried := d.attempt(); wasTried && attempt.SetAside {
		key.setAside = attempt.Message
	}
	return key
}

// fit cuts a batch down to what one message can hold, and finds its id if it has been tried before.
func (b *Batch) fit(maxAlerts int, known map[ruleKey]int) *Batch {
	slices.SortFunc(b.debts, func(x, y debt) int {
		i, j := x.stage.Incident(), y.stage.Incident()
		if order := cmp.Or(cmp.Compare(y.urgency, x.urgency), x.dueAt.Compare(y.dueAt)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(i.Group, j.Group), cmp.Compare(i.Topic, j.Topic), cmp.Compare(i.ID, j.ID))
	})
	if maxAlerts > 0 && len(b.debts) > maxAlerts && b.key.news != alert.SummaryNews {
		b.debts, b.left = slices.Clone(b.debts[:maxAlerts]), len(b.debts)-maxAlerts
	}
	b.others = known[b.key.ruleKey]
	first, isRetry := b.debts[0].attempt()
	isRetry = isRetry && first.Stages == len(b.debts)
	for _, d := range b.debts {
		if attempt, wasTried := d.attempt(); !wasTried || attempt.Message != first.Message {
			isRetry = false
		}
		if d.stage.End == nil && d.receipt.Knows == alert.Heard {
			b.others--
		}
	}
	// A receiver may ignore an id that it has seen, so only the very same news may have it.
	if isRetry {
		b.ID = first.Message
	}
	b.others = max(0, b.others)
	return b
}

// firingSeverity is the highest among the firings that it announces, or zero.
func (b *Batch) firingSeverity() notify.Severity {
	if first := b.debts[0]; first.news == alert.FiringNews {
		return first.stage.Severity
	}
	return 0
}

// mostUrgentFirst is a whole order, so that the same incidents give the same messages.
func mostUrgentFirst(a, b *Batch) int {
	x, y := a.debts[0].stage, b.debts[0].stage
	return cmp.Or(
		cmp.Compare(b.urgency, a.urgency), a.dueAt.Compare(b.dueAt), cmp.Compare(y.Rank(), x.Rank()),
		x.FiredAt.Compare(y.FiredAt), cmp.Compare(x.Name, y.Name), cmp.Compare(a.key.team, b.key.team), cmp.Compare(x.Incident().ID, y.Incident().ID),
	)
}

// noteBacklog counts the messages that are due. With nothing to send, a receiver is not failing, unless it rejected all.
func (r *Router) noteBacklog(to *Outbox, due []*Batch, hasUndecided bool) {
	to.retries.forgetRefusals(due)
	to.queued = len(due)
	for _, b := range due {
		to.queued += (b.left + len(b.debts) - 1) / len(b.debts)
	}
	if len(due) == 0 && !hasUndecided && !to.FailingSince.IsZero() && !to.rejectsAll() {
		to.FailingSince = time.Time{}
		r.touch(to)
	}
}
