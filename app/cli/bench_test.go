package cli

import (
	"fmt"
	"io"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
)

// behind returns a report in which each group is behind on 5 topics of 20 partitions.
func behind(groups, topics int) []*health.Report {
	cluster := lagtest.New()
	cluster.ProbeBudget = 1 << 30
	all := make([]*lagtest.Topic, topics)
	for i := range all {
		all[i] = cluster.Topic(fmt.Sprintf("topic-%05d", i), 20)
		for partition := range 20 {
			all[i].Produce(partition, 1_000_000)
		}
	}
	for i := range groups {
		first := i * 5 % topics
		group := cluster.Group(fmt.Sprintf("group-%05d", i)).Join(all[first : first+5]...)
		for _, topic := range all[first : first+5] {
			for partition := range 20 {
				group.Commit(topic, partition, int64(i*partition))
			}
		}
	}
	cluster.Advance(time.Hour)
	return []*health.Report{cluster.PollNow()}
}

// BenchmarkOutput times each command from a finished report to its last byte.
func BenchmarkOutput(b *testing.B) {
	console := Console{Out: io.Discard, Err: io.Discard}
	for _, rows := range []int{100, 100_000} {
		commits, partitions := behind(rows/100, max(5, rows/200)), behind(1, rows/20)
		for _, command := range []struct {
			name string
			run  func() error
		}{
			{"describe", func() error { return console.describe(newClusters(commits), Table) }},
			{"describe-json", func() error { return console.describe(newClusters(commits), JSON) }},
			{"describe-csv", func() error { return console.describe(newClusters(commits), CSV) }},
			{"explain", func() error {
				return console.explain([]cluster{newClusterInDepth(commits[0], commits[0], kafkaTools{})}, true)
			}},
			{"topics", func() error { return console.topics([]topicListing{newTopicListing(partitions[0])}) }},
		} {
			b.Run(fmt.Sprintf("%s/rows=%d", command.name, rows), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := command.run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
