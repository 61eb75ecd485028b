package health

import (
	"time"

	"lagwatch/collector/health/tail"
	"lagwatch/collector/logs"
)

// lessons gathers what one poll's partitions show of the group on the topic as a whole.
type lessons struct {
	arrived   bool                      // Records have arrived.
	waited    time.Duration             // the longest that any record has waited by now
	interval  logs.Maybe[time.Duration] // the longest wait that a commit has ended
	longWait  time.Duration             // the longest that is ready to be learned
	rewound   []int32                   // the partitions whose commit went back
	rewoundBy int64                     // offsets, on them all
	skipped   bool                      // A commit has jumped over deleted records.
	searching bool
}

// learn compares a partition's window with the one before.
func (c *consumptionState) learn(poll *lessons, before, w *Window, r *Reading, now *Clock) {
	if w.Change == NotRead {
		put(&c.withoutLog, w.Partition, r.Offset)
		return
	}
	c.saved.windows = max(c.saved.windows, w.changeFrom(before))
	poll.searching = poll.searching || w.Oldest.Searching()
	poll.arrived = poll.arrived || r.Log.Grew()
	if w.Waiting() {
		poll.waited = max(poll.waited, w.waitedOnCommit(now), w.age(now))
	}
	if !w.Uncommitted && !r.Share && r.Running && (w.Moved() || w.Commit == r.Log.End) {
		c.learnHabit(before, w, r, now)
	}
	mayEndALongWait := before.Backlog != nil || w.Change == Advanced || before.Held
	if heldBack := w.backlog().LongWait != 0; mayEndALongWait && !heldBack {
		poll.longWait = max(poll.longWait, w.longWaitSoFar(before, r, now))
	}
	switch w.Change {
	case Advanced:
		c.learnAdvance(poll, before, w, r, now)
	case Rewound:
		c.moved = true
		poll.rewound, poll.rewoundBy = append(poll.rewound, w.Partition), poll.rewoundBy+before.Commit-w.Commit
	default:
	}
}

// age is how long the oldest unread record has been in the log, or 0 if that is not known or it may be a marker.
func (w *Window) age(now *Clock) time.Duration {
	if !w.Oldest.Known() || w.Tail.Unsure > 0 {
		return 0
	}
	return now.Now.Since(w.Oldest.Arrived)
}

func (c *consumptionState) learnHabit(before, w *Window, r *Reading, now *Clock) {
	from := int64(logs.NoCommit)
	if before.HasCommit() {
		from = before.Commit
	}
	facts := &tail.Facts{Commit: w.Commit, Log: r.Log, Now: now.Now, Moved: w.Moved(), Periods: &r.Limits.Tail}
	c.Habit = c.Habit.After(facts, from, before.Tail)
}

func (c *consumptionState) learnAdvance(poll *lessons, before, w *Window, r *Reading, now *Clock) {
	c.moved = true
	// A client that resets to latest makes its first commit near the end.
	if before.Uncommitted && before.Waiting() && w.Commit-before.Commit < r.Log.End-w.Commit {
		c.readsOld = true
	}
	poll.skipped = poll.skipped || before.Waiting() && before.Place() < r.Log.Start && !r.Purges
	readItsWayThere := before.HasCommit() && w.Commit > before.Commit && w.Commit <= r.Log.End
	if readItsWayThere {
		c.rate.pending += max(0, w.Commit-r.readFrom(before.Place())) + int64(before.Tail.Markers)
	}
	// A stored window may be older than the last commit of its run.
	if sawTheWait := now.Previous != logs.Never || before.Standing; sawTheWait {
		poll.interval = logs.Some(max(poll.interval.Value, before.waitedOnCommit(now)))
	}
	was := before.backlog()
	if finished := was.Trend != nil && w.backlog().Trend == nil; finished && max(before.age(now), now.Now.Since(was.Onset.At)) >= r.Limits.Lasting() {
		put(&c.drainedAt, w.Owner, now.Watched)
	}
}

// learnWhetherOutpaced finds a group that has not kept up with its logs' earlier rates. It has skipped
// a part of the input, or it relies on the pauses between batches, which those rates leave out.
func (c *consumptionState) learnWhetherOutpaced(poll *lessons, limits *Limits, now *Clock) {
	switch isBehind := poll.waited > limits.Overdue; {
	case poll.skipped, isBehind && c.moved && !poll.arrived:
		c.Outpaced, c.keptUpFor = true, 0
	case isBehind:
		c.keptUpFor = 0
	case poll.arrived && c.Outpaced:
		c.keptUpFor += now.Step
		c.Outpaced = c.keptUpFor < limits.Trend
	}
}

// conclude takes in the poll's lessons.
func (c *consumptionState) conclude(poll *lessons, limits *Limits, g *groupState, j *Judge) {
	if c.moved {
		if wasHalted := c.Diagnosis != nil && j.now.ago(c.MovedAt) >= limits.Late; wasHalted {
			g.ResumedAt = j.sample.Time.UTC()
		}
		if c.MovedAt = j.now.Watched; j.now.Previous != logs.Never { // The first poll compares with what was stored, which may be days old.
			c.movedOn = j.now.Now
		}
	}
	c.inputSeen = c.inputSeen || poll.arrived
	c.learnWhetherOutpaced(poll, limits, j.now)

	periods, traffic := limits.Cadence, time.Duration(0)
	if poll.arrived && g.needsCommits() {
		traffic = j.now.Step
	}
	c.Cadence = c.Cadence.AfterPoll(max(poll.waited, poll.longWait), traffic, periods)
	if poll.interval.Known {
		c.Cadence = c.Cadence.AfterCommit(poll.interval.Value)
	}
	if poll.longWait > 0 {
		c.Cadence = c.Cadence.AfterLongWait(poll.longWait, poll.waited, j.sample.Time.UTC(), periods)
	}

	if len(poll.rewound) > 0 {
		event := j.newEvent(Rewind, g.name, c.Topic)
		event.Records, event.Partitions = poll.rewoundBy, poll.rewound
		j.events = append(j.events, event)
		c.Rewinds++
	}
}
