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

	consumed bool // a group reads it, in this poll
}

type logCache struct {
	stableEnd    int64 // E when no transaction was last seen open
	size         lag.Maybe[int64]
	sizedOffsets int64
}

// alignCaches keeps a cache for each of the sample's topics, and no other.
func (p *poll) alignCaches() {
	earlier := p.topics
	p.topics, p.caches = make(map[string]*topicCache, len(p.sample.Topics)), make([]*topicCache, len(p.sample.Topics))
	for i := range p.sample.Topics {
		topic := &p.sample.Topics[i]
		cache := earlier[topic.Name]
		if cache == nil || cache.id != topic.ID {
			cache = &topicCache{id: topic.ID}
		}
		if missing := len(topic.Partitions) - len(cache.logs); missing > 0 {
			cache.logs = append(cache.logs, make([]logCache, missing)...)
		}
		cache.consumed = false
		p.topics[topic.Name], p.caches[i] = cache, cache
	}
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
			topic.Partitions[j].Size, topic.Partitions[j].SizedOffsets = cache.logs[j].size, cache.logs[j].sizedOffsets
		}
	}
}

// due reports whether something read at that time should be read again. Half an
// interval of slack keeps jitter from putting it off by a whole poll.
func (p *poll) due(readAt time.Time) bool {
	return p.sample.Time.Sub(readAt) >= p.options.RefreshInterval-p.options.PollInterval/2
}
