package exporter

import (
	"runtime"

	"lagwatch/collector/logs"
)

// selfFamily defines one metric about lagwatch. A name that ends in _total is a counter.
type selfFamily struct {
	name, help string
	selfSeries
}

type selfSeries struct {
	labels []string
	// write gets the count of Kafka series for each cluster.
	write func(out writer, start labels, s *state, series []int)
}

func selfFamilies(version string, shard logs.Shard) []selfFamily {
	return []selfFamily{
		{"lagwatch_up", "Whether the last poll could read the cluster.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(bit(c.up)), true })},
		{"lagwatch_polls_total", "Polls finished, failed ones included.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.polls), true })},
		{"lagwatch_poll_failures_total", "Polls that could read nothing.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.failures), true })},
		{"lagwatch_poll_duration_seconds", "The last poll's duration, probes included.",
			ofCluster(func(c *cluster) (float64, bool) { return c.duration.Seconds(), c.polls > 0 })},
		{"lagwatch_last_poll_timestamp_seconds", "When the cluster was last read.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.lastRead.UnixMilli()) / 1e3, !c.lastRead.IsZero() })},
		{"lagwatch_poll_interval_seconds", "The configured interval.",
			selfSeries{[]string{clusterLabel}, writePollInterval}},
		{"lagwatch_unknown_partitions", "Partitions whose start or end could not be read; absent while down.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.unknownPartitions), c.up })},
		{"lagwatch_groups_vanished", "Whether all groups vanished at once, as when an ACL is withdrawn; absent while down.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(bit(c.vanished)), c.up })},
		{"lagwatch_connect_up", "Whether every Kafka Connect of the cluster answered its last request; absent if it has none.",
			ofCluster(connectIsUp)},
		{"lagwatch_series", "Kafka series in a scrape.", selfSeries{[]string{clusterLabel}, writeSeriesCounts}},
		{"lagwatch_kafka_requests_total", "Requests sent; timestamp searches count as Probe.",
			ofAPI(func(r Requests) uint64 { return r.Sent })},
		{"lagwatch_kafka_request_errors_total", "Failed requests.",
			ofAPI(func(r Requests) uint64 { return r.Failed })},
		{"lagwatch_config_reload_success", "0 if the last reload was refused, else 1.",
			selfSeries{nil, func(out writer, start labels, s *state, _ []int) { out.integer(start, int64(bit(!s.reloadFailed))) }}},
		{"lagwatch_otlp_sent_series_total", "Series pushed and accepted.",
			ofPushes(func(c pushCounts) int { return c.sent })},
		{"lagwatch_otlp_dropped_series_total", "Series rejected or never delivered.",
			ofPushes(func(c pushCounts) int { return c.dropped })},
		{"lagwatch_otlp_request_errors_total", "OTLP requests that failed, even partly.",
			ofPushes(func(c pushCounts) int { return c.failures })},
		{"lagwatch_build_info", "Always 1.",
			selfSeries{[]string{"version", "goversion", "shard"}, func(out writer, start labels, _ *state, _ []int) {
				of := out.label(out.label(start, "version", version), "goversion", runtime.Version())
				out.integer(out.label(of, "shard", shard.String()), 1)
			}}},
	}
}

func ofCluster(value func(*cluster) (value float64, known bool)) selfSeries {
	return selfSeries{[]string{clusterLabel}, func(out writer, start labels, s *state, _ []int) {
		for i := range s.clusters {
			if value, known := value(&s.clusters[i]); known {
				out.decimal(out.label(start, clusterLabel, s.clusters[i].name), value)
			}
		}
	}}
}

// connectIsUp is unknown until the first requests have ended.
func connectIsUp(c *cluster) (value float64, known bool) {
	if c.report == nil || c.report.Connect == nil {
		return 0, false
	}
	connect := c.report.Connect
	return float64(bit(connect.Complete())), connect.Complete() || len(connect.Problems) > 0
}

func ofAPI(value func(Requests) uint64) selfSeries {
	return selfSeries{[]string{clusterLabel, "api"}, func(out writer, start labels, s *state, _ []int) {
		for _, c := range s.clusters {
			for _, requests := range c.requests {
				out.integer(out.label(out.label(start, "api", requests.API), clusterLabel, c.name), int64(value(requests)))
			}
		}
	}}
}

func ofPushes(value func(pushCounts) int) selfSeries {
	return selfSeries{nil, func(out writer, start labels, s *state, _ []int) {
		out.integer(start, int64(value(s.pushed)))
	}}
}

func writePollInterval(out writer, start labels, s *state, _ []int) {
	for _, c := range s.clusters {
		out.decimal(out.label(start, clusterLabel, c.name), s.pollInterval.Seconds())
	}
}

func writeSeriesCounts(out writer, start labels, s *state, series []int) {
	for i, c := range s.clusters {
		out.integer(out.label(start, clusterLabel, c.name), int64(series[i]))
	}
}
