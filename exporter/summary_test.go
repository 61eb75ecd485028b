package exporter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/exporter/exportertest"
)

func summaryOf(t failer, report *health.Report) exportertest.Scrape {
	t.Helper()
	return parsed(t, exporting(Options{Granularity: Summary}, report)).Kafka()
}

// familiesIn counts the series of each family, without the prefix kafka_.
func familiesIn(scrape exportertest.Scrape) map[string]int {
	counts := map[string]int{}
	for key := range scrape {
		name, _, _ := strings.Cut(key, "{")
		counts[strings.TrimPrefix(name, "kafka_")]++
	}
	return counts
}

// shop has two groups, each on a topic of its own with twelve partitions.
type shop struct {
	*lagtest.Cluster
	orders, clicks   *lagtest.Topic
	billing, metrics *lagtest.Group
}

func newShop() *shop {
	s := &shop{Cluster: lagtest.New()}
	s.orders, s.clicks = s.Topic("orders", 12), s.Topic("clicks", 12)
	s.orders.Retention.Time, s.clicks.Retention.Time = logs.Some(24*time.Hour), logs.Some(24*time.Hour)
	s.billing, s.metrics = s.Group("billing").Join(s.orders), s.Group("metrics").Join(s.clicks)
	s.runWithBillingStuckOn(time.Hour)
	return s
}

func (s *shop) runWithBillingStuckOn(d time.Duration, stuck ...int) *health.Report {
	return s.Run(d, func() {
		for partition := range s.orders.Partitions {
			s.orders.Produce(partition, 10)
			s.clicks.Produce(partition, 10)
			if !slices.Contains(stuck, partition) {
				s.billing.Commit(s.orders, partition, s.orders.Partitions[partition].End-1)
			}
		}
		s.metrics.CatchUp(s.clicks)
	})
}

func TestSummaryOfAHealthyClusterHasThreeSeriesAGroup(t *testing.T) {
	want := map[string]int{
		"brokers": 1, "under_replicated_partitions": 1,
		"consumergroup_lag_sum": 2, "consumergroup_lag_seconds": 2, "consumergroup_status": 2,
	}
	if diff := cmp.Diff(want, familiesIn(summaryOf(t, newShop().Poll()))); diff != "" {
		t.Error(diff)
	}
}

func TestSummaryHasTheDetailsOfOnlyTheGroupInTrouble(t *testing.T) {
	report := newShop().runWithBillingStuckOn(15*time.Minute, 7)
	summary, whole := summaryOf(t, report), parsed(t, exporting(Options{}, report)).Kafka()

	if healthy := summary.With(`"metrics"`); len(healthy) != 3 || len(summary.With(`topic="clicks"`)) != 2 {
		t.Errorf("the healthy group and its topic have details: %v", summary)
	}
	want := whole.With(`"billing"`)
	maps.DeleteFunc(want, func(key string, value float64) bool {
		isOtherPartition := strings.Contains(key, "partition=") && !strings.Contains(key, `partition="7"`)
		return isOtherPartition || strings.Contains(key, "_total{") && value == 0
	})
	if diff := cmp.Diff(want, summary.With(`"billing"`)); diff != "" {
		t.Error(diff)
	}
	wantOfTopic := map[string]int{
		"topic_partitions": 1, "topic_retention_seconds": 1, "topic_retention_window_seconds": 1, "topic_size_bytes": 1,
		"topic_partition_current_offset": 1, "topic_partition_oldest_offset": 1,
	}
	if diff := cmp.Diff(wantOfTopic, familiesIn(summary.With("kafka_topic_"))); diff != "" {
		t.Error(diff)
	}
}

func TestSummaryKeepsToTheSamePartitionsWhileWorseOnesComeAndGo(t *testing.T) {
	s := newShop()
	s.runWithBillingStuckOn(time.Minute, 11)
	for range 3 {
		summary := summaryOf(t, s.runWithBillingStuckOn(15*time.Minute, 2, 3, 4, 5, 6, 9, 11))
		var got []string
		for key := range summary.With("kafka_consumergroup_lag{") {
			_, partition, _ := strings.Cut(key, `partition="`)
			got = append(got, partition[:1])
		}
		if slices.Sort(got); !slices.Equal(got, []string{"2", "3", "4", "5", "6"}) {
			t.Fatalf("the partitions are %v", got)
		}
	}
}

