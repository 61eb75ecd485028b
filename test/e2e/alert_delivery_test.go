//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// alertmanager is a running Alertmanager's URL.
type alertmanager string

func startAlertmanager(t *testing.T, notifies *harness.Receiver) alertmanager {
	dir, address := t.TempDir(), harness.FreeAddress(t)
	config := harness.WriteFile(t, dir, "alertmanager.yml", fmt.Sprintf(`
route: {receiver: hook, group_by: [alertname], group_wait: 1s, group_interval: 1s}
receivers: [{name: hook, webhook_configs: [{url: %q}]}]
`, notifies.URL))
	harness.Start(t, harness.Need(t, "prometheus-alertmanager", "prometheus-alertmanager"),
		"--config.file", config, "--storage.path", dir, "--web.listen-address", address, "--cluster.listen-address=")
	return alertmanager("http://" + address)
}

// activeUntil returns when its only active alert ends unless it is sent again.
func (a alertmanager) activeUntil() (time.Time, error) {
	response, err := http.Get(string(a) + "/api/v2/alerts")
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	var alerts []struct{ EndsAt time.Time }
	if err := json.NewDecoder(response.Body).Decode(&alerts); err != nil || len(alerts) > 1 {
		return time.Time{}, fmt.Errorf("%d alerts: %w", len(alerts), err)
	}
	if len(alerts) == 0 {
		return time.Time{}, nil
	}
	return alerts[0].EndsAt, nil
}

func TestAlertmanagerKeepsOneAlertFromTwoReplicasAndNotifiesOnce(t *testing.T) {
	t.Parallel()
	cluster := alertCluster(t, "billing")
	// They do not gossip, so each has its own receiver.
	hooks := []*harness.Receiver{harness.StartReceiver(t), harness.StartReceiver(t)}
	managers := []alertmanager{startAlertmanager(t, hooks[0]), startAlertmanager(t, hooks[1])}
	config := alertConfig(cluster, "1s", fmt.Sprintf("alertmanager: {urls: [%q, %q]}", managers[0], managers[1]), alertBehind)
	replicas := []*harness.Lagwatch{harness.StartLagwatch(t, config), harness.StartLagwatch(t, config)}
	await := func(what string, done func(until time.Time) bool) {
		for _, manager := range managers {
			harness.Eventually(t, what, func() error {
				until, err := manager.activeUntil()
				if err == nil && !done(until) {
					return fmt.Errorf("it is active until %v", until)
				}
				return err
			})
		}
	}
	awaitSent := func(times int) {
		for _, replica := range replicas {
			replica.AwaitMetrics("deliveries to each Alertmanager", func(m harness.Metrics) error {
				return m.Between(float64(times*len(managers)), math.Inf(1), "lagwatch_notifications_total", "result=sent")
			})
		}
	}

	cluster.Commit("billing", "orders", 4)
	awaitSent(1)
	if got := hooks[0].Await("firing Behind billing"); got.Labels["topic"] != "orders" || got.Annotations["lag"] != "6" {
		t.Errorf("got %#v", got)
	}
	first, err := managers[0].activeUntil()
	harness.Must(t, err)
	await("the alert to be renewed", func(until time.Time) bool { return until.After(first.Add(10 * time.Second)) })

	awaitSent(2) // the other replica's renewal could otherwise cross the resolve
	cluster.Commit("billing", "orders", 10)
	await("the alert to end", time.Time.IsZero)
	for _, hook := range hooks {
		if hook.Await("resolved Behind billing"); len(hook.Requests()) != 2 {
			t.Errorf("Alertmanager sent %q", hook.Alerts())
		}
	}
}

// alertDelay is the time from the poll that saw a message's first alert to its arrival.
func alertDelay(t *testing.T, request harness.Request) time.Duration {
	var message struct {
		Alerts []struct{ StartsAt time.Time }
	}
	harness.Must(t, json.Unmarshal(request.Body, &message))
	return request.Time.Sub(message.Alerts[0].StartsAt)
}

