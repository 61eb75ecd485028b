package route

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// A receiver that can edit has one post for each thread, which shows all the thread's incidents as they stand.
// Each message about the thread brings its post up to date. So does an edit alone, after a change that is no news.

// editNews is a change to a post that nobody need be told of. It leaves no receipt.
const editNews alert.News = "edit"

const (
	// editGap is the least time between an edit alone and the post's previous change.
	editGap = time.Minute
	// maxEndedInPost is how many of a post's incidents it goes on naming once they have ended. It counts the rest.
	maxEndedInPost = 20
)

// post is what an outbox keeps of one. Its JSON is part of the state file's format.
type post struct {
	// Post is zero once the service has said that it can no longer be edited.
	notify.Post
	// Incidents counts those that it began with. No other ever joins its thread.
	Incidents int `json:"incidents"`
	// Ended has the words of those that are over, since they then leave for the history.
	Ended []notify.Alert `json:"ended,omitempty"`
	// Shows is the outline of what it says, or 0 if that is not known.
	Shows    uint64    `json:"shows,omitzero"`
	EditedAt time.Time `json:"edited_at,omitzero"`
}

func (p *post) canBeEdited() bool { return p != nil && p.ID != "" }

// threadsOf returns the threads that are open at an outbox. Each has one stage for each of its incidents, which stands for it in the post.
func (r *Router) threadsOf(to *Outbox) map[string][]*alert.Stage {
	threads := map[string][]*alert.Stage{}
	for i := range r.incidents.All() {
		if open := slices.IndexFunc(i.Stages, func(s *alert.Stage) bool { return isOpen(to.receipt(s)) }); open >= 0 {
			thread := to.receipt(i.Stages[open]).Thread
			threads[thread] = append(threads[thread], to.worstToldIn(thread, i))
		}
	}
	return threads
}

// worstToldIn prefers a stage that fires, and then the most severe. The incident must have one that is open in the thread.
func (o *Outbox) worstToldIn(thread string, i *alert.Incident) *alert.Stage {
	told := slices.DeleteFunc(slices.Clone(i.Stages), func(s *alert.Stage) bool {
		receipt := o.receipt(s)
		return receipt.Thread != thread || !isOpen(receipt) && receipt.Fired.IsZero()
	})
	if firing := slices.DeleteFunc(slices.Clone(told), func(s *alert.Stage) bool { return s.End != nil }); len(firing) > 0 {
		told = firing
	}
	return slices.MaxFunc(told, func(a, b *alert.Stage) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Rank(), b.Rank()))
	})
}

// outline sums up what is worth an edit: which stages fire, their causes, and whether they are clearing.
// It leaves out the figures, which change at each poll and are dated in the post.
func outline(stages []*alert.Stage) uint64 {
	sum := uint64(1)
	for _, s := range stages {
		if i := s.Incident(); s.End == nil {
			sum += xxhash.Sum64String(fmt.Sprint(i.ID, s.Name, s.Severity, i.PresentCause, i.Clearing()))
		}
	}
	return sum
}

// owedEdit returns an edit that is due now, or nil and when one will be. It also lets go of the posts whose threads have closed.
func (r *Router) owedEdit(to *Outbox, now time.Time) (next *Batch, wakeAt time.Time) {
	if len(to.Posts) == 0 {
		return nil, time.Time{}
	}
	threads := r.threadsOf(to)
	for _, thread := range slices.Sorted(maps.Keys(to.Posts)) {
		p, stages := to.Posts[thread], threads[thread]
		if len(stages) == 0 || !to.traits.Edits {
			delete(to.Posts, thread)
			r.touch(to)
			continue
		}
		if !p.canBeEdited() || p.Shows == outline(stages) {
			continue
		}
		b := &Batch{key: batchKey{news: editNews, thread: thread}, dueAt: after(p.EditedAt, editGap, now)}
		for _, s := range stages {
			b.debts = append(b.debts, debt{stage: s, news: editNews, thread: thread})
			b.dueAt = latest(b.dueAt, r.awaitedUntil(s))
		}
		if next == nil || b.dueAt.Before(next.dueAt) {
			next = b
		}
	}
	if next == nil {
		return nil, time.Time{}
	}
	if dueAt := latest(next.dueAt, to.retries.notBefore()); dueAt.After(now) {
		return nil, dueAt
	}
	return next, time.Time{}
}

