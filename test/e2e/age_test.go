//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/test/harness"
)

// ageSince checks lag_seconds against a record's time, within a hundredth.
func (g groupMetrics) ageSince(written time.Time) error {
	age := time.Since(written).Seconds()
	return g.between(0.99*age, 1.01*age, "lag_seconds")
}

func ageIsRightFromAColdStart(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("cold", 1, "retention.ms=3600000")
	now := time.Now()
	burst := now.Add(-45 * time.Minute)
	k.ProduceAt("cold", 0, 100, now.Add(-55*time.Minute))
	for i := range 50 {
		k.ProduceAt("cold", 0, 200, burst.Add(time.Duration(i-25)*100*time.Millisecond))
	}
	for minutes := 44; minutes > 0; minutes-- {
		k.ProduceAt("cold", 0, 1, now.Add(-time.Duration(minutes)*time.Minute))
	}
	k.Commit("cold-behind", "cold", 0, 5150)
	k.Commit("cold-done", "cold", 0, 10144)

	w := watchKafka(t, k, "cold", "poll_interval: 1h") // so that the first report is the only one
	w.checkGroup("cold-behind", func(g groupMetrics) []error {
		left := time.Until(burst.Add(time.Hour)).Seconds()
		return []error{
			g.ageSince(burst),
			g.between(left-30, left+30, "retention_headroom_seconds"),
			g.between(0.74, 0.77, "retention_used_ratio"),
		}
	})
	w.checkGroup("cold-done", func(g groupMetrics) []error {
		return []error{g.is(0, "lag_seconds"), g.absent("retention_headroom_seconds")}
	})
}

func TestResetToEarliestIsOneRewind(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	k.CreateTopic("rewind", 3, "retention.ms=36000000")
	written := time.Now().Add(-2 * time.Hour)
	for partition := range int32(3) {
		k.ProduceAt("rewind", partition, 50, written)
		k.Produce("rewind", partition, 50)
		k.Commit("rewind", "rewind", partition, 100)
	}
	w := watchKafka(t, k, "rewind", quickly)
	w.checkGroup("rewind", func(g groupMetrics) []error { return []error{g.is(0, "lag_seconds"), g.is(0, "rewinds_total")} })

	k.Tool(harness.ConsumerGroups, "--group", "rewind", "--topic", "rewind", "--reset-offsets", "--to-earliest", "--execute")
	w.AwaitPolls(4)
	w.awaitGroup("rewind", func(g groupMetrics) []error {
		return []error{
			g.is(1, "rewinds_total"), g.is(300, "lag_sum"), g.is(0, "lost_records_total"),
			g.ageSince(written), g.between(0.19, 0.21, "retention_used_ratio"),
		}
	})
	if diff := cmp.Diff([]watchedEvent{{Group: "rewind", Kind: "rewind", Records: 300}}, w.events("rewind")); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}

func recreatedTopicIsOutOfRange(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("reborn", 1)
	written := time.Now().Add(-3 * time.Hour)
	k.ProduceAt("reborn", 0, 1000, written)
	k.Commit("reborn", "reborn", 0, 5)
	w := watchKafka(t, k, "reborn", quickly)
	w.awaitGroup("reborn", func(g groupMetrics) []error { return []error{g.ageSince(written)} })

	// Paused, lagwatch never sees the topic missing: only its id tells the two apart.
	w.Freeze()
	k.DeleteTopic("reborn")
	harness.Eventually(t, "the deletion to drop the commit", func() error { return commitsAreGone(t, k, "reborn") })
	k.CreateTopic("reborn", 1)
	written = time.Now().Add(-time.Hour)
	k.ProduceAt("reborn", 0, 10, written)
	k.Commit("reborn", "reborn", 0, 1_000_000)
	w.Thaw()
	w.awaitGroup("reborn", func(g groupMetrics) []error {
		return []error{g.status("out_of_range"), g.is(0, "lag"), g.is(0, "lost_records_total")}
	})

	k.Commit("reborn", "reborn", 0, 5)
	w.awaitGroup("reborn", func(g groupMetrics) []error { return []error{g.is(5, "lag"), g.ageSince(written)} })
	w.checkNoAlert("DataLost")
}

// Until the next retention check, minutes away by default, a purge leaves whole
// segments below the log start. Kafka answers "no match" for any time that falls
// in one, though later records exist. Streams keeps its repartition topics so.
func TestAgeIsRightAboveSegmentsThatAwaitDeletion(t *testing.T) {
	t.Parallel()
	k := harness.StartKafka(t, harness.KafkaOptions{Properties: map[string]string{
		"log.retention.check.interval.ms": "3600000",
		"log.initial.task.delay.ms":       "3600000",
	}})
	k.CreateTopic("swept", 1, "segment.ms=60000")
	stamps := make([]time.Time, 30)
	for batch := range stamps {
		stamps[batch] = time.Now().Add(time.Duration(batch-30) * 10 * time.Minute)
		k.ProduceAt("swept", 0, 10, stamps[batch])
	}
	k.DeleteRecords("swept", 0, 200)
	first, err := k.Admin.ListOffsetsAfterMilli(t.Context(), 0, "swept")
	harness.Must(t, err)
	if got := first["swept"][0]; got.Timestamp != -1 {
		t.Fatalf("Kafka found %+v, so this test no longer shows a false \"no match\"", got)
	}
	k.Commit("swept-at-start", "swept", 0, 200)
	k.Commit("swept-further", "swept", 0, 255)

	w := watchKafka(t, k, "swept", "poll_interval: 2s")
	w.AwaitPolls(3)
	w.checkGroup("swept-at-start", func(g groupMetrics) []error { return []error{g.ageSince(stamps[20])} })
	w.checkGroup("swept-further", func(g groupMetrics) []error { return []error{g.ageSince(stamps[25])} })
}
