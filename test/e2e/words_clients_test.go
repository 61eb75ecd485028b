//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// startJavaConsumer starts Kafka's own consumer and its input on one partition, and lets the daemon see it keep up.
func (s *scene) startJavaConsumer(settings ...string) *harness.Process {
	s.t.Helper()
	consumer := s.k.StartJava("testdata/PlainConsumer.java", append([]string{s.k.Bootstrap(), s.name}, settings...)...)
	s.k.Traffic(s.name, 1, steadily)
	consumer.AwaitLog("read 0 ")
	s.watchHealthy()
	s.AwaitPolls(2 * allowancePolls)
	s.checkQuiet()
	return consumer
}

func TestWordsForABlockedConsumerThatIsEvicted(t *testing.T) {
	s := newScene(t, "words-evicted", 1)
	consumer := s.startJavaConsumer("max.poll.interval.ms=3000")
	s.k.Send(&kgo.Record{Topic: s.name, Value: []byte("block")})
	consumer.AwaitLog("consumer poll timeout has expired")

	told := s.expect("no_members", "If it is, it may be blocked", "evicted")
	s.checkSays(messageText(told), "the group went from 1 member to none")
	s.checkOmits(messageText(told)+told.Annotations["advice"], "Start the consumer", "has not yet been seen to keep up")
}

func TestWordsForAPartitionThatALatestConsumerFindsLate(t *testing.T) {
	const waiting = 152
	s := newScene(t, "words-added", 1)
	consumer := s.startJavaConsumer("auto.offset.reset=latest")
	s.k.AddPartitions(s.name, 2)
	s.k.Produce(s.name, 1, waiting)

	told := s.expect("unassigned", "no member owns partition 1", "152 records waiting", "auto.offset.reset=latest, the consumer would skip the 152 records")
	s.checkSays(messageText(told), "the topic went from 1 partition to 2")
	s.checkOmits(messageText(told)+told.Annotations["advice"], "stuck", "ag is 0 records", "keeps failing")

	s.k.Send(&kgo.Record{Topic: s.name, Value: []byte("refresh")})
	resolved := s.await("resolved", told.Labels["alertname"])
	s.checkRecovered(resolved, false)
	s.checkSays(messageText(resolved), "152 records", "If its auto.offset.reset is latest it has skipped them")

	// The consumer did skip them: the first that it reads there is the next one.
	s.k.Produce(s.name, 1, 1)
	consumer.AwaitLog(fmt.Sprintf("read 1 %d\n", waiting))
	s.checkOmits(consumer.Logs(), "read 1 0 ")
}

// The leader of a KafkaJS group shares out only its own topics, and among all the members.
// So one topic gets no owner, and part of the other goes to a member that ignores it.
func TestWordsForTwoServicesThatShareAGroupID(t *testing.T) {
	s := newScene(t, "words-shared-id", 2)
	orders, refunds := s.name, s.name+"-refunds"
	s.k.CreateTopic(refunds, 2)
	// Traffic would compress with Snappy, which KafkaJS cannot read.
	feed := func(topic string) {
		for partition := range int32(2) {
			s.k.Feed(steadily, func() *kgo.Record { return &kgo.Record{Topic: topic, Partition: partition, Value: []byte("record")} })
		}
	}
	feed(orders)
	harness.StartKafkaJS(t, "testdata/service.js", s.k.Bootstrap(), s.name, orders).AwaitLog("read 1 ")
	s.watchHealthy()
	s.AwaitPolls(allowancePolls)
	s.checkQuiet()

	harness.StartKafkaJS(t, "testdata/service.js", s.k.Bootstrap(), s.name, refunds).AwaitLog("received unsubscribed topics")
	feed(refunds)
	for topic, words := range map[string]string{
		refunds: "no member owns partitions 0-1",
		orders:  "`" + refunds + "` on `127.0.0.1` was given a part, and does not subscribe to it",
	} {
		told := s.awaitFirstAbout("topic", topic)
		s.checkCause(told, "unassigned", words, "See that every member subscribes to the same topics")
		if found := s.topic(s.name, topic); found.Status != "stalled" {
			t.Errorf("for %s the API has %+v", topic, found)
		}
		s.checkGroup(s.name, func(g groupMetrics) []error { return []error{g.is(1, "cause", "topic="+topic, "cause=unassigned")} })
	}
}
