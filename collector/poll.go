package collector

import (
	"context"
	"sync"
	"time"

	"lagwatch/collector/lag"
)

// poll is one reading of the cluster. Each broker has a goroutine, which writes
// only to the logs that it leads and the groups that it coordinates.
type poll struct {
	*Collector
	sample   lag.Sample
	problems problems

	brokers    []*share                      // in the order of sample.Brokers
	caches     []*topicCache                 // in the order of sample.Topics
	topicAt    map[string]int                // index into both
	topicNames func() map[lag.TopicID]string // made at first use

	noTopics, coordinatorMissing bool
}

// share is one broker's part of a poll.
type share struct {
	*broker
	id     int32
	led    []ledPartition // sorted by topic
	groups []listedGroup

	listed  bool     // without an error
	leftOut []string // groups
	down    bool     // it failed, and is asked nothing more in this poll
}

func (s *share) available() bool { return !s.down && s.benched.Load() == nil }

type ledPartition struct {
	topic            int32 // index into sample.Topics
	partition, epoch int32
}

// read fills the sample. Log starts come before commits, and commits before log
// ends, on all brokers: otherwise a purge in between would look like loss, and a
// commit in between would give negative lag.
func (p *poll) read(ctx context.Context) {
	if err := p.readMetadata(ctx); err != nil {
		p.sample = lag.Sample{Time: time.Now(), Err: err}
		return
	}
	p.onEachBroker(func(s *share) {
		var listErr, startErr error
		together(func() { listErr = p.listGroups(ctx, s) }, func() { startErr = p.readStarts(ctx, s) })
		s.down = listErr != nil && (startErr != nil || len(s.led) == 0)
	})
	p.onEachBroker(func(s *share) { p.readGroups(ctx, s) })
	p.gatherGroups()
	p.explainEmptiness(ctx)

	p.sample.Time = time.Now()
	together(
		func() { p.onEachBroker(func(s *share) { p.readEnds(ctx, s) }) },
		func() { p.refreshConfigs(ctx) },
	)
	p.onEachBroker(func(s *share) { p.refreshSizes(ctx, s) })
	p.fillFromCaches()

	p.sample.Problems = p.problems.sentences()
	if err := p.failure(ctx); err != nil {
		p.sample = lag.Sample{Time: p.sample.Time, Err: err}
	}
}

// failure returns an error if the poll was cut short, or read no broker at all.
func (p *poll) failure(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, s := range p.brokers {
		if !s.down {
			return nil
		}
	}
	return p.problems.first
}

func (p *poll) onEachBroker(work func(*share)) {
	var running sync.WaitGroup
	for _, s := range p.brokers {
		if !s.down {
			running.Go(func() { work(s) })
		}
	}
	running.Wait()
}

// anyBroker returns one that has answered in this poll, or nil.
func (p *poll) anyBroker() *share {
	for i := range p.brokers {
		if s := p.brokers[(p.informant+i)%len(p.brokers)]; s.available() {
			return s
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

func (p *poll) log(led ledPartition) *lag.Log {
	return &p.sample.Topics[led.topic].Partitions[led.partition]
}

// ledLog returns the log that a broker's answer names, or nil if it does not lead one.
func (p *poll) ledLog(s *share, topic int, partition int32) *lag.Log {
	logs := p.sample.Topics[topic].Partitions
	if partition < 0 || int(partition) >= len(logs) || logs[partition].Leader != s.id {
		return nil
	}
	return &logs[partition]
}
