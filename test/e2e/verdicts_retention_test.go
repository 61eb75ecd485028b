//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

func TestVerdictCrawlingPartitionIsNotHiddenByOneThatDrains(t *testing.T) {
	const (
		busy, quiet       = 0, 1
		retention, outage = 60 * time.Second, 25 * time.Second
	)
	s := newScene(t, "crawling", 2, "retention.ms=60000", smallSegments)
	for partition, interval := range map[int32]time.Duration{busy: 10 * time.Millisecond, quiet: 200 * time.Millisecond} {
		s.k.Feed(interval, func() *kgo.Record { return &kgo.Record{Topic: s.name, Partition: partition, Value: []byte("record")} })
	}
	consumer := s.k.Consume(s.name, s.name)
	s.watchHealthy()
	consumer.Leave()
	left := time.Now()
	s.await("firing", "ConsumerStopped")
	s.awaitGroup(s.name, func(g groupMetrics) []error {
		return []error{g.between(outage.Seconds(), math.MaxInt32, "lag_seconds")}
	})

	// The busy partition is read at twice the rate of arrival, and the quiet one at a quarter.
	back, speeds := time.Now(), map[int32]float64{busy: 2, quiet: 0.25}
	s.k.Process(s.name, s.name, func(r *kgo.Record) bool {
		return r.Timestamp.Sub(left).Seconds() < speeds[r.Partition]*time.Since(back).Seconds()
	})
	risk := s.await("firing", "RetentionRisk")
	age, err := strconv.ParseFloat(risk.Annotations["lag_seconds"], 64)
	harness.Must(t, err)
	if limit := retention/2 + 2*time.Second + allowance; age > limit.Seconds() { // for, and room for a slow machine
		t.Errorf("RetentionRisk came at an age of %vs, want it by %s", age, limit)
	}
	s.await("firing", "RetentionImminent")
	s.checkTold("ConsumerStopped", "RetentionRisk", "RetentionImminent")
	s.checkNoResolve()
}

func TestVerdictStallOnAPartitionsFirstRecordGoesThroughEveryStage(t *testing.T) {
	s := newScene(t, "first-record", 2, "retention.ms=45000", smallSegments)
	s.k.Traffic(s.name, 1, steadily)
	s.k.Process(s.name, s.name, func(r *kgo.Record) bool { return r.Partition == 0 })
	s.watch()
	s.AwaitPolls(4)

	s.k.Produce(s.name, 1, 50)
	s.checkSeverity(s.await("firing", "DataLost"), "critical")
	s.checkTold("ConsumerStalled", "RetentionRisk", "RetentionImminent", "DataLost")
	s.checkLost(s.name, 50, 50)
	s.checkNoResolve()
}

func TestVerdictGroupThatCommitsNowhereIsOnlyNoted(t *testing.T) {
	s := newScene(t, "commits-nowhere", 2)
	s.k.Traffic(s.name, 2, steadily)
	s.k.Process(s.name, s.name, func(*kgo.Record) bool { return false })
	s.watch()
	s.hook.Await("firing NeverCommits " + s.name)
	s.awaitStatus(s.name, "uncommitted")
	s.checkQuiet()
}

func TestVerdictLossWhileLagwatchWasStoppedIsNotARecovery(t *testing.T) {
	s := newScene(t, "unwatched-loss", 1, "retention.ms=3600000")
	s.k.ProduceAt(s.name, 0, 1000, time.Now().Add(-50*time.Minute))
	s.k.Commit(s.name, s.name, 0, 100)
	stuck := s.k.Join(s.name, s.name)
	s.watch()
	s.await("firing", "RetentionImminent")

	s.Stop()
	stuck.Leave()
	s.k.DeleteRecords(s.name, 0, 1000)
	harness.Must(t, s.k.Join(s.name, s.name).Commit(t.Context(), s.name, 0, 1000))
	s.startAgain()

	s.checkSeverity(s.await("firing", "DataLost"), "warning")
	s.checkRecovered(s.await("resolved", "RetentionImminent"), false)
	if events := s.events(s.name); len(events) != 1 || !events[0].Possible || events[0].Records != 900 {
		t.Errorf("the events are %+v, want a possible loss of 900", events)
	}
}

