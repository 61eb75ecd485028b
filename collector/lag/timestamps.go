package lag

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
	oldAt     instant // when a probe last showed it
}

func (c *timestampCheck) observe(topic *Topic, partition int, log *logHistory, t *Tracker) {
	limit := topic.Retention.Time
	if !limit.Known || topic.Retention.ByArrival || t.polls < c.nextPoll {
		return
	}
	emptied := log.start > log.before.start && log.start >= log.before.end
	if emptied && log.grewAt > log.firstSeen && t.now.since(log.grewAt) < limit.Value/2 {
		c.suspected = true
	}
	if c.suspected && log.grew() {
		c.nextPoll = t.polls + 1
		t.checks = append(t.checks, Probe{topic.Name, int32(partition), topic.Partitions[partition].Leader, LatestStamp, log, true, nil})
	}
}

// answer takes in the log's largest timestamp. There is none if the broker has emptied it again.
func (c *timestampCheck) answer(stamp instant, log *logHistory, limit time.Duration, t *Tracker) {
	if stamp < 0 {
		return
	}
	c.suspected, c.nextPoll = false, t.polls+checkTimestampsEvery
	if (log.before.at + t.skew).since(stamp) > limit {
		c.oldAt = t.now
	}
}

// old is unknown until the topic has been watched for as long as a finding lasts.
func (c *timestampCheck) old(t *Tracker) Maybe[bool] {
	if c.oldAt != never && t.now.since(c.oldAt) < oldTimestampsFor {
		return Some(true)
	}
	return Maybe[bool]{Known: t.watched >= oldTimestampsFor}
}
