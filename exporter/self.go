package exporter

import (
	"runtime"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"lagwatch/collector/lag"
)

// selfFamily defines one metric about lagwatch. A name that ends in _total is a counter.
type selfFamily struct {
	name, help string
	selfSeries
}

type selfSeries struct {
	labels  []string
	collect func(*state, emit)
}

type emit func(value float64, labels ...string)

func selfFamilies(version string, shard lag.Shard) []selfFamily {
	return []selfFamily{
		{"lagwatch_up", "1 if the last poll could read the cluster, else 0.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(bit(c.up)), true })},
		{"lagwatch_polls_total", "Polls finished and published, failed ones included.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.polls), true })},
		{"lagwatch_poll_failures_total", "Polls that could read nothing.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.failures), true })},
		{"lagwatch_poll_duration_seconds", "How long the last poll took, with its timestamp probes and rendering.",
			ofCluster(func(c *cluster) (float64, bool) { return c.duration.Seconds(), c.polls > 0 })},
		{"lagwatch_last_poll_timestamp_seconds", "When the cluster was last read. A scrape serves that poll and asks Kafka nothing.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.lastRead.UnixMilli()) / 1e3, !c.lastRead.IsZero() })},
		{"lagwatch_poll_interval_seconds", "The configured time between polls.",
			selfSeries{[]string{clusterLabel}, collectPollInterval}},
		{"lagwatch_unknown_partitions", "Partitions whose start or end the last poll could not read; absent when it read nothing.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(c.unknownPartitions), c.up })},
		{"lagwatch_groups_vanished", "1 if every group went missing at once, as when an ACL is withdrawn, else 0; absent when the last poll read nothing.",
			ofCluster(func(c *cluster) (float64, bool) { return float64(bit(c.vanished)), c.up })},
		{"lagwatch_series", "Kafka series in a scrape.", ofCluster(countSeries)},
		{"lagwatch_kafka_requests_total", "Requests sent to Kafka; timestamp searches count as the API Probe.",
			ofAPI(func(r Requests) uint64 { return r.Sent })},
		{"lagwatch_kafka_request_errors_total", "Requests to Kafka that failed.",
			ofAPI(func(r Requests) uint64 { return r.Failed })},
		{"lagwatch_config_reload_success", "0 if the last reload was refused and the earlier configuration still runs, else 1.",
			selfSeries{nil, func(s *state, emit emit) { emit(float64(bit(!s.reloadFailed))) }}},
		{"lagwatch_build_info", "Always 1; the labels give the release and this replica's shard.",
			selfSeries{[]string{"version", "goversion", "shard"}, func(_ *state, emit emit) { emit(1, version, runtime.Version(), shard.String()) }}},
	}
}

func ofCluster(value func(*cluster) (value float64, known bool)) selfSeries {
	return selfSeries{[]string{clusterLabel}, func(s *state, emit emit) {
		for i := range s.clusters {
			if value, known := value(&s.clusters[i]); known {
				emit(value, s.clusters[i].name)
			}
		}
	}}
}

func ofAPI(value func(Requests) uint64) selfSeries {
	return selfSeries{[]string{clusterLabel, "api"}, func(s *state, emit emit) {
		for _, c := range s.clusters {
			for _, requests := range c.requests {
				emit(float64(value(requests)), c.name, requests.API)
			}
		}
	}}
}

func collectPollInterval(s *state, emit emit) {
	for _, c := range s.clusters {
		emit(s.pollInterval.Seconds(), c.name)
	}
}

func countSeries(c *cluster) (total float64, known bool) {
	for _, family := range c.families {
		total += float64(family.series)
	}
	return total, true
}

// selfCollector makes its series afresh at each scrape, so that those of a removed cluster go with it.
type selfCollector struct {
	families []selfFamily
	current  *atomic.Pointer[state]
}

func (f selfFamily) describe() *prometheus.Desc {
	return prometheus.NewDesc(f.name, f.help, f.labels, nil)
}

func (c *selfCollector) Describe(out chan<- *prometheus.Desc) {
	for _, f := range c.families {
		out <- f.describe()
	}
}

func (c *selfCollector) Collect(out chan<- prometheus.Metric) {
	current := c.current.Load()
	for _, f := range c.families {
		description, valueType := f.describe(), prometheus.GaugeValue
		if typeOf(f.name) == "counter" {
			valueType = prometheus.CounterValue
		}
		f.collect(current, func(value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(description, valueType, value, labels...)
		})
	}
}
