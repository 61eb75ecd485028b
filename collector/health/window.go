package health

import (
	"time"

	"lagwatch/collector/health/tail"
	"lagwatch/collector/logs"
)

// Window is all that we remember of a group on a partition. Each poll makes the next
// from the last. Its JSON is part of the state file's format.
type Window struct {
	bookmark
	// Backlog is nil while the group keeps up.
	Backlog *Backlog `json:"backlog,omitempty"`
}

// bookmark is all that a partition which keeps up needs, and all that a report needs. There may
// be a million, so it holds no pointer, and the garbage collector need not look into them.
type bookmark struct {
	Partition int32 `json:"partition"`
	Owner     int32 `json:"-"` // an index into the group's members, or NoOwner
	// Commit is C. With no commit it is the first offset that we saw arrive.
	Commit int64     `json:"commit"`
	Tail   tail.Tail `json:"tail,omitzero"`

	// These are watched times.
	MovedAt time.Duration `json:"moved_at"` // when the commit last moved, or never
	Since   time.Duration `json:"since"`    // when records began to wait on this commit, or never

	// Oldest dates the oldest unread record. Package logs stores it, and its searches refine it.
	Oldest logs.Date `json:"-"`

	Change      Change `json:"-"`
	Uncommitted bool   `json:"uncommitted,omitzero"`
	Held        bool   `json:"held,omitzero"`         // All that is unread lies in or behind an open transaction.
	StartUnseen bool   `json:"start_unseen,omitzero"` // Records waited before Since: when we first looked, or when members returned.
	// Standing says that the group has left this commit alone for more than a brief wait.
	Standing bool `json:"standing,omitzero"`
}

// Change is what a commit did since the last poll that read it.
type Change uint8

// The changes.
const (
	NotRead   Change = iota // This poll could not read the commit or the log.
	FirstSeen               // There was nothing to compare it with.
	Unchanged
	Advanced // It rose, or it is the partition's first commit.
	Rewound
)

// blankWindow is that of a partition that no poll has read yet.
func blankWindow(partition int32) Window {
	return Window{bookmark: bookmark{Partition: partition, Owner: logs.NoOwner, Commit: logs.NoCommit, MovedAt: never, Since: never}}
}

func (w *bookmark) isBlank() bool { return w.Commit == logs.NoCommit }

// Next returns the window after a poll.
func (w *Window) Next(r *Reading, now *Clock) (next Window) {
	if !r.Log.Read {
		return w.paused(r.Owner, now)
	}
	if cut := r.newCut(); cut != nil {
		truncated := w.truncated(cut, r)
		w = &truncated
	}
	next = *w
	next.takeCommit(r, now)
	next.Tail = next.nextTail(r, now)
	next.Oldest = next.nextDate(w, r)
	next.Held = next.behind(r) && next.heldBy(r.Log)
	next.Since, next.StartUnseen = next.nextWait(w, r, now)
	next.Standing = next.stands(r, now)
	next.Backlog = next.nextBacklog(w, r, now)
	return next
}

// paused returns the window after a poll that could not read it. That time is not held against the group.
func (w Window) paused(owner int32, now *Clock) Window {
	w.Owner, w.Change = owner, NotRead
	if w.Waiting() {
		w.Since += now.Step
	}
	return w
}

// truncated drops what rested on offsets that the log no longer has.
func (w Window) truncated(cut *logs.Truncation, r *Reading) Window {
	w.Tail = tail.Tail{}
	if w.HasCommit() {
		w.Commit = w.commitOnOldLog(r.Offset, r.Log.End)
	}
	if w.Commit < cut.From {
		w.Backlog = &Backlog{Onset: w.backlog().Onset}
		return w
	}
	w.Since, w.Oldest, w.Backlog = never, logs.Date{}, nil
	if w.HasCommit() && w.Commit > cut.From {
		w.Backlog = &Backlog{Diverged: new(cut.From)}
	}
	return w
}

// commitOnOldLog returns how far the group got before a truncation. A live group commits again after
// our last poll, and a commit past the new log's end can only be from before.
func (w *bookmark) commitOnOldLog(commit, newEnd int64) int64 {
	if commit > newEnd {
		return max(w.Commit, commit)
	}
	return w.Commit
}

// Place is the first offset that the group has yet to read: C, after any markers.
func (w *bookmark) Place() int64 { return w.Commit + int64(w.Tail.Markers) }

// pastUnsure is the first offset after Place that is not in doubt.
func (w *bookmark) pastUnsure() int64 { return w.Place() + int64(w.Tail.Unsure) }

// Waiting reports whether offsets that are surely records wait on the commit.
func (w *bookmark) Waiting() bool { return w.Since != never }

// Moved reports whether this poll saw the commit appear or change.
func (w *bookmark) Moved() bool { return w.Change == Advanced || w.Change == Rewound }

// HasCommit reports whether the last poll that read it found one.
func (w *bookmark) HasCommit() bool { return !w.Uncommitted && w.Commit != logs.NoCommit }

// waitedOnCommit is for how long we have watched records wait on this commit.
func (w *bookmark) waitedOnCommit(now *Clock) time.Duration {
	if !w.Waiting() {
		return 0
	}
	return now.ago(w.Since)
}

