//go:build e2e && otlp

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

// pushRig is a cluster with the topic orders, and a Prometheus that has the shipped rules and only receives OTLP.
type pushRig struct {
	t          *testing.T
	cluster    *fake.Cluster
	prometheus *harness.Prometheus
}

func newPushRig(t *testing.T) pushRig {
	cluster := fake.Start(func(err error) { t.Fatal(err) })
	t.Cleanup(cluster.Close)
	cluster.CreateTopic("orders", 1)
	cluster.Produce("orders", 0, 100)
	return pushRig{t, cluster, harness.StartOTLPPrometheus(t, dashboardRuleFiles(t)...)}
}

func (r pushRig) config(clusterName, granularity string) string {
	return fmt.Sprintf(`
poll_interval: 500ms
stall_window: 4s
alerting: {rules: [{name: ConsumerStalled, keep_firing_for: 1s}]}
clusters: [{name: %s, brokers: %q}]
metrics: {granularity: %s, otlp: {endpoint: %q, interval: 1s}}
`, clusterName, r.cluster.Brokers(), granularity, r.prometheus.OTLPEndpoint())
}

// await waits until the expression gives so many series. Patience is shorter than the
// five minutes for which Prometheus shows a series, so one that gets no end marker fails the test.
func (r pushRig) await(series int, expression string) {
	r.t.Helper()
	r.prometheus.Await(expression, func() error {
		got, err := r.prometheus.TryQuery(expression)
		if err == nil && len(got) != series {
			return fmt.Errorf("want %d series, got %v", series, got)
		}
		return err
	})
}

// awaitSameAsScrape waits until Prometheus shows the series about Kafka and lagwatch that a scrape has, and no others.
func (r pushRig) awaitSameAsScrape(daemon *harness.Lagwatch) {
	r.t.Helper()
	identities := func(metrics harness.Metrics) (all []string) {
		for _, s := range metrics {
			if strings.HasPrefix(s.Name, "kafka_") || strings.HasPrefix(s.Name, "lagwatch_") {
				maps.DeleteFunc(s.Labels, func(name, value string) bool { return name == "job" || name == "instance" || value == "" })
				all = append(all, fmt.Sprint(s.Name, s.Labels))
			}
		}
		slices.Sort(all)
		return all
	}
	daemon.AwaitMetrics("Prometheus to show what a scrape has", func(scrape harness.Metrics) error {
		pushed := r.prometheus.Query(`{job="lagwatch", instance!=""}`)
		if diff := cmp.Diff(identities(scrape), identities(pushed)); diff != "" {
			return errors.New(diff)
		}
		return nil
	})
}

func TestOTLPSeriesEndInPrometheus(t *testing.T) {
	t.Parallel()
	r := newPushRig(t)
	r.cluster.Commit("audit", "orders", 100)
	member := r.cluster.Join("billing", []string{"orders"})
	member.Commit("orders", 3)
	daemon := harness.StartLagwatch(t, r.config("first", "partition")).AwaitReady()
	r.await(1, `kafka_consumergroup_status{consumergroup="billing", status="stalled"}`)
	r.await(1, `ALERTS{alertname="KafkaConsumerStalled", alertstate="firing"}`)
	r.await(1, `burrow_kafka_consumer_partition_lag{consumer_group="billing"} == 97`)
	r.awaitSameAsScrape(daemon)

	// The group recovers.
	member.Commit("orders", 100)
	r.await(1, `kafka_consumergroup_status{consumergroup="billing", status="ok"}`)
	r.await(1, `kafka_consumergroup_status{consumergroup="billing"}`)
	r.awaitSameAsScrape(daemon)

	// A group is deleted while Prometheus is away.
	r.prometheus.Stop()
	r.cluster.DeleteGroups("audit")
	dropped := daemon.AwaitMetrics("the group to go", func(m harness.Metrics) error {
		return m.Absent("kafka_consumergroup_status", "consumergroup=audit")
	}).Select("lagwatch_otlp_dropped_series_total").Sum()
	daemon.AwaitMetrics("a push to fail", func(m harness.Metrics) error {
		return m.Between(dropped+1, 1e9, "lagwatch_otlp_dropped_series_total")
	})
	r.prometheus.Start()
	r.await(1, `kafka_consumergroup_status`)
	r.awaitSameAsScrape(daemon)

	// A reload changes the granularity, and another replaces the cluster and brings the partitions back.
	daemon.Reload(r.config("first", "topic"))
	r.await(0, `kafka_consumergroup_lag`)
	r.awaitSameAsScrape(daemon)
	daemon.Reload(r.config("second", "partition"))
	r.await(1, `kafka_consumergroup_lag{kafka_cluster="second"}`)
	r.awaitSameAsScrape(daemon)

	if code := daemon.Stop(); code != 0 {
		t.Errorf("the exit code is %d", code)
	}
	r.await(0, `{__name__=~"(kafka|lagwatch|go|process)_.*", instance!=""}`)
}

// The rules' unit tests cover the two minutes for which the alert is pending.
func TestOTLPPushesKeepLagwatchDownQuietUntilTheyStop(t *testing.T) {
	t.Parallel()
	const down = `ALERTS{alertname="LagwatchDown"}`
	r := newPushRig(t)
	startShard := func(index int) *harness.Process {
		dir := t.TempDir()
		return harness.Start(t, "env", "OTEL_SERVICE_NAME=lag",
			fmt.Sprintf("OTEL_RESOURCE_ATTRIBUTES=service.name=overridden,service.namespace=kafka,service.instance.id=shard%%20%d", index),
			harness.Binary(t), "run", "--config", harness.WriteFile(t, dir, "lagwatch.yaml", r.config("first", "partition")),
			"--shard", fmt.Sprintf("%d/2", index), "--web.listen-address", harness.FreeAddress(t), "--data-dir", filepath.Join(dir, "data"))
	}
	r.await(1, down)

	first, second := startShard(0), startShard(1)
	r.await(2, `instance:lagwatch_build_info:pushed{job="kafka/lag", instance=~"shard [01]"} == 1`)
	r.await(0, `ALERTS`)

	second.Stop()
	r.await(1, `ALERTS{alertname="LagwatchDown", instance="shard 1"}`)
	r.await(1, down)

	first.Stop()
	r.await(1, `ALERTS{alertname="LagwatchDown", job="lagwatch"}`)
	r.await(1, down)

	first.Start()
	second.Start()
	r.await(0, `ALERTS`)
}
