package exporter

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

// sized returns a cluster whose offsets are large and uneven, as real ones are.
func sized(topics, partitions, groups, topicsPerGroup int) *lagtest.Cluster {
	cluster := lagtest.New()
	for i := range topics {
		cluster.Topic(fmt.Sprintf("topic-%04d", i), partitions)
	}
	for i := range groups {
		var subscribed []*lagtest.Topic
		for j := range topicsPerGroup {
			subscribed = append(subscribed, cluster.Topics[fmt.Sprintf("topic-%04d", (i*topicsPerGroup+j)%topics)])
		}
		cluster.Group(fmt.Sprintf("group-%05d", i)).Join(subscribed...)
	}
	move(cluster, 100_000_000)
	return cluster
}

// move adds up to most records to every partition, and leaves every group a little behind.
func move(cluster *lagtest.Cluster, most int64) {
	random := rand.New(rand.NewPCG(1, uint64(most)))
	for _, topic := range cluster.Topics {
		for partition := range topic.Partitions {
			topic.Produce(partition, 100+random.Int64N(most))
		}
	}
	for _, sampled := range cluster.Sample().Groups {
		for _, commits := range sampled.Topics {
			group, topic := cluster.Groups[sampled.Name], cluster.Topics[commits.Topic]
			for partition, log := range topic.Partitions {
				group.Commit(topic, partition, log.End-random.Int64N(100))
			}
		}
	}
}

func eachShape(b *testing.B, run func(*testing.B, *lagtest.Cluster)) {
	for _, shape := range []struct {
		name                                       string
		topics, partitions, groups, topicsPerGroup int
	}{
		{"200", 20, 10, 20, 1},
		{"100k", 500, 20, 1000, 5},
		{"1M", 5000, 20, 10_000, 5},
		{"50kGroups", 500, 1, 50_000, 1},
	} {
		b.Run(shape.name, func(b *testing.B) {
			run(b, sized(shape.topics, shape.partitions, shape.groups, shape.topicsPerGroup))
		})
	}
}

// BenchmarkPollAndScrape is all that the exporter does for a poll that is scraped once.
func BenchmarkPollAndScrape(b *testing.B) {
	eachShape(b, func(b *testing.B, cluster *lagtest.Cluster) {
		cluster.Poll()
		move(cluster, 1000)
		report := cluster.Poll()
		for name, options := range map[string]Options{"default": {}, "members": {Members: true}} {
			b.Run(name, func(b *testing.B) {
				b.ReportAllocs()
				e := exporting(options, report)
				for request := scrapeRequest("gzip"); b.Loop(); {
					e.Publish(report, time.Now(), nil)
					e.ServeHTTP(discard{http.Header{}}, request)
				}
				b.ReportMetric(float64(get(e, "gzip").Body.Len()), "gzip-bytes")
			})
		}
	})
}

type discard struct{ header http.Header }

func (d discard) Header() http.Header       { return d.header }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

// BenchmarkScrape shares a rendering. It leaves out the network, which the daemon's benchmark has.
func BenchmarkScrape(b *testing.B) {
	eachShape(b, func(b *testing.B, cluster *lagtest.Cluster) {
		e := exporting(Options{}, cluster.Poll())
		s := e.current.Load()
		s.rendering.acquire(func() rendering { return e.render(s) })
		defer s.rendering.release()
		for _, encoding := range []string{"gzip", "identity"} {
			b.Run(encoding, func(b *testing.B) {
				b.ReportAllocs()
				for request := scrapeRequest(encoding); b.Loop(); {
					e.ServeHTTP(discard{http.Header{}}, request)
				}
			})
		}
	})
}

// BenchmarkPush is all that an OTLP push does but for sending. Its kept-bytes stay until the next.
func BenchmarkPush(b *testing.B) {
	eachShape(b, func(b *testing.B, cluster *lagtest.Cluster) {
		all := exporting(Options{}, cluster.Poll())
		delete(cluster.Groups, "group-00007")
		fewer := exporting(Options{}, cluster.Poll())
		b.Run("steady", func(b *testing.B) { benchmarkPushes(b, all) })
		b.Run("a group comes and goes", func(b *testing.B) { benchmarkPushes(b, all, fewer) })
	})
}

// benchmarkPushes pushes the exporters' states in turn.
func benchmarkPushes(b *testing.B, exporters ...*Exporter) {
	b.ReportAllocs()
	var pushed ledger
	var size, kept int
	for turn := 0; b.Loop(); turn++ {
		e, now := exporters[turn%len(exporters)], time.Now()
		batches, current := e.batches(e.current.Load(), now, now)
		pushed.advance(current)
		if ended := pushed.ended.count(); ended > 0 {
			batches = append(batches, e.endBatches(pushed.ended, now, now)...)
			pushed.settle(ended)
		}
		size = 0
		for _, batch := range batches {
			size += len(batch.body)
		}
	}
	for _, list := range pushed.live {
		kept += list.packed.Cap()
	}
	b.ReportMetric(float64(size), "gzip-bytes")
	b.ReportMetric(float64(kept), "kept-bytes")
}
