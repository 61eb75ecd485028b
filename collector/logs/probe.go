package logs

import (
	"maps"
	"slices"
)

// Probe asks a partition's leader for its first record stamped at or after a time.
type Probe struct {
	Topic     string
	Partition int32
	Leader    int32
	Timestamp int64 // in Unix milliseconds, or LatestStamp

	log    *LogHistory
	check  bool          // of the topic's timestamps, and not a step of a search
	newest *newestRecord // set for a step of the search for that
}

// ProbeAnswer is what a leader said to a probe.
type ProbeAnswer struct {
	Topic     string
	Partition int32
	Asked     int64 // the probe's Timestamp
	// These are of the record that matched. Offset is NoMatch if none did.
	Offset, Timestamp int64
}

const (
	// LatestStamp asks for the record with the largest timestamp. Before Kafka 3.0 it acts as 0.
	LatestStamp = -3
	// NoMatch is the offset with which a broker answers when no record is that late.
	NoMatch = -1
)

// Probes returns the next round, between Observe and Report: at most one probe
// per partition, and for each leader at most as many as room allows. It uses
// room up. A probe that gets no Answer keeps its partition from being asked until the next poll.
func (t *Tracker) Probes(room map[int32]int) []Probe {
	if t.queues == nil {
		t.makeQueues()
	}
	var probes []Probe
	for _, leader := range slices.Sorted(maps.Keys(room)) {
		// Remote storage that hangs takes its whole round with it, so at every other poll it goes last.
		r := round{leader: leader, room: room[leader], tieredRoom: t.polls%2 == 1}
		if r.fill(t); len(r.probes) == 0 && !r.tieredRoom {
			r.tieredRoom = true
			r.fill(t)
		}
		probes, room[leader] = append(probes, r.probes...), r.room
	}
	return probes
}

// round is one request to one leader.
type round struct {
	probes []Probe
	leader int32
	room   int
	// A probe of a tiered topic competes with the consumers' own remote reads, so a round has at most one.
	tieredRoom bool
}

func (r *round) takes(topic *Topic, log *LogHistory) bool {
	return !log.asking && (r.tieredRoom || !topic.Retention.Tiered)
}

func (r *round) add(topic *Topic, probe Probe) {
	probe.Topic, probe.Leader, probe.log.asking = topic.Name, r.leader, true
	r.probes, r.room, r.tieredRoom = append(r.probes, probe), r.room-1, r.tieredRoom && !topic.Retention.Tiered
}

func (r *round) fill(t *Tracker) {
	t.checks = slices.DeleteFunc(t.checks, func(check Probe) bool {
		if check.Leader != r.leader || r.room <= 0 {
			return false
		}
		r.add(t.topics[check.Topic].Current, check)
		return true
	})
	for topic, probe := range t.newestProbes {
		if len(r.probes) >= r.room { // the other half is for ages
			break
		}
		if probe.Leader == r.leader && r.takes(topic, probe.log) {
			r.add(topic, probe)
		}
	}
	for _, tiered := range []bool{true, false} {
		if q := t.queues[queueKey{r.leader, tiered}]; q != nil {
			q.fill(r, t)
		}
	}
}

// Answer takes in the offset and timestamp that the leader returned.
func (t *Tracker) Answer(probe Probe, offset, timestamp int64) {
	log, asked := probe.log, Instant(probe.Timestamp)
	log.asking = false
	if probe.newest != nil {
		probe.newest.answer(offset, Instant(timestamp), t)
		return
	}
	if probe.check {
		topic := t.topics[probe.Topic]
		topic.timestamps.answer(Instant(timestamp), log, topic.Current.Retention.Time.Value, t)
		return
	}
	answer := point{offset: log.End, ceiling: asked - 1}
	if offset != NoMatch && timestamp >= 0 {
		// Some producers stamp in nanoseconds, which no duration could hold.
		answer.offset, answer.stamp = offset, min(max(Instant(timestamp), asked, 1), t.Now.Add(Forever))
		if asked == LatestStamp {
			answer.ceiling = answer.stamp
		}
	}
	log.points.learn(answer, log.Start)
	log.probed, log.storedEnd = true, 0
}

// Learn takes in an answer to a probe that this tracker did not ask for. It is as much a fact about the log as any other.
func (t *Tracker) Learn(a ProbeAnswer) {
	if a.Partition < 0 {
		return
	}
	if log := t.topics[a.Topic].Log(a.Partition); log.Read {
		t.Answer(Probe{Timestamp: a.Asked, log: log}, a.Offset, a.Timestamp)
	}
}
