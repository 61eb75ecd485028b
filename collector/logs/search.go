package logs

import (
	"math"
	"time"
)

// searchAgainAfter is how many polls apart a search that found no timestamp is
// repeated. Before Kafka 3.0, a false "no match" ends only with the next retention check.
const searchAgainAfter = 20

// assumedSpan is how much time a log with no time limit is taken to hold, to rank its searches.
const assumedSpan = 24 * time.Hour

// RiskyUsed is the share of the retention above which unread records are in danger.
const RiskyUsed = 0.5

// search looks for the timestamp of a group's oldest unread record, among the points
// of its log. Strictly it finds the largest timestamp up to that record, which is
// what retention goes by.
type search struct {
	date      *Date
	log       *LogHistory
	retention *Retention

	target       int64
	arrived      bracket
	lower, upper *point  // around the target, or nil
	low, high    Instant // its timestamp lies between these; low is Never without a lower point
	guess        Instant // by interpolation; Never without a lower point
	now          Instant // on the wall clock, which timestamps follow
	tolerance    time.Duration
}

// search reads what the log knows of a group's oldest unread record, and writes that into its Date.
func (h *TopicHistory) search(u Unread, t *Tracker) search {
	log := &h.logs[u.Partition]
	s := search{date: u.Date, log: log, retention: &h.Current.Retention, target: max(u.Offset, log.Start), now: t.Now + t.Skew}
	s.arrived = log.arrivals.bracket(s.target)
	s.lower, s.upper = log.points.around(log.Start, s.target)
	s.estimate(t.Skew)
	s.tolerance = precision(s.now.Since(s.high), t.options.PollInterval/5)
	if u.Date.Known() { // only the forecast needs the timestamp
		s.tolerance = max(s.tolerance, s.retention.Time.Value/100)
	}
	if stamp, found := s.result(); found {
		s.finish(stamp, t)
	} else if !u.Date.Known() {
		s.noteBounds(t.Skew)
	}
	return s
}

func (s *search) estimate(skew Instant) {
	above := s.log.arrivals.older.upTo
	s.high = s.arrived.by + skew
	probed := s.upper != nil && s.upper.ceiling < s.high
	if probed {
		above, s.high = s.upper.offset, s.upper.ceiling
	}
	if s.lower == nil {
		return
	}
	s.low, s.guess = s.lower.stamp, s.arrived.likely+skew
	if probed || s.arrived.likely == Never {
		s.guess = s.low + Instant(float64(s.target-s.lower.offset)/float64(above-s.lower.offset)*float64(s.high-s.low))
	}
}

// result returns the target's timestamp once the points pin it down. It is Never if the log has none.
func (s *search) result() (stamp Instant, found bool) {
	switch {
	case s.lower == nil: // found if the log's first record is past the target, or none has a timestamp
		if s.upper == nil || s.upper.ceiling >= 0 || s.needsLatestStamp() {
			return Never, false
		}
		return s.upper.stamp, true
	case s.lower.offset == s.target && !s.lower.inexact:
		return s.low, true
	case s.mayBeInHole(): // the next record is then the oldest unread
		return s.upper.stamp, s.high <= s.low
	}
	return s.low, s.high.Since(s.low) <= s.tolerance
}

// nothingMatched reports whether the only answers are "no match", which may be false.
func (s *search) nothingMatched() bool {
	return s.lower == nil && s.upper != nil && s.upper.stamp == Never
}

// needsLatestStamp reports whether even a probe for 0 found nothing. It comes last, since not every broker offers it.
func (s *search) needsLatestStamp() bool { return s.nothingMatched() && s.upper.ceiling == -1 }

// mayBeInHole reports whether compaction may have removed the target.
func (s *search) mayBeInHole() bool {
	return s.retention.Compacted && s.upper != nil && s.upper.stamp.Since(s.low) > 2*s.tolerance
}

