package health

import (
	"time"

	"lagwatch/collector/health/tail"
	"lagwatch/collector/logs"
)

// Window is all that we remember of a group on a partition. Each poll makes the next
// from the last, and its report shares it. Its JSON is part of the state file's format.
type Window struct {
	Partition int32 `json:"partition"`
	Owner     int32 `json:"-"` // an index into the group's members, or NoOwner
	// Commit is C. With no commit it is the first offset that we saw arrive.
	Commit int64     `json:"commit"`
	Tail   tail.Tail `json:"tail,omitzero"`

	// These are watched times.
	MovedAt time.Duration `json:"moved_at"` // when the commit last did, or never
	Since   time.Duration `json:"since"`    // when records began to wait on this commit, or never

	// Oldest dates the oldest unread record. Package logs stores it, and its searches refine it.
	Oldest logs.Date `json:"-"`
	// Backlog is nil while the group keeps up.
	Backlog *Backlog `json:"backlog,omitempty"`

	Change      Change `json:"-"`
	Uncommitted bool   `json:"uncommitted,omitzero"`
	Held        bool   `json:"held,omitzero"`         // All that is unread lies in or behind an open transaction.
	StartUnseen bool   `json:"start_unseen,omitzero"` // Records were already waiting when we first looked.
	// Standing says that the group has left this commit alone for more than a brief wait.
	Standing bool `json:"-"`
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
	return Window{Partition: partition, Owner: logs.NoOwner, Commit: logs.NoCommit, MovedAt: never, Since: never}
}

// Reading is what one poll read of a group on a partition.
type Reading struct {
	logs.Commit
	Log *logs.LogHistory
	// Cut is a truncation of the log that the group has not been compared with yet.
	Cut logs.Truncation
	// Fetched is the answer to the window's last question about its tail, if one came.
	Fetched logs.Maybe[fetchedTail]
	*topicReading
}

// topicReading is the part of a Reading that a group's partitions of one topic share.
type topicReading struct {
	Topic    *logs.TopicHistory
	ShareLag logs.ShareLag
	Limits   Limits
	Habit    tail.Habit

	Share        bool  // It is a share group.
	Down         bool  // The group is empty or keeps rebalancing.
	Running      bool  // Something may be reading.
	Purges       bool  // The group deletes what it has read, so S follows its commits.
	Abandoned    bool  // The group has left the topic, so nothing waits for it.
	Restarted    bool  // Members have just joined after a long absence.
	NeedsCommits bool  // The group commits somewhere, so records wait where it has no commit.
	KnowsInput   bool  // The group was watched for long enough to know what input it kept up with.
	Members      int   // how many it had when it last committed
	Partitions   int32 // how many the topic had when we first saw the group on it
}

// readFrom returns the first offset that the group can have read since it was at a place. What retention took was not read.
func (r *Reading) readFrom(place int64) int64 {
	if r.Purges {
		return place
	}
	return max(place, r.Log.Start)
}

