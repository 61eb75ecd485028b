//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"lagwatch/test/harness"
)

// shippedRuleGroups returns the groups of some files in configs/prometheus.
func shippedRuleGroups(t *testing.T, names ...string) (groups []map[string]any) {
	for _, name := range names {
		text, err := os.ReadFile("../../configs/prometheus/" + name)
		harness.Must(t, err)
		var file struct{ Groups []map[string]any }
		harness.Must(t, yaml.Unmarshal(text, &file))
		groups = append(groups, file.Groups...)
	}
	return groups
}

// writeRuleFile writes rule groups as the operator does, all in one file, and returns its path.
func writeRuleFile(t *testing.T, groups []map[string]any) string {
	return harness.WriteFile(t, t.TempDir(), "rules.yml", ruleFileText(t, groups))
}

func ruleFileText(t *testing.T, groups []map[string]any) string {
	text, err := json.MarshalIndent(map[string]any{"groups": groups}, "", "  ") // JSON is YAML.
	harness.Must(t, err)
	return string(text)
}

func TestHelmChartCarriesTheChosenRulesUnchanged(t *testing.T) {
	t.Parallel()
	for options, files := range map[string][]string{
		"":                                   {"lagwatch-alerts.yml"},
		"consumerAlerts: true":               {"lagwatch-alerts.yml", "alerts.yml"},
		"onTime: true":                       {"lagwatch-alerts.yml", "on-time.yml"},
		"consumerAlerts: true, onTime: true": {"lagwatch-alerts.yml", "alerts.yml", "on-time.yml"},
	} {
		rule := installRender(t, installCluster+"prometheusRule: {enabled: true, labels: {release: main}, "+options+"}")["PrometheusRule"]
		if diff := cmp.Diff(ruleFileText(t, shippedRuleGroups(t, files...)), ruleFileText(t, rule.Spec.Groups)); diff != "" {
			t.Errorf("with %q, the rules are not those of %v:\n%s", options, files, diff)
		}
		if rule.Metadata.Labels["release"] != "main" {
			t.Errorf("the labels are %v", rule.Metadata.Labels)
		}
		// Prometheus refuses a file in which two groups have one name.
		harness.Must(t, harness.Run(t, harness.Need(t, "promtool", "prometheus"), "check", "rules", writeRuleFile(t, rule.Spec.Groups)).Err())
	}
}

// The Service is not named lagwatch here, since the operator would take that name for the job anyway.
func TestHelmChartsRulesMatchItsServiceMonitor(t *testing.T) {
	t.Parallel()
	release := helmRelease{"east", "ops", "serviceMonitor: {enabled: true}\nprometheusRule: {enabled: true}"}
	rule := installRenderRelease(t, release.name, installCluster+release.values)["PrometheusRule"]
	daemon := harness.StartLagwatch(t, alertConfig(alertCluster(t, "billing"), "1s", alertWebhook(harness.StartReceiver(t)), "")).AwaitReady()
	job := operatorScrapeConfig(t, release, strings.TrimPrefix(daemon.URL, "http://"))
	prometheus := startOperatorPrometheus(t, []map[string]any{job}, []string{writeRuleFile(t, rule.Spec.Groups)})
	await := func(expression string) {
		prometheus.Await(expression, func() error { return dashboardHasData(prometheus, expression, "") })
	}

	// The recorded series shows that the alert's group has been evaluated since the first scrape.
	await(`job_shard:lagwatch_build_info:count unless on () ALERTS{alertname="LagwatchDown"}`)
	daemon.Stop()
	await(`ALERTS{alertname="LagwatchDown", namespace="ops", pod="east-lagwatch-0"}`)
}
