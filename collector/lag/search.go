package lag

import (
	"math"
	"time"
)

// searchAgainAfter is how many polls apart a search that found no timestamp is
// repeated. Before Kafka 3.0, a false "no match" ends only with the next retention check.
const searchAgainAfter = 20

// search looks for the timestamp of a row's oldest unread record. Strictly it
// finds the largest timestamp up to that record, which is what retention goes by.
type search struct {
	row   *row
	topic *Topic
	log   *logHistory
}

// step either ends the search, and dates the row, or returns the time to ask for next.
func (s search) step(t *Tracker) (ask instant, done bool) {
	now, interval := t.now+t.skew, t.options.PollInterval // timestamps follow the wall clock
	target := s.row.oldest(s.log.start)
	arrived := s.log.arrivals.bracket(target)
	lower, upper := s.log.points.around(s.log.start, target)

	var stamp instant
	switch {
	case lower != nil:
		if upper == nil {
			upper = &point{offset: s.log.end, ceiling: now}
		}
		if stamp, ask = s.between(*lower, *upper, target, arrived.by+t.skew, now, interval); stamp == never {
			return ask, false
		}
	case upper != nil && upper.ceiling == -1 && upper.stamp == never: // nothing matched at all
		return LatestStamp, false
	case upper != nil && upper.ceiling < 0: // the log's first record is past the target, or none has a timestamp
		stamp = upper.stamp
	case upper == nil && s.row.dated(): // most records are stamped about when they arrive
		return (s.row.arrived + t.skew).add(-precision(0, interval)), false
	default:
		return 0, false
	}

	s.row.stamped, s.row.search = stamp, searched
	if stamp != never {
		stamp -= t.skew
	}
	if found := arrived.narrow(stamp, interval); found != never && !s.row.dated() {
		s.row.arrived, s.row.arrivedOrEarlier = found, false
	}
	return 0, true
}

// between returns the target's timestamp if two points pin it down, or else the time to ask for.
func (s search) between(lower, upper point, target int64, arrivedBy, now instant, interval time.Duration) (stamp, ask instant) {
	low, high := lower.stamp, min(upper.ceiling, arrivedBy)
	tolerance := precision(now.since(high), interval/5)
	if s.row.dated() { // only the forecast needs the timestamp
		tolerance = max(tolerance, s.topic.Retention.Time.Value/100)
	}
	if lower.offset == target {
		return low, 0
	}
	if high.since(low) > tolerance {
		if lower.blind || s.log.probes%3 == 2 { // bisection bounds the search on a bursty log
			return never, middle(low, high, now, interval)
		}
		return never, interpolate(low, high, float64(target-lower.offset)/float64(upper.offset-lower.offset), tolerance)
	}
	// Compaction may have removed the target. The next record is then the oldest unread.
	if s.topic.Retention.Compacted && upper.stamp.since(low) > 2*tolerance {
		if high > low {
			return never, low + (high-low+1)/2
		}
		return upper.stamp, 0
	}
	return low, 0
}

// middle picks a time above low and at most high. Precision is a share of the
// age, so the middle is the geometric one.
func middle(low, high, now instant, interval time.Duration) instant {
	even := float64((20 * interval).Milliseconds()) // the age up to which precision is constant
	age := math.Sqrt((float64(max(0, now-low))+even)*(float64(max(0, now-high))+even)) - even
	return min(max(now-instant(age), low+1), high)
}

// interpolate picks a time above low and at most high. Near either end it
// overshoots, to close the bracket from the other side.
func interpolate(low, high instant, share float64, tolerance time.Duration) instant {
	guess := low + instant(share*float64(high-low))
	switch {
	case guess.since(low) < tolerance/2:
		guess = low.add(tolerance * 9 / 10)
	case high.since(guess) < tolerance/2:
		guess = high.add(-tolerance * 9 / 10)
	}
	return min(max(guess, low+1), high)
}
