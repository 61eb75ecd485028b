package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const (
	ofCluster = `kafka_cluster="$cluster"`
	ofGroup   = ofCluster + `, consumergroup="$group"`
	andTopics = `, topic=~"$topic"`
	onTopics  = ofGroup + andTopics

	// anyTopicFamily finds the topics of a group. The lag may be unknown, and at the granularity summary the
	// counter is absent until there is a loss. There it misses only an unreadable topic that is not at fault.
	anyTopicFamily = `__name__=~"kafka_consumergroup_(lag_sum|lost_records_total|uncommitted_partitions|condition)"`
)

const aboutPartitions = "At metrics.granularity: summary this has only a few of the partitions at fault, and at topic it is empty."

func perTopic(family string) string {
	return fmt.Sprintf("max by (topic) (kafka_consumergroup_%s{%s})", family, onTopics)
}

func perPartition(family string) string {
	return fmt.Sprintf("max by (topic, partition) (kafka_consumergroup_%s{%s})", family, onTopics)
}

// ofItsLogs is a figure of the partitions that the group has committed on.
func ofItsLogs(family string) string {
	return fmt.Sprintf(`(max by (topic, partition) (kafka_topic_partition_%s{%s, topic=~"$topic"}) and %s)`, family, ofCluster, perPartition("current_offset"))
}

// speed is how fast a sum of offsets grows. They are gauges, since a commit can move back.
func speed(family string) string {
	return fmt.Sprintf("max by (topic) (deriv(kafka_consumergroup_%s{%s}[$__rate_interval]))", family, onTopics)
}

func added(counter, window string) string {
	return fmt.Sprintf("(max by (topic) %s or 0 * %s)", increaseOf(counter, ofGroup, andTopics, window), chosenTopics())
}

func chosenTopics() string { return "max by (topic) ({" + anyTopicFamily + ", " + onTopics + "})" }

func groupDetail() *board {
	const topic = "{{topic}}"
	return newBoard("lagwatch-group", "Kafka lag: group", "One consumer group, by topic and by partition.").
		WithVariable(oneOf("cluster", "Cluster", "lagwatch_up", "kafka_cluster")).
		WithVariable(teams(ofCluster)).
		WithVariable(oneOf("group", "Group", ofTeams(ofCluster), "consumergroup")).
		WithVariable(anyOf("topic", "Topic", "{"+anyTopicFamily+", "+ofGroup+"}", "topic")).
		WithPanel(number("Members", "A client that assigns itself partitions is not a member."+onlyInTrouble, records, "max(kafka_consumergroup_members{"+ofGroup+"})")).
		WithPanel(number("Lag", "Records between the commits and the ends of the logs.", records, "sum("+perTopic("lag_sum")+")")).
		WithPanel(number("Oldest unread record", "How long it has waited.", units.Seconds, "max("+perTopic("lag_seconds")+")")).
		WithPanel(number("Headroom", "The time until unread data can first be deleted, if the group stays where it is."+onlyInTrouble, units.Seconds, "min("+perTopic("retention_headroom_seconds")+")")).
		WithPanel(shouldBeZero("Records lost", "Offsets deleted before the group committed them, in the time shown.", "sum(max by (topic) "+lostInRange(ofGroup, andTopics)+" or 0 * "+chosenTopics()+")")).
		WithPanel(number("Commits expire in", "At most this long until Kafka can drop an inactive group's commits.", units.Seconds, "min(kafka_consumergroup_offset_expiry_seconds{"+ofGroup+"})")).
		WithPanel(statusTimeline()).
		WithPanel(timeline("Cause", "Why the group was late on each topic. It is empty while the group is on time.",
			line(topic+": {{cause}}", "max by (topic, cause) (kafka_consumergroup_cause{"+onTopics+"})"))).
		WithPanel(chart("Members, and members needed", "Needed to keep pace and clear the backlog. That is unknown until a backlog has shown a member's speed.", units.Short,
			line("members", "max(kafka_consumergroup_members{"+ofGroup+"})"),
			line("needed", "max(kafka_consumergroup_members_needed{"+ofGroup+"})")).Decimals(0).LineInterpolation(common.LineInterpolationStepAfter)).
		WithPanel(chart("Rebalances", "In the five minutes before. Several between two polls count as one.", units.Short,
			line("rebalances", "round(max"+increaseOf("rebalances_total", ofGroup, "", "5m")+") or 0 * max(kafka_consumergroup_status{"+ofGroup+"})")).Decimals(0)).
		WithRow(row("Topics")).
		WithPanel(topicTable()).
		WithPanel(chart("Lag", "Records between the commits and the ends of the logs.", units.Short, line(topic, perTopic("lag_sum")))).
		WithPanel(chart("Age of the oldest unread record", "On the worst partition.", units.Seconds, line(topic, perTopic("lag_seconds")))).
		WithPanel(retentionChart("On the worst partition."+onlyInTrouble, line(topic, perTopic("retention_used_ratio"))).Span(8)).
		WithPanel(chart("Records a second", "The group catches up while it commits faster than records arrive."+onlyInTrouble, units.Short,
			line(topic+": arriving", "clamp_min("+speed("current_offset_sum")+" + "+speed("lag_sum")+", 0)"),
			line(topic+": committed", "clamp_min("+speed("current_offset_sum")+", 0)")).Span(8)).
		WithPanel(chart("Records lost", "Offsets deleted unread. The count outlives a reset of the group and a restart of lagwatch.", units.Short,
			line(topic, perTopic("lost_records_total")+" or 0 * "+chosenTopics())).Span(8)).
		WithRow(row("Partitions")).
		WithPanel(chart("Lag of the worst 20", aboutPartitions, units.Short,
			line(topic+" {{partition}}", "topk(20, "+perPartition("lag")+")")).Height(11)).
		WithPanel(partitionTable())
}

