// Package tail answers one question: are the last unread offsets of an idle partition records?
//
// Many clients never commit past a transaction's marker or its aborted records, and
// some commit the offset that they processed and not the next. Only a read_committed
// Fetch can tell those offsets from unread records. Until one has, history decides.
package tail

import (
	"time"

	"lagwatch/collector/logs"
)

// Answer says what some offsets are.
type Answer uint8

// The answers.
const (
	Records Answer = iota // The consumer has yet to read them.
	Markers               // They are markers or aborted records, or the consumer has read them.
	Unsure
)

// Tail is what is known of the offsets that follow a commit. It holds until the
// commit moves. Its JSON is part of the state file's format.
type Tail struct {
	Markers  int32    `json:"markers,omitzero"` // This many offsets from the commit need no reading.
	Unsure   uint16   `json:"unsure,omitzero"`  // This many after those may be either.
	Appended appended `json:"appended,omitzero"`
	Fetch    fetch    `json:"fetch,omitzero"`
}

// appended is what reached the log while the commit did not move.
type appended uint8

const (
	nothing        appended = iota
	someOffsets             // They may be anything.
	aRecord                 // A record is among them.
	oneTransaction          // Many came at once, and the group may not commit past an abort.
	oneBatch                // Many came at once, and the group has so far always reached the end.
)

// Facts are what one poll shows of a group on a partition.
type Facts struct {
	Commit      int64
	Uncommitted bool // There is no commit, and Commit is the first offset that the group owes.
	Log         *logs.LogHistory
	Now         logs.Instant
	First       bool          // No earlier poll has compared this commit with the log.
	Moved       bool          // The commit has changed since the last poll.
	Unmoved     time.Duration // for how long the commit has not changed
	Owned       bool
	Waiting     bool // The last poll took what follows this commit for records.
	Down        bool // The group is empty or keeps rebalancing, so it has had no chance to read.
	Habit       Habit
	*Periods
}

// Periods are the lengths of time that history is read by.
type Periods struct {
	AtOnce time.Duration // Offsets that arrive within this of each other may be one transaction.
	Pause  time.Duration // A producer or a consumer that does nothing for this long has stopped.
	Flush  time.Duration // Even a file sink commits what arrives within this.
}

func (f *Facts) end() int64 { return f.Log.ReadableEnd(f.Commit) }

// mayHaveProcessedCommit reports whether the group may be one that commits the offset it processed, and not the next.
func (f *Facts) mayHaveProcessedCommit() bool { return !f.Uncommitted && !f.Habit.hasReachedEnd() }

// unjudged returns the first offset that is not yet counted as a marker or as unsure.
func (t Tail) unjudged(commit int64) int64 { return commit + int64(t.Markers) + int64(t.Unsure) }

// ArrivedAtOnce reports whether the records after the unsure offsets may be one aborted transaction.
func (t Tail) ArrivedAtOnce() bool { return t.Appended == oneTransaction || t.Appended == oneBatch }

// LikelyAborted is ArrivedAtOnce for a group that has not shown that it commits past an abort.
func (t Tail) LikelyAborted() bool { return t.Appended == oneTransaction }

// Obvious reports whether a first poll would make the same of so many unread offsets, so that the tail need not be stored.
func (t Tail) Obvious(unread int64, h Habit) bool {
	if t.Fetch == commitIsRecord { // That is only half of an answer.
		t.Fetch = notFetched
	}
	loneMarker := t == Tail{Markers: 1} && !h.hasReachedEnd()
	nothingKnown := unread <= maxShort && t == Tail{Unsure: uint16(unread)} && h == neverSeenIdle
	return t == Tail{} || loneMarker || nothingKnown
}

// MayHoldRecords reports whether offsets that are not taken for records could yet be some. A lone marker is too common to doubt.
func (t Tail) MayHoldRecords() bool { return t.Unsure > 0 || t.Markers > 1 && t.Fetch != fetched }

// IsFinal reports whether nothing can change it while the commit stays.
func (t Tail) IsFinal() bool { return t.Fetch == fetched && t.Appended == aRecord }

// Next returns the tail after a poll.
func (t Tail) Next(f *Facts) Tail {
	if t.Fetch == fetched {
		if t.IsFinal() || t.unjudged(f.Commit) >= f.end() {
			return t
		}
		t.Fetch = notFetched // More has arrived since.
	}
	t = t.afterRetention(f)
	if f.end()-f.Commit <= maxShort {
		return t.short(f)
	}
	return t.long(f)
}

// afterRetention takes in what the deletion of old offsets shows.
func (t Tail) afterRetention(f *Facts) Tail {
	log := f.Log
	justBelowStart := f.First && t == Tail{} && f.Commit == log.Start-1
	if justBelowStart && !f.Habit.wouldReachEnd(f) {
		t.Markers = 1 // It may have rested on a marker until retention took that.
	}
	wasHeld := log.Before.InTransaction() && f.Commit <= log.Before.Stable
	if wasHeld && log.Start > log.Before.Stable {
		t.Appended = aRecord // Retention took what the group was waiting for.
	}
	return t
}