// takeCommit puts the poll's commit in place of the last. Nothing that was known of another commit holds for a new one.
func (w *Window) takeCommit(r *Reading, now *Clock) {
	w.Change, w.Owner, w.Uncommitted = w.changeTo(r), r.Owner, r.Offset == logs.NoCommit
	if w.Change != Unchanged {
		w.Commit, w.Tail, w.Oldest, w.MovedAt, w.Since = r.Offset, tail.Tail{}, logs.Date{}, never, never
	}
	if w.Moved() {
		w.MovedAt = now.Watched
	}
	if w.Uncommitted {
		w.Commit = r.firstOffsetOwed(w.Commit)
	}
}

// changeTo compares the poll's commit with the window's.
func (w *Window) changeTo(r *Reading) Change {
	uncommitted := r.Offset == logs.NoCommit
	switch {
	case uncommitted && w.Uncommitted, w.HasCommit() && r.Offset == w.Commit:
		return Unchanged
	case uncommitted, !w.Uncommitted && !w.HasCommit():
		return FirstSeen
	case w.Uncommitted, r.Offset > w.Commit, w.Commit > r.Log.End: // Coming back into range is no rewind.
		return Advanced
	}
	return Rewound
}

func (w *Window) nextTail(r *Reading, now *Clock) tail.Tail {
	if r.Share || w.Commit >= r.Log.End || w.Tail.IsFinal() { // The broker's own count for a share group leaves markers out.
		return w.Tail
	}
	facts := &tail.Facts{
		Commit: w.Commit, Uncommitted: w.Uncommitted, Log: r.Log, Now: now.Now, Habit: r.Habit, Periods: &r.Limits.Tail,
		First: w.Change == FirstSeen || r.Log.Before.At == logs.Never, Moved: w.Moved(), Unmoved: now.ago(w.MovedAt),
		Owned: w.Owner != logs.NoOwner, Down: r.Down, Waiting: w.Waiting(),
	}
	if r.Fetched != nil && w.Change == Unchanged {
		return w.Tail.Answered(facts, r.Fetched.firstRecord, r.Fetched.to).Next(facts)
	}
	return w.Tail.Next(facts)
}

// behind reports whether the place is below E, whether or not those offsets still exist.
func (w *Window) behind(r *Reading) bool {
	return w.Place() < r.Log.End && r.ShareLag.Or(w.Partition, 1) > 0
}

func (w *Window) heldBy(log *logs.LogHistory) bool {
	return log.InTransaction() && w.Commit <= log.Stable && w.pastUnsure() >= log.Stable
}

// nextDate dates the oldest record that the group can still read.
func (w *Window) nextDate(before *Window, r *Reading) logs.Date {
	log := r.Log
	oldest := max(w.Place(), log.Start)
	if !w.behind(r) || oldest >= log.End {
		return logs.Date{}
	}
	known, wasOldest := w.Oldest, max(before.Place(), log.Before.Start)
	missedADeletion := before.Change == NotRead && w.Place() < log.Start
	if oldest != wasOldest || missedADeletion {
		known = logs.Date{}
	}
	date := r.Topic.Date(w.Partition, oldest, known)
	if w.Change == Advanced && date.Searching() {
		log.SearchFrom(wasOldest, before.Oldest)
	}
	return date
}

// nextWait returns when records began to wait on the commit, and whether we missed the start of that wait.
func (w *Window) nextWait(before *Window, r *Reading, now *Clock) (since time.Duration, startUnseen bool) {
	sureRecords := w.behind(r) && w.pastUnsure() < r.Log.End
	released := before.Held && !w.Held
	switch {
	case !sureRecords, r.Abandoned:
		return never, false
	case w.Moved(), released:
		return now.Watched, false
	case w.Change == FirstSeen, !before.Waiting() && r.Log.Before.At == logs.Never:
		return now.Watched, true
	case !before.Waiting():
		return now.Watched - min(now.Now.Since(w.Oldest.Arrived), r.alreadyWaited(before, now)), false
	case r.Restarted && now.ago(before.Since) >= r.Limits.Late:
		return now.Watched, true // Members that join a stopped group get a new allowance to commit in.
	}
	return before.Since, before.StartUnseen
}

// alreadyWaited is the most that records can have waited unnoticed: since the last poll, or if
// a Fetch has just shown what they are, for as long as the commit has stood.
func (r *Reading) alreadyWaited(before *Window, now *Clock) time.Duration {
	if r.Fetched != nil && before.MovedAt != never {
		return now.ago(before.MovedAt)
	}
	return now.Step
}

// stands reports whether the commit has stayed put for so long that a restart must remember it. That holds
// at once for a group that is not running, since S may pass its commit while we are down.
func (w *Window) stands(r *Reading, now *Clock) bool {
	switch {
	case r.Abandoned:
		return false
	case !r.Running:
		return true
	case w.Waiting():
		return now.ago(w.Since) > r.Limits.Brief()
	}
	mattersWhileIdle := w.Uncommitted && r.NeedsCommits || !w.Tail.Obvious(r.Log.End-w.Commit, r.Habit)
	return mattersWhileIdle && now.ago(w.MovedAt) > r.Limits.Brief()
}
