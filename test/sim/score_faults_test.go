package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const droppedUnseen = "listener dropped, no history"

// scoreDelay expects a message within two polls of the configured waits, and no resolve while the delay lasts.
func (c scorer) scoreDelay(d *delay) {
	waits := groupWait + 2*pollInterval
	if d.fault.kind.moves {
		waits += trendWindow + laggingFor
	}
	// A resolve from when the group was on time may still be waiting to be sent.
	// Up to then, a resolve is no miss, and the alert that it ends tells of nothing.
	settled := max(d.from, c.w.after(d.lateFrom, grouping))
	firing := slices.DeleteFunc(c.heard.firing(), func(s span) bool { return s.to <= settled })
	due, told := c.w.after(d.from, waits), never
	if len(firing) > 0 {
		told = max(d.from, firing[0].from)
	}
	deadline := max(due, c.heldUntil(told, due))
	if told >= d.to {
		// Whether another message held this one is not known, so allow for that.
		told, deadline = never, c.w.after(due, longestHold)
	}
	if told == never && deadline >= d.to {
		return // it ended before a message was due
	}

	class, apart := d.fault.kind.name, false
	if slices.ContainsFunc(c.group.faults, func(f *fault) bool { return f != d.fault && f.overlaps(span{d.lateFrom, d.to}) }) {
		class = "two faults at once"
	}
	if d.tail {
		class, apart = c.tailClass(d.fault.from)
	}
	if c.droppedUnseen(d.from) {
		class, apart = droppedUnseen, true
	}
	c.count(faultsDue, class, "")
	what := fmt.Sprintf("%s, past the allowance of %s during %s", d.fault.kind.name, short(d.allowance), d.span)
	switch {
	case told <= deadline:
	case apart:
		c.count(faultsApart, class, "%s; due %s, told %s", what, clock(deadline), clock(told))
	case told == never:
		c.count(neverTold, class, "%s; due %s", what, clock(deadline))
	default:
		c.count(toldLate, class, "%s; due %s, told %s late", what, clock(deadline), short(told-deadline))
	}
	if len(firing) > 0 && d.contains(firing[0].to) {
		c.count(resolvedEarly, class, "%s; resolved %s", what, clock(firing[0].to))
	}
}

// heldUntil returns when an earlier message let the one sent at told go, or 0 if no
// message of its rule and severity had gone out before it was due.
func (c scorer) heldUntil(told, due time.Duration) (until time.Duration) {
	for _, n := range c.heard.where(func(n notice) bool { return n.at == told && n.firing }) {
		for _, other := range c.out.heard {
			if other.name == n.name && other.severity == n.severity && other.at <= due {
				until = max(until, c.w.after(other.at, longestHold+2*pollInterval))
			}
		}
	}
	return until
}

// tailClass names a short remainder by what lagwatch could have known before the given time.
func (c scorer) tailClass(before time.Duration) (class string, noHistory bool) {
	switch {
	case c.restSeen == 0 || c.restSeen > before:
		return "tail, no history", true
	case c.restsShort:
		return "tail, rests short of the end", false
	}
	return "tail, reaches the end", false
}

// droppedUnseen reports whether the topic's listener was evicted before lagwatch first ran, and is still
// gone. From outside, that is the same as a group that has moved off the topic.
func (c scorer) droppedUnseen(at time.Duration) bool {
	return slices.ContainsFunc(c.group.faults, func(f *fault) bool {
		return f.kind == dropsListener && f.readers[0].on == c.subscription && f.contains(at) && f.from+maxPollInterval <= c.w.installed
	})
}

// scoreLoss expects a warning before the first lost record has used three quarters of the retention.
func (c scorer) scoreLoss(l loss) {
	if !l.byTime || c.topic.retention < 30*time.Minute {
		return
	}
	deadline := c.w.after(l.arrived, c.topic.retention*3/4)
	class, apart := "retention over 1h", false
	if c.topic.retention <= time.Hour {
		class = "retention " + short(c.topic.retention)
	}
	if l.tail {
		class, apart = c.tailClass(l.arrived)
	}
	if c.droppedUnseen(l.deleted) {
		class, apart = droppedUnseen, true
	}
	c.count(lossesSeen, class, "")
	what := fmt.Sprintf("a record of %s on partition %d was deleted at %s; a warning was due %s",
		clock(l.arrived), l.partition, clock(l.deleted), clock(deadline))
	ofRetention := c.heard.where(func(n notice) bool { return strings.HasPrefix(n.name, "Retention") || n.name == "DataLost" })
	told := c.heard.toldFrom(l.arrived)
	switch {
	case told > deadline && apart:
		c.count(lossesApart, class, "%s, told %s", what, clock(told))
	case told > deadline:
		c.count(lossUnwarned, class, "%s, told %s", what, clock(told))
	case ofRetention.toldFrom(l.arrived) > deadline:
		c.count(lossOtherWarning, class, "%s, retention was named %s", what, clock(ofRetention.toldFrom(l.arrived)))
	}
}