// The tests under alert/ hold the delay to group_wait, on a fake clock. Here it is only logged.
func TestALossReachesTheWebhook(t *testing.T) {
	t.Parallel()
	cluster, receiver := alertCluster(t, "billing"), harness.StartReceiver(t)
	cluster.Produce("orders", 0, 490)
	daemon := harness.StartLagwatch(t, alertConfig(cluster, "200ms", alertWebhook(receiver), "alerting: {group_wait: 1s}"))
	daemon.AwaitReady().AwaitMetrics("the group", func(m harness.Metrics) error { return m.Is(490, "kafka_consumergroup_lag", "consumergroup=billing") })
	cluster.Purge("orders", 0, 100)
	if got := receiver.Await("firing DataLost billing"); got.Labels["severity"] != "critical" || !strings.Contains(got.Annotations["summary"], "Up to 90 records") {
		t.Errorf("got %#v", got)
	}
	t.Logf("it came %v past group_wait", alertDelay(t, receiver.Requests()[0])-time.Second)
}

// The tests of alert/engine prove that a poll never waits for the engine. Here the schedule is only logged.
func TestTenThousandAlertsAtOnceAllArrive(t *testing.T) {
	const alerts, interval = 10_000, 2 * time.Second
	cluster, receiver := alertCluster(t), harness.StartReceiver(t)
	cluster.Produce("orders", 0, 100)
	for i := range alerts {
		cluster.Commit(fmt.Sprint("group-", i), "orders", 10)
	}
	daemon := harness.StartLagwatch(t, alertConfig(cluster, interval.String(), alertWebhook(receiver), "alerting: {group_wait: 1s}\nmetrics: {granularity: topic}"))
	polled := func(m harness.Metrics) (polls, at float64) {
		return m.Select("lagwatch_polls_total").Sum(), m.Select("lagwatch_last_poll_timestamp_seconds").Sum()
	}
	pollsBefore, before := polled(daemon.AwaitReady().AwaitPolls(1))

	cluster.Purge("orders", 0, 50)
	daemon.Await("every alert", func() error {
		if got := len(receiver.Alerts()); got < alerts {
			return fmt.Errorf("%d arrived", got)
		}
		return nil
	})
	pollsAfter, after := polled(daemon.AwaitPolls(1))
	groups := map[string]bool{}
	for _, alert := range receiver.Alerts() {
		groups[alert.Labels["consumergroup"]] = alert.Labels["alertname"] == "DataLost"
	}
	requests := receiver.Requests()
	late := after - before - (pollsAfter-pollsBefore)*interval.Seconds()
	t.Logf("the first request came %v past group_wait and the last %v; after %v polls the schedule was %.3fs late",
		alertDelay(t, requests[0])-time.Second, alertDelay(t, requests[len(requests)-1])-time.Second, pollsAfter-pollsBefore, late)
	if len(groups) != alerts || !groups["group-0"] {
		t.Errorf("%d groups were told of", len(groups))
	}
}

func TestMessagesGoThroughTheProxyOfTheEnvironment(t *testing.T) {
	t.Parallel()
	cluster, proxy, direct := alertCluster(t, "billing"), harness.StartReceiver(t), harness.StartReceiver(t)
	// Loopback addresses are never proxied. This one is, and still means this machine.
	hook := strings.Replace(direct.URL, "127.0.0.1", "0.0.0.0", 1) + "/hook"
	result := harness.Run(t, "env", "HTTP_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=",
		harness.Binary(t), "check", "--notify", "--bootstrap-server", cluster.Brokers(), "--webhook-url", hook)
	if alerts := proxy.Alerts(); len(alerts) != 1 || alerts[0].Labels["alertname"] != "LagwatchTest" || len(direct.Requests()) > 0 {
		t.Errorf("the proxy got %q: %+v", alerts, result)
	}
}
