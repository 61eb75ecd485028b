package main

import "fmt"

// increaseOf is PromQL's increase for a counter of a group, which at the granularity summary has no series until it is above zero.
// A counter has appeared within the window if it was absent at the start, and has fewer samples than its group's status.
// All of its value is then the increase. configs/prometheus/alerts.yml counts losses in the same way.
//
// ofGroups selects the groups, and more is any further matchers of the counter.
func increaseOf(counter, ofGroups, more, window string) string {
	series := fmt.Sprintf("kafka_consumergroup_%s{%s%s}", counter, ofGroups, more)
	samples := series + "[" + window + "]"
	statuses := fmt.Sprintf("sum without (status) (count_over_time(kafka_consumergroup_status{%s}[%s]))", ofGroups, window)
	appeared := fmt.Sprintf("last_over_time(%[1]s) unless %[2]s offset %[3]s and count_over_time(%[1]s) < ignoring (topic) group_left %[4]s",
		samples, series, window, statuses)
	return fmt.Sprintf("(%s unless resets(%[2]s) > 0 or increase(%[2]s))", appeared, samples)
}

// onlyInTrouble ends the description of a panel that a healthy group leaves empty at the granularity summary.
const onlyInTrouble = " At metrics.granularity: summary, only a group in trouble has this figure."
