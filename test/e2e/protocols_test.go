//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

func TestKIP848GroupHasItsMembersAndOwners(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	k.CreateTopic("seven", 7)
	for partition := range int32(7) {
		k.Produce("seven", partition, 10)
		k.Commit("seven", "seven", partition, int64(partition))
	}
	for member := range 7 {
		k.Join("seven", "seven", kgo.ServerSideBalancer(), kgo.ClientID(fmt.Sprint("member-", member)))
	}
	w := watchKafka(t, k, "seven", quickly)
	w.awaitStable("seven", 7)
	w.checkGroup("seven", func(g groupMetrics) []error {
		return []error{g.is(1, "info", "protocol=consumer"), g.is(49, "lag_sum")}
	})
	owners := map[string]bool{}
	for _, row := range awaitRowsOfKafkasTool(t, k, "seven") {
		owners[row.Client] = true
	}
	if len(owners) != 7 || owners["-"] {
		t.Errorf("the owners are %v, want one for each partition", owners)
	}
}

func TestClientThatAssignsItsPartitionsIsHealthy(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	k.CreateTopic("assigning", 1)
	k.Traffic("assigning", 1, 50*time.Millisecond)
	k.Commit("assigning", "assigning", 0, 0)
	w := watchKafka(t, k, "assigning", quickly)
	reader := k.Client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"assigning": {0: kgo.NewOffset().AtStart()}}))
	for range pollsPastStallWindow {
		records := reader.PollFetches(t.Context()).Records()
		k.Commit("assigning", "assigning", 0, records[len(records)-1].Offset+1)
		w.AwaitPolls(1)
	}
	w.checkGroup("assigning", func(g groupMetrics) []error {
		return []error{g.is(0, "members"), g.is(1, "info", "state=Empty"), g.status("ok")}
	})
	w.checkNoAlert("assigning")
	w.hook.Await("firing ConsumerStopped assigning")
}

func TestStreamsGroupHasOwnersAndItsPurgesAreNotLoss(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	k.CreateTopic("streaming", 2)
	w := watchKafka(t, k, "streaming", "poll_interval: 200ms\nalerting: {group_wait: 100ms}")
	app := k.StartJava("testdata/CopyStream.java", k.Bootstrap(), "streaming", t.TempDir())
	stop := k.Traffic("streaming", 2, 20*time.Millisecond)
	app.Await("the application to purge its repartition topic", func() error {
		if purged := w.Metrics().Select("kafka_topic_partition_oldest_offset").Sum(); purged < 1000 {
			return fmt.Errorf("%v records purged", purged)
		}
		return nil
	})
	w.AwaitPolls(10)
	stop()

	w.awaitStable("streaming", 1)
	w.awaitGroup("streaming", func(g groupMetrics) []error {
		return []error{g.is(1, "info", "protocol=streams"), g.is(0, "lag_sum", "topic=streaming"), g.status("ok")}
	})
	rows := rowsFromDescribe(t, k, []string{"streaming"})
	members := k.Tool(harness.StreamsGroups, "--describe", "--members", "--group", "streaming")
	for key, row := range rows {
		if row.Member == "-" || !strings.Contains(members, row.Member) {
			t.Errorf("%s is owned by %s, and Kafka's tool lists:\n%s", key, row.Member, members)
		}
	}
	if len(rows) != 4 {
		t.Errorf("the rows are %v, want two source and two repartition partitions", rows)
	}
	if events := w.events("streaming"); len(events) > 0 {
		t.Errorf("recorded %+v", events)
	}
	w.checkNoAlert("streaming")
}

func TestShareGroupLagIsTheBrokers(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	k.CreateTopic("sharing", 1)
	k.Tool(harness.Configs, "--alter", "--group", "sharing", "--add-config", "share.auto.offset.reset=earliest")
	k.Produce("sharing", 0, 100)

	// Releasing one record pins the start offset, so lag is not end minus start.
	// It is read twice, since the broker reports a new start only with the next acknowledgement.
	member := k.Client(kgo.ShareGroup("sharing"), kgo.ConsumeTopics("sharing"))
	for read := 0; read < 101; {
		for _, record := range member.PollFetches(t.Context()).Records() {
			if read++; record.Offset == 30 {
				record.Ack(kgo.AckRelease)
			} else {
				record.Ack(kgo.AckAccept)
			}
		}
	}
	harness.Must(t, member.FlushAcks(t.Context()))

	w := watchKafka(t, k, "sharing", quickly)
	w.awaitStable("sharing", 1)
	w.awaitGroup("sharing", func(g groupMetrics) []error {
		return []error{g.is(1, "info", "protocol=share"), g.is(30, "current_offset"), g.is(1, "lag")}
	})
	theirs := strings.Join(strings.Fields(k.Tool(harness.ShareGroups, "--describe", "--group", "sharing")), " ")
	if !strings.HasSuffix(theirs, "sharing sharing 0 30 1") {
		t.Errorf("Kafka's tool disagrees: %s", theirs)
	}
	if row := rowsFromDescribe(t, k, []string{"sharing"})["sharing sharing 0"]; row.Client != "kgo" || row.Lag != "1" {
		t.Errorf("describe has %+v", row)
	}
}

func TestConnectWorkerGroupCausesNoError(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	worker := k.StartJava("org.apache.kafka.connect.cli.ConnectDistributed", harness.WriteFile(t, t.TempDir(), "worker.properties", `
bootstrap.servers=`+k.Bootstrap()+`
listeners=http://`+harness.FreeAddress(t)+`
group.id=workers
plugin.discovery=service_load
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
config.storage.topic=workers-config
config.storage.replication.factor=1
offset.storage.topic=workers-offsets
offset.storage.replication.factor=1
offset.storage.partitions=1
status.storage.topic=workers-status
status.storage.replication.factor=1
status.storage.partitions=1
`))
	worker.Await("the worker to join", func() error {
		groups, _ := k.Admin.ListGroups(t.Context(), "Stable")
		if got := groups["workers"]; got == (kadm.ListedGroup{}) || got.ProtocolType != "connect" {
			return fmt.Errorf("Kafka lists %+v", got)
		}
		return nil
	})

	w := watchKafka(t, k, "workers", quickly)
	m := w.AwaitPolls(4)
	if failed := m.Select("lagwatch_kafka_request_errors_total").Sum(); failed > 0 || strings.Contains(w.Logs(), `"level":"error"`) || strings.Contains(w.Logs(), "workers") {
		t.Errorf("%v requests failed, and the log has:\n%s", failed, w.Logs())
	}
	w.checkGroup("workers", func(g groupMetrics) []error {
		return []error{g.is(1, "members"), g.is(1, "info", "state=Stable"), g.status("ok"), g.absent("lag")}
	})
	w.checkNoAlert("")
}
