//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/internal/text"
	"lagwatch/test/harness"
)

func TestCauseNoMembers(t *testing.T) {
	onBothProtocols(t, "no-members", 2, func(f *fault) {
		f.hire(1, fullSpeed, anyRecord)
		f.beginHealthy()
		f.dismiss()
		f.expect("no_members", "The group has no members", "See whether the application is running")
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
		f.expect("topic_dropped", "Find out why the listener for this topic left")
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
		told := f.expect("open_transaction", "partition 1", "from offset "+text.Count(open.Offset), "Find the producer")

		producers := f.paste(f.command(told, "describe-producers"))
		if row := fmt.Sprintf(`(?m)^%d\s.*\s%d\s*$`, open.ProducerID, open.Offset); !regexp.MustCompile(row).MatchString(producers) {
			f.t.Errorf("no row is like %s in:\n%s", row, producers)
		}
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
		f.expect("stuck_member", "worker-1", "127.0.0.1", "see what it is waiting for")
	})
}

func TestCauseStuckPartition(t *testing.T) {
	onBothProtocols(t, "poison", 6, func(f *fault) {
		var poison atomic.Int64
		poison.Store(-1)
		accepts := func(r *kgo.Record) bool { return r.Partition != 3 || r.Offset != poison.Load() }
		f.hire(3, fullSpeed, accepts)
		f.beginHealthy()
		_, end := f.k.Offsets(f.name, 3)
		poison.Store(end + usualInput)
		told := f.expect("stuck_partition", "Partition 3 has been stuck at or after offset "+text.Count(poison.Load()),
			f.owners()[3], "keeps up elsewhere", "a record that keeps failing")

		f.checkSays(f.paste(f.command(told, "lagwatch explain")), "Cause: stuck_partition", f.command(told, "--max-messages"))
		shown := recordsIn(f.paste(f.command(told, "--max-messages")))
		if want := fmt.Sprintf("Offset:%d\trecord %[1]d of partition 3", poison.Load()); len(shown) == 0 || shown[0] != want {
			f.t.Errorf("the records are %q, want %q first", shown, want)
		}
		if commit := f.commits()[3]; commit != poison.Load() {
			f.t.Errorf("showing the records moved the commit from %d to %d", poison.Load(), commit)
		}
		poison.Store(-1) // The consumer is mended.
		f.Await("the incident to end", func() error {
			if ended := f.heard("resolved"); len(ended) == 0 || ended[0].Annotations["incident"] != told.Annotations["incident"] {
				return fmt.Errorf("the resolves are %v", ended)
			}
			return nil
		})
	})
}

func TestCauseOfAStuckPartitionIsFoundWithNoDaemon(t *testing.T) {
	onBothProtocols(t, "alone", 2, func(f *fault) {
		f.k.ProduceAt(f.name, 1, 100, time.Now().Add(-14*time.Minute))
		f.feed(usualInput)
		f.hire(1, fullSpeed, func(r *kgo.Record) bool { return r.Partition != 1 || r.Offset != 7 })
		harness.Eventually(f.t, "the first commits", func() error {
			if commits := f.commits(); commits[1] != 7 || commits[0] == 0 {
				return fmt.Errorf("they are %v", commits)
			}
			return nil
		})
		properties := harness.WriteFile(f.t, f.t.TempDir(), "client.properties", "client.id=on-call\n")
		explanation := f.paste(text.Command("lagwatch", "explain", "--bootstrap-server", f.k.Bootstrap(), "--command-config", properties, "--group", f.name))
		f.checkSays(explanation, f.name+": late", "Cause: stuck_partition. Partition 1 has been stuck at or after offset 7", "Next: Read the log of", "a record that keeps failing")
		f.checkSays(f.paste(regexp.MustCompile(`kafka-console-consumer.*`).FindString(explanation)), "Offset:7 record")
	})
}

func TestCauseOfALossComesWithTheResetThatSavesTheRest(t *testing.T) {
	onBothProtocols(t, "loss", 2, func(f *fault) {
		f.hire(1, fullSpeed, anyRecord)
		f.watch()
		f.k.Produce(f.name, 0, 10)
		f.k.Produce(f.name, 1, 10)
		f.awaitGroup(f.name, func(g groupMetrics) []error { return []error{g.is(20, "current_offset_sum")} })
		f.dismiss()
		f.k.Produce(f.name, 1, 500)
		stopped := f.expect("no_members")
		f.k.DeleteRecords(f.name, 1, 22)
		lost := f.await("firing", "DataLost")
		f.checkHarmless(lost)
		// Only a higher retention may come before the reset.
		savesFirst := regexp.MustCompile(`^First (raise [^.]*\. Then )?reset .*latest, a restart would also skip 488 records`)
		if advice := lost.Annotations["advice"]; !savesFirst.MatchString(advice) {
			f.t.Errorf("the advice is %q", advice)
		}
		f.checkSays(lost.Annotations["incident"], stopped.Annotations["incident"])

		f.reset(f.command(lost, "--to-earliest"), 1, 22)
		f.hire(1, fullSpeed, anyRecord, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
		f.awaitGroup(f.name, func(g groupMetrics) []error { return []error{g.is(520, "current_offset_sum")} })
		if f.workers[0].Leave(); f.workers[0].Read() != 488 {
			f.t.Errorf("a consumer with latest read %d records, want 488", f.workers[0].Read())
		}
	})
}

func TestCauseHotPartition(t *testing.T) {
	onBothProtocols(t, "hot", 4, func(f *fault) {
		f.hire(4, 3*usualInput, anyRecord)
		f.beginHealthy()
		f.feed(9*usualInput, 2)
		f.expect("hot_partition", "partition 2", "Only one member can read a partition")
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
		f.expect("producer_surge", "Input rose", "the group needs 6 members to catch up")
	})
}

func TestCauseConsumerSlowdown(t *testing.T) {
	onBothProtocols(t, "slowdown", 4, func(f *fault) {
		f.hire(2, fullSpeed, anyRecord)
		f.beginHealthy()
		f.setSpeed(usualInput / 3)
		told := f.expect("consumer_slowdown", "Reading fell", "Input is steady")
		f.checkOmits(messageText(told), "the group went from", "members left")
	})
}

func TestCauseUnderCapacity(t *testing.T) {
	onBothProtocols(t, "capacity", 2, func(f *fault) {
		f.hire(2, usualInput/3, anyRecord)
		f.begin()
		f.expect("under_capacity", "Every partition already has a member of its own")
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
		told := f.expect("steady_delay", "keeps pace")

		config, err := os.ReadFile(filepath.Join(f.Dir, "lagwatch.yaml"))
		harness.Must(f.t, err)
		accepting := strings.Split(told.Annotations["advice"], "`")[1]
		f.Reload(string(config) + "\ndelays:\n  - " + accepting + "\n")
		f.await("resolved", "ConsumerLagging")
		f.AwaitPolls(allowancePolls)
		f.checkTold("ConsumerLagging")
	})
}
