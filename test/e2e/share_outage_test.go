//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// groupOnFirstBroker returns a name whose coordinator is broker 1.
func groupOnFirstBroker(t *testing.T, k *harness.Kafka, prefix string) string {
	t.Helper()
	for i := range 100 {
		name := fmt.Sprint(prefix, i)
		if found := k.Admin.FindGroupCoordinators(t.Context(), name)[name]; found.Err == nil && found.NodeID == 1 {
			return name
		}
	}
	t.Fatal("broker 1 coordinates no group")
	return ""
}

func TestAShareGroupThatWaitsOnAStoppedBrokerBlindsNoOtherGroup(t *testing.T) {
	t.Parallel()
	// With one replica of everything, what broker 2 holds has no leader once it stops.
	k := harness.StartKafka(t, harness.KafkaOptions{Size: 2, Properties: map[string]string{
		"default.replication.factor":                       "1",
		"offsets.topic.replication.factor":                 "1",
		"share.coordinator.state.topic.replication.factor": "1",
	}})
	k.CreateTopic("spread", 8)
	metadata, err := k.Admin.Metadata(t.Context(), "spread")
	harness.Must(t, err)
	var onFirstBroker int32
	for _, partition := range metadata.Topics["spread"].Partitions {
		if partition.Leader == 1 {
			onFirstBroker = partition.Partition
		}
	}
	classic, share := groupOnFirstBroker(t, k, "classic-"), groupOnFirstBroker(t, k, "share-")
	stopTraffic := k.Traffic("spread", 8, 100*time.Millisecond)
	member := k.Client(kgo.ShareGroup(share), kgo.ConsumeTopics("spread"))
	for read := map[int32]bool{}; len(read) < 8; {
		member.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { read[r.Partition] = true })
	}
	stopTraffic()
	member.Close()
	_, end := k.Offsets("spread", onFirstBroker)
	k.Produce("spread", onFirstBroker, 7)
	k.Commit(classic, "spread", onFirstBroker, end)

	w := watchKafka(t, k, "", "poll_interval: 500ms\nrequest_timeout: 2s")
	isKnown := func(g groupMetrics) []error { return []error{g.is(7, "lag")} }
	shareIsKnown := func(g groupMetrics) []error { return []error{g.between(7, 1000, "lag_sum")} }
	w.awaitGroup(classic, isKnown)
	w.awaitGroup(share, shareIsKnown)

	logged := len(w.Logs())
	k.Brokers[1].Kill()
	w.Await("the request for the share group to hang", func() error {
		if !strings.Contains(w.Logs()[logged:], "the share groups of broker 1") {
			return fmt.Errorf("the log has only: %s", w.Logs())
		}
		return nil
	})
	for range 10 {
		w.AwaitPolls(1)
		w.checkGroup(classic, isKnown)
		w.checkGroup(share, func(g groupMetrics) []error { return []error{g.status("unknown")} })
	}

	k.Brokers[1].Start()
	w.awaitGroup(share, shareIsKnown)
}
