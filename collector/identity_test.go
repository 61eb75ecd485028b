package collector_test

import (
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/fake"
)

// twoClusters is a rig that watches its own cluster, blue, through a proxy.
// Billing lags by 7 there, and by 90 on green.
type twoClusters struct {
	*rig
	green *fake.Cluster
	proxy *fake.Proxy
}

func newTwoClusters(t *testing.T) twoClusters {
	r := newRig(t, kfake.ClusterID("blue"), kfake.NumBrokers(1))
	fail := func(err error) { t.Error(err) }
	green, proxy := fake.Start(fail, kfake.ClusterID("green"), kfake.NumBrokers(1)), fake.StartProxy(fail, r.Brokers())
	t.Cleanup(green.Close)
	t.Cleanup(proxy.Close)
	r.CreateTopic("orders", 1)
	r.Produce("orders", 0, 1000)
	r.Commit("billing", "orders", 993)
	green.CreateTopic("orders", 1)
	green.Produce("orders", 0, 100)
	green.Commit("billing", "orders", 10)
	r.watch.Brokers = []string{proxy.Address()}
	return twoClusters{r, green, proxy}
}

// pollUntilLag fails at any report that mixes the two clusters.
func (c twoClusters) pollUntilLag(want int64) {
	c.t.Helper()
	c.pollUntil(func(report *health.Report) bool {
		got := c.consumption(report, "billing", "orders").Lag.Whole()
		if len(report.Events) > 0 || got.Known && got.Value != 7 && got.Value != 90 {
			c.t.Fatalf("a lag of %+v, with the events %+v", got, report.Events)
		}
		return got == logs.Some(want)
	})
}

func TestABootstrapAddressThatMovesIsFollowedWhileTheOldClusterLives(t *testing.T) {
	c := newTwoClusters(t)
	c.wantLag(c.cleanPoll(), "billing", "orders", 7)
	c.proxy.MoveTo(c.green.Brokers())
	c.pollUntilLag(90)
	c.proxy.MoveTo(c.Brokers())
	c.pollUntilLag(7)
	if logs := c.logs.String(); strings.Count(logs, "leads to another cluster") != 2 || !strings.Contains(logs, `"from":"blue","to":"green"`) {
		t.Errorf("the log is\n%s", logs)
	}
}

func TestAnAddressThatMovesDuringAPollMixesNoOffsets(t *testing.T) {
	c := newTwoClusters(t)
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), c.client())
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(c.proxy.Address())
	number, _ := strconv.ParseInt(port, 10, 32)
	metadata.Brokers[0].Port = int32(number) // so that every request goes through the proxy
	fake.Answer(c.Cluster, func(_ *kmsg.MetadataRequest, response *kmsg.MetadataResponse) { *response = *metadata })
	c.wantLag(c.cleanPoll(), "billing", "orders", 7)

	move := sync.OnceFunc(func() {
		c.proxy.MoveTo(c.green.Brokers())
		c.proxy.Cut()
	})
	c.proxy.Delay(func(request kmsg.Request) time.Duration {
		if request.Key() == kmsg.OffsetFetch.Int16() {
			move()
		}
		return 0
	})
	c.wantLag(c.cleanPoll(), "billing", "orders", 90)
}

func TestOneBootstrapAddressOfAnotherClusterChangesNothing(t *testing.T) {
	c := newTwoClusters(t)
	c.watch.Brokers = []string{c.green.Brokers(), c.Brokers()}
	c.open().Follow("blue", func(id string) (health.Memory, error) {
		t.Errorf("it changed to %s", id)
		return health.Memory{}, nil
	})
	for range 12 {
		c.wantLag(c.cleanPoll(), "billing", "orders", 7)
	}
}
