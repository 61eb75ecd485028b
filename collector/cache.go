package collector

import (
	"time"

	"lagwatch/collector/lag"
)

// topicCache holds what is not read at every poll.
type topicCache struct {
	id           lag.TopicID
	retention    lag.Retention
	configuredAt time.Time
	logs         []logCache

	consumed   bool // a group reads it, in this poll
	stalePolls int  // in a row, in which its metadata was older than some that we have had
}

type logCache struct {
	leaderEpoch  int32 // the highest seen
	stableEnd    int64 // E when no transaction was last seen open
	size         lag.Maybe[int64]
	sizedOffsets int64
	sizedEnd     int64
}

// renewed returns the last poll's cache, which may be nil, or a new one if the topic is new.
// It has a log for each partition. A topic never loses one, so metadata that shows
// fewer is out of date; without ids, though, it is the sign of a recreated topic.
func renewed(cache *topicCache, id lag.TopicID, partitions int) *topicCache {
	if cache == nil || cache.id != id || id == (lag.TopicID{}) && partitions < len(cache.logs) {
		cache = &topicCache{id: id}
	}
	if missing := partitions - len(cache.logs); missing > 0 {
		cache.logs = append(cache.logs, make([]logCache, missing)...)
	}
	cache.consumed = false
	return cache
}

// currentEpoch reports whether metadata names the newest leader that we know of.
// A broker cut off from the controller still answers, from the past, and its old
// offsets would look like a truncation. When poll after poll, and so broker
// after broker, gives a lower epoch, the log has really been replaced.
func (c *topicCache) currentEpoch(partition, epoch int32) bool {
	const believedAfter = 3
	log := &c.logs[partition]
	if epoch >= 0 && epoch < log.leaderEpoch && c.stalePolls < believedAfter {
		return false
	}
	log.leaderEpoch = epoch
	return true
}

func (p *poll) fillFromCaches() {
	p.sample.OffsetsRetention = p.offsetsRetention
	if configured := p.cluster.OffsetsRetention; !p.offsetsRetention.Known && configured > 0 {
		p.sample.OffsetsRetention = lag.Some(configured)
	}
	for i, cache := range p.caches {
		topic := &p.sample.Topics[i]
		topic.Retention = cache.retention
		for j := range topic.Partitions {
			if log := &topic.Partitions[j]; log.End.Known { // else its size is not being refreshed either
				log.Size, log.SizedOffsets, log.SizedEnd = cache.logs[j].size, cache.logs[j].sizedOffsets, cache.logs[j].sizedEnd
			}
		}
	}
}

// due reports whether something read at that time should be read again. Half an
// interval of slack keeps jitter from putting it off by a whole poll.
func (p *poll) due(readAt time.Time) bool {
	return p.sample.Time.Sub(readAt) >= p.options.RefreshInterval-p.options.PollInterval/2
}
