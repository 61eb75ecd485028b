package check

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector"
	"lagwatch/internal/fake"
)

func runOn(t *testing.T, cluster *fake.Cluster) Section {
	t.Cleanup(cluster.Close)
	cluster.CreateTopic("orders", 1)
	return run(t, clusterAt(cluster.Brokers()))
}

func TestAFeatureIsOnOnlyIfItsValueCameBack(t *testing.T) {
	fail := func(err error) { t.Fatal(err) }
	week := map[string]string{"retention.ms": "604800000"}
	const noExpiry = "off   offset expiry: this service does not offer offsets.retention.minutes, so set offsets_retention\n"

	expect(t, runOn(t, fake.StartRedpanda(fail, fake.Redpanda{TopicConfigs: week})), false, "on    retention forecast by size\n", noExpiry)
	expect(t, runOn(t, fake.StartRedpanda(fail, fake.Redpanda{TopicConfigs: week, NoClusterACL: true})), false,
		"on    retention forecast by time\n", "off   retention forecast by size: needs Describe on the cluster\n")
	expect(t, runOn(t, fake.StartRedpanda(fail, fake.Redpanda{})), false, "off   retention forecast by time: this service does not offer a topic's retention.ms")

	empty := fake.Start(fail)
	t.Cleanup(empty.Close)
	expect(t, run(t, clusterAt(empty.Brokers())), false, "off   retention forecast by size: there is no topic to try it on\n")
}

func TestWhatAServiceDoesNotOfferGetsNoAdviceOnACLs(t *testing.T) {
	for name, start := range fake.HostedServices() {
		s := runOn(t, start(func(err error) { t.Fatal(err) }))
		expect(t, s, false, "on    retention forecast by time\n", "by size: this service does not offer DescribeLogDirs\n", "expiry: this service does not offer")
		if len(s.commands) > 0 {
			t.Errorf("no ACL would help on %s:\n%s", name, s)
		}
	}
}

func TestConnectingDoesNotUseUpARequestsTimeout(t *testing.T) {
	fail := func(err error) { t.Fatal(err) }
	cluster := fake.Start(fail, kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	slow := fake.StartProxy(fail, cluster.Brokers())
	t.Cleanup(slow.Close)
	slow.Delay(func(kmsg.Request) time.Duration { return 1100 * time.Millisecond })
	expect(t, Clusters(t.Context(), []collector.Cluster{clusterAt(slow.Address())}, 2*time.Second)[0], false, "ok    broker 0")
}
