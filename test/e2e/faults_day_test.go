//go:build long

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

const (
	badDayPartitions  = 6
	badDayStallWindow = time.Minute
	parkedGroups      = 6   // enough for each coordinator to have one
	parkedLag         = 300 // on each partition
)

// liveGroups maps each group that is healthy throughout to its topic.
var liveGroups = map[string]string{"day-classic": "day-orders", "day-kip848": "day-orders", "day-purging": "day-purged"}

// badDay is three brokers with healthy groups, about which nothing may fire, and
// parked ones, whose alerts may not resolve.
type badDay struct {
	t     *testing.T
	k     *harness.Kafka
	w     watcher
	links *quorumLinks
	audit *faultAudit
}

func startBadDay(t *testing.T) *badDay {
	links := &quorumLinks{t: t}
	k := harness.StartKafka(t, harness.KafkaOptions{
		Size: 3,
		Properties: map[string]string{
			"auto.leader.rebalance.enable": "false",
			"min.insync.replicas":          "2",
			// Kafka's own pace: a quicker retention check trips over replicas that are catching up.
			"log.retention.check.interval.ms": "300000",
			"log.initial.task.delay.ms":       "30000",
		},
		Advertise: map[string]func(string) string{"CONTROLLER": links.relay},
	})
	for _, topic := range []string{"day-orders", "day-purged", "day-still"} {
		k.CreateTopic(topic, badDayPartitions)
	}
	for partition := range int32(badDayPartitions) {
		k.Produce("day-still", partition, 1000)
		k.DeleteRecords("day-still", partition, 1000-parkedLag)
		for i := range parkedGroups {
			k.Commit(fmt.Sprint("day-parked-", i), "day-still", partition, 1000-parkedLag)
		}
	}
	k.Traffic("day-orders", badDayPartitions, 200*time.Millisecond)
	k.Traffic("day-purged", badDayPartitions, 200*time.Millisecond)
	for range 2 {
		k.Consume("day-classic", "day-orders")
		k.Consume("day-kip848", "day-orders", kgo.ServerSideBalancer())
	}
	k.Consume("day-purging", "day-purged")
	go purgeUpToCommits(t.Context(), kadm.NewClient(k.Client()), "day-purging")

	// Built-in warnings would outlast a false recovery by five minutes; Parked does not.
	w := watchKafka(t, k, "day", fmt.Sprintf(`
poll_interval: 2s
request_timeout: 1500ms
refresh_interval: 4s
stall_window: %s
trend_window: 1m
alerting:
  group_wait: 100ms
  group_interval: 1s
  rules:
    - {name: Parked, groups: day-parked-.*, when: lag >= %d, keep_firing_for: 0s}
    - {name: ConsumerStopped, groups: day-parked-.*, keep_firing_for: 0s}
`, badDayStallWindow, badDayPartitions*parkedLag))

	d := &badDay{t: t, k: k, w: w, links: links}
	var expected []string
	for i := range parkedGroups {
		for _, rule := range []string{"Parked", "ConsumerStopped"} {
			expected = append(expected, w.hook.Await(fmt.Sprintf("firing %s day-parked-%d", rule, i)).String())
		}
	}
	d.audit = startFaultAudit(t, w, expected)
	return d
}

// purgeUpToCommits deletes what a group has read, as Kafka Streams does. A
// stale commit beside a fresh log start would then look like loss.
func purgeUpToCommits(ctx context.Context, admin *kadm.Client, group string) {
	for ctx.Err() == nil {
		turn, cancel := context.WithTimeout(ctx, 5*time.Second)
		if commits, err := admin.FetchOffsets(turn, group); err == nil && commits.Error() == nil {
			_, _ = admin.DeleteRecords(turn, commits.Offsets()) // the next turn makes up for a failure
		}
		cancel()
		time.Sleep(500 * time.Millisecond)
	}
}

// checkRecovery waits for Kafka to be whole, and gives lagwatch two polls. Then
// it waits for the consumers, so that each fault starts from a healthy cluster.
func (d *badDay) checkRecovery() {
	d.k.AwaitHealthy()
	before := d.askKafka()
	m := d.w.AwaitPolls(2)
	d.checkNumbers("two polls after recovery", m, before)

	for group := range liveGroups {
		d.w.awaitGroup(group, func(g groupMetrics) []error { return []error{g.status("ok"), g.between(0, 60, "lag_sum")} })
	}
	d.w.AwaitPolls(3)
	d.audit.checkAlerts()
}

// checkNumbers wants a complete scrape. Given what Kafka said before it, each
// moving offset must lie between that and what Kafka says now.
func (d *badDay) checkNumbers(when string, m harness.Metrics, before harness.Metrics) {
	errs := []error{m.Is(1, "lagwatch_up"), m.Is(0, "lagwatch_unknown_partitions")}
	for i := range parkedGroups {
		errs = append(errs, metricsOfGroup(m, fmt.Sprint("day-parked-", i)).is(badDayPartitions*parkedLag, "lag_sum"))
	}
	for group := range liveGroups {
		errs = append(errs, metricsOfGroup(m, group).between(0, 1e6, "lag_sum"))
	}
	if before != nil {
		after := d.askKafka()
		for _, s := range before {
			var labels []string
			for name, value := range s.Labels {
				labels = append(labels, name+"="+value)
			}
			errs = append(errs, m.Between(s.Value, after.Select(s.Name, labels...).Sum(), s.Name, labels...))
		}
	}
	if err := errors.Join(errs...); err != nil {
		d.t.Errorf("%s:\n%v", when, err)
	}
}

// askKafka returns the moving offsets, named as lagwatch exports them.
func (d *badDay) askKafka() (truth harness.Metrics) {
	add := func(name string, offset int64, labels map[string]string, partition int32) {
		labels["partition"] = strconv.Itoa(int(partition))
		truth = append(truth, harness.Series{Name: name, Labels: labels, Value: float64(offset)})
	}
	harness.Eventually(d.t, "Kafka to give every offset", func() error {
		truth = nil
		ends, err := d.k.Admin.ListEndOffsets(d.t.Context(), "day-orders", "day-purged")
		errs := []error{err, ends.Error()}
		ends.Each(func(o kadm.ListedOffset) {
			add("kafka_topic_partition_current_offset", o.Offset, map[string]string{"topic": o.Topic}, o.Partition)
		})
		for group := range liveGroups {
			commits, err := d.k.Admin.FetchOffsets(d.t.Context(), group)
			errs = append(errs, err, commits.Error())
			commits.Each(func(o kadm.OffsetResponse) {
				add("kafka_consumergroup_current_offset", o.At, map[string]string{"consumergroup": group}, o.Partition)
			})
		}
		return errors.Join(errs...)
	})
	return truth
}
