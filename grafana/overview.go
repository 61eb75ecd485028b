package main

import (
	"fmt"
	"strings"

	"lagwatch/collector/health"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// Every query takes the max over the labels that Kafka gives before it sums, so
// that two replicas that watch one cluster do not count it twice.

const (
	inClusters = `kafka_cluster=~"$cluster"`
	inGroups   = inClusters + `, consumergroup=~"$group"`
	byGroup    = "kafka_cluster, consumergroup"
)

// live leaves out other teams' groups, and dormant ones as the built-in alerts do.
func live(expr string) string {
	return fmt.Sprintf("(%[1]s and on (%[2]s) %[3]s unless on (%[2]s) kafka_consumergroup_dormant)", expr, byGroup, ofTeams(inClusters))
}

// consumed is a figure of each live group on each topic that it has not abandoned.
func consumed(expr string) string {
	return fmt.Sprintf("(max by (%[2]s, topic) %[1]s unless on (%[2]s, topic) kafka_consumergroup_abandoned)", live(expr), byGroup)
}

func figure(family string) string {
	return consumed(fmt.Sprintf("kafka_consumergroup_%s{%s}", family, inGroups))
}

func perGroup(operator, expr string) string {
	return fmt.Sprintf("%s by (%s) %s", operator, byGroup, expr)
}

func statuses() string {
	return fmt.Sprintf("max by (%s, status) %s", byGroup, live("kafka_consumergroup_status{"+inGroups+"}"))
}

// gravity is each group's status as a number, by which a table can sort.
func gravity() string {
	var terms []string
	for _, status := range health.Statuses() {
		terms = append(terms, fmt.Sprintf("%d * kafka_consumergroup_status{%s, status=%q}", status.Rank(), inGroups, status))
	}
	return perGroup("max", live("("+strings.Join(terms, " or ")+")"))
}

func overview() *board {
	groups := func(expr string) string { return "count(" + perGroup("max", live(expr)) + ")" }
	all := groups("kafka_consumergroup_status{" + inGroups + "}")
	return newBoard("lagwatch-overview", "Kafka lag: overview", "Which consumer groups are behind, and which will lose data.").
		WithVariable(anyOf("cluster", "Cluster", "lagwatch_up", "kafka_cluster")).
		WithVariable(teams(inClusters)).
		WithVariable(anyOf("group", "Group", ofTeams(inClusters), "consumergroup")).
		WithPanel(shouldBeZero("Unreadable clusters", "Clusters whose last poll failed. Their figures are missing from every other panel.",
			"count(min by (kafka_cluster) (lagwatch_up{"+inClusters+"}) == 0) or 0 * count(lagwatch_up{"+inClusters+"})")).
		WithPanel(number("Groups", "Consumer groups. Dormant ones are left out, here and below.", records, all)).
		WithPanel(shouldBeZero("Need attention", "Groups with a status graver than unknown or an open incident, as on lagwatch's own page.",
			groups("kafka_consumergroup_needs_attention{"+inGroups+"}")+" or 0 * "+all)).
		WithPanel(number("Oldest unread record", "How long it has waited, over all groups.", units.Seconds, "max"+figure("lag_seconds"))).
		WithPanel(number("Least headroom", "The shortest time until any group's unread data can be deleted."+onlyInTrouble, units.Seconds, "min"+figure("retention_headroom_seconds"))).
		WithPanel(shouldBeZero("Records lost", "Offsets deleted before a group committed them, in the time shown.", "sum"+consumed(lostInRange(inGroups, ""))+" or 0 * "+all)).
		WithPanel(causeTable()).
		WithPanel(groupTable()).
		WithRow(row("The ten worst groups at each moment")).
		WithPanel(chart("Age of the oldest unread record", "On each group's worst partition.", units.Seconds, worstTen(perGroup("max", figure("lag_seconds"))))).
		WithPanel(chart("Lag", "Records between the commits and the ends of the logs.", units.Short, worstTen(perGroup("sum", figure("lag_sum"))))).
		WithPanel(retentionChart("On each group's worst partition."+onlyInTrouble, worstTen(perGroup("max", figure("retention_used_ratio"))))).
		WithPanel(chart("Records lost", "Offsets deleted unread shortly before each point. One loss shows at several points.", units.Short,
			worstTen(perGroup("sum", consumed(increaseOf("lost_records_total", inGroups, "", "$__rate_interval")))))).
		WithRow(row("The cluster")).
		WithPanel(statusChart()).
		WithPanel(chart("Brokers and replicas", "Brokers in the cluster, and partitions with a replica out of sync.", units.Short,
			line("{{kafka_cluster}}: brokers", "max by (kafka_cluster) (kafka_brokers{"+inClusters+"})"),
			line("{{kafka_cluster}}: under-replicated", "max by (kafka_cluster) (kafka_under_replicated_partitions{"+inClusters+"})")))
}

func worstTen(expr string) *prometheus.DataqueryBuilder {
	return line("{{consumergroup}} ({{kafka_cluster}})", "topk(10, "+expr+")")
}

// groupLink makes a group's name open its dashboard.
func groupLink() properties {
	link := map[string]string{
		"title": "Open this group",
		"url": "/d/lagwatch-group?${__url_time_range}&${datasource:queryparam}" +
			"&var-cluster=${__data.fields.Cluster:percentencode}&var-group=${__value.raw:percentencode}",
	}
	return properties{{Id: "links", Value: []map[string]string{link}}}
}

func causeTable() *table.PanelBuilder {
	causes := fmt.Sprintf("max by (%s, topic, cause) %s", byGroup, live("kafka_consumergroup_cause{"+inGroups+"}"))
	return grid("Why groups are late", "Each cause has an entry in lagwatch's runbook. The table is empty while all are on time.", []string{"kafka_cluster", "topic", "consumergroup"},
		column{title: "Group", label: "consumergroup"},
		column{title: "Cluster", label: "kafka_cluster"},
		column{title: "Topic", label: "topic"},
		column{title: "Cause", label: "cause", expr: causes},
		column{title: "Age", unit: units.Seconds, expr: fmt.Sprintf("%s and on (%s, topic) %s", figure("lag_seconds"), byGroup, causes)},
	).SortBy(descending("Age")).Height(7).OverrideByName("Group", groupLink())
}

func groupTable() *table.PanelBuilder {
	return grid("Groups", "Sums, or the worst value, over the topics whose figures are known. A name opens the group.", []string{"kafka_cluster", "consumergroup"},
		column{title: "Group", label: "consumergroup"},
		column{title: "Cluster", label: "kafka_cluster"},
		column{title: "Status", expr: gravity()},
		column{title: "Lag", unit: records, expr: perGroup("sum", figure("lag_sum"))},
		column{title: "Age", unit: units.Seconds, expr: perGroup("max", figure("lag_seconds"))},
		column{title: "Retention used", unit: units.PercentUnit, expr: perGroup("max", figure("retention_used_ratio"))},
		column{title: "Headroom", unit: units.Seconds, expr: perGroup("min", figure("retention_headroom_seconds"))},
		column{title: "Lost now", unit: records, expr: perGroup("sum", figure("deleted_records"))},
	).SortBy(descending("Status", "Retention used", "Age")).
		OverrideByName("Group", groupLink()).
		OverrideByName("Status", statusCell()).
		OverrideByName("Retention used", retentionCell())
}

func statusChart() *timeseries.PanelBuilder {
	return colorByStatus(chart("Groups by status", "A group's status is its worst topic's.", units.Short,
		line("{{status}}", "count by (status) ("+statuses()+")"))).
		FillOpacity(60).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
}

// colorByStatus colours the series that are named for a status.
func colorByStatus[B interface{ OverrideByName(string, properties) B }](builder B) B {
	for _, status := range health.Statuses() {
		color := dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: new(statusColor(status))}
		builder.OverrideByName(status.String(), properties{{Id: "color", Value: color}})
	}
	return builder
}
