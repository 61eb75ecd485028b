package demo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/internal/fake"
)

// topic gets records at a steady rate, and has a past when the demo starts.
type topic struct {
	name       string
	partitions int32
	rate       int // records a second on each partition
	hotKey     int // records a second more on the first
	past       int // seconds of records
	retention  time.Duration
}

// consumer is a group on a topic.
type consumer struct {
	group  string
	plot   string // for the reader
	topic  topic
	behind int         // seconds, at the start; or noCommit
	script func(actor) // played again whenever it ends
}

const noCommit = -1

// story runs the producers and the consumers.
type story struct {
	ctx     context.Context
	cluster *fake.Cluster
	running sync.WaitGroup
}

// begin writes the past, and leaves the rest running.
func (s *story) begin() {
	started := map[topic]bool{}
	for _, c := range cast() {
		if !started[c.topic] {
			started[c.topic] = true
			s.startTopic(c.topic)
		}
		if c.behind != noCommit {
			actor{s, c}.resetBehind(c.behind)
		}
		s.running.Go(func() {
			for s.ctx.Err() == nil {
				c.script(actor{s, c})
			}
		})
	}
}

func (s *story) startTopic(t topic) {
	s.cluster.CreateTopic(t.name, t.partitions, fmt.Sprintf("retention.ms=%d", t.retention.Milliseconds()), "retention.bytes=16777216")
	produce := func(stamp time.Time) {
		for partition := range t.partitions {
			s.cluster.ProduceAt(t.name, partition, t.rate, stamp)
		}
		if t.hotKey > 0 {
			s.cluster.ProduceAt(t.name, 0, t.hotKey, stamp)
		}
	}
	next := time.Now().Add(-seconds(t.past))
	for ; time.Until(next) < 0; next = next.Add(time.Second) {
		produce(next)
	}
	s.running.Go(func() { s.eachSecond(forever, func() { produce(time.Now()) }) })
}

const forever = 1<<31 - 1

// eachSecond calls step n times, or until the demo ends.
func (s *story) eachSecond(n int, step func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for ; n > 0 && s.ctx.Err() == nil; n-- {
		step()
		select {
		case <-ticker.C:
		case <-s.ctx.Done():
		}
	}
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// actor has the steps that a consumer's script is made of.
type actor struct {
	*story
	consumer
}

// session runs steps as the only member, which then leaves.
func (a actor) session(steps func(*fake.Member)) { a.sessions(1, steps) }

// sessions runs steps in each of n members at once.
func (a actor) sessions(n int, steps func(*fake.Member)) {
	var members sync.WaitGroup
	for i := range n {
		members.Go(func() { a.join(fmt.Sprint(a.group, "-", i+1), steps) })
	}
	members.Wait()
}

func (a actor) join(clientID string, steps func(*fake.Member)) {
	// Small fetches, or a slow consumer would drain one partition while the others stall.
	member := a.cluster.Join(a.group, []string{a.topic.name}, kgo.ClientID(clientID), kgo.FetchMaxPartitionBytes(4<<10))
	if member != nil {
		defer member.Leave()
		steps(member)
	}
}

// read consumes for n seconds, at a multiple of the rate at which records arrive.
func (a actor) read(member *fake.Member, n int, speed float64) {
	records := int(speed * float64(a.topic.rate*int(a.topic.partitions)))
	a.eachSecond(n, func() { member.Consume(records, 800*time.Millisecond) })
}

func (a actor) idle(n int) { a.eachSecond(n, func() {}) }

// resetBehind commits n seconds short of the end, as an operator does while the group is stopped.
func (a actor) resetBehind(n int) {
	var offsets []int64
	for _, log := range a.cluster.Fake.PartitionInfos(a.topic.name) {
		offsets = append(offsets, max(log.LogStartOffset, log.HighWatermark-int64(n*a.topic.rate)))
	}
	a.cluster.Commit(a.group, a.topic.name, offsets...)
}
