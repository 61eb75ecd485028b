// Package bench measures the lagwatch binary, and any peers, against one cluster. Each has a real Prometheus that stores its series.
//
// The cluster runs in this process, so that each program's CPU and memory are
// its own. It needs Linux, for /proc. docs/performance.md has the commands.
package bench

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"lagwatch/test/harness"
)

var (
	kminionPath  = flag.String("kminion", "", "path of a kminion binary to measure as well")
	exporterPath = flag.String("kafka-exporter", "", "path of a kafka_exporter binary to measure as well")
	interval     = flag.Duration("interval", 0, "poll interval; by default from 2s to 12s, by the cluster's size")
	polls        = flag.Int("polls", 0, "polls to measure, after two that warm up; by default 6, and 4 for the largest clusters")
	rounds       = flag.Int("rounds", 1, "times to start the programs anew on each cluster")
	scrapers     = flag.Bool("scrapers", false, "after each round, also try eight scrapers at once")
	lean         = flag.Bool("lean", false, "have lagwatch and kminion export as few series as they can")
	recorded     = flag.Bool("recording", false, "have lagwatch record its polls")
	profileDir   = flag.String("profile", "", "absolute path of a folder for lagwatch's CPU and heap profiles, which add to its cost")
)

func TestMain(m *testing.M) { harness.Main(m) }

// scenario is a cluster's shape and what happens on it.
type scenario struct {
	name                   string
	topics, partitions     int
	groups, topicsPerGroup int

	moving bool
	delay  time.Duration // added to every reply
	real   bool          // Apache Kafka, not kfake
}

func (s scenario) offsets() int { return s.groups * s.topicsPerGroup * s.partitions }

func (s scenario) interval() time.Duration {
	switch {
	case *interval > 0:
		return *interval
	case s.offsets() > 200_000:
		return 12 * time.Second
	case s.offsets() > 1000:
		return 5 * time.Second
	}
	return 2 * time.Second
}

// polls is as many as kminion needs to reach its full size, since it keeps each scrape's replies
// for two minutes: eight in all at the usual 15 s. More at a quicker pace would be unfair to it.
// The largest clusters take about 20 s a turn.
func (s scenario) polls() int {
	switch {
	case *polls > 0:
		return *polls
	case s.offsets() > 200_000:
		return 4
	}
	return 6
}

func scenarios() []scenario {
	return []scenario{
		{name: "200", topics: 20, partitions: 10, groups: 20, topicsPerGroup: 1},
		{name: "200-moving", topics: 20, partitions: 10, groups: 20, topicsPerGroup: 1, moving: true},
		{name: "100k", topics: 500, partitions: 20, groups: 1000, topicsPerGroup: 5},
		{name: "100k-moving", topics: 500, partitions: 20, groups: 1000, topicsPerGroup: 5, moving: true},
		{name: "100k-delayed", topics: 500, partitions: 20, groups: 1000, topicsPerGroup: 5, moving: true, delay: 30 * time.Millisecond},
		{name: "1m", topics: 5000, partitions: 20, groups: 10_000, topicsPerGroup: 5},
		{name: "1m-moving", topics: 5000, partitions: 20, groups: 10_000, topicsPerGroup: 5, moving: true},
		{name: "50k-groups", topics: 1000, partitions: 1, groups: 50_000, topicsPerGroup: 1},
		{name: "one-wide-group", topics: 1, partitions: 20_000, groups: 1, topicsPerGroup: 1, moving: true},
		{name: "one-shared-topic", topics: 1, partitions: 100, groups: 200, topicsPerGroup: 1, moving: true},
		{name: "100k-kafka", topics: 500, partitions: 20, groups: 1000, topicsPerGroup: 5, real: true},
		{name: "100k-moving-kafka", topics: 500, partitions: 20, groups: 1000, topicsPerGroup: 5, moving: true, real: true},
		{name: "1m-kafka", topics: 500, partitions: 20, groups: 10_000, topicsPerGroup: 5, real: true},
	}
}

// BenchmarkCost prints a row for each program in each round, and then how they
// compare. Run it with -benchtime 1x.
func BenchmarkCost(b *testing.B) {
	if *profileDir != "" {
		b.Setenv("GOFLAGS", "-tags=profile")
	}
	harness.Binary(b)
	for _, s := range scenarios() {
		b.Run(s.name, func(b *testing.B) {
			began := time.Now()
			c := startCluster(b, s)
			fmt.Printf("\n%s: %d committed offsets, built in %.0fs\n", s.name, s.offsets(), time.Since(began).Seconds())
			var results []round
			for range *rounds {
				results = append(results, measureRound(b, c))
				fmt.Print(results[len(results)-1])
			}
			fmt.Printf("%s: %s; measured in %.0fs\n", s.name, summary(results), time.Since(began).Seconds())
			b.ReportMetric(0, "ns/op")
		})
	}
}
