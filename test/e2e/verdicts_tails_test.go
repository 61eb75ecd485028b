//go:build e2e

package e2e

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// transactor is a transactional producer on the scene's topic.
type transactor struct {
	*scene
	client *kgo.Client
}

func (s *scene) transactor() transactor {
	return transactor{s, s.k.Client(kgo.TransactionalID(s.name), kgo.TransactionTimeout(10*time.Minute), kgo.DefaultProduceTopic(s.name))}
}

func (p transactor) begin(records int) {
	p.t.Helper()
	harness.Must(p.t, p.client.BeginTransaction())
	batch := make([]*kgo.Record, records)
	for i := range batch {
		batch[i] = kgo.StringRecord("record")
	}
	harness.Must(p.t, p.client.ProduceSync(p.t.Context(), batch...).FirstErr())
}

func (p transactor) end(how kgo.TransactionEndTry) {
	p.t.Helper()
	harness.Must(p.t, p.client.EndTransaction(p.t.Context(), how))
}

func TestVerdictHungTransactionBlocksTheGroup(t *testing.T) {
	s := newScene(t, "hung-transaction", 1)
	s.k.Traffic(s.name, 1, steadily)
	s.k.Consume(s.name, s.name, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	s.watchHealthy()

	producer := s.transactor()
	producer.begin(1)
	s.k.Produce(s.name, 0, 10_000)
	s.checkSeverity(s.await("firing", "TransactionOpen"), "warning")
	s.AwaitPolls(2 * allowancePolls)
	s.checkGroup(s.name, func(g groupMetrics) []error { return []error{g.status("blocked"), g.is(0, "lag_seconds")} })
	s.checkNoResolve()

	producer.end(kgo.TryCommit)
	s.checkRecovered(s.await("resolved", "TransactionOpen"), true)
	s.checkTold("TransactionOpen")
}

func TestVerdictTransactionsThatAreAlwaysLongAreLearned(t *testing.T) {
	s := newScene(t, "long-transactions", 1)
	s.k.Produce(s.name, 0, 1)
	s.k.Consume(s.name, s.name, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	s.watchHealthy()

	producer := s.transactor()
	for cycle := range 5 {
		producer.begin(100)
		s.AwaitPolls(3)
		if cycle == 2 {
			s.forget()
		}
		s.AwaitPolls(allowancePolls*3/2 - 3)
		producer.end(kgo.TryCommit)
	}
	producer.begin(100)
	s.AwaitPolls(4)
	s.checkQuiet()
	s.await("firing", "TransactionOpen")
}

// marksEach is a Sarama consumer that marks each record as it arrives.
type marksEach struct{}

func (marksEach) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (marksEach) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (marksEach) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		session.MarkMessage(message, "")
	}
	return nil
}

func (s *scene) consumeWithSarama() {
	s.t.Helper()
	config := sarama.NewConfig()
	config.Version = sarama.V3_6_0_0
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond
	group, err := sarama.NewConsumerGroup(strings.Split(s.k.Bootstrap(), ","), s.name, config)
	harness.Must(s.t, err)

	var running sync.WaitGroup
	running.Go(func() {
		for ctx := s.t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			_ = group.Consume(ctx, []string{s.name}, marksEach{}) // it returns at each rebalance
		}
	})
	s.t.Cleanup(func() {
		running.Wait()
		_ = group.Close()
	})
}

func TestVerdictSaramaAfterAnAbortedTransactionIsQuiet(t *testing.T) {
	s := newScene(t, "sarama-abort", 1)
	s.consumeWithSarama()
	s.watch()

	producer := s.transactor()
	producer.begin(5)
	producer.end(kgo.TryCommit)
	s.awaitCommit(5, 1)
	producer.begin(3)
	producer.end(kgo.TryAbort)
	s.awaitCommit(5, 5)
	s.checkQuietThroughRetention()
}

// checkQuietThroughRetention waits out the allowance, and then the deletion of the tail.
func (s *scene) checkQuietThroughRetention() {
	s.t.Helper()
	s.AwaitPolls(2 * allowancePolls)
	s.expire()
	s.AwaitPolls(allowancePolls)
	s.checkQuiet()
	s.checkLost(s.name, 0, 0)
	s.checkGroup(s.name, func(g groupMetrics) []error { return []error{g.status("ok")} })
}

// offByOne starts a member that commits the offset that it processed, not the next.
// One record arrives, so C goes from 2 to 3 and E from 3 to 4. The member then hangs.
func (s *scene) offByOne() {
	s.t.Helper()
	member := s.k.Join(s.name, s.name)
	processUpTo := func(last int64) {
		ctx, cancel := context.WithTimeout(s.t.Context(), harness.Patience)
		defer cancel()
		for processed := int64(-1); processed < last; {
			fetches := member.Client.PollFetches(ctx)
			harness.Must(s.t, fetches.Err())
			fetches.EachRecord(func(r *kgo.Record) { processed = r.Offset })
		}
		harness.Must(s.t, member.Commit(ctx, s.name, 0, last))
	}
	s.k.Produce(s.name, 0, 3)
	processUpTo(2)
	s.watch()
	s.AwaitPolls(allowancePolls / 2)
	s.k.Produce(s.name, 0, 1)
	processUpTo(3)
	s.awaitCommit(3, 1)
}

func TestVerdictClientThatCommitsOneShortIsQuiet(t *testing.T) {
	s := newScene(t, "one-short", 1)
	s.offByOne()
	s.checkQuietThroughRetention()
}

func TestVerdictClientThatCommitsOneShortIsToldWhenItsCommitDoesNotFollow(t *testing.T) {
	s := newScene(t, "not-following", 1)
	s.offByOne()
	s.AwaitPolls(allowancePolls + 4)
	s.checkQuiet()
	s.k.Produce(s.name, 0, 1)
	s.await("firing", "ConsumerStalled")
}

func TestVerdictGroupThatAlwaysReachesTheEndAndStopsShortIsStuck(t *testing.T) {
	const last = 7
	s := newScene(t, "last-record", 1)
	s.k.Process(s.name, s.name, func(r *kgo.Record) bool { return r.Offset != last })
	s.watch()
	for end := int64(2); end < last; end += 2 {
		s.k.Produce(s.name, 0, 2)
		s.awaitCommit(end, 0)
		s.AwaitPolls(allowancePolls / 2)
	}
	s.k.Produce(s.name, 0, 2)
	s.awaitCommit(last, 1)
	s.await("firing", "ConsumerStalled")

	s.expire()
	s.checkSeverity(s.await("firing", "DataLost"), "critical")
	s.checkLost(s.name, 1, 1)
	s.checkNoResolve()
}
