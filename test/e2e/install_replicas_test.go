//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

// A helmRelease is one installation of the chart.
type helmRelease struct{ name, namespace, values string }

// operatorScrapeConfig returns the job that the Prometheus Operator makes of a release's
// ServiceMonitor, with its one pod at the given address. The operator's own labels are
// those of generateServiceMonitorConfig in its version 0.93.
func operatorScrapeConfig(t *testing.T, release helmRelease, address string) map[string]any {
	objects := installRenderRelease(t, release.name, installCluster+release.values)
	service, monitor, set := objects["Service"], objects["ServiceMonitor"], objects["StatefulSet"]
	for name, value := range monitor.Spec.Selector.MatchLabels {
		if service.Metadata.Labels[name] != value {
			t.Fatalf("the ServiceMonitor selects %s=%s, and the Service has %v", name, value, service.Metadata.Labels)
		}
	}
	endpoint := monitor.Spec.Endpoints[0]
	labels := map[string]string{
		"__meta_kubernetes_service_name": service.Metadata.Name,

		"namespace": release.namespace,
		"service":   service.Metadata.Name,
		"pod":       set.Metadata.Name + "-0",
		"container": set.Spec.Template.Spec.Containers[0].Name,
		"job":       service.Metadata.Labels[monitor.Spec.JobLabel],
		"endpoint":  endpoint.Port,
	}
	// The endpoint's relabelings come after the operator's, with Prometheus's spelling of the keys.
	spelling := strings.NewReplacer("sourceLabels", "source_labels", "targetLabel", "target_label")
	relabelings := []map[string]any{}
	for _, relabeling := range endpoint.Relabelings {
		spelled := map[string]any{}
		for key, value := range relabeling {
			spelled[spelling.Replace(key)] = value
		}
		relabelings = append(relabelings, spelled)
	}
	return map[string]any{
		"job_name":        fmt.Sprintf("serviceMonitor/%s/%s/0", release.namespace, monitor.Metadata.Name),
		"static_configs":  []map[string]any{{"targets": []string{address}, "labels": labels}},
		"relabel_configs": relabelings,
	}
}

// startOperatorPrometheus starts a Prometheus with jobs from operatorScrapeConfig.
func startOperatorPrometheus(t *testing.T, jobs []map[string]any, ruleFiles []string) *harness.Prometheus {
	config, err := json.Marshal(map[string]any{ // JSON is YAML.
		"global":         map[string]string{"scrape_interval": "1s", "evaluation_interval": "1s"},
		"rule_files":     ruleFiles,
		"scrape_configs": jobs,
	})
	harness.Must(t, err)
	dir, address := t.TempDir(), harness.FreeAddress(t)
	return &harness.Prometheus{URL: "http://" + address, Process: harness.Start(t, harness.Need(t, "prometheus", "prometheus"),
		"--config.file", harness.WriteFile(t, dir, "prometheus.yml", string(config)),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address)}
}

// scrapeReleases runs a lagwatch for each release, all of which see a lag of 100 and fire
// one alert. It returns a Prometheus with the shipped rules, once they have seen every release.
func scrapeReleases(t *testing.T, releases ...helmRelease) *harness.Prometheus {
	cluster := alertCluster(t, "billing")
	cluster.Produce("orders", 0, 100)
	var jobs []map[string]any
	for _, release := range releases {
		daemon := harness.StartLagwatch(t, alertConfig(cluster, "1s", alertWebhook(harness.StartReceiver(t)), alertBehind)).AwaitReady()
		daemon.AwaitMetrics("the alert", func(m harness.Metrics) error {
			return m.Is(1, "lagwatch_alerts", "alertname=Behind", "state=firing")
		})
		jobs = append(jobs, operatorScrapeConfig(t, release, strings.TrimPrefix(daemon.URL, "http://")))
	}
	prometheus := startOperatorPrometheus(t, jobs, dashboardRuleFiles(t))

	await := func(expression string) {
		prometheus.Await(expression, func() error { return dashboardHasData(prometheus, expression, "") })
	}
	await(fmt.Sprintf(`count(kafka_consumergroup_lag{job="lagwatch"}) == %d`, len(releases)))
	// A sample that was recorded before the last release's first scrape would hide a double count.
	allScrapedAt := prometheus.Query("vector(time())").Sum()
	for _, recorded := range recordedLags() {
		await(fmt.Sprintf("timestamp(%s) > %f", recorded, allScrapedAt))
	}
	return prometheus
}

