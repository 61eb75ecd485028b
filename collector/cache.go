package collector

import (
	"time"

	"lagwatch/collector/logs"
)

// topicCache holds what is not read at every poll.
type topicCache struct {
	id           logs.TopicID
	retention    logs.Retention
	localSizes   bool // its sizes leave out a remote tier
	configuredAt time.Time
	logs         []logCache

	consumed   bool // a group reads it, in this poll
	stalePolls int  // in a row, in which its metadata was older than some that we have had
}

type logCache struct {
	leader       int32 // in the last metadata, or logs.NoLeader if that was out of date
	leaderEpoch  int32 // the highest seen
	stableEnd    int64 // E when no transaction was last seen open
	size         logs.Maybe[int64]
	sizedOffsets int64
	sizedEnd     int64
}

func (l *logCache) forgetSize() { l.size, l.sizedOffsets, l.sizedEnd = logs.Maybe[int64]{}, 0, 0 }

// configure takes in the topic's settings.
func (c *topicCache) configure(config configValues, readAt time.Time) {
	c.retention, c.configuredAt = config.retention(), readAt
	if local := config.isTrue(kafkaTieredKey); local != c.localSizes {
		c.localSizes = local
		for i := range c.logs {
			c.logs[i].forgetSize() // it was set against the wrong range of offsets
		}
	}
}

// renewed returns the last poll's cache, which may be nil, or a new one if the topic is new.
// It has a log for each partition. A topic never loses one, so metadata that shows
// fewer is out of date; without ids, though, it is the sign of a recreated topic.
func renewed(cache *topicCache, id logs.TopicID, partitions int) *topicCache {
	if cache == nil || cache.id != id || id == (logs.TopicID{}) && partitions < len(cache.logs) {
		cache = &topicCache{id: id}
	}
	if missing := partitions - len(cache.logs); missing > 0 {
		cache.logs = append(cache.logs, make([]logCache, missing)...)
	}
	cache.consumed = false
	return cache
}

// currentEpoch reports whether metadata names the newest leader that we know of.
// A broker cut off from the controller answers with old metadata, and its old
// offsets would look like a truncation. A lower epoch is accepted once three
// polls, and so several brokers, have given it: the log has then been replaced.
func (c *topicCache) currentEpoch(partition, epoch int32) bool {
	const acceptedAfter = 3
	log := &c.logs[partition]
	if epoch >= 0 && epoch < log.leaderEpoch && c.stalePolls < acceptedAfter {
		return false
	}
	log.leaderEpoch = epoch
	return true
}

// knownOffsetsRetention prefers the brokers' own setting to the configured one.
func (c *Collector) knownOffsetsRetention() logs.Maybe[time.Duration] {
	if configured := c.cluster.OffsetsRetention; !c.offsetsRetention.Known && configured > 0 {
		return logs.Some(configured)
	}
	return c.offsetsRetention
}

func (p *poll) fillFromCaches() {
	p.sample.OffsetsRetention = p.knownOffsetsRetention()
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
	return p.began.Sub(readAt) >= p.options.RefreshInterval-p.options.PollInterval/2
}
