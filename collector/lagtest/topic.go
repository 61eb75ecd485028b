package lagtest

import (
	"slices"
	"sort"
	"time"

	"lagwatch/collector/logs"
)

// RecordBytes is the size of every record.
const RecordBytes = 100

// Topic is a scripted topic. Nothing is deleted until the script says so.
type Topic struct {
	Name       string
	Retention  logs.Retention // a week, by default
	Partitions []*Partition

	cluster *Cluster
	id      logs.TopicID
}

// Partition is one log.
type Partition struct {
	Start, End int64
	Open       logs.Maybe[int64] // the first offset of an open transaction
	Unread     bool              // its leader does not answer
	// Undeleted is the last timestamp in segments below Start that are still on
	// disk. A search for any time up to it finds nothing, as on Kafka.
	Undeleted time.Time
	Unsized   bool // its leader does not give its size
	// ExtraBytes is added to its size: purged records whose segment is still on
	// disk, or, below zero, what compaction has removed.
	ExtraBytes int64

	batches     []Batch
	epochStarts []int64 // where each leader epoch after the first began
}

// Batch is a run of records that were written together.
type Batch struct {
	From, To         int64
	Arrived, Stamped time.Time
	Hidden           bool // They are markers or aborted records.

	latest int64 // the largest timestamp up to here
}

// Topic creates a topic, in place of any of that name.
func (c *Cluster) Topic(name string, partitions int) *Topic {
	c.created++
	topic := &Topic{Name: name, Retention: logs.Retention{Known: true, Time: logs.Some(7 * 24 * time.Hour)}, cluster: c, id: logs.TopicID{1, c.created}}
	topic.Grow(partitions)
	c.Topics[name] = topic
	return topic
}

// Grow adds partitions until there are n.
func (t *Topic) Grow(n int) {
	for len(t.Partitions) < n {
		t.Partitions = append(t.Partitions, &Partition{})
	}
}

// Produce appends records that are stamped now.
func (t *Topic) Produce(partition int, records int64) { t.ProduceAt(partition, records, t.cluster.Now) }

// ProduceAt appends records with the given timestamp. The zero time means none.
func (t *Topic) ProduceAt(partition int, records int64, stamp time.Time) {
	if records <= 0 {
		return
	}
	p := t.Partitions[partition]
	p.append(Batch{From: p.End, To: p.End + records, Arrived: t.cluster.Now, Stamped: stamp})
	p.End += records
}

// ProduceHidden appends offsets that a read_committed consumer is not given: markers or aborted records.
func (t *Topic) ProduceHidden(partition int, offsets int64) {
	t.Produce(partition, offsets)
	batches := t.Partitions[partition].batches
	batches[len(batches)-1].Hidden = true
}

// Elect gives the partition a new leader, whose log ends at the offset. The election is clean if that is End.
func (p *Partition) Elect(end int64) {
	p.batches = slices.DeleteFunc(p.batches, func(b Batch) bool { return b.From >= end })
	if n := len(p.batches); n > 0 {
		p.batches[n-1].To = min(p.batches[n-1].To, end)
	}
	for i := range p.epochStarts {
		p.epochStarts[i] = min(p.epochStarts[i], end)
	}
	p.End, p.epochStarts = end, append(p.epochStarts, end)
}

// firstRecord answers a read_committed Fetch.
func (p *Partition) firstRecord(from, to int64) int64 {
	for _, batch := range p.batches[p.index(from):] {
		if !batch.Hidden {
			return min(max(batch.From, from), to)
		}
	}
	return to
}

func (p *Partition) append(batch Batch) {
	batch.latest = max(-1, batch.Stamped.UnixMilli())
	if n := len(p.batches); n > 0 {
		batch.latest = max(batch.latest, p.batches[n-1].latest)
	}
	p.batches = append(p.batches, batch)
}

// DeleteBefore moves a partition's log start.
func (t *Topic) DeleteBefore(partition int, offset int64) {
	p := t.Partitions[partition]
	p.Start = max(p.Start, min(offset, p.End))
	p.batches = p.batches[p.index(p.Start):]
}

// ApplyRetention deletes at once all that the topic's limits allow.
func (t *Topic) ApplyRetention() {
	for i, p := range t.Partitions {
		if limit := t.Retention.Time; limit.Known {
			offset, _ := p.find(t.cluster.Now.Add(-limit.Value).UnixMilli())
			if offset == logs.NoMatch {
				offset = p.End
			}
			t.DeleteBefore(i, offset)
		}
		if limit := t.Retention.Bytes; limit.Known {
			t.DeleteBefore(i, p.End-limit.Value/RecordBytes)
		}
	}
}

// Compact removes the batches that remove picks, except the last. Offsets keep their numbers.
func (p *Partition) Compact(remove func(Batch) bool) {
	all := slices.Clone(p.batches)
	p.batches = p.batches[:0]
	for i, batch := range all {
		if i == len(all)-1 || !remove(batch) {
			p.append(batch)
		}
	}
}

func (p *Partition) index(offset int64) int {
	return sort.Search(len(p.batches), func(i int) bool { return p.batches[i].To > offset })
}

// Next returns the batch with the first record that can be read from offset.
func (p *Partition) Next(offset int64) (Batch, bool) {
	if i := p.index(offset); i < len(p.batches) {
		return p.batches[i], true
	}
	return Batch{}, false
}

// find answers a by-timestamp ListOffsets.
func (p *Partition) find(timestamp int64) (offset, stamp int64) {
	if n := len(p.batches); timestamp == logs.LatestStamp && n > 0 {
		timestamp = max(0, p.batches[n-1].latest)
	} else if timestamp <= p.Undeleted.UnixMilli() {
		return logs.NoMatch, -1
	}
	i := sort.Search(len(p.batches), func(i int) bool { return p.batches[i].latest >= timestamp })
	for _, batch := range p.batches[i:] {
		if stamp := batch.Stamped.UnixMilli(); stamp >= timestamp {
			return max(batch.From, p.Start), stamp
		}
	}
	return logs.NoMatch, -1
}

func (t *Topic) sample() logs.Topic {
	topic := logs.Topic{Name: t.Name, ID: t.id, Retention: t.Retention, Partitions: make([]logs.Log, len(t.Partitions))}
	topic.EpochEnds = map[int32]int64{}
	for i, p := range t.Partitions {
		leader := int32(i % brokers)
		replicas := []int32{leader, (leader + 1) % brokers}
		log := logs.Log{Leader: leader, Epoch: int32(len(p.epochStarts)), Replicas: replicas, ISR: replicas}
		if !p.Unread {
			log.Start, log.End, log.Stable = logs.Some(p.Start), logs.Some(p.End), logs.Some(p.End)
			if !p.Unsized {
				log.Size, log.SizedOffsets, log.SizedEnd = logs.Some((p.End-p.Start)*RecordBytes+p.ExtraBytes), p.End-p.Start, p.End
			}
			if known := t.cluster.Judge().Logs().Epoch(t.Name, t.id, int32(i)); known.Known && known.Value < log.Epoch {
				topic.EpochEnds[int32(i)] = p.epochStarts[known.Value]
			}
			if p.Open.Known {
				log.Stable = p.Open
			}
		}
		topic.Partitions[i] = log
	}
	return topic
}