// Next returns the window after a poll. It is the only code that changes one.
func (w Window) Next(r *Reading, now *Clock) Window {
	if !r.Log.Read {
		return w.paused(r.Owner, now)
	}
	if r.Cut.Happened() {
		w = w.truncated(r.Cut)
	}
	next := w.afterCommit(r, now)
	next.Tail = next.nextTail(r, now)
	next.Oldest = next.nextDate(&w, r)
	next.Held = next.behind(r) && next.heldBy(r.Log.Offsets)
	next.Since, next.StartUnseen = next.nextWait(&w, r, now)
	next.Standing = next.stands(r, now)
	next.Backlog = next.nextBacklog(&w, r, now)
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
func (w Window) truncated(cut logs.Truncation) Window {
	w.Tail = tail.Tail{}
	if w.Commit < cut.From {
		w.Backlog = &Backlog{Onset: w.backlog().Onset}
		return w
	}
	w.Since, w.Oldest, w.Backlog = never, logs.Date{}, nil
	if w.HasCommit() && w.Commit > cut.From {
		w.Backlog = &Backlog{Diverged: logs.Some(cut.From)}
	}
	return w
}

// Place is the first offset that the group has yet to read: C, after any markers.
func (w *Window) Place() int64 { return w.Commit + int64(w.Tail.Markers) }

// Waiting reports whether offsets that are surely records wait on the commit.
func (w *Window) Waiting() bool { return w.Since != never }

// Moved reports whether this poll saw the commit appear or change.
func (w *Window) Moved() bool { return w.Change == Advanced || w.Change == Rewound }

// HasCommit reports whether the last poll that read it found one.
func (w *Window) HasCommit() bool { return !w.Uncommitted && w.Commit != logs.NoCommit }

// waitedOnCommit is for how long we have watched records wait on this commit.
func (w *Window) waitedOnCommit(now *Clock) time.Duration {
	if !w.Waiting() {
		return 0
	}
	return now.ago(w.Since)
}

// afterCommit takes in the commit. One that moves has a new tail and a new oldest record.
func (w *Window) afterCommit(r *Reading, now *Clock) Window {
	uncommitted := r.Offset == logs.NoCommit
	next := Window{Partition: r.Partition, Commit: r.Offset, Uncommitted: uncommitted, MovedAt: never, Since: never}
	switch {
	case uncommitted && w.Uncommitted, !uncommitted && w.HasCommit() && r.Offset == w.Commit:
		next = *w
		next.Change = Unchanged
	case uncommitted, !w.Uncommitted && !w.HasCommit():
		next.Change = FirstSeen
	case w.Uncommitted, r.Offset > w.Commit, w.Commit > r.Log.End: // Coming back into range is no rewind.
		next.Change, next.MovedAt = Advanced, now.Watched
	default:
		next.Change, next.MovedAt = Rewound, now.Watched
	}
	next.Owner = r.Owner
	if uncommitted {
		next.Commit = r.firstOffsetOwed(next.Commit)
	}
	return next
}

// firstOffsetOwed returns where records begin to wait on a partition that has no commit.
func (r *Reading) firstOffsetOwed(known int64) int64 {
	switch {
	case !r.NeedsCommits:
		return r.Log.End
	case known != logs.NoCommit:
		return known
	case r.Partition >= r.Partitions: // It was added since we first saw the group.
		return r.Log.Start
	}
	return r.Log.End
}

func (w *Window) tailFacts(r *Reading, now *Clock) tail.Facts {
	return tail.Facts{
		Commit: w.Commit, Log: r.Log, Now: now.Now, Habit: r.Habit, Periods: r.Limits.tail(),
		First: w.Change == FirstSeen || r.Log.Before.At == logs.Never, Moved: w.Moved(), Unmoved: now.ago(w.MovedAt),
		Owned: w.Owner != logs.NoOwner, Down: r.Down, Waiting: w.Waiting(),
	}
}

func (w *Window) nextTail(r *Reading, now *Clock) tail.Tail {
	if r.Share || w.Commit >= r.Log.End || w.Tail.IsFinal() { // The broker's own count for a share group leaves markers out.
		return w.Tail
	}
	facts, known := w.tailFacts(r, now), w.Tail
	if answer := r.Fetched.Value; r.Fetched.Known && w.Change == Unchanged {
		known = known.Settled(&facts, answer.firstRecord, answer.to)
	}
	return known.Next(&facts)
}

// behind reports whether the place is below E, whether or not those offsets still exist.
func (w *Window) behind(r *Reading) bool {
	return w.Place() < r.Log.End && r.ShareLag.Or(w.Partition, 1) > 0
}

func (w *Window) heldBy(log logs.Offsets) bool {
	return log.InTransaction() && w.Commit <= log.Stable && w.Place()+int64(w.Tail.Unsure) >= log.Stable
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
	sureRecords := w.behind(r) && w.Place()+int64(w.Tail.Unsure) < r.Log.End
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
	if r.Fetched.Known && before.MovedAt != never {
		return now.ago(before.MovedAt)
	}
	return now.Step
}

// stands is true of a group that is not running, since its commits will be where they are when it returns.
func (w *Window) stands(r *Reading, now *Clock) bool {
	switch {
	case r.Abandoned:
		return false
	case !r.Running:
		return true
	case w.Waiting():
		return now.ago(w.Since) > r.Limits.Brief()
	}
	mattersWhileIdle := w.Uncommitted && r.NeedsCommits || !w.Tail.Obvious(r.Habit)
	return mattersWhileIdle && now.ago(w.MovedAt) > r.Limits.Brief()
}