func TestSummaryKeepsTheCountOfALossAfterTheGroupIsWell(t *testing.T) {
	s := newShop()
	s.runWithBillingStuckOn(15*time.Minute, 0)
	s.orders.DeleteBefore(0, s.billing.Committed(s.orders, 0)+40)
	s.runWithBillingStuckOn(time.Minute, 0)
	summary := summaryOf(t, s.runWithBillingStuckOn(time.Hour))

	lost := exportertest.Key("kafka_consumergroup_lost_records_total", "kafka_cluster", "default", "consumergroup", "billing", "topic", "orders")
	if diff := cmp.Diff(exportertest.Scrape{lost: 40}, summary.With("lost_records_total")); diff != "" {
		t.Error(diff)
	}
	if details := summary.With("backlog_records"); len(details) > 0 {
		t.Errorf("a group that is well has %v", details)
	}
}

func TestSummaryHasNoDetailsOfADormantGroup(t *testing.T) {
	want := map[string]int{
		"brokers": 1, "under_replicated_partitions": 1, "consumergroup_lag_sum": 1, "consumergroup_lag_seconds": 1, "consumergroup_status": 1,
		"consumergroup_dormant": 1, "consumergroup_lost_records_total": 1, "consumergroup_offset_expiry_seconds": 1,
		"consumergroup_last_loss_timestamp_seconds": 1,
	}
	if diff := cmp.Diff(want, familiesIn(summaryOf(t, billing().PollNow()))); diff != "" {
		t.Error(diff)
	}
}

// The limits are those that docs/metrics.md states.
func TestSummaryIsPartOfTheWholeAndStaysWithinItsLimits(t *testing.T) {
	const perGroup, perGroupAndTopic, perTopic, perCluster = 33, 23, 5, 2
	rapid.Check(t, func(t *rapid.T) {
		cluster, pairs := lagtest.New(), 0
		var topics []*lagtest.Topic
		for i := range rapid.IntRange(1, 3).Draw(t, "topics") {
			topics = append(topics, cluster.Topic(fmt.Sprint("topic-", i), rapid.IntRange(1, 40).Draw(t, "partitions")))
			topics[i].Retention.Time = logs.Some(time.Duration(rapid.IntRange(10, 90).Draw(t, "retention")) * time.Minute)
		}
		groups := rapid.IntRange(1, 4).Draw(t, "groups")
		for i := range groups {
			read := topics[:rapid.IntRange(1, len(topics)).Draw(t, "read")]
			group := cluster.Group(fmt.Sprint("group-", i)).Join(read...)
			for _, topic := range read {
				group.CatchUp(topic)
				pairs++
			}
		}
		report := cluster.Run(time.Duration(rapid.IntRange(1, 30).Draw(t, "minutes"))*time.Minute, func() {
			for _, topic := range topics {
				for partition := range topic.Partitions {
					topic.Produce(partition, 5)
				}
				topic.ApplyRetention()
			}
		})

		summary, whole := summaryOf(t, report), parsed(t, exporting(Options{}, report)).Kafka()
		for key, value := range summary {
			if inWhole, found := whole[key]; !found || inWhole != value {
				t.Fatalf("%s is %v, and by partition %v (present: %v)", key, value, inWhole, found)
			}
		}
		if limit := perCluster + perTopic*len(topics) + perGroup*groups + perGroupAndTopic*pairs; len(summary) > limit {
			t.Fatalf("%d series, and the limit is %d", len(summary), limit)
		}
		for granularity, scrape := range map[Granularity]exportertest.Scrape{Summary: summary, ByPartition: whole} {
			if counted := CountSeries(report, Options{Granularity: granularity}); counted != len(scrape) {
				t.Fatalf("%d series were counted at %s, and %d scraped", counted, granularity, len(scrape))
			}
		}
	})
}

// The dashboards take a counter that appears after its group's status for a new loss.
func TestAnOldLossAppearsWithItsGroupAfterARestart(t *testing.T) {
	for name, down := range map[string]error{"with Kafka up": nil, "with Kafka down": errors.New("down")} {
		cluster := billing()
		cluster.Poll()
		cluster.Restart()
		cluster.Down = down
		families := familiesIn(summaryOf(t, cluster.Poll()))
		if families["consumergroup_status"] != families["consumergroup_lost_records_total"] {
			t.Errorf("%s, the first scrape has %v", name, families)
		}
	}
}

func TestLagwatchsOwnFamiliesAreTheSameAtEveryGranularity(t *testing.T) {
	report := newShop().Poll()
	own := func(granularity Granularity) map[string]int {
		return familiesIn(parsed(t, exporting(Options{Granularity: granularity}, report)).With("lagwatch_"))
	}
	for _, granularity := range Granularities() {
		if diff := cmp.Diff(own(ByPartition), own(granularity)); diff != "" {
			t.Errorf("at %s: %s", granularity, diff)
		}
	}
}
