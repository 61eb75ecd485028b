package health

import (
	"time"

	"lagwatch/collector/logs"
)

// Clock is the time of a poll.
//
// Every wait that is held against a consumer is counted in watched time, which is
// how long lagwatch has polled the cluster in all its runs. Rates and the dates of
// records are facts about Kafka, so they use the real time of the Moment.
type Clock struct {
	Watched time.Duration
	Step    time.Duration // how much of it has passed since the last poll
	logs.Moment
}

// never is a watched time before any that we saw, so that anything is long after it.
const never = -logs.Forever

// next returns the clock at a poll. A slow poll is watched time, and a pause between two polls is not.
func (c *Clock) next(moment logs.Moment, busy, longestPause time.Duration) *Clock {
	var step time.Duration
	if moment.Previous != logs.Never {
		step = min(moment.Now.Since(moment.Previous), busy+longestPause)
	}
	return &Clock{Watched: c.Watched + step, Step: step, Moment: moment}
}

// ago returns the watched time that has passed since another.
func (c *Clock) ago(then time.Duration) time.Duration { return c.Watched - then }
