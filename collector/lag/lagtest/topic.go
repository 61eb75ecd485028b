package lagtest

import (
	"slices"
	"sort"
	"time"

	"lagwatch/collector/lag"
)

// RecordBytes is the size of every record.
const RecordBytes = 100

// Topic is a scripted topic. Nothing is deleted until the script says so.
type Topic struct {
	Name       string
	Retention  lag.Retention // a week, by default
	Partitions []*Partition

	cluster *Cluster
	id      lag.TopicID
}

// Partition is one log.
type Partition struct {
	Start, End int64
	Open       lag.Maybe[int64] // the first offset of an open transaction
	Unread     bool             // its leader does not answer
	// Undeleted is the last timestamp in segments below Start that are still on
	// disk. A search for any time up to it finds nothing, as on Kafka.
	Undeleted time.Time
	Unsized   bool // its leader does not give its size
	// ExtraBytes is added to its size: purged records whose segment is still on
	// disk, or, below zero, what compaction has removed.
	ExtraBytes int64

	batches []Batch
}

// Batch is a run of records that were written together.
type Batch struct {
	From, To         int64
	Arrived, Stamped time.Time

	latest int64 // the largest timestamp up to here
}

// Topic creates a topic, in place of any of that name.
func (c *Cluster) Topic(name string, partitions int) *Topic {
	c.created++
	topic := &Topic{Name: name, Retention: lag.Retention{Known: true, Time: lag.Some(7 * 24 * time.Hour)}, cluster: c, id: lag.TopicID{1, c.created}}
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
			if offset == lag.NoMatch {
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
	if n := len(p.batches); timestamp == lag.LatestStamp && n > 0 {
		timestamp = max(0, p.batches[n-1].latest)
	} else if timestamp <= p.Undeleted.UnixMilli() {
		return lag.NoMatch, -1
	}
	i := sort.Search(len(p.batches), func(i int) bool { return p.batches[i].latest >= timestamp })
	for _, batch := range p.batches[i:] {
		if stamp := batch.Stamped.UnixMilli(); stamp >= timestamp {
			return max(batch.From, p.Start), stamp
		}
	}
	return lag.NoMatch, -1
}

func (t *Topic) sample() lag.Topic {
	topic := lag.Topic{Name: t.Name, ID: t.id, Retention: t.Retention, Partitions: make([]lag.Log, len(t.Partitions))}
	for i, p := range t.Partitions {
		leader := int32(i % brokers)
		replicas := []int32{leader, (leader + 1) % brokers}
		log := lag.Log{Leader: leader, Replicas: replicas, ISR: replicas}
		if !p.Unread {
			log.Start, log.End, log.Stable = lag.Some(p.Start), lag.Some(p.End), lag.Some(p.End)
			if !p.Unsized {
				log.Size, log.SizedOffsets, log.SizedEnd = lag.Some((p.End-p.Start)*RecordBytes+p.ExtraBytes), p.End-p.Start, p.End
			}
			if p.Open.Known {
				log.Stable = p.Open
			}
		}
		topic.Partitions[i] = log
	}
	return topic
}
