//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// offsetRow is a line of kafka-consumer-groups --describe, where "-" is unknown.
type offsetRow struct{ Committed, End, Lag, Member, Host, Client string }

// offsetRows are keyed by "group topic partition".
type offsetRows map[string]offsetRow

func rowsFromKafkasTool(k *harness.Kafka, groups []string) offsetRows {
	rows := offsetRows{}
	for line := range strings.Lines(k.Tool(harness.ConsumerGroups, withGroups(groups, "--describe")...)) {
		if f := strings.Fields(line); len(f) == 9 && f[0] != "GROUP" {
			rows[strings.Join(f[:3], " ")] = offsetRow{f[3], f[4], f[5], f[6], f[7], f[8]}
		}
	}
	return rows
}

func rowsFromDescribe(t *testing.T, k *harness.Kafka, groups []string) offsetRows {
	t.Helper()
	result := harness.RunLagwatch(t, withGroups(groups, "describe", "--output", "json", "--bootstrap-server", k.Bootstrap())...)
	harness.Must(t, result.Err())
	var objects []map[string]json.RawMessage
	harness.Must(t, json.Unmarshal([]byte(result.Stdout), &objects))
	rows := offsetRows{}
	for _, object := range objects {
		cell := func(name string) string {
			return strings.Trim(strings.Replace(string(object[name]), "null", "-", 1), `"`)
		}
		rows[cell("group")+" "+cell("topic")+" "+cell("partition")] = offsetRow{
			cell("committed_offset"), cell("log_end_offset"), cell("lag"), cell("consumer_id"), cell("host"), cell("client_id"),
		}
	}
	return rows
}

func withGroups(groups []string, args ...string) []string {
	for _, group := range groups {
		args = append(args, "--group", group)
	}
	return args
}

// matchMetrics reports each number of the rows that the metrics do not have.
func (rows offsetRows) matchMetrics(m harness.Metrics) error {
	var errs []error
	for key, row := range rows {
		f := strings.Fields(key)
		labels := []string{"consumergroup=" + f[0], "topic=" + f[1], "partition=" + f[2]}
		match := func(cell, family string, labels []string) error {
			if number, err := strconv.ParseFloat(cell, 64); err == nil {
				return m.Is(number, family, labels...)
			}
			return m.Absent(family, labels...)
		}
		errs = append(errs,
			match(row.Committed, "kafka_consumergroup_current_offset", labels),
			match(row.Lag, "kafka_consumergroup_lag", labels),
			match(row.End, "kafka_topic_partition_current_offset", labels[1:]))
	}
	return errors.Join(errs...)
}

// awaitStable waits until the group has that many members and has stopped rebalancing.
func (w watcher) awaitStable(group string, members float64) {
	w.t.Helper()
	w.awaitGroup(group, func(g groupMetrics) []error {
		return []error{g.is(members, "members"), g.is(1, "info", "state=Stable")}
	})
}

// startMixOfGroups leaves one group of each kind at rest, and returns their names.
func startMixOfGroups(k *harness.Kafka, w watcher) []string {
	k.CreateTopic("rows.a", 4)
	k.CreateTopic("rows.b", 1)
	for partition := range int32(4) {
		k.Produce("rows.a", partition, 100*int(partition)) // the first stays empty
	}
	k.Produce("rows.b", 0, 500)

	k.Commit("rows-assigned", "rows.a", 2, 17)
	k.Commit("rows-overtaken", "rows.b", 0, 40)
	k.DeleteRecords("rows.b", 0, 100)
	k.Commit("rows-stuck", "rows.a", 3, 120)
	k.Commit("rows-stuck", "rows.b", 0, 450) // a topic that it no longer reads
	k.Join("rows-stuck", "rows.a", kgo.InstanceID("static"))

	left := k.Consume("rows-left", "rows.b")
	w.awaitGroup("rows-left", func(g groupMetrics) []error { return []error{g.is(0, "lag")} })
	left.Leave()
	k.Produce("rows.b", 0, 500)

	live := map[string][]kgo.Opt{"rows-eager": {kgo.Balancers(kgo.RangeBalancer())}, "rows-cooperative": nil}
	if k.Version == harness.Kafka4 {
		live["rows-kip848"] = []kgo.Opt{kgo.ServerSideBalancer()}
	}
	groups := []string{"rows-assigned", "rows-overtaken", "rows-stuck", "rows-left"}
	for group, options := range live {
		for member := range 2 {
			k.Consume(group, "rows.a", append(options, kgo.ClientID(fmt.Sprint("worker-", member)), kgo.ConsumeTopics("rows.a", "rows.b"))...)
		}
		groups = append(groups, group)
	}
	for group := range live {
		w.awaitStable(group, 2)
		w.awaitGroup(group, func(g groupMetrics) []error {
			return []error{g.is(600, "current_offset_sum", "topic=rows.a"), g.is(1000, "current_offset_sum", "topic=rows.b")}
		})
	}
	return groups
}

// awaitRowsOfKafkasTool returns the tool's rows once describe has the same. A
// cooperative rebalance pauses between its rounds, so the first try may be early.
func awaitRowsOfKafkasTool(t *testing.T, k *harness.Kafka, groups ...string) (rows offsetRows) {
	t.Helper()
	harness.Eventually(t, "describe to agree with kafka-consumer-groups", func() error {
		rows = rowsFromKafkasTool(k, groups)
		if diff := cmp.Diff(rows, rowsFromDescribe(t, k, groups)); diff != "" {
			return fmt.Errorf("(-Kafka +ours)\n%s", diff)
		}
		return nil
	})
	return rows
}

func everyRowEqualsKafkasOwnTool(t *testing.T, k *harness.Kafka) {
	w := watchKafka(t, k, "rows", quickly)
	groups := startMixOfGroups(k, w)
	rows := awaitRowsOfKafkasTool(t, k, groups...)
	if want := 8 + 5*(len(groups)-4); len(rows) != want {
		t.Fatalf("Kafka's tool printed %d rows, want %d: %v", len(rows), want, rows)
	}
	harness.Must(t, rows.matchMetrics(w.AwaitPolls(2)))
	harness.Must(t, rows.matchMetrics(harness.StartPrometheus(t, w.Address).Query(`{__name__=~"kafka_.*"}`)))
	checkWithPromtool(t, w.Get("/metrics"))
}

// checkWithPromtool allows complaints only about the names that are kafka_exporter's.
func checkWithPromtool(t *testing.T, scrape string) {
	t.Helper()
	file := harness.WriteFile(t, t.TempDir(), "metrics", scrape)
	result := harness.Run(t, "sh", "-c", `"$0" check metrics <"$1"`, harness.Need(t, "promtool", "prometheus"), file)
	const lintProblems = 3
	if result.Code != lintProblems {
		harness.Must(t, result.Err())
	}
	for line := range strings.Lines(result.Stdout + result.Stderr) {
		family, _, _ := strings.Cut(line, " ")
		if family != "kafka_consumergroup_lag_sum" && family != "kafka_consumergroup_current_offset_sum" {
			t.Errorf("promtool: %s", line)
		}
	}
}
