package collector_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/fake"
)

func newRedpandaRig(t *testing.T, service fake.Redpanda) *rig {
	return newTappedRig(t, func(fail func(error), tap kfake.Opt) *fake.Cluster { return fake.StartRedpanda(fail, service, tap) })
}

func TestAPartitionThatIsListedTwiceHasTheLargerSize(t *testing.T) {
	for name, service := range map[string]fake.Redpanda{
		"nothing is uploaded": {LocalSize: 9000},
		"most is remote":      {LocalSize: 100, RemoteSize: 9000},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRedpandaRig(t, service)
			groups := r.spread()
			report := r.cleanPoll()
			r.wantEveryLag(report, groups)
			if log := report.Topic("on-1").Partitions[0]; log.Size != logs.Some[int64](9000) || log.SizedOffsets != 10 {
				t.Errorf("%+v", log)
			}
		})
	}
}

func TestEmptyDirectoriesAreARefusal(t *testing.T) {
	r := newRedpandaRig(t, fake.Redpanda{NoClusterACL: true})
	r.spread()
	for range 3 {
		r.cleanPoll()
	}
	if logs := r.logs.String(); r.sent("DescribeLogDirs") != 3 || strings.Count(logs, "needs Describe on the cluster") != 1 {
		t.Errorf("three brokers were asked %d times, and the log is\n%s", r.sent("DescribeLogDirs"), logs)
	}
}

func TestWhatAServiceDoesNotOfferIsNotBlamedOnAnACL(t *testing.T) {
	for name, start := range fake.HostedServices() {
		t.Run(name, func(t *testing.T) {
			r := newRigOn(t, start)
			r.CreateTopic("orders", 1)
			r.Produce("orders", 0, 10)
			r.Commit("billing", "orders", 3)
			for range 3 {
				report := r.cleanPoll()
				r.wantLag(report, "billing", "orders", 7)
				if retention := report.Topic("orders").Retention; retention.Time != logs.Some(fake.HostedRetentionMillis*time.Millisecond) {
					t.Errorf("the retention is %+v", retention)
				}
			}
			logs := r.logs.String()
			if strings.Count(logs, "; this service does not offer it") != 2 || strings.Contains(logs, "needs") || strings.Contains(logs, "too old") {
				t.Errorf("the log is\n%s", logs)
			}
			if r.sent("DescribeLogDirs") != 0 || r.sent("DescribeConfigs") != 2 {
				t.Errorf("sent %v", r.collector.Requests())
			}
		})
	}
}

func TestRedpandasRetentionCountsFromArrival(t *testing.T) {
	for name, test := range map[string]struct {
		stampedAgo, wantHeadroom time.Duration
		watched                  bool
		tiered                   string
	}{
		"a replay that we watch":            {55 * time.Minute, time.Hour, true, "false"},
		"a replay before we started":        {48 * time.Hour, time.Hour, false, "false"},
		"old records before we started":     {55 * time.Minute, 5 * time.Minute, false, "false"},
		"a bucket, which goes by the stamp": {55 * time.Minute, 5 * time.Minute, false, "true"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRedpandaRig(t, fake.Redpanda{TopicConfigs: map[string]string{"retention.ms": "3600000", "redpanda.remote.write": test.tiered}})
			r.CreateTopic("orders", 1)
			r.Commit("billing", "orders", 0)
			if test.watched {
				r.cleanPoll()
			}
			r.ProduceAt("orders", 0, 50, time.Now().Add(-test.stampedAgo))
			report := r.cleanPoll()
			c := r.consumption(report, "billing", "orders")
			if (c.Headroom.Value-test.wantHeadroom).Abs() > time.Minute || (c.Status == health.AtRisk) != (test.wantHeadroom < time.Hour) {
				t.Errorf("headroom %+v, status %s", c.Headroom, c.Status)
			}
			if retention := report.Topic("orders").Retention; retention.ByArrival == retention.Tiered {
				t.Errorf("%+v", retention)
			}
		})
	}
}

func TestRedpandasTieredTopicsAreProbedOnePartitionAtATime(t *testing.T) {
	r := newRedpandaRig(t, fake.Redpanda{LocalSize: 100, TopicConfigs: map[string]string{
		"retention.ms": "3600000", "redpanda.remote.write": "true", "redpanda.remote.read": "true",
	}})
	r.CreateTopic("orders", 30)
	for partition := range int32(30) {
		r.Produce("orders", partition, 5)
	}
	r.Commit("billing", "orders", make([]int64, 30)...)
	requests := r.record()
	r.pollUntil(func(report *health.Report) bool { return r.consumption(report, "billing", "orders").Age.Whole().Known })
	for _, request := range requests() {
		offsets, ok := request.(*kmsg.ListOffsetsRequest)
		if !ok {
			continue
		}
		// Redpanda looks up every timestamp but -1 and -2 in the log.
		if asked := offsets.Topics[0].Partitions; asked[0].Timestamp != -1 && asked[0].Timestamp != -2 && len(asked) > 1 {
			t.Errorf("%d look-ups of %d in one request", len(asked), asked[0].Timestamp)
		}
	}
}
