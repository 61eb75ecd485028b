package main

import "fmt"

// increaseOf is PromQL's increase for a counter of a group, which at the granularity summary has no series until it is above zero.
// A counter that has fewer samples than its group's status appeared within the window, so all of its value is the increase.
//
// ofGroups selects the groups, and more is any further matchers of the counter.
func increaseOf(counter, ofGroups, more, window string) string {
	series := fmt.Sprintf("kafka_consumergroup_%s{%s%s}", counter, ofGroups, more)
	samples := series + "[" + window + "]"
	statuses := fmt.Sprintf("sum without (status) (count_over_time(kafka_consumergroup_status{%s}[%s]))", ofGroups, window)
	appeared := fmt.Sprintf("count_over_time(%s) < ignoring (topic) group_left %s", samples, statuses)
	return fmt.Sprintf("(%s and %s unless resets(%[3]s) > 0 or increase(%[3]s))", series, appeared, samples)
}

// onlyInTrouble ends the description of a panel that a healthy group leaves empty at the granularity summary.
const onlyInTrouble = " At metrics.granularity: summary, only a group in trouble has this figure."
