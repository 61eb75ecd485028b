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
	// The gap doubles with each edit that fails, so many times at most. A post whose
	// incidents are all over is given up after maxFailedEdits, which takes about three hours.
	maxDoublings, maxFailedEdits = 5, 10
	// maxEndedInPost is how many of a post's incidents it goes on naming once they have ended. It counts the rest.
	maxEndedInPost = 20
)

// post is what an outbox keeps of a thread's post. Its JSON is part of the state file's format.
type post struct {
	// Post is zero once the service has said that it is closed.
	notify.Post
	// Incidents counts the incidents that it began with. No other ever joins its thread.
	Incidents int `json:"incidents"`
	// Ended has the words of those that are over, since they then leave for the history.
	Ended []notify.Alert `json:"ended,omitempty"`
	// Shows is the outline of what it says, or unknownOutline.
	Shows    uint64    `json:"shows,omitzero"`
	EditedAt time.Time `json:"edited_at,omitzero"`
	// FailedEdits counts the edits in a row that have failed.
	FailedEdits int `json:"failed_edits,omitzero"`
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

// unknownOutline is never that of any stages, so a post that has it is owed an edit.
const unknownOutline = 0

// outline sums up what is worth an edit: which stages fire, their causes, and whether they are clearing.
// It leaves out the figures, which change at each poll and are dated in the post.
func outline(stages []*alert.Stage) uint64 {
	sum := uint64(unknownOutline + 1)
	for _, s := range stages {
		if i := s.Incident(); s.End == nil {
			sum += xxhash.Sum64String(fmt.Sprint(i.ID, s.Name, s.Severity, i.PresentCause, i.Clearing()))
		}
	}
	return sum
}

// owedEdit returns an edit that is due now, or nil and when one will be. It also lets go of the posts that are finished.
func (r *Router) owedEdit(to *Outbox, now time.Time) (next *Batch, wakeAt time.Time) {
	if len(to.Posts) == 0 {
		return nil, time.Time{}
	}
	threads := r.threadsOf(to)
	for _, thread := range slices.Sorted(maps.Keys(to.Posts)) {
		p, stages := to.Posts[thread], threads[thread]
		isStale := p.canBeEdited() && p.Shows != outline(stages)
		isFinished := len(stages) == 0 && (!isStale || p.FailedEdits >= maxFailedEdits)
		switch {
		case isFinished, !to.traits.Edits:
			delete(to.Posts, thread)
			r.touch(to)
		case isStale:
			if dueAt := r.editDueAt(p, stages, now); next == nil || dueAt.Before(next.dueAt) {
				next = &Batch{key: batchKey{news: editNews, thread: thread}, dueAt: dueAt}
			}
		}
	}
	if next == nil {
		return nil, time.Time{}
	}
	if dueAt := latest(next.dueAt, latest(to.retries.notBefore(), to.editsPausedUntil)); dueAt.After(now) {
		return nil, dueAt
	}
	return next, time.Time{}
}

func (r *Router) editDueAt(p *post, stages []*alert.Stage, now time.Time) time.Time {
	dueAt := after(p.EditedAt, editGap<<min(p.FailedEdits, maxDoublings), now)
	for _, s := range stages {
		dueAt = latest(dueAt, r.awaitedUntil(s))
	}
	return dueAt
}

// postWork is what a message has to do with its thread's post. Begin starts it, Compose fills it in, and Finish stores it.
type postWork struct {
	thread string
	last   post // as it was; zero if the message begins it
	// editsArePaused says that the service has asked for that, so the news goes without its edit.
	editsArePaused bool
	next           post // as it is once its edit has been made
}

// beginPost returns nil for a message that has nothing to do with any post.
func (o *Outbox) beginPost(b *Batch, now time.Time) *postWork {
	if !o.traits.Edits || b.key.news == alert.SummaryNews {
		return nil
	}
	work := &postWork{thread: b.key.thread, editsArePaused: o.editsPausedUntil.After(now)}
	if len(b.debts) > 0 {
		work.thread = b.debts[0].thread
	}
	if p := o.Posts[work.thread]; p != nil {
		p.Shows, p.EditedAt = unknownOutline, now // The attempt may change it, and get no answer.
		work.last = *p
	}
	return work
}

// composePost works out how the post is to stand. It returns the edit that makes it so, or nil if there is no post to edit.
func (r *Router) composePost(to *Outbox, b *Batch) *notify.Edit {
	work := b.post
	stages := r.threadsOf(to)[work.thread]
	firing := slices.DeleteFunc(slices.Clone(stages), func(s *alert.Stage) bool { return s.End != nil })
	ended := r.endedIn(work, stages)
	work.next = post{
		Incidents: max(work.last.Incidents, len(firing)+len(ended)),
		Ended:     slices.Clone(ended[:min(len(ended), maxEndedInPost)]),
		Shows:     outline(stages),
	}
	if !work.last.canBeEdited() || len(firing)+len(ended) == 0 {
		return nil
	}
	edit := &notify.Edit{Post: work.last.Post, Ends: len(firing) == 0, Only: b.key.news == editNews}
	if work.editsArePaused {
		return edit
	}
	alerts := ended
	for _, s := range firing {
		alerts = append(alerts, r.renderInPost(s))
	}
	slices.SortFunc(alerts, worstFirst)
	edit.Whole = &notify.Message{ID: b.ID, Receiver: to.Receiver, ExternalURL: r.config.ExternalURL, Alerts: alerts, Unlisted: work.next.Incidents - len(alerts)}
	if team := alerts[0].Team(); len(r.teams) > 0 && !slices.ContainsFunc(alerts, func(a notify.Alert) bool { return a.Team() != team }) {
		edit.Whole.Team = team
	}
	return edit
}

// endedIn returns the post's incidents that are over, with those that did not recover first.
func (r *Router) endedIn(work *postWork, stages []*alert.Stage) (ended []notify.Alert) {
	isLive := map[string]bool{}
	for _, s := range stages {
		isLive[s.Incident().ID] = true
		if s.End != nil {
			ended = append(ended, r.renderInPost(s))
		}
	}
	for _, a := range work.last.Ended {
		if !isLive[a.IncidentID] {
			ended = append(ended, a)
		}
	}
	slices.SortFunc(ended, worstFirst)
	return ended
}

// renderInPost says that a rule's condition has cleared, where the stage's own words are still those from when it held.
func (r *Router) renderInPost(s *alert.Stage) notify.Alert {
	a := r.render(&debt{stage: s, news: editNews, end: s.End})
	if i := s.Incident(); i.Clearing() && s.End == nil && !s.IsBuiltInStage() {
		a.Summary = "Clear since " + notify.Moment(i.Cleared) + ". Before that: " + a.Summary
	}
	return a
}

// finishPost stores what became of a message's post, and reports whether its edits have just begun to fail.
// NewsArrived is false for an edit alone.
func (o *Outbox) finishPost(b *Batch, outcome notify.Outcome, newsArrived bool, now time.Time) (beganToFail bool) {
	work, edit := b.post, outcome.Edit
	o.editsPausedUntil = latest(o.editsPausedUntil, now.Add(edit.Pause))
	p := work.next
	p.Post, p.EditedAt = work.last.Post, now
	if edit.Closed {
		p.Post = notify.Post{}
	}
	if newsArrived {
		p.Post = outcome.Post
	}
	isNew := p.canBeEdited() && (p.ID != work.last.ID || p.Channel != work.last.Channel)
	switch {
	case isNew && p.Incidents <= len(b.debts), !isNew && edit.Made:
	case isNew: // It takes the place of another and has only the news, so an edit must add the rest.
		p.Shows = unknownOutline
	default:
		p.Shows, p.FailedEdits = unknownOutline, work.last.FailedEdits
		if edit.Reason != "" {
			p.FailedEdits++
		}
	}
	if _, hadPost := o.Posts[work.thread]; hadPost || newsArrived {
		if o.Posts == nil {
			o.Posts = map[string]*post{}
		}
		o.Posts[work.thread] = &p
	}
	return p.FailedEdits == 1 && work.last.FailedEdits == 0
}
