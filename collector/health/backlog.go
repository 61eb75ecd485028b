package health

import (
	"time"

	"lagwatch/collector/logs"
)

// Backlog is the part of a Window that a partition which keeps up has no need of.
// It is replaced, never changed, and its JSON is part of the state file's format.
type Backlog struct {
	Onset Onset `json:"onset,omitzero"`
	// Arrived is when the record at the group's place reached the log. Nothing can date it once it is deleted.
	Arrived logs.Instant `json:"arrived,omitzero"`
	// Halted is when records began to wait on this very commit. It is Never unless we saw that, and the commit has stood since.
	Halted  logs.Instant `json:"halted,omitzero"`
	Trend   *Trend       `json:"trend,omitempty"`
	Rewinds *rewinds     `json:"rewinds,omitempty"`
	// LongWait is a long wait for a commit that has ended, while the records that waited are still being read.
	LongWait time.Duration `json:"long_wait,omitzero"`
	// Diverged is where the log was truncated below the commit. The group will skip what is written from there. It is nil if there is none.
	Diverged *int64 `json:"diverged,omitempty"`
}

// Onset is how things stood when records began to wait. It stands for as long as the trouble
// does, so neither a restart nor a later change can rewrite it.
type Onset struct {
	At logs.Instant `json:"at"`
	// Members is the most that the group had had in the trend window before, since a backlog takes a while to show.
	Members int `json:"members,omitzero"`
	// Input is the offsets a second that the group had kept up with, or 0 if we did not see that.
	Input float64 `json:"input,omitzero"`
}

var noBacklog Backlog

// backlog returns the Backlog, or a zero one if there is none.
func (w *Window) backlog() *Backlog {
	if w.Backlog == nil {
		return &noBacklog
	}
	return w.Backlog
}

// nextBacklog allocates only if something has changed.
func (w *Window) nextBacklog(before *Window, r *Reading, now *Clock) *Backlog {
	deleted := w.Place() < r.Log.Start
	watchedStall := w.Standing && w.Waiting() && !w.StartUnseen
	keepsUp := w.Change == Unchanged || w.Change == Advanced && !w.leftABacklog(r, now)
	uneventful := keepsUp && before.Backlog == nil && !before.Held && !watchedStall && !deleted
	if uneventful || w.Change == FirstSeen {
		return nil
	}
	was := before.backlog()
	next := Backlog{
		Trend:    w.nextTrend(before, r, now),
		Rewinds:  w.nextRewinds(before, r, now),
		LongWait: w.nextLongWait(before, r, now),
		Diverged: w.nextDivergence(was.Diverged, r),
	}
	if w.Place() == before.Place() {
		next.Arrived = before.arrivalOfPlace(r.Log.Before.Start)
	}
	if w.Change == Unchanged && w.Waiting() {
		next.Halted = was.Halted
	}
	if next.Halted == logs.Never && watchedStall {
		next.Halted = now.Now.Add(-w.waitedOnCommit(now))
	}
	stallGoesOn := was.Onset.At != logs.Never && w.Change == Unchanged && w.Waiting() && w.StartUnseen // Members have returned.
	if next.Trend != nil || next.Rewinds != nil || watchedStall || stallGoesOn {
		next.Onset = was.Onset
		if was.Onset.At == logs.Never || w.isPastItsOnset(&next, was, r, now) {
			next.Onset = w.newOnset(before, next.Arrived, r, now)
		}
	} else if !deleted {
		next.Arrived = logs.Never // The log can still date it.
	}
	switch next {
	case Backlog{}:
		return nil
	case *was:
		return before.Backlog
	}
	return new(next)
}

// leftABacklog reports whether records wait that are not known to be new.
func (w *Window) leftABacklog(r *Reading, now *Clock) bool {
	return w.Waiting() && (!w.Oldest.Known() || now.Now.Since(w.Oldest.Arrived) > r.Limits.Prompt)
}

// arrivalOfPlace returns when the record at the group's place arrived, or Never. Start is S at the window's poll.
func (w *Window) arrivalOfPlace(start int64) logs.Instant {
	if remembered := w.backlog().Arrived; remembered != logs.Never {
		return remembered
	}
	if w.Place() >= start && w.Oldest.Known() {
		return w.Oldest.Arrived
	}
	return logs.Never
}

