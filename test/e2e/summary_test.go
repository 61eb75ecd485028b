//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

const atSummary = "metrics: {granularity: summary}\n"

// quickRules returns a copy of a shipped rule file whose alerts are pending for seconds in place of minutes, and their names.
func quickRules(t *testing.T, name string) (path string, alerts []string) {
	t.Helper()
	rules, err := os.ReadFile("../../configs/prometheus/" + name)
	harness.Must(t, err)
	for _, match := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		alerts = append(alerts, match[1])
	}
	quick := regexp.MustCompile(`( for: \d+)m`).ReplaceAllString(string(rules), "${1}s")
	return harness.WriteFile(t, t.TempDir(), name, quick), alerts
}

func awaitValue(t *testing.T, prometheus *harness.Prometheus, query string, want float64) {
	t.Helper()
	harness.Eventually(t, query, func() error {
		series, err := prometheus.TryQuery(query)
		if err == nil && (len(series) != 1 || series.Sum() != want) {
			return fmt.Errorf("it gives %v, want %v", series, want)
		}
		return err
	})
}

func TestAtSummaryEveryConsumerAlertOfPrometheusFiresForItsFault(t *testing.T) {
	t.Parallel()
	// Each group reads a topic of its own name.
	groupOf := map[string]string{
		"KafkaDataLost": "lost", "KafkaRetentionImminent": "doomed", "KafkaRetentionRisk": "doomed",
		"KafkaOffsetOutOfRange": "ahead", "KafkaOffsetsExpiring": "stopped", "KafkaConsumerStopped": "stopped",
		"KafkaConsumerStalled": "stalled", "KafkaTransactionOpen": "blocked", "KafkaConsumerLagging": "slow",
	}
	k := harness.StartKafka(t, harness.KafkaOptions{Properties: map[string]string{"offsets.retention.minutes": "60"}})
	consumers := map[string]*harness.Consumer{}
	for _, name := range []string{"healthy", "lost", "doomed", "ahead", "stopped", "stalled", "blocked", "slow"} {
		k.CreateTopic(name, 1)
		k.Traffic(name, 1, 100*time.Millisecond)
	}
	for _, name := range []string{"healthy", "lost", "doomed", "ahead", "stopped", "stalled", "blocked"} {
		consumers[name] = k.Consume(name, name, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	w := watchKafka(t, k, "", scaledDown+atSummary)
	rules, alerts := quickRules(t, "alerts.yml")
	prometheus := harness.StartPrometheus(t, w.Address, rules)
	awaitValue(t, prometheus, `count(kafka_consumergroup_status{status="ok"})`, float64(len(consumers)))

	for _, name := range []string{"lost", "doomed", "ahead", "stopped", "stalled"} {
		consumers[name].Leave()
	}
	k.Join("stalled", "stalled")
	k.Configure("doomed", "retention.ms=20000")
	k.Commit("ahead", "ahead", 0, 1_000_000)
	openTransaction(t, k, "blocked", 1)
	asked := 0
	k.Process("slow", "slow", func(*kgo.Record) bool { // It does one record a turn, which is half of the input.
		asked++
		return asked%2 == 1
	})
	const lostRecords = 10
	loseOnce(t, k, "lost", lostRecords)
	awaitValue(t, prometheus, `kafka_consumergroup_status{consumergroup="lost", status="losing_data"}`, 1)
	k.Consume("lost", "lost")
	awaitValue(t, prometheus, `kafka_consumergroup_status{consumergroup="lost", status="ok"}`, 1)

	// The counter has had one value since it appeared, and the group is well, so only the time of the loss can fire the alert.
	awaitValue(t, prometheus, `kafka_consumergroup_lost_records_total{consumergroup="lost"}`, lostRecords)
	awaitValue(t, prometheus, `changes(kafka_consumergroup_lost_records_total{consumergroup="lost"}[15m])`, 0)
	for _, alert := range alerts {
		awaitValue(t, prometheus, fmt.Sprintf(`ALERTS{alertname=%q, alertstate="firing", consumergroup=%q}`, alert, groupOf[alert]), 1)
	}
	if others := prometheus.Query(`count_over_time(ALERTS{consumergroup="healthy"}[15m])`); len(others) > 0 {
		t.Errorf("the healthy group had the alerts %v", others)
	}
	harness.Must(t, w.Metrics().Where("consumergroup=healthy").Absent("kafka_consumergroup_backlog_records"))

	shown := strings.NewReplacer("$cluster", ".+", "$group", "lost", "$team", ".*", "$__range_s", "900", "$__range", "15m")
	for _, panel := range readDashboard(t, "../../grafana/dashboards/lagwatch-overview.json").Panels {
		if panel.Type == "stat" && panel.Title == "Records lost" {
			awaitValue(t, prometheus, shown.Replace(panel.Targets[0].Expr), lostRecords)
			return
		}
	}
	t.Error("the overview has no count of the records lost")
}

// loseOnce deletes the first records that a stopped group has not read, on the topic of its name.
func loseOnce(t *testing.T, k *harness.Kafka, name string, records int64) {
	t.Helper()
	commits, err := k.Admin.FetchOffsets(t.Context(), name)
	harness.Must(t, err)
	k.Produce(name, 0, int(records))
	k.DeleteRecords(name, 0, commits[name][0].At+records)
}

func TestAtSummaryAMassLossStaysWithinTheStatedSeries(t *testing.T) {
	t.Parallel()
	const name, groups, partitions = "summary-mass", 30, 100
	k := harness.SharedKafka(t)
	k.CreateTopic(name, partitions)
	commits := kadm.Offsets{}
	for partition := range int32(partitions) {
		commits.AddOffset(name, partition, 0, -1)
	}
	for i := range groups {
		harness.Must(t, k.Admin.CommitAllOffsets(t.Context(), fmt.Sprint(name, "-", i), commits))
	}
	prometheus := harness.StartPrometheus(t, watchKafka(t, k, name, scaledDown+atSummary).Address)

	k.Traffic(name, partitions, time.Second)
	awaitValue(t, prometheus, `count(kafka_consumergroup_status{status="stopped"})`, groups)
	for partition := range int32(partitions) {
		k.DeleteRecords(name, partition, 2)
	}
	awaitValue(t, prometheus, `sum(kafka_consumergroup_lost_records_total)`, 2*groups*partitions)

	// This counts the series that have ended too, since Prometheus keeps those.
	stored := prometheus.Query(`count(last_over_time({__name__=~"kafka_.+"}[15m]))`).Sum()
	const limit = 2 + 5 + (33+23)*groups // docs/metrics.md states these.
	if t.Logf("%v series, where the limit is %d", stored, limit); stored > limit {
		t.Error("that is too many")
	}
}

func TestAtSummaryEveryDashboardQueryReturnsDataOnTheDemo(t *testing.T) {
	t.Parallel()
	demo := harness.StartDemo(t).AwaitReady()
	broker := regexp.MustCompile(`--bootstrap-server (\S+)`).FindStringSubmatch(demo.Logs())[1]
	const likeTheDemo = "poll_interval: 1s\nrefresh_interval: 2s\nstall_window: 15s\ntrend_window: 15s\n"
	daemon := harness.StartLagwatch(t, likeTheDemo+atSummary, "--bootstrap-server", broker, "--webhook-url", harness.StartReceiver(t).URL)
	dashboardQueriesReturnData(t, harness.StartPrometheus(t, daemon.AwaitReady().Address))
}
