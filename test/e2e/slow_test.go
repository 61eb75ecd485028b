//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

// startBehindProxies starts a cluster whose brokers also advertise a proxy each.
func startBehindProxies(t *testing.T, options harness.KafkaOptions) (k *harness.Kafka, proxies []*fake.Proxy) {
	options.Listeners = map[string]string{"PROXIED": "PLAINTEXT"}
	options.Advertise = map[string]func(string) string{"PROXIED": func(address string) string {
		proxy := fake.StartProxy(func(err error) { t.Fatal(err) }, address)
		t.Cleanup(proxy.Close)
		proxies = append(proxies, proxy)
		return proxy.Address()
	}}
	k = harness.StartKafka(t, options)
	return k, proxies
}

func TestEveryLagIsInEveryScrapeWhileRequestsAreSlow(t *testing.T) {
	t.Parallel()
	const groups, partitions, timeout = 9, 6, 2 * time.Second
	k, proxies := startBehindProxies(t, harness.KafkaOptions{Size: 3})
	k.CreateTopic("orders", partitions)
	for partition := range int32(partitions) {
		k.Produce("orders", partition, 10)
		for i := range groups {
			k.Commit(fmt.Sprint("group-", i), "orders", partition, 3)
		}
	}
	k.Join("group-0", "orders")
	config := fmt.Sprintf("poll_interval: 500ms\nrefresh_interval: 1s\nrequest_timeout: %s\nclusters: [{brokers: %q}]", timeout, proxies[1].Address())

	// A new daemon each time, so that it also connects under the fault.
	scrapeThroughPolls := func(t *testing.T) *harness.Lagwatch {
		daemon := harness.StartLagwatch(t, config).AwaitReady()
		daemon.AwaitMetrics("four polls", func(m harness.Metrics) error {
			if lags := m.Select("kafka_consumergroup_lag"); len(lags) != groups*partitions || lags.AllAre(7) != nil {
				t.Fatalf("a scrape has %d lags of %d:\n%s", len(lags), groups*partitions, daemon.Logs())
			}
			return m.Between(4, 1000, "lagwatch_polls_total")
		})
		return daemon
	}
	t.Run("one broker takes over half the timeout", func(t *testing.T) {
		proxies[1].Delay(func(kmsg.Request) time.Duration { return timeout * 54 / 100 })
		if logs := scrapeThroughPolls(t).Logs(); strings.Contains(logs, "unknown") {
			t.Errorf("the log is\n%s", logs)
		}
	})
	for kind, matches := range fake.OptionalRequests() {
		t.Run(kind+" hang", func(t *testing.T) {
			for _, proxy := range proxies {
				proxy.Delay(func(request kmsg.Request) time.Duration {
					if matches(request) {
						return time.Hour
					}
					return 0
				})
			}
			scrapeThroughPolls(t)
		})
	}
}
