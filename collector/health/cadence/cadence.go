// Package cadence answers one question: how long does a group normally let data wait on a topic?
//
// A group that has been seen to keep up is continuous, and its long waits are
// outages. Any other group may have a schedule, as an hourly job or a file sink
// has, which two long waits are enough to learn.
package cadence

import (
	"slices"
	"time"
)

const (
	// remembered is how many of the latest waits and intervals count.
	remembered = 5
	// Margin is how many times its usual wait a group with a schedule may take.
	Margin = 2
)

// Periods are the lengths of time that a Cadence is learned by.
type Periods struct {
	LongWait time.Duration // A wait of this length is an outage or part of a schedule.
	KeepUp   time.Duration // A group is continuous after this much traffic with no long wait.
	Slack    time.Duration // Polls measure a wait to within this.
}

// Cadence is what has been learned of a group on a topic. The zero value knows
// nothing. Its JSON is part of the state file's format.
type Cadence struct {
	Continuous bool          `json:"continuous,omitzero"`
	KeptUpFor  time.Duration `json:"kept_up_for,omitzero"` // It counts towards being continuous.
	Schedule   *Schedule     `json:"schedule,omitempty"`   // It is nil until a long wait.

	// Intervals are how long data waited for each of the latest commits.
	Intervals latest `json:"intervals,omitzero"`
	// Best is the least that the longest of a full set of Intervals has ever been.
	Best time.Duration `json:"best,omitzero"`
}

// AfterPoll takes in the longest that any record has now waited, and for how much of the time
// since the last poll records were arriving. An idle topic shows nothing of its consumer.
func (c Cadence) AfterPoll(waited, traffic time.Duration, p Periods) Cadence {
	switch {
	case c.Continuous:
	case waited >= p.LongWait:
		c.KeptUpFor = 0
	case c.KeptUpFor+traffic >= p.KeepUp:
		c.Continuous, c.KeptUpFor, c.Schedule = true, 0, nil
	default:
		c.KeptUpFor += traffic
	}
	return c
}

// AfterCommit takes in how long data waited for a commit. That is 0 if no poll saw any wait.
func (c Cadence) AfterCommit(wait time.Duration) Cadence {
	c.Intervals = c.Intervals.with(max(wait, time.Millisecond))
	sorted := c.Intervals.longestFirst()
	if full := sorted[remembered-1] > 0; full && (c.Best == 0 || sorted[0] < c.Best) {
		c.Best = sorted[0]
	}
	return c
}

// AfterLongWait takes in a long wait that ended with the data being read. It teaches nothing of a continuous
// group. Nor does it if it, or the longest that other data is still waiting, has reached the limit that was already learned.
func (c Cadence) AfterLongWait(wait, stillWaiting time.Duration, now time.Time, p Periods) Cadence {
	usual := c.Usual()
	pastLimit := usual > 0 && max(wait, stillWaiting) >= Margin*usual
	if !c.Continuous && !pastLimit {
		c.Schedule = c.Schedule.with(wait, now, p.Slack)
	}
	return c
}

// Usual is how long the group's schedule lets data wait, or 0 if it has none.
func (c *Cadence) Usual() time.Duration { return c.Schedule.usual() }

// Longest is the longest wait of its schedule, or 0. Usual can be more, to cover the time between runs.
func (c *Cadence) Longest() time.Duration {
	if c.Schedule == nil {
		return 0
	}
	return slices.Max(c.Schedule.Waits[:])
}

// Interval is how long data normally waits for a commit. A long wait counts only
// if there were two, so that a single outage does not.
func (c *Cadence) Interval(p Periods) time.Duration {
	sorted := c.Intervals.longestFirst()
	if sorted[0] >= p.LongWait {
		return max(sorted[1], c.Usual())
	}
	return max(sorted[0], c.Usual())
}

// LeastDelay is the shortest limit on a wait that the group's commits could meet, or 0 if they
// can meet the one given. A continuous group that has once met it is held to it.
func (c *Cadence) LeastDelay(limit time.Duration, p Periods) time.Duration {
	hasMetIt := c.Continuous && c.Best > 0 && c.Best <= limit
	if hasMetIt || c.Intervals[1] == 0 {
		return 0
	}
	if shortest := c.Intervals.shortest(); shortest >= limit {
		return shortest + p.Slack
	}
	return 0
}

// Outline is enough of a Cadence to tell whether another would give much the same answers.
type Outline struct {
	continuous bool
	steps      uint8 // of the way to being continuous
	schedule   *Schedule

	interval, shortest, best time.Duration
}

// Outline returns what is worth comparing with the Cadence that was stored.
func (c *Cadence) Outline(p Periods) Outline {
	const steps = 4 // The count towards being continuous is stored this many times on its way.
	return Outline{
		continuous: c.Continuous, steps: uint8(min(steps, steps*c.KeptUpFor/p.KeepUp)), schedule: c.Schedule,
		interval: c.Interval(p), shortest: c.Intervals.shortest(), best: c.Best,
	}
}

// Resembles reports whether one need not be stored in the other's place.
func (o Outline) Resembles(other Outline, p Periods) bool {
	near := func(a, b time.Duration) bool { return max(a, b) <= max(p.Slack, min(a, b)*3/2) }
	sameLesson := o.continuous == other.continuous && o.schedule == other.schedule && o.steps == other.steps
	return sameLesson && near(o.interval, other.interval) && near(o.shortest, other.shortest) && near(o.best, other.best)
}

// latest holds a few durations, newest first. A place that is not used yet is 0.
type latest [remembered]time.Duration

func (l latest) with(newest time.Duration) latest {
	copy(l[1:], l[:])
	l[0] = newest
	return l
}

func (l latest) longestFirst() latest {
	slices.Sort(l[:])
	slices.Reverse(l[:])
	return l
}

func (l latest) shortest() time.Duration {
	shortest := l[0]
	for _, d := range l {
		if d > 0 {
			shortest = min(shortest, d)
		}
	}
	return shortest
}
