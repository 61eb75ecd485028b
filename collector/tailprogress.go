package collector

import (
	"maps"
	"time"

	"lagwatch/collector/logs"
)

// progressLifetime is how long an unfinished scan is remembered after its question was last asked.
const progressLifetime = 10 * time.Minute

// tailProgress remembers how far unfinished scans got. Without it, an aborted transaction
// that is larger than the budget would be fetched from its start for ever.
type tailProgress map[progressKey]savedProgress

// progressKey includes the topic's id and the leader's epoch, since the same offsets
// can hold other batches once the topic was recreated or its log truncated.
type progressKey struct {
	question    logs.TailQuestion
	topicID     logs.TopicID
	leaderEpoch int32
}

type savedProgress struct {
	next    int64
	askedAt time.Time
}

func (s *tailScan) progressKey() progressKey {
	return progressKey{s.TailQuestion, s.topicID, s.leaderEpoch}
}

func (p tailProgress) resume(scans []*tailScan, now time.Time) {
	maps.DeleteFunc(p, func(_ progressKey, saved savedProgress) bool { return now.Sub(saved.askedAt) >= progressLifetime })
	for _, scan := range scans {
		if saved, found := p[scan.progressKey()]; found {
			scan.next = saved.next
		}
	}
}

func (p tailProgress) save(scans []*tailScan, now time.Time) {
	for _, scan := range scans {
		if scan.answer.Outcome == logs.TailNotRead && scan.next > scan.From {
			p[scan.progressKey()] = savedProgress{scan.next, now}
		} else {
			delete(p, scan.progressKey())
		}
	}
}
