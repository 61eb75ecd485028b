package sim

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The tolerances follow from what anybody who polls Kafka can know.
const (
	// timeSlack allows a poll to see that something happened, and another to see that it has not happened again.
	timeSlack = 2 * pollInterval
	// rateSlack is the error of a rate between two commits, whose distance is known to a poll, over the shortest window.
	rateSlack = float64(pollInterval) / float64(trendWindow/4)
)

// claim is one sentence of a message, with the truth that it is held against.
type claim struct {
	*subject
	figures []string // They are in the order of the placeholders in the sentence's shape.

	wrong     []string // This says what was true, for each figure that was not.
	unchecked bool     // The model has no truth for it.
}

// subject is what a message is about.
type subject struct {
	*subscription
	w      *world
	notice notice
	asOf   time.Duration   // the poll that the message describes
	onsets []time.Duration // when the group's faults began
	// rerunWith runs the model again from a time on, with so many members.
	rerunWith func(at time.Duration, members int) ending
	audit     *audit
}

func (s *subject) String() string {
	return fmt.Sprintf("%s; %s; faults %v; watched from %s", s.group, s.topic, s.group.faults, clock(s.w.installed))
}

func (c *claim) expect(holds bool, truth string, args ...any) {
	if !holds {
		c.wrong = append(c.wrong, fmt.Sprintf(truth, args...))
	}
}

func (c *claim) number(i int) float64 {
	n, _ := strconv.ParseFloat(strings.ReplaceAll(c.figures[i], ",", ""), 64) // "no members" and "none" are 0.
	return n
}

func (c *claim) count(i int) int { return int(c.number(i)) }

// minute returns the span of a time that is written to the minute. No world lasts a day.
func (c *claim) minute(i int) span {
	t, _ := time.Parse("15:04", c.figures[i])
	from := time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
	return span{from, from + time.Minute}
}

// duration returns what a duration may have been before its smaller units were cut off.
func (c *claim) duration(i int) span {
	text, days := c.figures[i], 0
	if before, after, found := strings.Cut(text, "d"); found {
		days, _ = strconv.Atoi(before)
		text = after
	}
	d, _ := time.ParseDuration(text)
	d += time.Duration(days) * 24 * time.Hour
	unit := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Minute}[c.figures[i][len(c.figures[i])-1]]
	if days > 0 {
		unit = time.Hour
	}
	return span{d, d + unit}
}

var partitionRun = regexp.MustCompile(`(\d+)(?:-(\d+))?`)

// partitions returns those of a list, or all if there is no list. Those that it only counts are taken to be the furthest behind.
func (c *claim) partitions(i int) (listed []*reader) {
	if c.figures[i] == "" {
		return c.readers
	}
	runs, more, _ := strings.Cut(c.figures[i], " and ")
	for _, run := range partitionRun.FindAllStringSubmatch(runs, -1) {
		first, _ := strconv.Atoi(run[1])
		last, _ := strconv.Atoi(run[2])
		listed = append(listed, c.readers[first:max(first, last)+1]...)
	}
	unlisted, _ := strconv.Atoi(strings.TrimSuffix(more, " more"))
	rest := slices.Clone(c.readers[listed[len(listed)-1].index+1:])
	slices.SortStableFunc(rest, func(a, b *reader) int { return int(a.waitingSince(c.asOf).from - b.waitingSince(c.asOf).from) })
	return append(listed, rest[:unlisted]...)
}

// ownedBy returns the partitions that the member with a client id had in the last moments.
func (c *claim) ownedBy(i int) []*reader {
	return filter(c.readers, func(r *reader) bool {
		return c.lately(func(t time.Duration) bool { return r.at(t).owner != nil && r.at(t).owner.clientID == c.figures[i] })
	})
}

// during reports whether something held at any poll in a span, or within the slack of it.
func during(s span, holds func(t time.Duration) bool) bool {
	for t := s.from - timeSlack; t <= s.to+timeSlack; t += pollInterval {
		if holds(t) {
			return true
		}
	}
	return false
}

