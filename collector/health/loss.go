package health

import (
	"strings"
	"time"

	"lagwatch/collector/logs"
)

// lossSuspect is a partition that may have lost something at this poll. Nearly all are beyond suspicion.
type lossSuspect struct {
	index  int              // among the topic's windows
	before Window           // as the last poll left it
	cut    *logs.Truncation // It is nil unless the log has just been truncated.
}

// mayHaveLost reports whether S has passed the group's place, now or as it was, or something of an earlier loss is left.
func (c *consumptionState) mayHaveLost(before, w *Window, r *Reading) bool {
	passed := w.Place() < r.Log.Start || !before.isBlank() && before.Place() < r.Log.Start
	diverged := r.newCut() != nil || before.backlog().Diverged != nil
	return w.Change != NotRead && (passed || diverged || len(c.Counted) > 0)
}

// lossCheck compares one partition with its log's start, and with how it stood at the poll before.
type lossCheck struct {
	*Evidence
	state  *consumptionState
	before *Window
	done   counted
	tally  *lossTally
}

// countLosses adds what this poll shows to the topic's losses.
func (c *consumptionState) countLosses(out *Consumption, g *groupState, j *Judge) {
	if len(c.nearLoss) == 0 {
		return
	}
	j.tally = j.tally.emptied()
	for i := range c.nearLoss {
		suspect := &c.nearLoss[i]
		e := &j.evidence[suspect.index]
		if !e.concernsGroup() {
			continue
		}
		check := lossCheck{Evidence: e, state: c, before: &suspect.before, done: c.Counted.of(e.Partition), tally: &j.tally}
		check.countTruncation(suspect.cut)
		if check.countDeletion() {
			out.holds.addIf(LosingData, true)
			out.undecided.addIf(AtRisk, true) // Once data goes, the oldest that is left may be young. That is no recovery.
		}
	}
	var events []Event
	c.Losses, events = c.with(&j.tally, j.newEvent(Loss, g.name, c.Topic))
	j.events = append(j.events, events...)
}

// countDeletion reports whether the partition is losing data. With no history at all, a
// commit below S says so at once, though it is counted only when a few polls confirm it.
func (l *lossCheck) countDeletion() (losing bool) {
	start := l.Start.Value
	if l.done.Through > l.End.Value { // The log was truncated, and these offsets will be used again.
		l.done = counted{}
		l.tally.count(l.Partition, 0, false)
	}
	below, onlyUnsure := l.Behind && l.Place < start, l.window.pastUnsure() >= start
	uncounted := max(l.Place, l.done.Through)
	switch {
	case !below && l.done.Open:
		l.add(&l.tally.sure, SkippedRange, l.done.Through, l.Place)
		l.tally.reset = true
		l.tally.count(l.Partition, l.done.Through, false)
	case !below:
		l.countPassedCommit()
	case !onlyUnsure && !l.done.Open && l.mayHaveRead():
		return l.state.MovedAt == never && !l.state.restored
	case onlyUnsure || l.MayBeAborted && !l.done.Open:
		if l.add(&l.tally.possible, LostRange, uncounted, start) {
			l.tally.doubtful, l.tally.likely = true, l.tally.likely || !onlyUnsure
			l.tally.count(l.Partition, start, false)
		}
	default:
		if l.add(&l.tally.sure, LostRange, uncounted, start) {
			l.tally.count(l.Partition, start, true)
		}
		return true
	}
	return false
}

// mayHaveRead reports whether the group has probably read past a commit that is
// below S: it is running, its commit is not overdue, and it is not known to be too slow.
func (l *lossCheck) mayHaveRead() bool {
	limits, movedLately := l.limits, l.now.ago(l.state.MovedAt) <= l.limits.Grace
	switch {
	case !l.running, l.neverSeenReading && !movedLately:
		return false
	case l.deletedOnArrival() && l.Stood <= limits.Grace:
		return true
	case l.wasAtRisk && l.waitedBefore() > limits.Overdue:
		return false
	case l.HasSpeed():
		return l.CommitsOnTime() && (l.Trend.gain() > 0 || l.waitedBefore() <= limits.Overdue)
	case l.Used.Value > NearLoss && movedLately: // It has just begun at the start of the log.
		return l.Stood <= limits.Grace
	}
	return l.CommitsOnTime()
}

// deletedOnArrival reports whether the records may have gone for their old timestamps, so that their age says nothing
// of how long they waited. A purge of a whole log looks the same, so it is false of records that we watched wait.
func (l *lossCheck) deletedOnArrival() bool {
	inOurSight := min(l.waitedBefore(), l.now.Now.Since(l.state.topic.Log(l.Partition).FirstSeen))
	return l.state.topic.DeletesEarly() && max(inOurSight, l.before.waitedOnCommit(l.now)) <= l.limits.Grace
}

