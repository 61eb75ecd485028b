//go:build e2e

package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

func TestCauseNoMembers(t *testing.T) {
	onBothProtocols(t, "no-members", 2, func(f *fault) {
		f.hire(1, fullSpeed, anyRecord)
		f.beginHealthy()
		f.dismiss()
		f.expect("no_members", "Start the consumer")
	})
}

func TestCauseTopicDropped(t *testing.T) {
	onBothProtocols(t, "dropped", 1, func(f *fault) {
		other := f.name + "-other"
		f.k.CreateTopic(other, 1)
		f.k.Traffic(other, 1, steadily)
		f.k.Consume(f.name, other, f.protocol...)
		f.hire(1, fullSpeed, anyRecord)
		f.beginHealthy()
		f.setSpeed(0)
		f.AwaitPolls(allowancePolls / 2)
		f.dismiss() // as a Java client leaves after max.poll.interval.ms
		f.expect("topic_dropped", "Find the listener")
	})
}

func TestCauseRebalanceLoop(t *testing.T) {
	onBothProtocols(t, "rebalances", 2, func(f *fault) {
		f.hire(1, fullSpeed, anyRecord)
		f.beginHealthy()
		f.setSpeed(0)
		for deadline := time.Now().Add(harness.Patience); len(f.heard("firing")) == 0 && time.Now().Before(deadline); {
			evicted := f.k.Join(f.name, f.name, f.protocol...)
			f.AwaitPolls(1)
			evicted.Leave()
			f.AwaitPolls(1)
		}
		f.expect("rebalance_loop", "max.poll.interval.ms")
	})
}

func TestCauseRewindLoop(t *testing.T) {
	onBothProtocols(t, "rewinds", 1, func(f *fault) {
		f.k.Produce(f.name, 0, 30)
		f.feed(usualInput)
		member := f.k.Join(f.name, f.name, f.protocol...)
		f.watch()
		var turn int64
		f.k.Every(time.Second, func() {
			_ = member.Commit(f.t.Context(), f.name, 0, 15+5*(turn%2)) // the next turn tries again
			turn++
		})
		f.expect("rewind_loop", "partition 0", "crash loop")
	})
}

func TestCauseOpenTransaction(t *testing.T) {
	onBothProtocols(t, "transaction", 2, func(f *fault) {
		f.hire(1, fullSpeed, anyRecord, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		f.beginHealthy()
		producer := f.k.Client(kgo.TransactionalID(f.name), kgo.TransactionTimeout(10*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		harness.Must(f.t, producer.BeginTransaction())
		open, err := producer.ProduceSync(f.t.Context(), &kgo.Record{Topic: f.name, Partition: 1}).First()
		harness.Must(f.t, err)
		f.expect("open_transaction", "partition 1", fmt.Sprint("from offset ", open.Offset), "The producer is at fault")
	})
}

func TestCauseAllStuck(t *testing.T) {
	onBothProtocols(t, "all-stuck", 4, func(f *fault) {
		f.hire(2, fullSpeed, anyRecord)
		f.beginHealthy()
		f.setSpeed(0)
		f.expect("all_stuck", "2 members", "downstream")
	})
}

func TestCauseStuckMember(t *testing.T) {
	onBothProtocols(t, "stuck-member", 6, func(f *fault) {
		f.hire(3, fullSpeed, anyRecord)
		f.beginHealthy()
		f.workers[1].speed.Store(0)
		f.expect("stuck_member", "worker-1", "127.0.0.1", "restart it")
	})
}

func TestCauseStuckPartition(t *testing.T) {
	onBothProtocols(t, "poison", 6, func(f *fault) {
		var poison atomic.Int64
		poison.Store(-1)
		f.hire(3, fullSpeed, func(r *kgo.Record) bool { return r.Partition != 3 || r.Offset != poison.Load() })
		f.beginHealthy()
		_, end := f.k.Offsets(f.name, 3)
		poison.Store(end + usualInput)
		f.expect("stuck_partition", fmt.Sprint("Partition 3 has been stuck at offset ", poison.Load()), f.owners()[3])
	})
}

func TestCauseHotPartition(t *testing.T) {
	onBothProtocols(t, "hot", 4, func(f *fault) {
		f.hire(4, 3*usualInput, anyRecord)
		f.beginHealthy()
		f.feed(9*usualInput, 2)
		f.expect("hot_partition", "partition 2", "More members will not help")
	})
}

func TestCauseSlowMember(t *testing.T) {
	onBothProtocols(t, "slow-member", 6, func(f *fault) {
		f.hire(3, fullSpeed, anyRecord)
		f.beginHealthy()
		f.workers[2].speed.Store(usualInput / 3)
		f.expect("slow_member", "worker-2", "127.0.0.1")
	})
}

func TestCauseProducerSurge(t *testing.T) {
	onBothProtocols(t, "surge", 6, func(f *fault) {
		f.hire(2, 2*usualInput, anyRecord)
		f.beginHealthy()
		f.feed(4 * usualInput)
		f.expect("producer_surge", "Input rose", "Scale from 2 to 6 members")
	})
}

func TestCauseConsumerSlowdown(t *testing.T) {
	onBothProtocols(t, "slowdown", 4, func(f *fault) {
		f.hire(2, fullSpeed, anyRecord)
		f.beginHealthy()
		f.setSpeed(usualInput / 3)
		f.expect("consumer_slowdown", "reading fell", "Its members did not change")
	})
}

func TestCauseUnderCapacity(t *testing.T) {
	onBothProtocols(t, "capacity", 2, func(f *fault) {
		f.hire(2, usualInput/3, anyRecord)
		f.begin()
		f.expect("under_capacity", "add partitions")
	})
}

func TestCauseSteadyDelay(t *testing.T) {
	onBothProtocols(t, "delay", 2, func(f *fault) {
		const delay = 2 * allowance
		f.hire(1, fullSpeed, func(r *kgo.Record) bool { return time.Since(r.Timestamp) > delay })
		f.feed(usualInput)
		harness.Eventually(f.t, "the first commits", func() error {
			if read := f.workers[0].Read(); read < usualInput {
				return fmt.Errorf("it has read %d records", read)
			}
			return nil
		})
		f.watch()
		f.expect("steady_delay", "keeps pace", "lag_seconds > 1m")
	})
}
