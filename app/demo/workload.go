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
	group       string
	description string // for the reader
	topic       topic
	behind      int          // seconds, at the start; or noCommit
	script      func(runner) // run again whenever it ends
}

const noCommit = -1

// workload runs the producers and the consumers.
type workload struct {
	ctx     context.Context
	cluster *fake.Cluster
	running sync.WaitGroup
}

// start writes the past, and leaves the rest running.
func (w *workload) start() {
	started := map[topic]bool{}
	for _, c := range consumers() {
		if !started[c.topic] {
			started[c.topic] = true
			w.startTopic(c.topic)
		}
		if c.behind != noCommit {
			runner{w, c}.resetBehind(c.behind)
		}
		w.running.Go(func() {
			for w.ctx.Err() == nil {
				c.script(runner{w, c})
			}
		})
	}
}

func (w *workload) startTopic(t topic) {
	w.cluster.CreateTopic(t.name, t.partitions, fmt.Sprintf("retention.ms=%d", t.retention.Milliseconds()), "retention.bytes=16777216")
	produce := func(stamp time.Time) {
		for partition := range t.partitions {
			w.cluster.ProduceAt(t.name, partition, t.rate, stamp)
		}
		if t.hotKey > 0 {
			w.cluster.ProduceAt(t.name, 0, t.hotKey, stamp)
		}
	}
	next := time.Now().Add(-seconds(t.past))
	for ; time.Until(next) < 0; next = next.Add(time.Second) {
		produce(next)
	}
	w.running.Go(func() { w.eachSecond(forever, func() { produce(time.Now()) }) })
}

const forever = 1<<31 - 1

// eachSecond calls step n times, or until the demo ends.
func (w *workload) eachSecond(n int, step func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for ; n > 0 && w.ctx.Err() == nil; n-- {
		step()
		select {
		case <-ticker.C:
		case <-w.ctx.Done():
		}
	}
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// runner has the steps that a consumer's script is made of.
type runner struct {
	*workload
	consumer
}

// session runs steps as the only member, which then leaves.
func (r runner) session(steps func(*fake.Member)) { r.sessions(1, steps) }

// sessions runs steps in each of n members at once.
func (r runner) sessions(n int, steps func(*fake.Member)) {
	var members sync.WaitGroup
	for i := range n {
		members.Go(func() { r.join(fmt.Sprint(r.group, "-", i+1), steps) })
	}
	members.Wait()
}

func (r runner) join(clientID string, steps func(*fake.Member)) {
	// Small fetches, or a slow consumer would drain one partition while the others stall.
	member := r.cluster.Join(r.group, []string{r.topic.name}, kgo.ClientID(clientID), kgo.FetchMaxPartitionBytes(4<<10))
	if member != nil {
		defer member.Leave()
		steps(member)
	}
}

// read consumes for n seconds, at a multiple of the rate at which records arrive.
func (r runner) read(member *fake.Member, n int, speed float64) {
	records := int(speed * float64(r.topic.rate*int(r.topic.partitions)))
	r.eachSecond(n, func() { member.Consume(records, 800*time.Millisecond) })
}

func (r runner) idle(n int) { r.eachSecond(n, func() {}) }

// resetBehind commits n seconds short of the end, as an operator does while the group is stopped.
func (r runner) resetBehind(n int) {
	var offsets []int64
	for _, log := range r.cluster.Fake.PartitionInfos(r.topic.name) {
		offsets = append(offsets, max(log.LogStartOffset, log.HighWatermark-int64(n*r.topic.rate)))
	}
	r.cluster.Commit(r.group, r.topic.name, offsets...)
}
