package health

import (
	"time"

	"lagwatch/collector/logs"
)

// consumeRate is measured from commit to commit, since the polls between them show nothing.
type consumeRate struct {
	pending     int64        // offsets committed since last
	first, last logs.Instant // These polls saw a commit advance. Until one has, last is the first poll.
	gap         time.Duration
	mean        float64
}

// next takes in a poll that read every partition.
func (r consumeRate) next(now logs.Instant, options logs.Options) consumeRate {
	switch {
	case r.last == logs.Never:
		r.last = now
	case r.pending > 0 && r.first == logs.Never:
		r.first, r.last = now, now
	case r.pending > 0:
		r.gap, r.last = now.Since(r.last), now
		r.mean = logs.Average(r.mean, r.pending, r.gap, now.Since(r.first), options.TrendWindow/2)
	}
	r.pending = 0
	return r
}

// perSecond fades to 0 over a trend window once two commits have been missed.
func (r *consumeRate) perSecond(now logs.Instant, options logs.Options) logs.Maybe[float64] {
	if idle := now.Since(r.last); idle > 2*(r.gap+options.PollInterval) {
		return logs.Some(r.mean * max(0, 1-idle.Seconds()/options.TrendWindow.Seconds()))
	}
	return logs.Maybe[float64]{Value: r.mean, Known: r.gap > 0}
}