// waitedBefore is how long the record at the last poll's place has waited by now.
func (l *lossCheck) waitedBefore() time.Duration {
	wait := l.before.waitedOnCommit(l.now)
	if arrived := l.arrivalBefore(); arrived != logs.Never {
		wait = max(wait, l.now.Now.Since(arrived))
	}
	return wait
}

func (l *lossCheck) arrivalBefore() logs.Instant {
	return l.before.arrivalOfPlace(l.state.topic.Log(l.Partition).Before.Start)
}

// purgesToTrust is how often S must have followed a running group's commit before we
// take it that the group deletes what it has read, as Kafka Streams does.
const purgesToTrust = 3

// purgesWhatItReads knows the topics of Kafka Streams by their name, which it does not let users change.
func (c *consumptionState) purgesWhatItReads() bool {
	return c.Purges >= purgesToTrust || strings.HasSuffix(c.Topic, "-repartition")
}

// countPassedCommit looks at a commit that S has passed since the last poll, and that has
// then moved on. The group may have read those records, or may have been reset.
func (l *lossCheck) countPassedCommit() {
	start, from := l.Start.Value, max(l.before.pastUnsure(), l.done.Through)
	if l.before.isBlank() || start <= from || l.before.Uncommitted && !l.before.Waiting() {
		return
	}
	c, wasLate := l.state, l.waitedBefore() >= l.limits.Late
	wasStalled := wasLate && l.before.waitedOnCommit(l.now) > l.limits.Overdue
	wasLosingGround := wasLate && l.before.backlog().Trend.span() > 0 && l.before.Backlog.Trend.gain() <= 0
	wasInTrouble := wasStalled || wasLosingGround || l.wasAtRisk && l.before.Waiting()
	switch {
	case c.purgesWhatItReads() && !l.wasAtRisk: // It deleted them itself.
	case !c.WasRunning, wasInTrouble && !l.deletedOnArrival(): // It was likely reset.
		l.add(&l.tally.possible, LostRange, from, start)
		l.add(&l.tally.possible, SkippedRange, start, l.Place)
		l.tally.likely = true
	case wasLate && !l.deletedOnArrival(): // It was catching up, and likely read them in time.
		l.add(&l.tally.possible, LostRange, from, start)
	case start == l.window.Commit && !c.purgesWhatItReads(): // It was on time, and may be one that deletes what it has read.
		c.Purges++
	}
}

// countTruncation counts what an unclean election took from the group. One that was
// behind has lost what was cut off. One that was ahead skips what is written in its place.
func (l *lossCheck) countTruncation(cut *logs.Truncation) {
	diverged := l.before.backlog().Diverged
	if cut != nil && l.before.HasCommit() {
		commit := l.before.commitOnOldLog(l.window.Commit, l.End.Value)
		if l.add(&l.tally.sure, LostRange, max(l.before.Place(), commit, cut.From), cut.To) {
			l.tally.truncated = true
		}
		if commit > cut.From && diverged == nil {
			diverged = &cut.From
		}
	}
	// A client that notices the truncation goes back, and skips nothing.
	if diverged == nil || l.window.backlog().Diverged != nil || l.window.Commit < l.before.Commit {
		return
	}
	l.tally.truncated, l.tally.passedOver = true, true
	if l.Change == Unchanged {
		l.add(&l.tally.sure, LostRange, *diverged, l.before.Commit)
		return
	}
	// It may have gone back, and read past its old commit, between two polls.
	l.add(&l.tally.possible, LostRange, *diverged, l.before.Commit)
	l.tally.likely = true
}

// add appends a range to a list, and reports false if it is empty.
func (l *lossCheck) add(list *[]Range, kind RangeKind, from, to int64) bool {
	if from >= to {
		return false
	}
	r := Range{Partition: l.Partition, Kind: kind, From: from, To: to, ToTime: l.arrivalOf(to)}
	if arrived := l.arrivalBefore(); from == l.before.Place() && arrived != logs.Never {
		r.FromTime = logs.Some(l.now.WallTime(arrived))
	}
	*list = append(*list, r)
	return true
}

// arrivalOf dates an offset, if it is the oldest unread one or the end of the log.
func (l *lossCheck) arrivalOf(offset int64) logs.Maybe[time.Time] {
	switch {
	case offset == l.End.Value:
		return logs.Some(l.now.WallTime(l.now.Now))
	case offset == max(l.Place, l.Start.Value) && l.window.Oldest.Known():
		return logs.Some(l.now.WallTime(l.window.Oldest.Arrived))
	}
	return logs.Maybe[time.Time]{}
}
