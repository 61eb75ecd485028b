package collector_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/kafka"
	"lagwatch/collector/logs"
	"lagwatch/internal/fake"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a collector on a fake cluster. Its settings can change until the first poll.
type rig struct {
	*fake.Cluster
	t       *testing.T
	watch   collector.Cluster
	options collector.Options
	logs    bytes.Buffer
	tap     *fake.Tap // nil unless the cluster was started with one

	collector *collector.Collector
}

func newRig(t *testing.T, options ...kfake.Opt) *rig {
	return newTappedRig(t, func(fail func(error), tap kfake.Opt) *fake.Cluster {
		return fake.Start(fail, append([]kfake.Opt{tap}, options...)...)
	})
}

func newTappedRig(t *testing.T, start func(fail func(error), tap kfake.Opt) *fake.Cluster) *rig {
	tap := &fake.Tap{ClientID: "lagwatch"}
	r := newRigOn(t, func(fail func(error)) *fake.Cluster { return start(fail, tap.Option()) })
	r.tap = tap
	return r
}

func newRigOn(t *testing.T, start func(fail func(error)) *fake.Cluster) *rig {
	t.Parallel()
	cluster := start(func(err error) { t.Error(err) })
	t.Cleanup(cluster.Close)
	r := &rig{Cluster: cluster, t: t, options: collector.DefaultOptions()}
	r.watch = collector.Cluster{Name: "test", Options: kafka.Options{Brokers: cluster.Fake.ListenAddrs()}}
	r.options.RequestTimeout = time.Minute
	return r
}

func (r *rig) poll() *health.Report {
	r.t.Helper()
	return r.open().Poll(r.t.Context(), nil)
}

func (r *rig) open() *collector.Collector {
	r.t.Helper()
	if r.collector == nil {
		var err error
		if r.collector, err = collector.New(r.watch, r.options, health.Memory{}, zerolog.New(zerolog.SyncWriter(&r.logs))); err != nil {
			r.t.Fatal(err)
		}
		r.t.Cleanup(r.collector.Close)
	}
	return r.collector
}

// cleanPoll is a poll that must read everything.
func (r *rig) cleanPoll() *health.Report {
	r.t.Helper()
	report := r.poll()
	if report.Err != nil || len(report.Problems) > 0 {
		r.t.Fatalf("the poll failed: %v %q", report.Err, report.Problems)
	}
	return report
}

func (r *rig) pollUntil(done func(*health.Report) bool) *health.Report {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if report := r.poll(); done(report) {
			return report
		}
	}
	r.t.Fatal("no poll showed it within a minute")
	return nil
}

func (r *rig) sent(api string) uint64 {
	for _, count := range r.collector.Requests() {
		if count.API == api {
			return count.Sent
		}
	}
	return 0
}

// record notes every request that the collector sends from now on.
func (r *rig) record() (requests func() []kmsg.Request) {
	r.tap.Take()
	return r.tap.Take
}

func (r *rig) consumption(report *health.Report, group, topic string) *health.Consumption {
	r.t.Helper()
	if g := report.Group(group); g != nil && g.Topic(topic) != nil {
		return g.Topic(topic)
	}
	r.t.Fatalf("the report lacks %q on %q", group, topic)
	return nil
}

func (r *rig) wantLag(report *health.Report, group, topic string, want int64) *health.Consumption {
	r.t.Helper()
	c := r.consumption(report, group, topic)
	if c.Lag.Whole() != logs.Some(want) {
		r.t.Fatalf("the lag of %q on %q is %+v, want %d", group, topic, c.Lag, want)
	}
	return c
}

func (r *rig) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.Fake.ListenAddrs()...))...)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(client.Close)
	return client
}
