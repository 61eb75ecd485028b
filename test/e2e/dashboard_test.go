//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

func dashboardFiles(t *testing.T, pattern string) []string {
	t.Helper()
	root, err := filepath.Abs("../..")
	harness.Must(t, err)
	files, _ := filepath.Glob(filepath.Join(root, pattern))
	if len(files) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return files
}

func dashboardRuleFiles(t *testing.T) []string {
	return slices.Concat(dashboardFiles(t, "configs/prometheus/*alerts.yml"), dashboardFiles(t, "configs/prometheus/kafka-lag-exporter.yml"),
		dashboardFiles(t, "configs/prometheus/burrow.yml"))
}

func TestPrometheusRulesPassTheirUnitTests(t *testing.T) {
	t.Parallel()
	promtool := harness.Need(t, "promtool", "prometheus")
	harness.Must(t, harness.Run(t, promtool, "check", "config", dashboardFiles(t, "configs/prometheus/prometheus.yml")[0]).Err())
	harness.Must(t, harness.Run(t, promtool, append([]string{"test", "rules"}, dashboardFiles(t, "configs/prometheus/tests/*.yml")...)...).Err())
}

type dashboardModel struct {
	UID        string
	Templating struct{ List []dashboardVariable }
	Panels     []struct {
		Type    string
		Title   string
		Targets []dashboardTarget
	}
}

type dashboardVariable struct{ Name, Type, Query, AllValue string }

type dashboardTarget struct{ Expr, LegendFormat string }

func readDashboard(t *testing.T, file string) (board dashboardModel) {
	content, err := os.ReadFile(file)
	harness.Must(t, err)
	harness.Must(t, json.Unmarshal(content, &board))
	return board
}

func dashboardQueriesReturnData(t *testing.T, prometheus *harness.Prometheus) {
	for _, file := range dashboardFiles(t, "grafana/dashboards/*.json") {
		board, queries := readDashboard(t, file), 0
		for _, panel := range board.Panels {
			for _, target := range panel.Targets {
				queries++
				if panel.Type == "table" {
					target.LegendFormat = "{{row}}" // the label that joins its queries
				}
				// No one group has every figure: one that is catching up has no commits about to expire.
				harness.Eventually(t, fmt.Sprintf("data in %q of %s", panel.Title, board.UID), func() error {
					return dashboardAnySelection(prometheus, board.Templating.List,
						[]string{"$__rate_interval", "15s", "$__range_s", "300", "$__range", "5m"}, target)
				})
			}
		}
		if t.Logf("%s: %d queries", board.UID, queries); queries == 0 {
			t.Errorf("%s has no query", file)
		}
	}
}

// dashboardAnySelection fills in the variables as Grafana would, from their own
// queries, until a selection gives the target data.
func dashboardAnySelection(prometheus *harness.Prometheus, variables []dashboardVariable, filled []string, target dashboardTarget) error {
	fill := strings.NewReplacer(filled...).Replace
	if len(variables) == 0 {
		return dashboardHasData(prometheus, fill(target.Expr), target.LegendFormat)
	}
	variable, rest := variables[0], variables[1:]
	if variable.Type != "query" {
		return dashboardAnySelection(prometheus, rest, filled, target)
	}
	if variable.AllValue == ".*" { // it needs no value
		return dashboardAnySelection(prometheus, rest, append(filled, "$"+variable.Name, variable.AllValue), target)
	}
	query := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(fill(variable.Query))
	options, err := prometheus.TryQuery(fmt.Sprintf(`count by (%[2]s) (%[1]s) unless on (%[2]s) vector(0)`, query[1], query[2]))
	if err != nil || len(options) == 0 {
		return errors.Join(fmt.Errorf("variable %s has no value", variable.Name), err)
	}
	for _, option := range options {
		value := cmp.Or(variable.AllValue, option.Labels[query[2]])
		quoted := strconv.Quote(value)
		if err = dashboardAnySelection(prometheus, rest, append(filled, "$"+variable.Name, quoted[1:len(quoted)-1]), target); err == nil || variable.AllValue != "" {
			break
		}
	}
	return err
}

func dashboardHasData(prometheus *harness.Prometheus, expr, legend string) error {
	series, err := prometheus.TryQuery(expr)
	if err != nil || len(series) == 0 {
		return errors.Join(fmt.Errorf("no data for %s", expr), err)
	}
	for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(legend, -1) {
		if series[0].Labels[label[1]] == "" {
			return fmt.Errorf("the legend wants %s, which %s does not give", label[0], expr)
		}
	}
	return nil
}

