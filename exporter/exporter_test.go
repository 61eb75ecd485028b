package exporter

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"pgregory.net/rapid"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/exporter/exportertest"
)

// failer is what testing.TB and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func exporting(options Options, reports ...*health.Report) *Exporter {
	e := New("1.2.3", reports[0].Shard)
	var names []string
	for _, report := range reports {
		names = append(names, report.Cluster)
	}
	e.Configure(options, names, 15*time.Second)
	for _, report := range reports {
		e.Publish(report, time.Now(), []Requests{{"Metadata", 5, 1}})
	}
	return e
}

func parsed(t failer, e *Exporter) exportertest.Scrape {
	t.Helper()
	scrape, err := exportertest.Parse(get(e, "").Body)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return scrape
}

// billing is a stopped group, half an hour behind on a topic that keeps an hour.
func billing() *lagtest.Cluster {
	cluster := lagtest.New()
	orders := cluster.Topic("orders", 1)
	orders.Retention.Time, orders.Retention.Bytes = logs.Some(time.Hour), logs.Some(int64(1<<30))
	orders.Produce(0, 500)
	orders.DeleteBefore(0, 100)
	cluster.Group("billing").Commit(orders, 0, 40)
	cluster.Advance(30*time.Minute + 500*time.Millisecond)
	return cluster
}

func TestTextOfAGroupThatLostData(t *testing.T) {
	const (
		topic     = `{kafka_cluster="default",topic="orders"`
		partition = topic + `,partition="0"} `
		group     = `{kafka_cluster="default",consumergroup="billing"`
		both      = group + `,topic="orders"`
	)
	report := billing().PollNow()
	want := []string{
		`kafka_brokers{kafka_cluster="default"} 3`,
		`kafka_broker_info{kafka_cluster="default",id="0",address="kafka-0:9092"} 1`,
		`kafka_broker_info{kafka_cluster="default",id="1",address="kafka-1:9092"} 1`,
		`kafka_broker_info{kafka_cluster="default",id="2",address="kafka-2:9092"} 1`,
		`kafka_topic_partitions` + topic + `} 1`,
		`kafka_topic_partition_current_offset` + partition + `500`,
		`kafka_topic_partition_oldest_offset` + partition + `100`,
		`kafka_topic_partition_leader` + partition + `0`,
		`kafka_topic_partition_replicas` + partition + `2`,
		`kafka_topic_partition_in_sync_replica` + partition + `2`,
		`kafka_topic_partition_leader_is_preferred` + partition + `1`,
		`kafka_topic_partition_under_replicated_partition` + partition + `0`,
		`kafka_consumergroup_members` + group + `} 0`,
		`kafka_consumergroup_current_offset_sum` + both + `} 40`,
		`kafka_consumergroup_lag_sum` + both + `} 460`,
		`kafka_consumergroup_current_offset` + both + `,partition="0"} 40`,
		`kafka_consumergroup_lag` + both + `,partition="0"} 460`,
		`kafka_consumergroup_lag_seconds` + both + `} 1800.5`,
		`kafka_consumergroup_backlog_records` + both + `} 400`,
		`kafka_consumergroup_deleted_records` + both + `} 60`,
		`kafka_consumergroup_lost_records_total` + both + `} 60`,
		`kafka_consumergroup_last_loss_timestamp_seconds` + both + `} ` + strconv.FormatInt(report.Time.Unix(), 10),
		`kafka_consumergroup_retention_headroom_seconds` + both + `} 1799.5`,
		`kafka_consumergroup_retention_used_ratio` + both + `} 0.500139`,
		`kafka_consumergroup_uncommitted_partitions` + both + `} 0`,
		`kafka_consumergroup_rewinds_total` + both + `} 0`,
		`kafka_consumergroup_late_seconds_total` + both + `} 0`,
		`kafka_consumergroup_cause` + both + `,cause="no_members"} 1`,
		`kafka_consumergroup_condition` + both + `,status="losing_data"} 1`,
		`kafka_consumergroup_condition` + both + `,status="at_risk"} 1`,
		`kafka_consumergroup_partition_status` + both + `,partition="0",status="unknown"} 1`,
		`kafka_consumergroup_status` + group + `,status="losing_data"} 1`,
		`kafka_consumergroup_info` + group + `,state="Empty",protocol="classic"} 1`,
		`kafka_consumergroup_dormant` + group + `} 1`,
		`kafka_consumergroup_offset_expiry_seconds` + group + `} 604800`,
		`kafka_consumergroup_rebalances_total` + group + `} 0`,
		`kafka_under_replicated_partitions{kafka_cluster="default"} 0`,
		`kafka_topic_retention_seconds` + topic + `} 3600`,
		`kafka_topic_retention_bytes` + topic + `} 1073741824`,
		`kafka_topic_size_bytes` + topic + `} 40000`,
	}
	lines := strings.Split(get(exporting(Options{}, report), "").Body.String(), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "kafka_") })
	if diff := cmp.Diff(want, lines); diff != "" {
		t.Error(diff)
	}
}

