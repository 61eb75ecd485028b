package logs

import (
	"slices"
	"strings"
	"time"
)

// Traffic is what reaches a topic, whoever reads it. A Partial figure is a lower bound.
type Traffic struct {
	Topic string
	// Idle is the time since a record last arrived on any partition.
	Idle Total[time.Duration]
	// Rate is in offsets a second. It is above 0 just while a record has arrived within the window of the average.
	Rate Total[float64]
}

// FollowTopics chooses, between polls, the topics of this shard whose Traffic is reported. Nil chooses none.
func (t *Tracker) FollowTopics(follows func(topic string) bool) {
	t.follows = follows
	for name, topic := range t.topics {
		t.follow(name, topic)
	}
}

func (t *Tracker) follow(name string, topic *TopicHistory) {
	if topic.followed = t.follows != nil && t.options.Shard.Owns(name) && t.follows(name); !topic.followed {
		topic.newest = nil
	}
}

// observeNewest brings the dates of a followed topic's newest records up to this poll.
func (h *TopicHistory) observeNewest(t *Tracker) {
	if missing := len(h.logs) - len(h.newest); missing > 0 {
		h.newest = append(h.newest, make([]newestRecord, missing)...)
	}
	for i := range h.newest {
		if log := &h.logs[i]; log.Read {
			h.newest[i].observe(log, t)
		}
	}
	if h.traffic(t).Idle.Partial && slices.ContainsFunc(h.newest, func(n newestRecord) bool { return n.ask != 0 }) {
		t.dating = append(t.dating, h)
	}
}

func (t *Tracker) reportTraffic() []Traffic {
	if t.follows == nil {
		return nil
	}
	all := make([]Traffic, 0, t.followed)
	for name, topic := range t.topics {
		if topic.followed {
			traffic := topic.traffic(t)
			traffic.Topic = name
			all = append(all, traffic)
		}
	}
	slices.SortFunc(all, func(a, b Traffic) int { return strings.Compare(a.Topic, b.Topic) })
	t.followed = len(all)
	return all
}

func (h *TopicHistory) traffic(t *Tracker) Traffic {
	if h.Current == nil || len(h.newest) == 0 {
		return Traffic{Idle: Total[time.Duration]{Partial: true}, Rate: Total[float64]{Partial: true}}
	}
	window := t.options.TrendWindow / 2
	atLeast, atMost, watched := Forever, Forever, time.Duration(0)
	var rate Total[float64]
	grew := false
	for i := range h.newest {
		log, newest := &h.logs[i], &h.newest[i]
		if !log.Read {
			atLeast, rate.Partial = 0, true
			continue
		}
		rate.Include(h.Current.Partitions[i].Rate)
		grew = grew || log.GrewAt > log.FirstSeen && t.Now.Since(log.GrewAt) < window
		if watched = max(watched, t.Now.Since(log.FirstSeen)); log.End == 0 {
			continue
		}
		if atLeast = min(atLeast, t.Now.Since(newest.by)); newest.dated {
			atMost = min(atMost, t.Now.Since(newest.by))
		}
	}
	traffic := Traffic{Idle: Total[time.Duration]{Value: atLeast, Any: true, Partial: atLeast < atMost}, Rate: rate}
	switch {
	case grew, atMost < window:
		traffic.Rate.Value = max(rate.Value, 1/window.Seconds())
	case atLeast >= window:
		traffic.Rate.Value = 0
	default:
		traffic.Rate.Value, traffic.Rate.Partial = 0, true
	}
	if atLeast == Forever { // it has never had a record, and Kafka does not say when it was created
		traffic.Idle.Value, traffic.Idle.Partial = watched, true
	}
	return traffic
}