func TestVerdictPurgedRecordsDoNotCountAgainstTheSizeLimit(t *testing.T) {
	s := newScene(t, "streams-purge", 1, "retention.ms=-1", "retention.bytes=52428800")
	kilobyte := func() *kgo.Record { return &kgo.Record{Topic: s.name, Value: make([]byte, 1000)} }
	s.k.Feed(steadily, kilobyte)
	s.k.Process(s.name, s.name, func(r *kgo.Record) bool { return time.Since(r.Timestamp) > 10*steadily }) // 10 KB stay unread
	s.k.Every(time.Second, func() {
		if commits, err := s.k.Admin.FetchOffsets(t.Context(), s.name); err == nil {
			_, _ = s.k.Admin.DeleteRecords(t.Context(), commits.Offsets()) // the next turn tries again
		}
	})
	s.watchHealthy()

	for range 21 {
		batch := make([]*kgo.Record, 2000)
		for i := range batch {
			batch[i] = kilobyte()
		}
		s.k.Send(batch...)
		s.AwaitPolls(1)
	}
	s.AwaitPolls(2 * allowancePolls)
	s.AwaitMetrics("a large log with little of it used", func(m harness.Metrics) error {
		g := metricsOfGroup(m, s.name)
		return errors.Join(
			m.Between(42_000, math.MaxInt32, "kafka_topic_partition_oldest_offset", "topic="+s.name),
			g.between(0.0001, 0.0005, "retention_used_ratio"), g.status("ok"))
	})
	var topics struct {
		Items [1]struct {
			Size int64 `json:"size_bytes"`
		}
	}
	s.JSON("/api/v1/topics?topic="+s.name, &topics)
	if size := topics.Items[0].Size; size < 42e6 {
		t.Errorf("the log has %d bytes on disk, want the 42 MB that were purged", size)
	}
	s.checkQuiet()
}

func TestVerdictOldTimestampsGetOneWarningAndAreNoLoss(t *testing.T) {
	s := newScene(t, "old-timestamps", 1, "retention.ms=3600000")
	s.k.Process(s.name, s.name, func(*kgo.Record) bool { return true })
	s.k.Feed(20*time.Millisecond, func() *kgo.Record {
		return &kgo.Record{Topic: s.name, Value: []byte("record"), Timestamp: time.Now().Add(-2 * time.Hour)}
	})
	s.watch()

	for range 3 { // polls that find the commit below the log start
		s.awaitGroup(s.name, func(g groupMetrics) []error { return []error{g.between(1, math.MaxInt32, "deleted_records")} })
		s.AwaitPolls(allowancePolls / 2)
	}
	s.checkSeverity(s.await("firing", "OldTimestamps"), "warning")
	s.AwaitPolls(2 * allowancePolls)
	s.checkTold("OldTimestamps")
	s.checkLost(s.name, 0, 0)
}

func TestVerdictOldTimestampsAtFirstSightAreNoLoss(t *testing.T) {
	// With the default settings, this would be a commit a minute.
	const commitInterval = 2 * time.Second
	s := newScene(t, "expired-on-arrival", 1, "retention.ms=3600000")
	s.k.Feed(20*time.Millisecond, func() *kgo.Record {
		return &kgo.Record{Topic: s.name, Value: []byte("record"), Timestamp: time.Now().Add(-2 * time.Hour)}
	})
	member := s.k.Join(s.name, s.name).Client
	s.k.Every(steadily, func() { member.PollFetches(t.Context()) })
	harness.Eventually(t, "retention to pass a commit", func() error {
		commit, committed := committedOffsets(t, s.k, s.name).Lookup(s.name, 0)
		if !committed {
			return errors.Join(errors.New("there is no commit"), member.CommitUncommittedOffsets(t.Context()))
		}
		if start, _ := s.k.Offsets(s.name, 0); start <= commit.At {
			return fmt.Errorf("the log starts at %d, and the commit is %d", start, commit.At)
		}
		return nil
	})

	// The next commit waits for the first poll, which is thus sure to find the last one below the log start.
	s.watch()
	s.checkGroup(s.name, func(g groupMetrics) []error { return []error{g.between(1, math.MaxInt32, "deleted_records")} })
	s.k.Every(commitInterval, func() { _ = member.CommitUncommittedOffsets(t.Context()) }) // The next turn tries again.

	s.checkSeverity(s.await("firing", "OldTimestamps"), "warning")
	s.AwaitPolls(2 * allowancePolls)
	s.checkTold("OldTimestamps")
	s.checkLost(s.name, 0, 0)
}