// lately reports whether something held at the message's poll, or at one of the two before it.
func (c *claim) lately(holds func(t time.Duration) bool) bool {
	return holds(c.asOf) || holds(c.asOf-pollInterval) || holds(c.asOf-timeSlack)
}

func agree(said, truth span) bool {
	return said.from <= truth.to+timeSlack && truth.from-timeSlack <= said.to
}

// sinceAgrees checks a time from which something has been so. A later time is also true, and is
// accepted if lagwatch was not running at the true one.
func (c *claim) sinceAgrees(said, truth span) bool {
	couldNotKnow := said.from > truth.to && c.w.unwatched(truth)
	return agree(said, truth) || couldNotKnow
}

func (c *claim) expectSince(said, truth span, what string) {
	c.expect(c.sinceAgrees(said, truth), "%s %s", what, truth)
}

// doubtsItsRecords reports whether the message says that what waits may not be records.
func (c *claim) doubtsItsRecords() bool {
	return strings.Contains(c.notice.description, "may be an aborted transaction") || strings.Contains(c.notice.description, "are in doubt")
}

// oldest returns when the oldest record on some partitions arrived.
func (c *claim) oldest(readers []*reader) span {
	oldest := span{never, never}
	for _, r := range readers {
		since := r.waitingSince(c.asOf)
		if entry := r.at(c.asOf); c.doubtsItsRecords() && entry.committed < entry.end && entry.start < entry.end {
			since.from = min(since.from, r.batches[r.batchAt(entry.committed)].at)
		}
		oldest = span{min(oldest.from, since.from), min(oldest.to, since.to)}
	}
	return oldest
}

func (c *claim) expectWaitingSince(said span, readers []*reader) {
	c.expectSince(said, c.oldest(readers), "the oldest record arrived")
}

func (c *claim) expectWait(said span, readers []*reader) {
	oldest := c.oldest(readers)
	precision := said.from / 100 // The manual gives this for an age.
	c.expect(agree(span{said.from - precision, said.to + precision}, span{c.asOf - oldest.to, c.asOf - oldest.from}), "the oldest record had waited %s", short(c.asOf-oldest.from))
}

// halt runs from the last progress on any of some partitions until each of them that has a record waiting had one.
// Nobody can tell at which moment in between the reader stopped.
func (c *claim) halt(readers []*reader) (halt span) {
	for _, r := range readers {
		halt.from = max(halt.from, r.at(c.asOf).advancedAt)
		if since := r.waitingSince(c.asOf).from; since < c.asOf || c.doubtsItsRecords() {
			halt.to = max(halt.to, since)
		}
	}
	halt.to = max(halt.from, halt.to)
	return halt
}

func (c *claim) expectHalt(said span, readers []*reader) {
	c.expectSince(said, c.halt(readers), "progress ended")
}

// expectSinceHalt checks the figures of sinceHalt.
func (c *claim) expectSinceHalt(i int, readers []*reader) {
	if c.figures[i] == "" {
		c.expectHalt(c.minute(i+1), readers)
		return
	}
	halt, oldest := c.halt(readers), c.oldest(readers)
	c.expect(halt.from <= c.haltedBy(i)+timeSlack, "a commit moved at %s", clock(halt.from))
	c.expectSince(c.minute(i+1), span{oldest.from, max(oldest.to, halt.to)}, "records began to wait")
}

// haltedBy returns the latest time at which the figures of sinceHalt allow progress.
func (c *claim) haltedBy(i int) time.Duration {
	if c.figures[i] == "" {
		return c.minute(i + 1).to
	}
	watchedFrom := c.w.installed
	for _, outage := range filter(c.w.outages, func(o span) bool { return o.to <= c.asOf }) {
		watchedFrom = max(watchedFrom, outage.to)
	}
	return watchedFrom
}

// standing returns the partitions on which something waits, and that have made no progress since a time.
func (c *claim) standing(since time.Duration) []*reader {
	return filter(c.readers, func(r *reader) bool {
		entry := r.at(c.asOf)
		return entry.committed < entry.end && entry.advancedAt <= since+timeSlack
	})
}