func (s *search) finish(stamp Instant, t *Tracker) {
	d := s.date
	s.log.stampless = stamp == Never
	unskewed := stamp
	if stamp != Never {
		unskewed -= t.Skew
	}
	if s.arrived.by == s.log.FirstSeen { // since a stored sample, which may be weeks old
		s.arrived.likely = Never
	}
	switch arrived := s.arrived.narrow(unskewed, t.options.PollInterval); {
	case d.Known():
		*d = newDate(d.Arrived, stamp, searched)
	case arrived != Never:
		*d = newDate(arrived, stamp, searched)
	default:
		*d = newDate(d.Arrived, stamp, undatable)
	}
}

// noteBounds gives a Date that is not known the earliest and the latest that its record can be from.
func (s *search) noteBounds(skew Instant) {
	*s.date = newDate(s.date.Arrived, s.low, s.date.state())
	if s.upper == nil || s.nothingMatched() {
		return
	}
	latest := s.upper.ceiling
	if s.retention.Compacted {
		latest = max(latest, s.upper.stamp)
	}
	s.date.Arrived = min(s.date.Arrived, max(latest-skew, s.arrived.after, 1))
}

// usedAt returns the timestamp of a record that has used that share of the retention.
func (s *search) usedAt(share float64) Instant {
	return s.now.Add(-time.Duration(share * float64(s.retention.Time.Value)))
}

// unsorted reports whether the record may be on either side of RiskyUsed. Without
// the margin, a lower point at that line would be too old again a poll later.
func (s *search) unsorted() bool {
	return s.retention.Time.Known && !s.log.stampless && s.low < s.usedAt(RiskyUsed+0.05) && s.high > s.usedAt(RiskyUsed)
}

// likelyAge ranks searches. With no point to go by, it takes the log to span the whole retention.
func (s *search) likelyAge() time.Duration {
	if s.lower != nil {
		return s.now.Since(s.guess)
	}
	unread := s.log.unreadShare(s.target)
	if !s.retention.Time.Known {
		return time.Duration(unread * float64(assumedSpan))
	}
	return max(s.now.Since(s.date.Arrived), s.now.Since(s.usedAt(unread)))
}

// ask returns the time to ask for next, after so many steps.
func (s *search) ask(steps int, t *Tracker) Instant {
	span := max(s.tolerance, precision(s.now.Since(s.guess), 0)) // the tolerance once both points are near the guess
	switch {
	case s.needsLatestStamp():
		return LatestStamp
	case s.lower == nil && s.upper == nil && s.date.Known(): // most records are stamped about when they arrive
		return (s.date.Arrived + t.Skew).Add(-t.options.PollInterval)
	case s.lower == nil && s.unsorted():
		return s.usedAt(RiskyUsed)
	case s.lower == nil:
		return 0
	case s.high.Since(s.low) <= s.tolerance: // only an empty span proves a hole
		return s.low + (s.high-s.low+1)/2
	case s.lower.blind || steps%3 == 2: // bisection bounds the search on a bursty log
		return s.within(s.middle(t.options.PollInterval))
	case s.guess.Since(s.low) < span*8/10:
		return s.within(s.low.Add(span * 9 / 10))
	case s.high.Since(s.guess) < span*8/10:
		return s.within(s.high.Add(-span * 9 / 10))
	}
	return s.within(s.guess.Add(-span * 45 / 100)) // a little early, so that one more probe can close the span
}

// within returns the nearest time that narrows the span, whatever the answer.
func (s *search) within(ask Instant) Instant { return min(max(ask, s.low+1), s.high) }

// middle is the geometric one, since precision is a share of the age.
func (s *search) middle(interval time.Duration) Instant {
	even := float64((20 * interval).Milliseconds()) // the age up to which precision is constant
	return s.now - Instant(math.Sqrt((float64(max(0, s.now-s.low))+even)*(float64(max(0, s.now-s.high))+even))-even)
}
