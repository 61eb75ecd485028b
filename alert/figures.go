package alert

import (
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

const maxLosses = 10

// Loss counts offsets. Each figure is an upper bound.
type Loss struct {
	Lost         int64 `json:"lost"`
	Skipped      int64 `json:"skipped"`
	PossiblyLost int64 `json:"possibly_lost"`
}

// LossOf counts the offsets of an event.
func LossOf(e *health.Event) Loss {
	if e.Possible {
		return Loss{PossiblyLost: e.Records + e.Skipped}
	}
	return Loss{Lost: e.Records, Skipped: e.Skipped}
}

// AtMost counts every offset that the group may have missed.
func (l Loss) AtMost() int64 { return l.Lost + l.Skipped + l.PossiblyLost }

// Plus returns the sum.
func (l Loss) Plus(other Loss) Loss {
	return Loss{l.Lost + other.Lost, l.Skipped + other.Skipped, l.PossiblyLost + other.PossiblyLost}
}

// Minus returns the difference.
func (l Loss) Minus(other Loss) Loss {
	return Loss{l.Lost - other.Lost, l.Skipped - other.Skipped, l.PossiblyLost - other.PossiblyLost}
}

// measure takes in a report's figures. It reports whether they must be saved at once.
func (i *Incident) measure(c *health.Consumption, gaps logs.ChangeEvents, now time.Time) (isNews bool) {
	lag := c.Lag
	if c.Unclaimed > 0 {
		lag.Add(c.Unclaimed)
	}
	i.plot(Point{now, lag.Whole(), c.Age.Whole()})
	switch {
	case c.ReadsOld:
		i.Unclaimed = 0
	case c.Unclaimed > 0 && c.Late > 0:
		i.Unclaimed = c.Unclaimed
	}
	isNews = i.noteChanges(c, gaps)
	isNews = i.noteCause(c, now) || isNews
	for _, event := range [...]*health.Event{c.Loss, c.PossibleLoss} {
		if event != nil && i.concerns(event) && i.noteLoss(event) {
			isNews = true
		}
	}
	return isNews
}

func (i *Incident) plot(p Point) {
	i.Curve = i.Curve.extend(p)
	if stamp(p.At).Before(i.Began) {
		return
	}
	if p.Lag.Known {
		i.PeakLag = logs.Some(max(i.PeakLag.Value, p.Lag.Value))
	}
	if p.Age.Known {
		i.PeakAge = logs.Some(max(i.PeakAge.Value, p.Age.Value))
	}
}

// noteCause reports whether the cause is a new one.
func (i *Incident) noteCause(c *health.Consumption, now time.Time) bool {
	cause := c.Cause().String()
	if c.Cause() == health.NoCause || slices.Contains(i.Causes, cause) {
		return false
	}
	i.Causes = append(i.Causes, cause)
	if c.Cause() != health.UnknownCause {
		i.Log(now, CauseEntry, text.Sentences(wording.CauseName(cause)+".", wording.Cause(c)))
	}
	if i.Cause == "" || i.Cause == health.UnknownCause.String() {
		i.Cause = cause
	}
	return true
}

// concerns reports whether a loss is part of the incident. A sure loss that lagwatch
// died before raising is older than the incident that DataLost then begins. So is
// the loss of a dormant group, whose alert waits for midnight.
func (i *Incident) concerns(event *health.Event) bool {
	first := i.Stages[0]
	ofSureLoss := first.IsLoss() && first.Severity == builtin(dataLost).severity
	raisedLate := (ofSureLoss || first.Name == dormantLoss) && !event.Possible && len(i.Losses) == 0
	return raisedLate || !event.Updated.Before(i.Began)
}

// noteLoss adds a loss, or the new figures of one that goes on. It reports whether
// that is more than growth, which can wait for the next checkpoint.
func (i *Incident) noteLoss(event *health.Event) bool {
	before := &health.Event{}
	known := slices.IndexFunc(i.Losses, func(e *health.Event) bool { return e.Possible == event.Possible && e.Began.Equal(event.Began) })
	if known >= 0 {
		before, i.Losses[known] = i.Losses[known], event
	} else {
		i.Losses = limitLosses(append(i.Losses, event))
		i.Log(event.Began, LostEntry, wording.Event(event))
	}
	i.Loss = i.Plus(LossOf(event)).Minus(LossOf(before))
	if event.Skipped > 0 && before.Skipped == 0 {
		i.Log(event.Updated, SkippedEntry, "The commit moved past records that still existed, so a reset may have skipped them.")
	}
	return known < 0 || event.Skipped != before.Skipped
}

// limitLosses merges the two oldest events of one kind if there are too many. It
// leaves the latest of each kind, which may go on, and any that lacks ranges.
func limitLosses(events []*health.Event) []*health.Event {
	if len(events) <= maxLosses {
		return events
	}
	seen := map[bool][]int{} // indexes, by Possible
	for i, e := range events {
		if e.LacksRanges() {
			continue
		}
		if earlier := seen[e.Possible]; len(earlier) == 2 {
			first, second := earlier[0], earlier[1]
			events[first] = mergeLosses(events[first], events[second])
			return slices.Delete(events, second, second+1)
		}
		seen[e.Possible] = append(seen[e.Possible], i)
	}
	return events
}

// mergeLosses returns one event that covers both, and changes neither.
func mergeLosses(older, newer *health.Event) *health.Event {
	merged := *older
	merged.Partitions = slices.Clone(older.Partitions)
	merged.Miss(newer.Ranges.List())
	// Ranges may hold more than was lost, so the counts come from the events.
	merged.Records, merged.Skipped, merged.Updated = older.Records+newer.Records, older.Skipped+newer.Skipped, newer.Updated
	return &merged
}