// fellBehind runs from the last commit with no backlog until the backlog was more than commits and polls can hide.
func (c *claim) fellBehind(readers []*reader) span {
	truth, gap := span{never, never}, c.group.commitEvery
	for _, r := range readers {
		truth.from = min(truth.from, r.lastWithin(tick, c.asOf)-gap)
		truth.to = min(truth.to, r.lastWithin(gap+timeSlack, c.asOf))
	}
	truth.from = max(0, truth.from)
	return truth
}

func (c *claim) expectBehindSince(said span, readers []*reader) {
	c.expectSince(said, c.fellBehind(readers), "it fell behind")
}

// present returns a rate as it is now. Reading shows only at commits, so the rate may be one gap between them old.
func (c *claim) present(readers []*reader, offset func(readerEntry) int64) bounds {
	return rates(readers, offset, c.asOf, c.asOf-c.group.commitEvery/2, c.asOf-c.group.commitEvery)
}

// beforeFaults returns a rate as it was before any of the faults so far began, or before some other times.
func (c *claim) beforeFaults(readers []*reader, offset func(readerEntry) int64, others ...time.Duration) bounds {
	for _, onset := range c.onsets {
		if onset <= c.asOf {
			others = append(others, onset-tick)
		}
	}
	return rates(readers, offset, others...)
}

// usual returns a rate at any time in the half hour before a fault, or at some other times, since "usual" names no moment.
func (c *claim) usual(readers []*reader, offset func(readerEntry) int64, earlier ...time.Duration) bounds {
	for _, onset := range c.onsets {
		earlier = append(earlier, max(trendWindow, onset-trendWindow), max(trendWindow, onset-2*trendWindow))
	}
	return c.beforeFaults(readers, offset, filter(earlier, func(t time.Duration) bool { return t <= c.asOf })...)
}

// rateAgrees also allows for the rounding of the last digit, and for one record more or less in the shortest window.
func (c *claim) rateAgrees(i int, truth bounds) bool {
	said := c.number(i)
	rounding := min(0.5, 0.05*math.Pow(10, math.Floor(math.Log10(said)))) + 1/rateWindows[0].Seconds()
	return truth.least*(1-rateSlack)-rounding <= said && said <= truth.most*(1+rateSlack)+rounding
}

func (c *claim) expectRate(i int, truth bounds, what string) {
	c.expect(c.rateAgrees(i, truth), "%s was %.3g/s to %.3g/s", what, truth.least, truth.most)
}

// expectBacklog accepts any count from the records that wait to the offsets, since Kafka tells only the offsets.
func (c *claim) expectBacklog(i int, readers []*reader) {
	var least, most int64
	for _, r := range readers {
		count, offsets := r.uncommitted(c.asOf)
		least, most = least+count, most+offsets
	}
	said := int64(c.number(i))
	c.expect(least <= said && said <= most, "%d records waited, in %d offsets", least, most)
}

func (c *claim) expectMembers(some bool) {
	holds := c.lately(func(t time.Duration) bool { return (c.group.at(t).members > 0) == some })
	c.expect(holds, "it had %d members", c.group.at(c.asOf).members)
}

// expectResize checks that the group had one size in a span, and then another or the same with new members.
func (c *claim) expectResize(when span, from, to int) {
	holds := during(when, func(before time.Duration) bool {
		was := c.group.at(before)
		return was.members == from && during(span{before + timeSlack, when.to}, func(after time.Duration) bool {
			is := c.group.at(after)
			return is.members == to && (from != to || is.epoch != was.epoch)
		})
	})
	c.expect(holds, "it went from %d members to %d", c.group.at(when.from-timeSlack).members, c.group.at(when.to+timeSlack).members)
}

// expectSafeFor checks against what happened later that no unread record was deleted sooner.
func (c *claim) expectSafeFor(said span) {
	for _, l := range c.losses {
		c.expect(l.deleted <= c.asOf || l.deleted+timeSlack >= c.asOf+said.from, "a record was deleted after %s", short(l.deleted-c.asOf))
	}
}

func (c *claim) rerun(members int) ending {
	result := c.rerunWith(c.asOf, members)
	if result == cannotTell {
		c.unchecked = true
	} else {
		c.audit.reruns++
	}
	return result
}