func TestLinterObjectsOnlyToInheritedNames(t *testing.T) {
	problems, err := promlint.New(get(exporting(Options{}, billing().PollNow()), "").Body).Lint()
	if err != nil {
		t.Fatal(err)
	}
	for _, problem := range problems {
		if problem.Metric != "kafka_consumergroup_lag_sum" && problem.Metric != "kafka_consumergroup_current_offset_sum" {
			t.Errorf("%s: %s", problem.Metric, problem.Text)
		}
	}
}

func TestUnknownValuesHaveNoSeries(t *testing.T) {
	cluster := lagtest.New()
	orders := cluster.Topic("orders", 2)
	orders.Produce(0, 10)
	cluster.Group("billing").Commit(orders, 0, 4).Commit(orders, 1, 0)
	orders.Partitions[1].Unread = true
	report := cluster.Poll()
	report.Topics[0].Partitions[1] = logs.Log{Leader: logs.NoLeader}

	scrape := parsed(t, exporting(Options{}, report))
	want := exportertest.Scrape{`kafka_consumergroup_current_offset{consumergroup="billing",kafka_cluster="default",partition="1",topic="orders"}`: 0}
	if diff := cmp.Diff(want, scrape.With(`partition="1"`)); diff != "" {
		t.Error(diff)
	}
	for family, count := range map[string]int{"_lag{": 1, "_lag_sum{": 0, "_lag_seconds{": 0, "_backlog_records{": 0, "topic_size_bytes{": 0} {
		if got := scrape.With(family); len(got) != count {
			t.Errorf("want %d of %s, got %v", count, family, got)
		}
	}
}

func TestFailedPollLeavesNoStaleNumber(t *testing.T) {
	cluster := billing()
	good := cluster.PollNow()
	e := exporting(Options{}, good)
	cluster.Down = errors.New("down")
	e.Publish(cluster.Poll(), time.Now(), nil)

	scrape := parsed(t, e)
	want := exportertest.Scrape{
		`kafka_consumergroup_status{consumergroup="billing",kafka_cluster="default",status="unknown"}`:                    1,
		`kafka_consumergroup_dormant{consumergroup="billing",kafka_cluster="default"}`:                                    1,
		`kafka_consumergroup_lost_records_total{consumergroup="billing",kafka_cluster="default",topic="orders"}`:          60,
		`kafka_consumergroup_last_loss_timestamp_seconds{consumergroup="billing",kafka_cluster="default",topic="orders"}`: float64(good.Time.Unix()),
		`kafka_consumergroup_rewinds_total{consumergroup="billing",kafka_cluster="default",topic="orders"}`:               0,
		`kafka_consumergroup_late_seconds_total{consumergroup="billing",kafka_cluster="default",topic="orders"}`:          0,
		`kafka_consumergroup_rebalances_total{consumergroup="billing",kafka_cluster="default"}`:                           0,
	}
	if diff := cmp.Diff(want, scrape.Kafka()); diff != "" {
		t.Error(diff)
	}
	for family, want := range map[string]float64{
		"lagwatch_up": 0, "lagwatch_polls_total": 2, "lagwatch_poll_failures_total": 1, "lagwatch_series": 7,
		"lagwatch_last_poll_timestamp_seconds": float64(good.Time.UnixMilli()) / 1e3,
	} {
		if got, ok := scrape[exportertest.Key(family, "kafka_cluster", "default")]; !ok || got != want {
			t.Errorf("%s is %v (present: %v), want %v", family, got, ok, want)
		}
	}
}

func TestTopicGranularityDropsOnlyPartitionSeries(t *testing.T) {
	report := billing().PollNow()
	want := parsed(t, exporting(Options{}, report)).Kafka()
	maps.DeleteFunc(want, func(key string, _ float64) bool { return strings.Contains(key, "partition=") })
	if diff := cmp.Diff(want, parsed(t, exporting(Options{Granularity: ByTopic}, report)).Kafka()); diff != "" {
		t.Error(diff)
	}
}

