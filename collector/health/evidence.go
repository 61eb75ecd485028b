package health

import (
	"time"

	"lagwatch/collector/logs"
)

// Evidence is one partition as it stands at this poll. It has no memory, and its
// methods are the vocabulary of the tables of statuses and of causes.
//
// Say that a group last committed at 09:00, a record arrived at 09:02, and it is now 09:12.
// Lagwatch was down from 09:05 to 09:08, and the group commits every few seconds when it is well.
//
//	Unmoved     9m   watched time since the commit changed
//	Stood       7m   watched time for which records have waited on that commit
//	Waited     10m   real time for which the oldest record has been in the log; Age is this, once it is precise
//	Wait       10m   the larger of Stood and Waited
//
//	Overdue     yes  Stood is past the group's usual commit, so StuckFor is Stood
//	Late        yes  Wait has reached the allowance
//	NoProgress  no   Stood has yet to reach the allowance
//
// A group that commits and is slow has a short Stood and a long Wait. It is Crawling.
type Evidence struct {
	Position       // Its figures: offsets, Age, Waited, Held, Owner and Log.
	*topicEvidence // What its topic shares: limits, now, and how the group stands.

	window  Window
	Trend   *Trend   // It is nil unless commits leave a backlog.
	Rewinds *rewinds // It is nil unless the commit has gone back lately.

	// Stood is for how long we have watched records wait on this commit.
	Stood time.Duration
	// Wait is at least how long the oldest record has waited, whichever commits came meanwhile.
	Wait time.Duration

	// These are its verdicts, which the table of causes builds on.
	status Status
	atRisk logs.Maybe[bool]
}

// measure fills in a zero Evidence.
func (e *Evidence) measure(w *bookmark, backlog *Backlog, topic *topicEvidence) {
	e.window.bookmark, e.window.Backlog, e.topicEvidence, e.status = *w, backlog, topic, OK
	topic.out.locate(w, &e.Position)
	if w.Change == NotRead {
		return
	}
	if backlog != nil {
		e.Trend, e.Rewinds = backlog.Trend, backlog.Rewinds
	}
	if !w.Waiting() {
		return
	}
	e.Stood = w.waitedOnCommit(topic.now)
	e.Wait = max(e.Stood, e.Waited)
	if e.Unsure > 0 { // The age may be that of a marker.
		e.Wait = e.Stood
	}
	e.MayBeAborted = w.Tail.LikelyAborted() && topic.stopsAtAborts && e.Overdue()
}

// Waiting reports whether offsets that are surely records wait on the consumer.
func (e *Evidence) Waiting() bool { return e.Change != NotRead && e.window.Waiting() }

// Late reports whether the oldest record has waited for the allowance, or it is plain that waiting will not help.
func (e *Evidence) Late() bool { return e.Wait >= e.limits.Late || e.Looping() || e.Stranded() }

// Overdue reports whether records wait and the group's usual commit has not come.
func (e *Evidence) Overdue() bool { return e.Stood > min(e.limits.Overdue, e.limits.Grace) }

// CommitsOnTime reports whether the group's usual commit may yet come. One that commits rarely under a
// short retention can be Overdue as well, since it gets no more than Grace.
func (e *Evidence) CommitsOnTime() bool { return e.Stood <= e.limits.Overdue }

// NoProgress reports whether records have waited on this very commit for the allowance.
func (e *Evidence) NoProgress() bool { return e.Stood >= e.limits.Late || e.Looping() }

// StuckFor is for how long the commit has got no further, or 0 if it is not overdue.
func (e *Evidence) StuckFor() time.Duration {
	switch {
	case e.Looping():
		return e.now.ago(e.Rewinds.First)
	case e.Overdue():
		return e.Stood
	}
	return 0
}

// Unmoved is the time since the commit last changed, whether or not records wait.
func (e *Evidence) Unmoved() time.Duration { return e.now.ago(e.window.MovedAt) }

