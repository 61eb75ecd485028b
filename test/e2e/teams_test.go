//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lagwatch/test/harness"
)

// fortyTeams has a second cluster that is down. The faults last, so a slow machine hears the same.
const fortyTeams = `
poll_interval: 500ms
stall_window: 4s
clusters:
  - {name: prod, brokers: %q, groups: {include: forty-.*}, topics: {include: forty-.*}}
  - {name: dead, brokers: %q}
receivers: {name: ops, webhook: {url: %q}}
team_files: %q
alerting:
  group_wait: 1s
  group_interval: 1s
  rules:
    - {name: ClusterUnreadable, clusters: dead, for: 0s}
    - {name: ClusterUnreadable, enabled: false}
    - {name: OffsetOutOfRange, for: 0s}
`

// firingByPath lists, for each receiver, the alerts that it was told fire. It fails on a message that mixes teams.
func firingByPath(t *testing.T, hook *harness.Receiver) map[string][]string {
	heard := map[string][]string{}
	for _, request := range hook.Requests() {
		var message struct{ Alerts []harness.Alert }
		harness.Must(t, json.Unmarshal(request.Body, &message))
		for _, a := range message.Alerts {
			if a.Labels["team"] != message.Alerts[0].Labels["team"] {
				t.Fatalf("a message mixes teams: %s", request.Body)
			}
			if a.Status == "firing" {
				heard[request.Path] = append(heard[request.Path], strings.TrimPrefix(a.String(), "firing ")+" of "+a.Labels["team"])
			}
		}
		slices.Sort(heard[request.Path])
		heard[request.Path] = slices.Compact(heard[request.Path]) // delivery is at least once
	}
	return heard
}

func TestFortyTeamsEachHearTheirOwn(t *testing.T) {
	t.Parallel()
	k, hook, dir := harness.SharedKafka(t), harness.StartReceiver(t), t.TempDir()
	writeTeam := func(n int, more string) {
		harness.WriteFile(t, dir, fmt.Sprintf("t%02d.yaml", n), fmt.Sprintf(
			"name: t%02d\ngroups: forty-%02[1]d-.*\nreceivers: {name: chat%02[1]d, webhook: {url: '%s/t%02[1]d'}}\n%[3]s", n, hook.URL, more))
	}
	for _, topic := range []string{"forty-calm", "forty-busy", "forty-lossy", "forty-later"} {
		k.CreateTopic(topic, 1)
	}
	for n := range 40 {
		writeTeam(n, "")
		k.Commit(fmt.Sprintf("forty-%02d-calm", n), "forty-calm", 0, 0)
	}
	writeTeam(2, "max_delay: 1h")
	writeTeam(4, "rules: {name: Behind, groups: .*, when: lag > 50, severity: critical}")
	writeTeam(5, "max_delay: 1h")
	writeTeam(6, "notify: ops")
	writeTeam(13, "runbook: https://wiki.example.com")
	for _, group := range []string{"01-a", "01-b", "04-a", "05-a", "06-a", "13-a", "stray"} {
		k.Commit("forty-"+group, "forty-busy", 0, 0)
	}
	k.Commit("forty-02-a", "forty-lossy", 0, 0)
	k.Commit("forty-20-a", "forty-later", 0, 0)
	k.Commit("forty-13-b", "forty-later", 0, 0)

	daemon := harness.StartLagwatch(t, fmt.Sprintf(fortyTeams, k.Bootstrap(), harness.FreeAddress(t), hook.URL+"/ops", dir+"/*.yaml"))
	daemon.AwaitReady().AwaitMetrics("every group", func(m harness.Metrics) error {
		return m.Is(0, "kafka_consumergroup_lag", "consumergroup=forty-02-a")
	})
	want := map[string][]string{
		"/t01": {"ConsumerStopped forty-01-a of t01", "ConsumerStopped forty-01-b of t01"},
		"/t02": {"DataLost forty-02-a of t02"},
		"/t03": {"OffsetOutOfRange forty-03-calm of t03"},
		"/t04": {"Behind forty-04-a of t04", "ConsumerStopped forty-04-a of t04"},
		"/t06": {"ConsumerStopped forty-06-a of t06"},
		"/ops": {
			"ClusterUnreadable of ", "ConsumerStopped forty-06-a of t06", "ConsumerStopped forty-13-a of t13",
			"ConsumerStopped forty-stray of ", "TeamFileBroken of t13",
		},
	}
	check := func() error {
		if got := firingByPath(t, hook); !maps.EqualFunc(got, want, slices.Equal) {
			return fmt.Errorf("heard %q,\nwant %q", got, want)
		}
		return nil
	}
	settle := func() {
		t.Helper()
		daemon.Await("each receiver to hear its own", check)
		daemon.AwaitPolls(12)
		harness.Must(t, check())
	}

	k.Produce("forty-busy", 0, 100)
	k.Produce("forty-lossy", 0, 100)
	k.DeleteRecords("forty-lossy", 0, 60)
	k.Commit("forty-03-calm", "forty-calm", 0, 500)
	settle()
	if why := hook.Await("firing TeamFileBroken").Annotations["summary"]; !strings.Contains(why, "t13.yaml: runbook: unknown key") {
		t.Errorf("the top-level receiver was told: %s", why)
	}

	// One reload mends a file and breaks another, which keeps its last good version.
	writeTeam(13, "")
	writeTeam(20, "max_delay: 5")
	daemon.Signal(syscall.SIGHUP)
	hook.Await("resolved TeamFileBroken")
	k.Produce("forty-later", 0, 100)
	want["/t13"] = []string{"ConsumerStopped forty-13-a of t13", "ConsumerStopped forty-13-b of t13"}
	want["/t20"] = []string{"ConsumerStopped forty-20-a of t20", "TeamFileBroken of t20"}
	want["/ops"] = append(want["/ops"], "TeamFileBroken of t20")
	settle()
}