// isPastItsOnset reports whether the group is on time and has held its distance for a trend window.
// Whatever makes it late after that has an onset of its own. It is asked only when the trend takes a mark, which is saved anyway.
func (w *Window) isPastItsOnset(next, was *Backlog, r *Reading, now *Clock) bool {
	if next.Rewinds != nil || next.Trend.span() <= r.Limits.Trend || !next.Trend.hasNewMarkSince(was.Trend) {
		return false
	}
	onTime := w.Oldest.Known() && w.age(now) < r.Limits.Late
	return onTime && !next.Trend.losesGround(r.Limits.Poll) && !next.Trend.gainsGround(r.Limits.Poll)
}

// newOnset takes when the record at the group's place arrived, or Never.
func (w *Window) newOnset(before *Window, arrived logs.Instant, r *Reading, now *Clock) Onset {
	onset := Onset{At: now.Now, Members: r.Members}
	switch {
	case w.Change == Rewound:
	case w.Change == Unchanged && arrived != logs.Never && w.Tail.Unsure == 0:
		onset.At = arrived
	case w.Change == Unchanged && w.Oldest.Known() && w.Tail.Unsure == 0:
		onset.At = w.Oldest.Arrived
	case w.Change == Unchanged:
		onset.At = now.Now.Add(-w.waitedOnCommit(now))
	}
	knowsInput := r.LongWatched || r.Continuous && r.Log.RateRestored()
	if knowsInput && !r.Outpaced && !before.wasFoundBehind(r, now) {
		onset.Input = r.Log.EarlierRate()
	}
	return onset
}

// wasFoundBehind reports whether the group had already been behind for a while when we first looked.
func (w *Window) wasFoundBehind(r *Reading, now *Clock) bool {
	waitedUnseen := now.Now.Since(w.Oldest.Arrived) - w.waitedOnCommit(now)
	return w.StartUnseen && (!w.Oldest.Known() || waitedUnseen > r.Limits.Deploy())
}

// endedWait returns how long records had waited for the commit, or the end of a transaction, that this poll saw.
// The oldest record tells how long a wait was that we did not see begin.
func (w *Window) endedWait(before *Window, r *Reading, now *Clock) (wait time.Duration, ended bool) {
	ended = w.Change == Advanced
	if before.Held {
		nextTransaction := r.Log.Before.At != logs.Never && r.Log.Stable != r.Log.Before.Stable
		ended = !w.Held || nextTransaction
	}
	if !ended {
		return 0, false
	}
	wait = before.waitedOnCommit(now)
	// A commit that passes a tail in doubt, with nothing new behind it, shows that the tail was waiting to be read.
	if before.Tail.MayHoldRecords() && !before.Waiting() && !r.Log.Grew() {
		wait = now.Now.Since(r.Log.GrewAt)
	}
	// A commit that comes at its usual pace after we first look ends no wait. The group is catching up.
	missedItsStart := before.StartUnseen && wait > r.Limits.Overdue
	if (before.Held || missedItsStart) && before.Oldest.Arrived != logs.Never {
		wait = max(wait, now.Now.Since(before.Oldest.Arrived))
	}
	return wait, true
}

// longWaitSoFar returns the long wait that has ended and that the cadence has yet to learn, or 0.
// A wait that ends in a loss or in a loop teaches nothing, and nor does one that Kafka Connect has explained.
func (w *Window) longWaitSoFar(before *Window, r *Reading, now *Clock) time.Duration {
	was := before.backlog()
	wait, ended := w.endedWait(before, r, now)
	wasExplained := before.Waiting() && r.HaltedAt >= before.Since
	switch {
	case ended && (before.Place() < r.Log.Start || was.Rewinds != nil || wasExplained):
		return 0
	case ended && wait >= r.Limits.LongWait():
		return wait
	}
	return was.LongWait
}

// nextLongWait holds a long wait back until a quarter of it has been read off,
// so that a skipped record or a steady delay teaches nothing.
func (w *Window) nextLongWait(before *Window, r *Reading, now *Clock) time.Duration {
	wait := w.longWaitSoFar(before, r, now)
	readOff := w.Oldest.Known() && now.Now.Since(w.Oldest.Arrived) < wait-wait/4
	if !w.Waiting() || before.Held || readOff {
		return 0
	}
	return wait
}

// nextDivergence follows a commit that a truncation has left past the point where the logs part.
// That ends once the commit is in the new log, because either has moved.
func (w *Window) nextDivergence(was *int64, r *Reading) *int64 {
	if w.Commit <= r.Log.End {
		return nil
	}
	return was
}
