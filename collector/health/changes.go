package health

import (
	"slices"

	"lagwatch/collector/health/cadence"
	"lagwatch/collector/logs"
)

// change says how far what we hold has moved from what is stored.
type change uint8

// The changes, each more pressing than the one before.
const (
	unchanged change = iota
	drifted          // A restart would work it out again, so it can wait for its turn.
	changed
)

// savedTopic says how a group's topic stands to its stored record.
type savedTopic struct {
	memory, windows change // the most pressing that any poll has made since

	// These creep a little at each poll, so they are compared with what was stored, and not with the poll before.
	cadence cadence.Outline
	speed   float64

	lossesChanged bool
}

func (c *consumptionState) markSaved(options logs.Options) {
	c.saved = savedTopic{cadence: c.Cadence.Outline(cadencePeriods(options)), speed: c.Speed}
}

// memoryChange says how far the topic's memory has moved since it was stored.
func (c *consumptionState) memoryChange(periods cadence.Periods) change {
	switch withinAQuarter := max(c.Speed, c.saved.speed) <= 1.25*min(c.Speed, c.saved.speed); {
	case !withinAQuarter:
		return changed
	case !c.Cadence.Outline(periods).Resembles(c.saved.cadence, periods):
		return max(drifted, c.saved.memory)
	}
	return c.saved.memory
}

// noteChangeFrom compares the topic's memory with how it stood earlier in the poll, leaving out what changes at every poll.
func (c *consumptionState) noteChangeFrom(before topicMemory) {
	now := &c.topicMemory
	before.MovedAt, before.Cadence, before.Speed, before.Trial.Read = now.MovedAt, now.Cadence, now.Speed, now.Trial.Read
	if now.Diagnosis.resembles(before.Diagnosis) {
		before.Diagnosis = now.Diagnosis
	}
	if *now == before {
		return
	}
	c.saved.lossesChanged = c.saved.lossesChanged || now.Losses != before.Losses
	// These change for many groups at once, after a start or in a mass incident, and later polls show most of it again.
	before.Diagnosis, before.Habit, before.Trial, before.Outpaced = now.Diagnosis, now.Habit, now.Trial, now.Outpaced
	if now.grewFrom(before.Losses) {
		before.Losses = now.Losses
	}
	c.saved.memory = max(c.saved.memory, drifted)
	if *now != before {
		c.saved.memory = changed
	}
}

// changeFrom says how a poll has changed what is stored of a window. What decides that a commit is stuck cannot wait.
func (w *Window) changeFrom(before *Window) change {
	if !w.stored() && !before.stored() {
		return unchanged
	}
	now, was := w.backlog(), before.backlog()
	sameWait := w.Commit == before.Commit && w.Since == before.Since && w.Held == before.Held
	resumed := before.Change == NotRead && w.Standing // Its wait was paused meanwhile.
	switch {
	case w.Standing != before.Standing, w.Standing && !sameWait:
		return changed
	case now.Rewinds != was.Rewinds, now.LongWait != was.LongWait, now.Diverged != was.Diverged:
		return changed
	case resumed, w.Standing && w.Tail != before.Tail, now.Onset != was.Onset, now.Trend.hasNewMarkSince(was.Trend):
		return drifted
	}
	return unchanged
}

// hasNewMarkSince leaves out the latest mark, which each commit replaces.
func (t *Trend) hasNewMarkSince(earlier *Trend) bool {
	if t == nil || earlier == nil {
		return t != earlier
	}
	return !slices.Equal(t.Earlier, earlier.Earlier)
}

// grewFrom reports whether retention has only moved further past the same commits.
// A restart finds that out again from the earlier figures.
func (l *Losses) grewFrom(earlier *Losses) bool {
	samePartition := func(a, b counted) bool {
		return a.partition == b.partition && a.Open == b.Open && a.Through >= b.Through
	}
	sameEvent := l.Loss != nil && earlier.Loss != nil && l.Loss.Began.Equal(earlier.Loss.Began) && !l.Loss.Truncated
	return sameEvent && l.PossibleLoss == earlier.PossibleLoss && slices.EqualFunc(l.Counted, earlier.Counted, samePartition)
}