// keepsPost reports whether a message is about a thread that has a post, or begins one.
func (o *Outbox) keepsPost(b *Batch) bool { return o.traits.Edits && b.key.news != alert.SummaryNews }

// beginEdit forgets what a post says, since the attempt may change it and get no answer.
func (o *Outbox) beginEdit(b *Batch, now time.Time) {
	if p := o.Posts[b.debts[0].thread]; p != nil && o.keepsPost(b) {
		p.Shows, p.EditedAt = 0, now
	}
}

// composeEdit returns the edit that goes with a message, or nil if its thread has no post to edit.
// It notes in the batch how the post will stand if the message is accepted.
func (r *Router) composeEdit(to *Outbox, b *Batch) *notify.Edit {
	thread := b.debts[0].thread
	stages, last := r.threadsOf(to)[thread], cmp.Or(to.Posts[thread], &post{})
	whole := &notify.Message{ID: b.ID, Receiver: to.Receiver, ExternalURL: r.config.ExternalURL}
	isLive := map[string]bool{}
	for _, s := range stages {
		isLive[s.Incident().ID] = true
		whole.Alerts = append(whole.Alerts, r.render(&debt{stage: s, news: editNews, thread: thread, end: s.End}))
	}
	for _, ended := range last.Ended {
		if !isLive[ended.IncidentID] {
			whole.Alerts = append(whole.Alerts, ended)
		}
	}
	if len(whole.Alerts) == 0 { // A reload has written off its receipts since it began.
		return nil
	}
	slices.SortFunc(whole.Alerts, worstFirst)
	ended := slices.DeleteFunc(slices.Clone(whole.Alerts), func(a notify.Alert) bool { return a.EndsAt.IsZero() })
	b.post = &post{Incidents: max(last.Incidents, len(whole.Alerts)), Ended: slices.Clone(ended[:min(len(ended), maxEndedInPost)]), Shows: outline(stages)}
	whole.Unlisted = b.post.Incidents - len(whole.Alerts)
	if team := whole.Alerts[0].Team(); len(r.teams) > 0 && !slices.ContainsFunc(whole.Alerts, func(a notify.Alert) bool { return a.Team() != team }) {
		whole.Team = team
	}
	if !last.canBeEdited() {
		return nil
	}
	return &notify.Edit{Post: last.Post, Whole: whole, Only: b.key.news == editNews}
}

// notePost keeps the post that an accepted message has made or edited.
func (o *Outbox) notePost(b *Batch, outcome notify.Outcome, now time.Time) {
	if b.post == nil {
		return
	}
	thread, p := b.debts[0].thread, b.post
	last, hadPost := o.Posts[thread]
	// A post that takes the place of another has only the news, so an edit must add the rest.
	isPartial := (!hadPost || last.ID != outcome.Post.ID) && p.Incidents > len(b.debts)
	if p.Post, p.EditedAt = outcome.Post, now; isPartial || outcome.PostIsStale {
		p.Shows = 0
	}
	if o.Posts == nil {
		o.Posts = map[string]*post{}
	}
	o.Posts[thread] = p
}

// finishEdit counts no failure and no success, since nobody's news hangs on an edit alone. One that failed is owed again.
func (o *Outbox) finishEdit(b *Batch, outcome notify.Outcome, now time.Time) {
	o.retries.pacedUntil, o.retries.pausedUntil = o.traits.Pace.Next(o.retries.pacedUntil, now), now.Add(outcome.Pause)
	if outcome.Result == notify.Delivered {
		o.notePost(b, outcome, now)
	}
}
