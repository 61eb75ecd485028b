package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"lagwatch/internal/fake"
)

func TestCheckExitsByWhatItFinds(t *testing.T) {
	cluster := fake.Start(func(err error) { t.Fatal(err) })
	defer cluster.Close()
	var messages atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { messages.Add(1) }))
	defer receiver.Close()
	both := "--slack-url " + receiver.URL + " --webhook-url " + receiver.URL

	for _, c := range []struct {
		flags    string
		code     int
		output   string
		messages int32
	}{
		{"--webhook-url " + receiver.URL, 0, "ok    valid: 1 cluster, 1 receiver", 0},
		{"--webhook-url " + receiver.URL + " --notify", 0, "ok    webhook took a test message", 1},
		{both + " --notify", 0, "slack took a test message", 2},
		{both + " --notify webhook", 0, "webhook took a test message", 1},
		{both + " --notify=slack", 0, "slack took a test message", 1},
		{both + " --notify=false", 0, "2 receivers", 0},
		{both + " --notify pager", exitUsage, "no receiver of that name; choose from [slack, webhook]", 0},
		{both + " --notify=", exitUsage, "name a receiver", 0},
		{both + " webhook", exitUsage, "unknown command", 0},
		{"--notify", exitFailure, "FAIL  there is none to notify", 0},
		{"--command-config absent.properties", exitUsage, "absent.properties", 0},
	} {
		var output bytes.Buffer
		code := execute(t.Context(), strings.Fields("check --bootstrap-server "+cluster.Brokers()+" "+c.flags), &output, &output)
		if sent := messages.Swap(0); code != c.code || !strings.Contains(output.String(), c.output) || sent != c.messages {
			t.Errorf("%s: exit code %d and %d messages, want %+v:\n%s", c.flags, code, sent, c, &output)
		}
	}
}

func TestCheckNamesTheGroupsThatAnEarlierOverrideTakes(t *testing.T) {
	cluster := fake.Start(func(err error) { t.Fatal(err) })
	defer cluster.Close()
	cluster.CreateTopic("orders", 1)
	for _, group := range []string{"team01-a", "team01-b", "team02-a"} {
		cluster.Commit(group, "orders", 0)
	}
	config := filepath.Join(t.TempDir(), "lagwatch.yaml")
	rules := "alerting: {rules: [{name: ConsumerStopped, groups: team.*, enabled: false}, {name: ConsumerStopped, groups: team01-.*, severity: critical}]}"
	if err := os.WriteFile(config, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	code := execute(t.Context(), []string{"check", "--bootstrap-server", cluster.Brokers(), "--config", config}, &output, &output)
	if want := "warn  alerting.rules[1] (ConsumerStopped) does not apply to team01-a, team01-b, since rules[0]"; code != 0 || !strings.Contains(output.String(), want) {
		t.Errorf("exit code %d:\n%s", code, &output)
	}
}

func TestCheckCountsTheSeriesAtEachGranularity(t *testing.T) {
	cluster := fake.Start(func(err error) { t.Fatal(err) })
	defer cluster.Close()
	cluster.CreateTopic("orders", 4)
	cluster.Commit("billing", "orders", 0, 0, 0, 0)
	var output strings.Builder
	code := execute(t.Context(), []string{"check", "--bootstrap-server", cluster.Brokers()}, &output, &output)
	// The cluster has 5 series at every granularity, or 2 at summary, and the 4 partitions have 9 each.
	if want := "default: about 59 at partition, 23 at topic, 6 at summary"; code != 0 || !strings.Contains(output.String(), want) {
		t.Errorf("exit code %d:\n%s", code, &output)
	}
}
