package logs

import "time"

const (
	checkTimestampsEvery = 20 // polls, at most
	oldTimestampsFor     = time.Hour
)

// timestampCheck finds topics whose records arrive already older than their
// retention. The sign is a broker deleting all of a log that has only just grown.
// DeleteRecords can do that too, so one probe then reads the newest timestamp.
type timestampCheck struct {
	suspected bool
	nextPoll  int
	oldAt     Instant // when a probe last showed it
}

func (c *timestampCheck) observe(topic *Topic, partition int, log *LogHistory, t *Tracker) {
	limit := topic.Retention.Time
	if !limit.Known || topic.Retention.ByArrival || t.polls < c.nextPoll {
		return
	}
	emptied := log.Start > log.Before.Start && log.Start >= log.Before.End
	grewLately := log.GrewAt > log.FirstSeen && t.Now.Since(log.GrewAt) < limit.Value/2
	if emptied && grewLately {
		c.suspected = true
	}
	if c.suspected && log.Grew() {
		c.nextPoll = t.polls + 1
		t.checks = append(t.checks, Probe{topic.Name, int32(partition), topic.Partitions[partition].Leader, LatestStamp, log, true, nil})
	}
}

// answer takes in the log's largest timestamp. There is none if the broker has emptied it again.
func (c *timestampCheck) answer(stamp Instant, log *LogHistory, limit time.Duration, t *Tracker) {
	if stamp < 0 {
		return
	}
	c.suspected, c.nextPoll = false, t.polls+checkTimestampsEvery
	if (log.Before.At + t.Skew).Since(stamp) > limit {
		c.oldAt = t.Now
	}
}

// old is unknown until the topic has been watched for as long as a finding lasts.
func (c *timestampCheck) old(t *Tracker) Maybe[bool] {
	if c.oldAt != Never && t.Now.Since(c.oldAt) < oldTimestampsFor {
		return Some(true)
	}
	return Maybe[bool]{Known: t.Now.Since(t.firstPoll) >= oldTimestampsFor}
}

// DeletesEarly reports whether the broker is known or suspected to delete the topic's records soon after they arrive.
func (h *TopicHistory) DeletesEarly() bool {
	return h.timestamps.suspected || h.timestamps.old(h.tracker).Value
}
