package main

import "fmt"

// increaseOf is PromQL's increase for a counter of a group, which at the granularity summary has no series until it is above zero.
// A counter has appeared within the window if it was absent at the start, and has fewer samples than its group's status.
// All of its value is then the increase.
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

// lostInRange is the records lost in the time shown. It also asks when the last loss was, since a counter
// has fewer samples than the status after its topic is deleted too, or after a push was lost.
func lostInRange(ofGroups, more string) string {
	lastLoss := fmt.Sprintf("last_over_time(kafka_consumergroup_last_loss_timestamp_seconds{%s%s}[$__range])", ofGroups, more)
	return fmt.Sprintf("(%s and %s > time() - $__range_s)", increaseOf("lost_records_total", ofGroups, more, "$__range"), lastLoss)
}

// onlyInTrouble ends the description of a panel that a healthy group leaves empty at the granularity summary.
const onlyInTrouble = " At metrics.granularity: summary, only a group in trouble has this figure."
