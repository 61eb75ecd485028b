//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

const logEveryRequest = `log4j.rootLogger=WARN, stderr
log4j.logger.kafka.request.logger=DEBUG
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%m%n
`

// The brokers do the counting, so that no request can go unnoticed.
func TestPollCostsFewRequestsAndScrapeNone(t *testing.T) {
	t.Parallel()
	logging := harness.WriteFile(t, t.TempDir(), "log4j.properties", logEveryRequest)
	k := harness.StartKafka(t, harness.KafkaOptions{Size: 3, JVM: []string{"-Dlog4j.configuration=file:" + logging}})
	requests := func() (n int) {
		for _, broker := range k.Brokers {
			n += strings.Count(broker.Logs(), `"clientId":"lagwatch","requestApiKeyName"`)
		}
		return n
	}

	var offsets kadm.Offsets
	for i := range 4 {
		topic := fmt.Sprint("counted-", i)
		k.CreateTopic(topic, 6)
		for partition := range int32(6) {
			k.Produce(topic, partition, 1)
			offsets.AddOffset(topic, partition, 1, -1)
		}
	}
	for i := range 100 {
		harness.Must(t, k.Admin.CommitAllOffsets(t.Context(), fmt.Sprint("counted-", i), offsets))
	}
	for i := range 6 { // enough for each coordinator to have both kinds
		k.Join(fmt.Sprint("counted-", i), "counted-0")
		k.Join(fmt.Sprint("counted-", 10+i), "counted-0", kgo.ServerSideBalancer())
	}

	const polls = 5
	w := watchKafka(t, k, "counted", "poll_interval: 1s\nrefresh_interval: 2s")
	first := w.AwaitPolls(1).Select("lagwatch_polls_total").Sum()
	before := requests()
	m := w.AwaitPolls(polls)
	perPoll := float64(requests()-before) / (m.Select("lagwatch_polls_total").Sum() - first)
	t.Logf("%.1f requests a poll", perPoll)
	if series := len(m.Select("kafka_consumergroup_lag")); perPoll < 3 || perPoll > 30 || series != 2400 {
		t.Errorf("%.1f requests a poll for %d offsets, want at most 30 for 2400", perPoll, series)
	}

	w.Stop()
	w = watchKafka(t, k, "counted", "poll_interval: 1h")
	k.AwaitHealthy() // a round trip, by which time the brokers have logged the poll
	before = requests()
	for range 20 {
		w.Get("/metrics")
	}
	k.AwaitHealthy()
	if sent := requests() - before; sent != 0 {
		t.Errorf("20 scrapes sent %d requests", sent)
	}
}
