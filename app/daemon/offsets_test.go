package daemon

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/exporter/exportertest"
)

func TestEachPartitionShowsItsOwnLogStart(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t)
	kafka.CreateTopic("orders", 4)
	want := exportertest.Scrape{ofBilling("deleted_records"): 0, ofBilling("backlog_records"): 4000}
	for partition, logStart := range []int64{258_066, 258_066, 258_066, 0} {
		kafka.Advance("orders", int32(partition), 300_000)
		kafka.Purge("orders", int32(partition), logStart)
		want[series("kafka_topic_partition_oldest_offset", "topic", "orders", "partition", strconv.Itoa(partition))] = float64(logStart)
	}
	kafka.Commit("billing", "orders", 299_000, 299_000, 299_000, 299_000)
	expect(t, start(t, watching(kafka)).afterPolls(1), want)
}

func TestLossIsCountedSentAndRememberedAcrossARestart(t *testing.T) {
	t.Parallel()
	kafka, in := behind(t), newInbox(t)
	kafka.Produce("orders", 0, 400)
	member := kafka.Join("billing", []string{"orders"})
	p := start(t, watching(kafka)+in.receiver)
	p.afterPolls(1)

	kafka.Purge("orders", 0, 100)
	expect(t, p.afterPolls(2), exportertest.Scrape{ofBilling("lag_sum"): 460, ofBilling("deleted_records"): 60, ofBilling("backlog_records"): 400})
	p.awaitAlert(in, "firing DataLost critical billing orders")

	member.Commit("orders", 500)
	p.afterPolls(2)
	p.stop()
	p = startIn(t, p.dir, watching(kafka)+in.receiver)
	expect(t, p.afterPolls(1), exportertest.Scrape{ofBilling("deleted_records"): 0, ofBilling("lost_records_total"): 60})
	if _, events := p.get("/api/v1/events"); !strings.Contains(events, "up to 400 more may have been skipped") {
		t.Errorf("the events are %s", events)
	}
}

func TestEverythingExpiredLeavesLossAndNoBacklog(t *testing.T) {
	t.Parallel()
	kafka := behind(t)
	kafka.Produce("orders", 0, 400)
	kafka.Purge("orders", 0, 500)
	expect(t, start(t, watching(kafka)).afterPolls(1), exportertest.Scrape{ofBilling("deleted_records"): 460, ofBilling("backlog_records"): 0})
}

func TestPurgingUpToTheCommitIsNeverALoss(t *testing.T) {
	t.Parallel()
	kafka, in := behind(t), newInbox(t)
	p := start(t, watching(kafka)+in.receiver)
	var done atomic.Bool
	var purging sync.WaitGroup
	purging.Go(func() {
		for offset := int64(100); !done.Load(); offset += 5 {
			kafka.Commit("billing", "orders", offset)
			kafka.Purge("orders", 0, offset)
			kafka.Produce("orders", 0, 5)
		}
	})
	scrape := p.afterPolls(10)
	done.Store(true)
	purging.Wait()
	expect(t, scrape, exportertest.Scrape{ofBilling("lost_records_total"): 0})
	if scrape[ofBilling("current_offset_sum")] <= 100 || len(in.sorted()) > 0 {
		t.Errorf("the commit is %v, and the alerts are %q", scrape[ofBilling("current_offset_sum")], in.sorted())
	}
}

func TestCommitDuringAPollIsNeverOutOfRange(t *testing.T) {
	t.Parallel()
	kafka := behind(t)
	kafka.Fake.ControlKey(kmsg.OffsetFetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.DropControl()
		kafka.Fake.SleepControl(func() {
			kafka.Produce("orders", 0, 50)
			kafka.Commit("billing", "orders", 140)
		})
		return nil, nil, false
	})
	scrape := start(t, watching(kafka)+"poll_interval: 1h").awaitValue(series("lagwatch_polls_total"), 1)
	expect(t, scrape, exportertest.Scrape{ofBilling("current_offset_sum"): 140, ofBilling("lag_sum"): 10})
	expectNone(t, scrape, "out_of_range")
}

func TestUncommittedPartitionsAddNothing(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t)
	kafka.CreateTopic("orders", 3)
	for partition := range int32(3) {
		kafka.Produce("orders", partition, 10)
	}
	kafka.Join("billing", []string{"orders"}).Commit("orders", 4)
	scrape := start(t, watching(kafka)).afterPolls(1)
	expect(t, scrape, exportertest.Scrape{ofBilling("uncommitted_partitions"): 2, ofBilling("lag_sum"): 6, ofBilling("lag", "partition", "0"): 6})
	expectNone(t, scrape, "kafka_consumergroup_", `partition="1"`)
	expectNone(t, scrape, "kafka_consumergroup_", `partition="2"`)
}

