package collector

import (
	"context"
	"sync"
	"time"

	"lagwatch/collector/logs"
)

// poll is one reading of the cluster. Each broker has a goroutine, which writes
// only to the logs that it leads and the groups that it coordinates.
type poll struct {
	*Collector
	began    time.Time
	sample   logs.Sample
	problems problems

	brokers    []*brokerPoll                  // in the order of sample.Brokers
	caches     []*topicCache                  // in the order of sample.Topics
	topicAt    map[string]int                 // index into both
	topicNames func() map[logs.TopicID]string // made at first use

	noTopics, coordinatorMissing bool
}

// brokerPoll is one broker's part of a poll.
type brokerPoll struct {
	*broker
	id        int32
	led       []ledPartition // sorted by topic and partition
	groups    []listedGroup
	epochEnds []epochEnd

	listed  bool     // without an error
	leftOut []string // the groups that a filter or the shard leaves out
	down    bool     // it failed, and is asked nothing more in this poll
}

func (b *brokerPoll) available() bool { return !b.down && b.unreachable.Load() == nil }

type ledPartition struct {
	topic            int32 // index into sample.Topics
	partition, epoch int32
}

// readOffsets fills the sample. Log starts come before commits, and commits before log
// ends, on all brokers: otherwise a purge in between would look like loss, and a
// commit in between would give negative lag.
func (p *poll) readOffsets(ctx context.Context) {
	if err := p.readMetadata(ctx); err != nil {
		p.sample = logs.Sample{Time: time.Now(), Err: err}
		return
	}
	p.onEachBroker(func(b *brokerPoll) {
		var listErr, startErr error
		together(func() { listErr = p.listGroups(ctx, b) }, func() { startErr = p.readStarts(ctx, b) })
		b.down = listErr != nil && (startErr != nil || len(b.led) == 0)
	})
	p.startConfigs()
	p.addUnlisted()
	// This can hang. After the commits, the wait would count as lag for every other group.
	p.onEachBroker(func(b *brokerPoll) { p.readShareOffsets(ctx, b) })
	p.onEachBroker(func(b *brokerPoll) { p.readGroups(ctx, b) })
	p.gatherGroups()
	p.checkHiddenByACL(ctx)

	p.sample.Time = time.Now()
	p.onEachBroker(func(b *brokerPoll) {
		p.readEnds(ctx, b)
		p.readEpochEnds(ctx, b)
	})
	p.gatherEpochEnds()

	p.sample.Problems = p.problems.sentences()
	if err := p.failure(ctx); err != nil {
		p.sample = logs.Sample{Time: p.sample.Time, Err: err}
	}
}

// refresh adds configurations and sizes to a sample that has its offsets. It
// gives each of the two up to wait, and otherwise uses those read before.
func (p *poll) refresh(ctx context.Context, wait time.Duration) {
	p.takeConfigs(ctx, wait)
	for _, b := range p.brokers {
		p.takeSizes(ctx, b, wait) // asked for by an earlier poll
		p.startSizes(b)
	}
	for _, b := range p.brokers {
		p.takeSizes(ctx, b, wait)
	}
	p.fillFromCaches()
}

// failure returns an error if the poll was cut short, or read no broker at all.
func (p *poll) failure(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, b := range p.brokers {
		if !b.down {
			return nil
		}
	}
	return p.problems.first
}

func (p *poll) onEachBroker(work func(*brokerPoll)) {
	var running sync.WaitGroup
	for _, b := range p.brokers {
		if !b.down {
			running.Go(func() { work(b) })
		}
	}
	running.Wait()
}

// availableBroker returns the first from an index on that has answered in this poll, or nil.
func (p *poll) availableBroker(from int) *brokerPoll {
	for i := range p.brokers {
		if b := p.brokers[(from+i)%len(p.brokers)]; b.available() {
			return b
		}
	}
	return nil
}

func together(first, second func()) {
	var running sync.WaitGroup
	running.Go(first)
	second()
	running.Wait()
}

func (p *poll) log(led ledPartition) *logs.Log {
	return &p.sample.Topics[led.topic].Partitions[led.partition]
}

// ledLog returns the log that a broker's answer names, or nil if it does not lead one.
func (p *poll) ledLog(b *brokerPoll, topic int, partition int32) *logs.Log {
	logs := p.sample.Topics[topic].Partitions
	if partition < 0 || int(partition) >= len(logs) || logs[partition].Leader != b.id {
		return nil
	}
	return &logs[partition]
}
