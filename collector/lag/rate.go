package lag

import "time"

// average moves a mean towards the value of the latest span. It is a plain mean
// until the window has been watched, and a moving one from then on.
func average(mean *float64, offsets int64, span, watched, window time.Duration) {
	if span > 0 {
		weight := min(1, span.Seconds()/min(watched, window).Seconds())
		*mean += weight * (float64(offsets)/span.Seconds() - *mean)
	}
}

// consumeRate is measured from commit to commit, since the polls between them show nothing.
type consumeRate struct {
	pending     int64   // offsets committed since last
	first, last instant // polls that saw a commit advance; until one has, last is the first poll
	gap         time.Duration
	mean        float64
}

// measure takes in a poll that read every partition, and returns offsets a second.
func (r *consumeRate) measure(t *Tracker) Maybe[float64] {
	switch {
	case r.last == never:
		r.last = t.now
	case r.pending > 0 && r.first == never:
		r.first, r.last = t.now, t.now
	case r.pending > 0:
		r.gap, r.last = t.now.since(r.last), t.now
		average(&r.mean, r.pending, r.gap, t.now.since(r.first), t.options.TrendWindow/2)
	}
	r.pending = 0
	if idle := t.now.since(r.last); idle > 2*(r.gap+t.options.PollInterval) {
		return Some(r.mean * max(0, 1-idle.Seconds()/t.options.TrendWindow.Seconds()))
	}
	return Maybe[float64]{r.mean, r.gap > 0}
}
