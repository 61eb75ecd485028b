package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const ofInstances = `{job=~"$job", instance=~"$instance"}`

func perSecond(by, counter string) string {
	return fmt.Sprintf("sum by (%s) (rate(%s%s[$__rate_interval]))", by, counter, ofInstances)
}

// zeros counts the series of a gauge that are 0, and is absent if there is none at all.
func zeros(gauge string) string { return "sum(" + gauge + ofInstances + " == bool 0)" }

func healthBoard() *board {
	const cluster, instance = "{{kafka_cluster}} {{instance}}", "{{instance}}"
	return newBoard("lagwatch-health", "Kafka lag: lagwatch's health", "Whether lagwatch reads Kafka and delivers alerts, and what it costs.").
		WithVariable(anyOf("job", "Job", "lagwatch_build_info", "job")).
		WithVariable(anyOf("instance", "Instance", `lagwatch_build_info{job=~"$job"}`, "instance")).
		WithPanel(shouldBeZero("Instances down", "Instances that Prometheus has scraped in the last day, and cannot scrape now. An instance that pushes by OTLP is not counted.",
			"sum((up == bool 0) and on (job, instance) last_over_time(lagwatch_build_info"+ofInstances+"[1d]))")).
		WithPanel(shouldBeZero("Unreadable clusters", "Clusters whose last poll failed, counted for each instance.", zeros("lagwatch_up"))).
		WithPanel(number("Age of the data", "Since the oldest of the last good polls.", units.Seconds, "time() - min(lagwatch_last_poll_timestamp_seconds"+ofInstances+")")).
		WithPanel(shouldBeZero("Unknown partitions", "Partitions whose start or end could not be read.", "sum(max by (kafka_cluster) (lagwatch_unknown_partitions"+ofInstances+"))")).
		WithPanel(shouldBeZero("Failed reloads", "Instances that refused a new configuration and run the old one.", zeros("lagwatch_config_reload_success"))).
		WithPanel(shouldBeZero("Unwritable state files", "Such an instance still alerts, but a restart would forget its state.", zeros("lagwatch_store_healthy"))).
		WithRow(row("Reading Kafka")).
		WithPanel(chart("Poll duration", "A poll should take well under its interval.", units.Seconds,
			line(cluster, "lagwatch_poll_duration_seconds"+ofInstances),
			line("shortest interval", "min(lagwatch_poll_interval_seconds"+ofInstances+")")).Span(8)).
		WithPanel(chart("Requests", "Sent to Kafka. They follow the number of brokers, not of groups.", units.RequestsPerSecond,
			line("{{api}}", perSecond("api", "lagwatch_kafka_requests_total"))).Span(8)).
		WithPanel(chart("Failures", "Requests and whole polls that failed.", units.RequestsPerSecond,
			line("{{api}}", perSecond("api", "lagwatch_kafka_request_errors_total")),
			line("polls of {{kafka_cluster}}", perSecond("kafka_cluster", "lagwatch_poll_failures_total"))).Span(8)).
		WithRow(row("Alerting")).
		WithPanel(chart("Firing alerts", "By rule and instance, since replicas fire the same alerts.", units.Short,
			line("{{alertname}} "+instance, `sum by (alertname, instance) (lagwatch_alerts{job=~"$job", instance=~"$instance", state="firing"})`)).Span(8)).
		WithPanel(chart("Notifications", "A failed one is tried again. A refused or dropped one is not.", units.OpsPerSecond,
			line("{{receiver}}: {{result}}", perSecond("receiver, result", "lagwatch_notifications_total"))).Span(8)).
		WithPanel(chart("Outbox", "Messages that wait for a receiver.", units.Short,
			line("{{receiver}}", "sum by (receiver) (lagwatch_outbox_messages"+ofInstances+")")).Span(8)).
		WithRow(row("Cost")).
		WithPanel(chart("CPU", "As a share of one core.", units.PercentUnit,
			line(instance, onlyLagwatch(perSecond("job, instance", "process_cpu_seconds_total")))).Span(8)).
		WithPanel(chart("Memory and disk", "Resident memory, and the size of the state file.", units.BytesIEC,
			line(instance+" memory", onlyLagwatch("process_resident_memory_bytes"+ofInstances)),
			line(instance+" state file", "lagwatch_store_size_bytes"+ofInstances)).Span(8)).
		WithPanel(chart("Series", "Kafka series in each scrape. metrics.granularity: summary gives far fewer.", units.Short,
			line(cluster, "lagwatch_series"+ofInstances)).Span(8))
}

// onlyLagwatch keeps a process metric to lagwatch, since "All" matches every job.
func onlyLagwatch(expr string) string { return expr + " and on (job, instance) lagwatch_build_info" }