// HasSpeed reports whether two commits that left a backlog have shown a speed.
func (e *Evidence) HasSpeed() bool { return e.Trend.span() > 0 }

// Crawling reports whether commits keep coming, and each leaves records that are not new.
func (e *Evidence) Crawling() bool {
	return e.HasSpeed() && e.CommitsOnTime() && e.Wait > e.limits.Prompt
}

// Lags reports whether it is crawling further behind than the pace of its commits explains.
func (e *Evidence) Lags() bool { return e.Crawling() && e.Wait > e.limits.Overdue }

// TimeToClear is how long the backlog will take at its speed. It is unknown for one that does not shrink.
func (e *Evidence) TimeToClear() logs.Maybe[time.Duration] {
	return logs.TimeToCover(float64(e.Unread), e.Trend.gain())
}

// soon is how many times its present wait a backlog may take to clear, to count as catching up.
const soon = 4

// ClearsSoon reports whether its speed will clear the backlog within a few times its present wait.
func (e *Evidence) ClearsSoon() bool { return e.clearsWithin(soon * e.Wait) }

func (e *Evidence) clearsWithin(limit time.Duration) bool {
	if !e.HasSpeed() {
		return false
	}
	takes := e.TimeToClear()
	return takes.Known && takes.Value <= limit
}

// LosesGround reports whether the backlog grows by more than the timing of commits can explain.
func (e *Evidence) LosesGround() bool {
	return e.HasSpeed() && e.Trend.losesGround(e.limits.Poll)
}

// fewRecords in Grace are too few to expect a commit for.
const fewRecords = 20

// Sparse reports whether its records are so rare that a commit may stay put for lack of them.
func (e *Evidence) Sparse() bool { return e.Written()*e.limits.Grace.Seconds() < fewRecords }

// Written is the offsets a second that arrive.
func (e *Evidence) Written() float64 {
	if e.Crawling() {
		return e.Trend.writeRate()
	}
	return e.Log.Rate.Value
}

// Read is the offsets a second that the group reads. A partition that is not stuck and has no speed of its own is taken to keep up.
func (e *Evidence) Read() float64 {
	switch {
	case e.Crawling():
		return e.Trend.readRate()
	case e.Overdue() && !e.Sparse():
		return 0
	}
	return e.Log.Rate.Value
}

// EarlierInput is the offsets a second that it kept up with before its onset, or 0 if we did not see that.
func (e *Evidence) EarlierInput() float64 { return e.window.backlog().Onset.Input }

// HaltedAt returns when a commit that makes no progress last made some. A backlog may be far older than that.
// If we did not see the halt, it is when records began to wait.
func (e *Evidence) HaltedAt() logs.Instant {
	switch halted := e.window.backlog().Halted; {
	case e.isRewinding(), e.haltUnseen():
	case e.Trend != nil && e.Overdue():
		return e.Trend.Latest.At
	case halted != logs.Never:
		return max(halted, e.Began())
	}
	return e.Began()
}

// lastProgress is HaltedAt, or the last commit on a sparse partition, where records begin to wait long after that.
func (e *Evidence) lastProgress() logs.Instant {
	if e.Sparse() {
		return min(e.HaltedAt(), e.now.Now.Add(-e.Unmoved()))
	}
	return e.HaltedAt()
}

// haltUnseen reports whether records already waited on this commit when we first looked.
func (e *Evidence) haltUnseen() bool {
	backlog := e.window.backlog()
	return e.window.StartUnseen && backlog.Halted == logs.Never && backlog.Trend == nil && !e.isRewinding()
}

// Began returns when records began to wait: its onset, or else the arrival of the oldest.
func (e *Evidence) Began() logs.Instant {
	switch backlog := e.window.backlog(); {
	case backlog.Onset.At != logs.Never:
		return backlog.Onset.At
	case backlog.Arrived != logs.Never:
		return backlog.Arrived
	}
	return e.now.Now.Add(-e.Wait)
}
