//go:build e2e || long

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

// alertBehind fires and resolves in the poll that sees the change.
const alertBehind = `
alerting:
  group_wait: 20ms
  group_interval: 0s
  rules: [{name: Behind, when: lag > 0}]
`

// alertCluster starts an embedded cluster, on whose topic orders the groups are caught up at offset 10.
func alertCluster(t *testing.T, groups ...string) *fake.Cluster {
	cluster := fake.Start(func(err error) { t.Error(err) })
	t.Cleanup(cluster.Close)
	cluster.CreateTopic("orders", 1)
	cluster.Produce("orders", 0, 10)
	for _, group := range groups {
		cluster.Commit(group, "orders", 10)
	}
	return cluster
}

func alertConfig(cluster *fake.Cluster, pollInterval, receiver, alerting string) string {
	return fmt.Sprintf("poll_interval: %s\nclusters: [{name: test, brokers: [%q]}]\nreceivers: [{name: ops, %s}]\n%s",
		pollInterval, cluster.Brokers(), receiver, alerting)
}

func alertWebhook(receiver *harness.Receiver) string {
	return fmt.Sprintf("webhook: {url: %q}", receiver.URL)
}

// alertThroughFullDisk takes a daemon whose disk is full through some alerts, then makes room.
func alertThroughFullDisk(t *testing.T, cluster *fake.Cluster, receiver *harness.Receiver, daemon *harness.Lagwatch, makeRoom func()) {
	healthy := func(want float64) {
		daemon.AwaitMetrics("the store's health", func(m harness.Metrics) error { return m.Is(want, "lagwatch_store_healthy") })
	}
	cluster.Commit("billing", "orders", 4)
	receiver.Await("firing Behind billing")
	healthy(0)
	if summary := receiver.Await("firing StateFileFailing").Annotations["summary"]; !strings.Contains(summary, "a restart would forget") || !strings.Contains(summary, "lagwatch.db") {
		t.Errorf("the alert about the state file says %q", summary)
	}
	cluster.Commit("billing", "orders", 10)
	receiver.Await("resolved Behind billing")
	cluster.Commit("audit", "orders", 3)
	receiver.Await("firing Behind audit")
	daemon.AwaitMetrics("fresh lag", func(m harness.Metrics) error { return m.Is(7, "kafka_consumergroup_lag", "consumergroup=audit") })
	if logs := daemon.Logs(); strings.Count(logs, "kept only in memory") != 1 || !strings.Contains(logs, "lagwatch.db") {
		t.Errorf("the log does not name the file once:\n%s", logs)
	}
	makeRoom()
	healthy(1)
	receiver.Await("resolved StateFileFailing")
}

// alertsNamed returns what a receiver accepted of one rule, as in "firing Behind billing".
func alertsNamed(receiver *harness.Receiver, rule string) (heard []string) {
	for _, alert := range receiver.Alerts() {
		if alert.Labels["alertname"] == rule {
			heard = append(heard, alert.String())
		}
	}
	return heard
}
