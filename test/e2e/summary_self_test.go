//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

// The brokers are fakes here, since the claim is about what Prometheus makes of lagwatch's own metrics.
func TestAtSummaryEveryAlertOnLagwatchItselfFiresForItsFault(t *testing.T) {
	t.Parallel()
	clusters, entries := map[string]*fake.Cluster{}, []string{}
	for _, name := range []string{"healthy", "down", "denied", "partial", "hung"} {
		clusters[name] = alertCluster(t, "billing")
		entries = append(entries, fmt.Sprintf("{name: %s, brokers: %q}", name, clusters[name].Brokers()))
	}
	busy, picky := harness.StartReceiver(t), harness.StartReceiver(t)
	busy.Respond(func(harness.Request) int { return http.StatusServiceUnavailable })
	picky.Respond(func(harness.Request) int { return http.StatusUnprocessableEntity })
	daemon := harness.StartLagwatch(t, fmt.Sprintf(`
poll_interval: 500ms
request_timeout: 10m
clusters: [%s]
receivers: [{name: busy, %s}, {name: picky, %s}]
`, strings.Join(entries, ", "), alertWebhook(busy), alertWebhook(picky))+atSummary+alertBehind).AwaitReady()
	rules, alerts := quickRules(t, "lagwatch-alerts.yml")
	prometheus := harness.StartPrometheus(t, daemon.Address, rules)
	awaitValue(t, prometheus, `count(count_over_time(kafka_consumergroup_status{status="ok"}[1m]) > 3)`, float64(len(clusters)))
	if early := prometheus.Query(`ALERTS{alertstate="firing"}`); len(early) > 0 {
		t.Errorf("before any fault there are %v", early)
	}

	clusters["down"].Fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		clusters["down"].Fake.KeepControl()
		return nil, kerr.NetworkException, true // This closes the connection.
	})
	clusters["denied"].ListOnly(func() []string { return nil })
	clusters["denied"].Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	clusters["partial"].Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.OffsetNotAvailable, Count: -1})
	clusters["hung"].Fake.ControlKey(kmsg.ListGroups.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		clusters["hung"].Fake.SleepControl(func() { <-t.Context().Done() })
		return nil, nil, false
	})
	daemon.Reload("unknown_key: 1")
	awaitValue(t, prometheus, "lagwatch_config_reload_success", 0)
	// A limit on the size of files fails writes as a full disk does.
	harness.Must(t, harness.Run(t, harness.Need(t, "prlimit", "util-linux"), "--pid", strconv.Itoa(daemon.PID()), "--fsize=8192:").Err())
	clusters["healthy"].Commit("billing", "orders", 4) // This gives the receivers a message to fail on.

	about := map[string]string{
		"LagwatchClusterUnreadable": `kafka_cluster="down"`, "LagwatchGroupsVanished": `kafka_cluster="denied"`,
		"LagwatchPartitionsUnknown": `kafka_cluster="partial"`, "LagwatchPollsOverdue": `kafka_cluster="hung"`,
		"LagwatchNotificationsFailing": `receiver="busy"`, "LagwatchNotificationsLost": `receiver="picky"`,
	}
	awaitFiring := func(alert string) {
		awaitValue(t, prometheus, fmt.Sprintf(`ALERTS{alertname=%q, alertstate="firing", %s}`, alert, about[alert]), 1)
	}
	for _, alert := range alerts {
		if alert != "LagwatchDown" {
			awaitFiring(alert)
		}
	}
	daemon.Kill()
	awaitFiring("LagwatchDown")
}
