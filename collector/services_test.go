package collector_test

import (
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lag"
	"lagwatch/internal/fake"
)

func newRedpandaRig(t *testing.T, service fake.Redpanda) *rig {
	return newRigOn(t, func(fail func(error)) *fake.Cluster { return fake.StartRedpanda(fail, service) })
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
			if log := report.Topic("on-1").Partitions[0]; log.Size != lag.Some[int64](9000) || log.SizedOffsets != 10 {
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
			groups := r.spread()
			for range 3 {
				report := r.cleanPoll()
				r.wantEveryLag(report, groups)
				if retention := report.Topic("on-1").Retention; retention.Time != lag.Some(fake.HostedRetentionMillis*time.Millisecond) {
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
