package collector_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lagwatch/collector/health"
	"lagwatch/internal/fake"
)

// slowRig is a rig whose brokers each advertise a proxy.
type slowRig struct {
	*rig
	proxies []*fake.Proxy // by node
}

// proxiedListener gives a broker its proxy's address to advertise.
type proxiedListener struct {
	net.Listener
	proxy net.Addr
}

func (l proxiedListener) Addr() net.Addr { return l.proxy }

func newSlowRig(t *testing.T, options ...kfake.Opt) *slowRig {
	r := &slowRig{}
	r.rig = newRig(t, append(options, kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		if err != nil {
			return nil, err
		}
		proxy := fake.StartProxy(func(err error) { t.Fatal(err) }, listener.Addr().String())
		t.Cleanup(proxy.Close)
		r.proxies = append(r.proxies, proxy)
		advertised, err := net.ResolveTCPAddr(network, proxy.Address())
		return proxiedListener{listener, advertised}, err
	}))...)
	return r
}

// delay has the brokers take that long over each request.
func (r *slowRig) delay(took func(node int32, request kmsg.Request) time.Duration) {
	for node, proxy := range r.proxies {
		proxy.Delay(func(request kmsg.Request) time.Duration { return took(int32(node), request) })
	}
}

// delayOnly delays the requests of one of fake.OptionalRequests.
func (r *slowRig) delayOnly(kind string, by time.Duration) {
	matches := fake.OptionalRequests()[kind]
	r.delay(func(_ int32, request kmsg.Request) time.Duration {
		if matches(request) {
			return by
		}
		return 0
	})
}

func (r *rig) wantEveryLag(report *health.Report, groups [3]string) {
	r.t.Helper()
	for node, group := range groups {
		r.wantLag(report, group, fmt.Sprint("on-", node), 7)
	}
}

func TestASlowBrokerCostsNoLag(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"batched": kversion.Stable(), "one group at a time": kversion.V2_8_0()} {
		t.Run(name, func(t *testing.T) {
			r := newSlowRig(t, kfake.MaxVersions(versions))
			r.options.RequestTimeout, r.options.ProbesPerSecond = time.Second, 0
			groups := r.spread()
			for i := range 9 {
				r.Commit(fmt.Sprint("more-", i), "on-0", 3)
			}
			r.delay(func(node int32, _ kmsg.Request) time.Duration {
				return map[int32]time.Duration{1: 540 * time.Millisecond}[node]
			})
			if first := r.open().Snapshot(t.Context(), 0); !first.Topic("on-1").Size().Known || !first.Topic("on-1").Retention.Known {
				t.Errorf("a single poll gave %+v, with the problems %q", first.Topic("on-1"), first.Problems)
			}
			for range 2 {
				r.wantEveryLag(r.cleanPoll(), groups)
			}
		})
	}
}

func TestASlowBrokerThatTakesOneGroupAtATimeCannotHoldAPoll(t *testing.T) {
	r := newSlowRig(t, kfake.MaxVersions(kversion.V2_8_0()), kfake.NumBrokers(1))
	r.options.RequestTimeout, r.options.PollInterval = time.Second, time.Second
	r.CreateTopic("orders", 1)
	for i := range 200 {
		r.Commit(fmt.Sprint("group-", i), "orders", 0)
	}
	r.delay(func(_ int32, request kmsg.Request) time.Duration {
		return map[int16]time.Duration{kmsg.OffsetFetch.Int16(): 100 * time.Millisecond}[request.Key()]
	})
	if report := r.poll(); r.sent("OffsetFetch") > 60 || len(report.Problems) != 1 || !strings.Contains(report.Problems[0], "too slowly") {
		t.Errorf("%d requests, and the problems %q", r.sent("OffsetFetch"), report.Problems)
	}
}

func TestAnOptionalRequestThatHangsCostsNoLag(t *testing.T) {
	for kind := range fake.OptionalRequests() {
		t.Run(kind, func(t *testing.T) {
			r := newSlowRig(t)
			r.options.RequestTimeout, r.options.PollInterval, r.options.RefreshInterval = time.Second, time.Second, time.Millisecond
			groups := r.spread()
			r.Join(groups[1], []string{"on-1"})
			r.delayOnly(kind, time.Hour)
			for range 3 {
				report := r.poll()
				r.wantEveryLag(report, groups)
				if len(report.Problems) > 0 && kind != "members" {
					t.Errorf("the problems are %q", report.Problems)
				}
			}
			report := r.pollUntil(func(report *health.Report) bool {
				topic := report.Topic("on-1")
				return topic.Retention.Known == (kind != "configurations") && topic.Size().Known == (kind != "sizes")
			})
			if age := r.consumption(report, groups[0], "on-0").Age; !age.Whole().Known && kind != "probes" {
				t.Errorf("the age is %+v", age)
			}
		})
	}
}

func TestConfigurationsAndSizesThatOutlastTheTimeoutComeWithALaterPoll(t *testing.T) {
	for _, kind := range []string{"configurations", "sizes"} {
		t.Run(kind, func(t *testing.T) {
			r := newSlowRig(t)
			r.options.RequestTimeout = 2 * time.Second
			groups := r.spread()
			r.delayOnly(kind, 2400*time.Millisecond)
			polls := 0
			r.pollUntil(func(report *health.Report) bool {
				polls++
				r.wantEveryLag(report, groups)
				return report.Topic("on-1").Retention.Known && report.Topic("on-1").Size().Known
			})
			if polls < 3 || r.sent("DescribeConfigs") != 2 || r.sent("DescribeLogDirs") > 3 || r.logs.Len() > 0 {
				t.Errorf("%d polls sent %v, and logged %s", polls, r.collector.Requests(), &r.logs)
			}
		})
	}
}

func TestAShareGroupThatHangsCostsOnePollATimeoutAndNoOtherGroupItsLag(t *testing.T) {
	r := newSlowRig(t)
	r.options.RequestTimeout, r.options.PollInterval = time.Second, time.Second
	groups := r.spread()
	member := r.client(kgo.ShareGroup("sharing"), kgo.ConsumeTopics("on-1"))
	go member.PollFetches(t.Context())
	isRead := func(report *health.Report) bool {
		return report.Group("sharing") != nil && report.Group("sharing").Fetched
	}
	r.pollUntil(isRead)

	r.delay(func(_ int32, request kmsg.Request) time.Duration {
		return map[int16]time.Duration{kmsg.DescribeShareGroupOffsets.Int16(): time.Hour}[request.Key()]
	})
	const polls = 10
	before := r.sent("DescribeShareGroupOffsets")
	for range polls {
		report := r.poll()
		r.wantEveryLag(report, groups)
		if isRead(report) || len(report.Problems) != 1 || !strings.Contains(report.Problems[0], "the share groups") {
			t.Fatalf("the share group is %+v, and the problems are %q", report.Group("sharing"), report.Problems)
		}
	}
	if sent := r.sent("DescribeShareGroupOffsets") - before; sent >= polls {
		t.Errorf("%d polls waited for %d requests", polls, sent)
	}

	r.delay(func(int32, kmsg.Request) time.Duration { return 0 })
	r.pollUntil(isRead)
}
