package lag

import "slices"

// Probe asks a partition's leader for its first record stamped at or after a time.
type Probe struct {
	Topic     string
	Partition int32
	Leader    int32
	Timestamp int64 // in Unix milliseconds, or LatestStamp

	log    *logHistory
	check  bool          // of the topic's timestamps, and not a step of a search
	newest *newestRecord // set for a step of the search for that
}

const (
	// LatestStamp asks for the record with the largest timestamp. Before Kafka 3.0 it acts as 0.
	LatestStamp = -3
	// NoMatch is the offset with which a broker answers when no record is that late.
	NoMatch = -1
)

// Probes returns the next round, between Observe and Report: at most one probe
// per partition, and for each leader at most as many as room allows. It uses
// room up. A probe that gets no Answer rests its partition until the next poll.
func (t *Tracker) Probes(room map[int32]int) []Probe {
	// Remote storage that hangs takes its whole round with it, so at every other poll it goes last.
	if t.polls%2 == 0 {
		if local := t.round(room, false); len(local) > 0 {
			return local
		}
	}
	return t.round(room, true)
}

func (t *Tracker) round(room map[int32]int, withTiered bool) []Probe {
	total := 0
	for _, n := range room {
		total += n
	}
	var round []Probe
	t.checks = slices.DeleteFunc(t.checks, func(check Probe) bool {
		if room[check.Leader] <= 0 {
			return false
		}
		room[check.Leader]--
		check.log.asking, round = true, append(round, check)
		return true
	})
	var readingRemote []int32
	hasRoom := func(topic *Topic, leader int32) bool {
		// A probe of a tiered topic competes with the consumers' own remote reads.
		return room[leader] > 0 && (!topic.Retention.Tiered || withTiered && !slices.Contains(readingRemote, leader))
	}
	add := func(topic *Topic, probe Probe) {
		if topic.Retention.Tiered {
			readingRemote = append(readingRemote, probe.Leader)
		}
		room[probe.Leader]--
		probe.log.asking, round = true, append(round, probe)
	}
	for topic, probe := range t.newestProbes {
		if 2*len(round) >= total { // the rest is for ages
			break
		}
		if !probe.log.asking && hasRoom(topic, probe.Leader) {
			add(topic, probe)
		}
	}
	for s := range t.searches {
		if len(round) == total {
			break
		}
		leader := s.topic.Partitions[s.row.partition].Leader
		if s.log.asking || !hasRoom(s.topic, leader) {
			continue
		}
		if ask, done := s.step(t); !done {
			add(s.topic, Probe{Topic: s.topic.Name, Partition: s.row.partition, Leader: leader, Timestamp: int64(ask), log: s.log})
		}
	}
	return round
}

// Answer takes in the offset and timestamp that the leader returned.
func (t *Tracker) Answer(probe Probe, offset, timestamp int64) {
	log, asked := probe.log, instant(probe.Timestamp)
	if probe.newest != nil {
		probe.newest.answer(offset, instant(timestamp), t)
		log.asking = false
		return
	}
	if probe.check {
		topic := t.topics[probe.Topic]
		topic.timestamps.answer(instant(timestamp), log, topic.current.Retention.Time.Value, t)
		log.asking = false
		return
	}
	answer := point{offset: log.end, ceiling: asked - 1}
	if offset != NoMatch && timestamp >= 0 {
		// Some producers stamp in nanoseconds, which no duration could hold.
		answer.offset, answer.stamp = offset, min(max(instant(timestamp), asked, 1), t.now.add(Forever))
		if asked == LatestStamp {
			answer.ceiling = answer.stamp
		}
	}
	log.points.learn(answer, log.start)
	log.asking = false
	log.probes++
	if asked == 0 {
		log.probes = 0 // a new search begins by interpolating
	}
}

// orderSearches shares out a budget that may not cover all. Commits that stand
// still need one answer for good, so those go first, and moving ones take turns.
func (t *Tracker) orderSearches() {
	slices.SortStableFunc(t.seeking, func(a, b *consumptionHistory) int { return FalseFirst(a.moved, b.moved) })
	if i := slices.IndexFunc(t.seeking, func(c *consumptionHistory) bool { return c.moved }); i >= 0 {
		moving := t.seeking[i:]
		first := t.polls * 7919 % len(moving)
		copy(moving, slices.Concat(moving[first:], moving[:first]))
	}
}

// searches yields the open ones, in order.
func (t *Tracker) searches(yield func(search) bool) {
	for _, c := range t.seeking {
		for i := range c.rows {
			if r := &c.rows[i]; r.search == searching && c.topic.log(r.partition).read && r.change != NotRead && !yield(search{r, c.topic.current, &c.topic.logs[r.partition]}) {
				return
			}
		}
	}
}

// endSearches dates the rows that the last answers, or another group's, have settled.
func (t *Tracker) endSearches() {
	for s := range t.searches {
		s.step(t)
	}
	t.seeking = nil
}