func TestLargeOffsetsKeepEveryDigit(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t)
	kafka.CreateTopic("orders", 1)
	kafka.Advance("orders", 0, 28_710_228_588)
	kafka.Commit("billing", "orders", 28_696_375_242)
	p := start(t, watching(kafka))
	p.await("readiness", p.ready)
	for _, path := range []string{"/metrics", "/api/v1/groups/partitions?group=billing", "/group?cluster=default&name=billing"} {
		_, body := p.get(path)
		for _, number := range []string{"28710228588", "28696375242", "13853346"} {
			if !strings.Contains(strings.ReplaceAll(body, ",", ""), number) {
				t.Errorf("%s lacks %s", path, number)
			}
		}
	}
}

func TestAwkwardNamesStayDistinct(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t)
	groups := []string{`a"b`, `a\b`, "a\nb", `a\nb`, "소비자", "a\xff", "a\xfe", "a\uFFFD", `a\xff`}
	for _, topic := range []string{"a.b", "a-b"} { // brokers refuse a_b beside a.b
		kafka.CreateTopic(topic, 1)
		kafka.Produce(topic, 0, 100)
		for i, group := range groups {
			kafka.Commit(group, topic, int64(i))
		}
	}
	scrape := start(t, watching(kafka)).afterPolls(1)
	for i, group := range groups[:5] {
		expect(t, scrape, exportertest.Scrape{series("kafka_consumergroup_lag_sum", "consumergroup", group, "topic", "a.b"): float64(100 - i)})
	}
	if lags := scrape.With("kafka_consumergroup_lag_sum{"); len(lags) != 2*len(groups) {
		t.Errorf("want %d series, got %v", 2*len(groups), lags)
	}
}

func TestGroupThatHasLeftKeepsItsLag(t *testing.T) {
	t.Parallel()
	kafka := behind(t)
	member := kafka.Join("billing", []string{"orders"})
	member.Commit("orders", 100)
	members := series("kafka_consumergroup_members", "consumergroup", "billing")
	p := start(t, watching(kafka))
	expect(t, p.afterPolls(1), exportertest.Scrape{members: 1, ofBilling("lag_sum"): 0})
	member.Leave()
	kafka.Produce("orders", 0, 500)
	expect(t, p.afterPolls(2), exportertest.Scrape{members: 0, ofBilling("lag_sum"): 500})
}

func TestSeriesGoWithTheirGroupsAndTopics(t *testing.T) {
	t.Parallel()
	kafka := behind(t, kfake.AllowAutoTopicCreation())
	p := start(t, watching(kafka))
	before := p.dated().Kafka()

	kafka.CreateTopic("scratch", 1)
	kafka.Commit("billing", "scratch", 0)
	groups := make([]string, 1000)
	for i := range groups {
		groups[i] = fmt.Sprint("job-", i)
		kafka.Commit(groups[i], "scratch", 0)
	}
	if lags := p.afterPolls(2).With("kafka_consumergroup_lag{"); len(lags) != 1002 {
		t.Fatalf("got %d lag series, want 1002", len(lags))
	}
	kafka.DeleteGroups(groups...)
	kafka.DeleteTopic("scratch")

	anyValue := cmp.Comparer(func(_, _ float64) bool { return true })
	if diff := cmp.Diff(before, p.afterPolls(6).Kafka(), anyValue); diff != "" {
		t.Error(diff)
	}
	if kafka.Fake.TopicInfo("scratch") != nil {
		t.Error("the deleted topic was created again")
	}
}

func TestGroupListedTwiceOrMissedOnceStaysOneGroup(t *testing.T) {
	t.Parallel()
	kafka, in := behind(t), newInbox(t)
	p := start(t, watching(kafka)+in.receiver+behindRule)
	p.awaitAlert(in, "firing Behind")

	var omissions atomic.Int32
	kafka.Fake.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.ListGroupsResponse)
		if omissions.Add(-1) < 0 {
			response.Groups = []kmsg.ListGroupsResponseGroup{{Group: "billing", GroupState: "Empty", GroupType: "classic"}}
		}
		return response, nil, true
	})
	expect(t, p.afterPolls(2), exportertest.Scrape{ofBilling("lag_sum"): 60})
	omissions.Store(5) // of three brokers, so that one whole poll misses it wherever the count begins
	expect(t, p.afterPolls(6), exportertest.Scrape{ofBilling("lag_sum"): 60})
	if got := in.sorted(); len(got) != 1 {
		t.Errorf("want only the firing, got %q", got)
	}
}

func TestScrapeSendsKafkaNothing(t *testing.T) {
	t.Parallel()
	kafka := behind(t)
	p := start(t, watching(kafka)+"poll_interval: 1h")
	p.await("readiness", p.ready)
	var requests atomic.Int32
	kafka.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	var scrapers sync.WaitGroup
	for range 8 {
		scrapers.Go(func() { expect(t, p.scrape(), exportertest.Scrape{ofBilling("lag_sum"): 60}) })
	}
	scrapers.Wait()
	if n := requests.Load(); n > 0 {
		t.Errorf("Kafka got %d requests", n)
	}
}