func statusTimeline() *statetimeline.PanelBuilder {
	return colorByStatus(timeline("Status", "The status of the group's worst topic.",
		line("{{status}}", "max by (status) (kafka_consumergroup_status{"+ofGroup+"})")))
}

// timeline has a band for each series, for as long as it exists.
func timeline(title, description string, lines *prometheus.DataqueryBuilder) *statetimeline.PanelBuilder {
	return panel(statetimeline.NewPanelBuilder(), title, description, lines).
		Span(24).Height(5).ShowValue(common.VisibilityModeNever).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false))
}

func topicTable() *table.PanelBuilder {
	topics := chosenTopics()
	return grid("Topics", "A dash is a value that is unknown or does not apply.", []string{"topic"},
		column{title: "Topic", label: "topic", expr: topics},
		column{title: "Lag", unit: records, expr: perTopic("lag_sum")},
		column{title: "Late for", unit: units.Seconds, expr: added("late_seconds_total", "$__range") + " and " + topics},
		column{title: "Lost now", unit: records, expr: perTopic("deleted_records")},
		column{title: "Age", unit: units.Seconds, expr: perTopic("lag_seconds")},
		column{title: "Retention used", unit: units.PercentUnit, expr: perTopic("retention_used_ratio")},
		column{title: "Headroom", unit: units.Seconds, expr: perTopic("retention_headroom_seconds")},
		column{title: "Retention window", unit: units.Seconds, expr: `max by (topic) (kafka_topic_retention_window_seconds{` + ofCluster + `, topic=~"$topic"}) and ` + topics},
		column{title: "Caught up in", unit: units.Seconds, expr: perTopic("catch_up_seconds")},
		column{title: "Uncommitted partitions", unit: records, expr: perTopic("uncommitted_partitions")},
		column{title: "Rewinds", unit: records, expr: "round(" + added("rewinds_total", "$__range") + ") and " + topics},
	).SortBy(descending("Age")).Height(6).OverrideByName("Retention used", retentionCell())
}

func partitionTable() *table.PanelBuilder {
	return grid("Place in the log", aboutPartitions, []string{"topic", "partition"},
		column{title: "Topic", label: "topic"},
		column{title: "Partition", label: "partition", expr: perPartition("current_offset")},
		column{title: "Start", unit: records, expr: ofItsLogs("oldest_offset")},
		column{title: "Commit", unit: records, expr: perPartition("current_offset")},
		column{title: "End", unit: records, expr: ofItsLogs("current_offset")},
		column{title: "Lag", unit: records, expr: perPartition("lag")},
	).WithTransformation(asNumber("Partition")).SortBy(descending("Lag")).Span(12).MinWidth(80)
}