// dashboardRulesSeeTheDemo covers what the rules' unit tests cannot: that the
// names in them are the ones that lagwatch exports.
func dashboardRulesSeeTheDemo(t *testing.T, prometheus *harness.Prometheus) {
	exprs := []string{`ALERTS{alertname="KafkaDataLost", alertstate="firing"}`}
	for _, file := range dashboardRuleFiles(t) {
		content, err := os.ReadFile(file)
		harness.Must(t, err)
		exprs = append(exprs, regexp.MustCompile(`\b(\w+:)?(kafka_(consumergroup|topic|partition|burrow)|burrow_kafka|lagwatch)_[\w:]+`).FindAllString(string(content), -1)...)
	}
	for _, expr := range exprs {
		if expr == "kafka_consumergroup_dormant" || expr == "kafka_consumergroup_partition_lag_seconds" {
			continue // the demo has no such group, and leaves partition_ages off
		}
		harness.Eventually(t, expr, func() error { return dashboardHasData(prometheus, "last_over_time("+expr+"[5m])", "") })
	}
	if firing := prometheus.Query(`ALERTS{alertname=~"Lagwatch.*", alertstate="firing"}`); len(firing) > 0 {
		t.Errorf("a healthy lagwatch has the alerts %v", firing)
	}
}

func TestTheOverviewsTeamVariableSelectsGroups(t *testing.T) {
	t.Parallel()
	cluster := alertCluster(t, "payments-api", "risk-api", "unowned")
	daemon := harness.StartLagwatch(t, fmt.Sprintf(`
clusters: [{brokers: [%q]}]
teams: [{name: payments, groups: payments-.*}, {name: risk, groups: risk-.*}]`, cluster.Brokers())).AwaitReady()
	prometheus := harness.StartPrometheus(t, daemon.Address)
	groups := readDashboard(t, "../../grafana/dashboards/lagwatch-overview.json").Panels[1].Targets[0].Expr
	for team, want := range map[string]float64{".*": 3, "payments": 1, "(payments|risk)": 2} {
		harness.Eventually(t, "the groups of "+team, func() error {
			count, err := prometheus.TryQuery(strings.NewReplacer("$cluster", ".+", "$group", ".+", "$team", team).Replace(groups))
			if err == nil && count.Sum() != want {
				return fmt.Errorf("there are %v", count.Sum())
			}
			return err
		})
	}
}

func TestOtherToolsRoutesAndNamesGiveTheBrokersFigures(t *testing.T) {
	t.Parallel()
	const group, topic = "team/migrating", "migrating"
	kafka := harness.SharedKafka(t)
	kafka.CreateTopic(topic, 2)
	kafka.ProduceAt(topic, 0, 100, time.Now().Add(-time.Hour))
	kafka.ProduceAt(topic, 1, 50, time.Now().Add(-2*time.Hour))
	kafka.Commit(group, topic, 0, 30)
	kafka.Commit(group, topic, 1, 45)
	daemon := harness.StartLagwatch(t, fmt.Sprintf(`
clusters: [{name: prod, brokers: [%q], groups: {include: %q}, topics: {include: %q}}]
metrics: {partition_ages: true}`, kafka.Bootstrap(), group, topic), "--poll-interval=1s").AwaitReady()

	var burrow struct{ Status struct{ TotalLag int } }
	if daemon.JSON("/v3/kafka/prod/consumer/"+url.PathEscape(group)+"/lag", &burrow); burrow.Status.TotalLag != 75 {
		t.Errorf("Burrow's route gives a lag of %d, want 75", burrow.Status.TotalLag)
	}

	prometheus := harness.StartPrometheus(t, daemon.Address, dashboardRuleFiles(t)...)
	labels := strings.NewReplacer( // job stands for any label of the target
		"$burrow", `job="lagwatch", cluster="prod", consumer_group="`+group+`"`,
		"$lagExporter", `job="lagwatch", cluster_name="prod", group="`+group+`"`)
	for query, want := range map[string]float64{
		`burrow_kafka_consumer_lag_total{$burrow}`:                                         75,
		`burrow_kafka_consumer_partition_lag{$burrow, partition="0"}`:                      70,
		`burrow_kafka_consumer_current_offset{$burrow, partition="1"}`:                     45,
		`burrow_kafka_topic_partition_offset{cluster="prod", partition="1"}`:               50,
		`kafka_burrow_total_lag{cluster="prod"}`:                                           75,
		`kafka_consumergroup_group_lag{$lagExporter, partition="1"}`:                       5,
		`kafka_consumergroup_group_max_lag{$lagExporter}`:                                  70,
		`kafka_consumergroup_group_sum_lag{$lagExporter}`:                                  75,
		`kafka_partition_latest_offset{cluster_name="prod", partition="0"}`:                100,
		`round(kafka_consumergroup_group_lag_seconds{$lagExporter, partition="0"} / 3600)`: 1,
		`round(kafka_consumergroup_group_max_lag_seconds{$lagExporter} / 3600)`:            2,
	} {
		harness.Eventually(t, query, func() error {
			series, err := prometheus.TryQuery(labels.Replace(query))
			if err == nil && (len(series) != 1 || series.Sum() != want) {
				return fmt.Errorf("it gives %v, want %v", series, want)
			}
			return err
		})
	}
}