// expectSum checks that the series of each expression add up to the wanted value.
func expectSum(t *testing.T, prometheus *harness.Prometheus, want float64, expressions ...string) {
	t.Helper()
	for _, expression := range expressions {
		if answer := prometheus.Query(expression); answer.Sum() != want {
			t.Errorf("%s gave %v, want a sum of %v", expression, answer, want)
		}
	}
}

func recordedLags() []string {
	return []string{
		"burrow_kafka_consumer_partition_lag", "burrow_kafka_consumer_lag_total",
		"kafka_burrow_partition_lag", "kafka_burrow_total_lag",
		"kafka_consumergroup_group_lag", "kafka_consumergroup_group_max_lag",
		"kafka_consumergroup_group_topic_sum_lag", "kafka_consumergroup_group_sum_lag",
	}
}

// panelQueries returns the queries of the panels with this title, for the group billing and all else.
func panelQueries(t *testing.T, title string) (queries []string) {
	selected := strings.NewReplacer("$cluster", "test", "$group", "billing")
	otherVariable := regexp.MustCompile(`\$\w+`)
	for _, file := range dashboardFiles(t, "grafana/dashboards/*.json") {
		for _, panel := range readDashboard(t, file).Panels {
			if panel.Title == title {
				queries = append(queries, otherVariable.ReplaceAllString(selected.Replace(panel.Targets[0].Expr), ".*"))
			}
		}
	}
	if len(queries) == 0 {
		t.Fatalf("no panel has the title %q", title)
	}
	return queries
}

func TestTwoHelmReleasesCountOnce(t *testing.T) {
	t.Parallel()
	const values = "serviceMonitor: {enabled: true}"
	prometheus := scrapeReleases(t, helmRelease{"a", "ops", values}, helmRelease{"b", "ops", values})
	expectSum(t, prometheus, 100, recordedLags()...)
	expectSum(t, prometheus, 100, "max without (instance, pod) (kafka_consumergroup_lag)")
	expectSum(t, prometheus, 100, panelQueries(t, "Lag")...)
	expectSum(t, prometheus, 1, "max("+panelQueries(t, "Firing alerts")[0]+")")
}

func TestHelmReleasesInTwoNamespacesCountOnceWhenRelabeledToOne(t *testing.T) {
	t.Parallel()
	const values = "serviceMonitor: {enabled: true, endpoint: {relabelings: [{targetLabel: namespace, replacement: kafka}]}}"
	prometheus := scrapeReleases(t, helmRelease{"a", "east", values}, helmRelease{"b", "west", values})
	expectSum(t, prometheus, 100, recordedLags()...)
}

func TestHelmReleasesCanKeepTheirOwnLabelsAndCountOnceOnTheDashboards(t *testing.T) {
	t.Parallel()
	const values = "serviceMonitor: {enabled: true, endpoint: {relabelings: [{sourceLabels: [__meta_kubernetes_service_name], targetLabel: service}]}}"
	prometheus := scrapeReleases(t, helmRelease{"a", "east", values}, helmRelease{"b", "west", values})
	expectSum(t, prometheus, 1, `up{namespace="east", service="a-lagwatch"}`, `up{namespace="west", service="b-lagwatch"}`)
	expectSum(t, prometheus, 100, panelQueries(t, "Lag")...)
}