func TestRemovedClusterLosesItsSeriesAtOnce(t *testing.T) {
	other := billing()
	other.Name = "other"
	e := exporting(Options{}, billing().PollNow(), other.PollNow())
	before := parsed(t, e)
	e.Configure(Options{}, []string{"new", "default"}, time.Second)
	e.Publish(other.Poll(), time.Now(), nil)

	after := parsed(t, e)
	if left := after.With(`"other"`); len(left) > 0 {
		t.Errorf("still exported: %v", left)
	}
	if diff := cmp.Diff(before.Kafka().With(`"default"`), after.Kafka()); diff != "" {
		t.Error(diff)
	}
	if up, ok := after[`lagwatch_up{kafka_cluster="new"}`]; !ok || up != 0 {
		t.Error("a cluster that has not been polled must be down")
	}
}

// drawCluster makes up a cluster with awkward names, and returns the lag series it must have.
func drawCluster(t *rapid.T, name string) (*lagtest.Cluster, exportertest.Scrape) {
	cluster, want := lagtest.New(), exportertest.Scrape{}
	cluster.Name = name
	for _, topicName := range rapid.SliceOfNDistinct(names(), 0, 4, rapid.ID).Draw(t, "topics") {
		topic := cluster.Topic(topicName, rapid.IntRange(1, 12).Draw(t, "partitions"))
		end := rapid.Int64Range(0, 1<<49).Draw(t, "end")
		for partition := range topic.Partitions {
			topic.Produce(partition, end)
		}
		for _, group := range rapid.SliceOfNDistinct(names(), 0, 4, rapid.ID).Draw(t, "groups") {
			commit := rapid.Int64Range(0, 1<<49).Draw(t, "commit")
			cluster.Group(group).Commit(topic, 0, commit)
			want[exportertest.Key("kafka_consumergroup_lag", "kafka_cluster", name, "consumergroup", group, "topic", topicName, "partition", "0")] = float64(max(0, end-commit))
		}
	}
	return cluster, want
}

func names() *rapid.Generator[string] {
	return rapid.OneOf(
		rapid.StringOfN(rapid.RuneFrom([]rune("ab.\\\"\n\r\t n{},=#\x00한")), 1, 8, -1),
		rapid.StringN(1, 20, -1),
		rapid.SampledFrom([]string{"a.b", "a_b"}),
		rapid.Just(strings.Repeat(`long\`, labelsBytes/4)),
	)
}

func TestAnyReportParsesBackToItsNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var reports []*health.Report
		want := exportertest.Scrape{}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", `b"\`, "c\n"}), 1, 3, rapid.ID).Draw(t, "clusters") {
			cluster, lags := drawCluster(t, name)
			reports = append(reports, cluster.Poll())
			maps.Copy(want, lags)
		}
		text := gunzipOneMember(t, get(exporting(Options{}, reports...), "gzip").Body.Bytes())
		scrape, err := exportertest.Parse(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, scrape.With("kafka_consumergroup_lag{")); diff != "" {
			t.Fatal(diff)
		}
		for key, value := range scrape.Kafka() {
			if !(value >= 0) {
				t.Fatalf("%s is %v", key, value)
			}
		}
		checkFamiliesAreWhole(t, string(text))
	})
}

func TestScrapeIsTheSameWhateverWasPublishedBefore(t *testing.T) {
	cluster := billing()
	reports := []*health.Report{cluster.PollNow()}
	cluster.Topics["orders"].Produce(0, 1)
	reports = append(reports, cluster.PollNow())
	cluster.Down = errors.New("down")
	reports = append(reports, cluster.Poll())
	var want []exportertest.Scrape
	for _, report := range reports {
		want = append(want, parsed(t, exporting(Options{}, report)).Kafka())
	}
	rapid.Check(t, func(t *rapid.T) {
		e := exporting(Options{}, reports[0])
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(reports)-1), 1, 10).Draw(t, "polls") {
			e.Publish(reports[i], time.Now(), nil)
			if got := parsed(t, e).Kafka(); !maps.Equal(got, want[i]) {
				t.Fatal(cmp.Diff(want[i], got))
			}
		}
	})
}

// checkFamiliesAreWhole checks a rule of the format that the parser lets pass.
func checkFamiliesAreWhole(t *rapid.T, text string) {
	family := ""
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "# TYPE ") {
			family = strings.Fields(line)[2]
		} else if strings.HasPrefix(line, "kafka_") && !strings.HasPrefix(line, family+"{") {
			t.Fatalf("%s comes under %s", line, family)
		}
	}
}

func TestVanishedGroupsShowThoughThePollSucceeds(t *testing.T) {
	report := &health.Report{Cluster: "prod", Report: &logs.Report{Time: time.Now()}, Vanished: true}
	text := get(exporting(Options{}, report), "").Body.String()
	if want := `lagwatch_groups_vanished{kafka_cluster="prod"} 1`; !strings.Contains(text, want) {
		t.Errorf("the scrape lacks %s", want)
	}
}
