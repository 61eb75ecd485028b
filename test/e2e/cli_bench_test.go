//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// BenchmarkDescribeGroup times both whole commands, from start to exit, on one
// broker. The group is hours behind on 20 partitions, so lagwatch also searches
// for 20 ages. The harness tunes the JVM for start-up, which favours Kafka's tool.
func BenchmarkDescribeGroup(b *testing.B) {
	const name, partitions, hours = "describe-bench", 20, 10
	k := harness.StartKafka(b, harness.KafkaOptions{})
	k.CreateTopic(name, partitions)
	for partition := range int32(partitions) {
		for hour := range hours {
			k.ProduceAt(name, partition, 100, time.Now().Add(time.Duration(hour-hours)*time.Hour))
		}
		k.Commit(name, name, partition, 350)
	}
	commands := []struct {
		name string
		run  func(b *testing.B) harness.Result
	}{
		{"lagwatch", func(b *testing.B) harness.Result {
			return harness.RunLagwatch(b, "describe", "--bootstrap-server", k.Bootstrap(), "--group", name)
		}},
		{"kafka-consumer-groups", func(b *testing.B) harness.Result {
			return k.For(b).TryTool(harness.ConsumerGroups, "--describe", "--group", name)
		}},
	}
	for _, command := range commands {
		b.Run(command.name, func(b *testing.B) {
			command.run(b) // builds the binary, and warms the broker and the page cache
			for b.Loop() {
				if result := command.run(b); strings.Count(result.Stdout, " 650 ") != partitions {
					b.Fatalf("each partition should have a lag of 650: %+v", result)
				}
			}
		})
	}
}
