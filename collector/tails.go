package collector

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"lagwatch/collector/logs"
)

// tailGraceDivisor adds a tenth to the time for tails. So a broker that never answers
// meets the request's own timeout first, and the request is counted as failed.
const tailGraceDivisor = 10

// ReadTails finds the first record in each range of offsets, from the batch headers of a
// read_committed Fetch. Every question gets an answer. Call it on the polls' goroutine.
//
// It takes about one request timeout at most, and each leader works through its questions
// in the order given. A question that the time or the budget cut short is logs.TailNotRead,
// and goes on from where it stopped if it is asked again. So is a question that starts
// at a deleted or tiered offset, or that meets an open transaction before any record.
//
// Answers are not remembered, so the caller should not repeat a question that was settled.
func (c *Collector) ReadTails(ctx context.Context, questions []logs.TailQuestion) map[logs.TailQuestion]logs.TailAnswer {
	unsettled := logs.TailAnswer{Outcome: logs.TailNotRead}
	if !c.cluster.ReadsTails() {
		unsettled.Outcome = logs.TailsOff
	}
	answers := make(map[logs.TailQuestion]logs.TailAnswer, len(questions))
	var scans []*tailScan
	for _, question := range questions {
		if _, repeated := answers[question]; repeated {
			continue
		}
		answers[question] = unsettled
		if scan := c.newTailScan(question); scan != nil {
			scans = append(scans, scan)
		}
	}
	if !c.cluster.ReadsTails() {
		return answers
	}

	ctx, cancel := context.WithTimeout(ctx, c.options.RequestTimeout+c.options.RequestTimeout/tailGraceDivisor)
	defer cancel()
	c.refreshGrants(ctx, scans)
	c.pool.tailProgress.resume(scans, time.Now())
	c.fetchFromLeaders(ctx, scans)
	c.pool.tailProgress.save(scans, time.Now())
	for _, scan := range scans {
		if scan.denied {
			c.pool.readGrants.set(scan.Topic, false, time.Now())
		}
		answers[scan.TailQuestion] = scan.answer
	}
	return answers
}

// newTailScan returns nil for a partition that the last poll did not see.
func (c *Collector) newTailScan(question logs.TailQuestion) *tailScan {
	topic := c.topics[question.Topic]
	if topic == nil || question.Partition < 0 || int(question.Partition) >= len(topic.logs) {
		return nil
	}
	log := &topic.logs[question.Partition]
	scan := &tailScan{
		TailQuestion: question, topicID: topic.id, leaderEpoch: log.leaderEpoch, retention: topic.retention,
		next: question.From, byteLimit: firstTailBytes,
	}
	if leader := c.pool.byID[log.leader]; leader != nil && leader.unreachable.Load() == nil {
		scan.leader = leader
	}
	return scan
}

// fetchFromLeaders gives each leader a goroutine, so that a slow one holds up no other.
func (c *Collector) fetchFromLeaders(ctx context.Context, scans []*tailScan) {
	byLeader := map[*broker][]*tailScan{}
	for _, scan := range scans {
		grant, known := c.pool.readGrants[scan.Topic]
		switch {
		case !known:
		case !grant.granted:
			scan.answer.Outcome = logs.TailForbidden
		case scan.From >= scan.To:
			scan.settle(scan.To)
		case scan.leader != nil:
			byLeader[scan.leader] = append(byLeader[scan.leader], scan)
		}
	}
	var running sync.WaitGroup
	for leader, led := range byLeader {
		running.Go(func() {
			if err := leader.fetchTails(ctx, led); err != nil {
				c.logger.log.Debug().Err(err).Str("broker", leader.address).Msg("some tails were not read")
			}
		})
	}
	running.Wait()
}

// refreshGrants asks one leader about the topics in question whose rights are not known.
func (c *Collector) refreshGrants(ctx context.Context, scans []*tailScan) {
	c.pool.readGrants.expire(time.Now())
	unknown := map[string]bool{}
	for _, scan := range scans {
		if _, known := c.pool.readGrants[scan.Topic]; !known {
			unknown[scan.Topic] = true
		}
	}
	withLeader := slices.IndexFunc(scans, func(scan *tailScan) bool { return scan.leader != nil })
	if len(unknown) == 0 || withLeader < 0 {
		return
	}
	grants, err := ReadGrants(ctx, optional{scans[withLeader].leader}, slices.Sorted(maps.Keys(unknown)))
	if err != nil {
		c.logger.log.Debug().Err(err).Msg("cannot tell on which topics Read is granted")
	}
	for topic, granted := range grants {
		c.pool.readGrants.set(topic, granted, time.Now())
	}
}
