package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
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

	for _, c := range []struct {
		flags    string
		code     int
		output   string
		messages int32
	}{
		{"--webhook-url " + receiver.URL, 0, "ok    valid: 1 cluster, 1 receiver", 0},
		{"--webhook-url " + receiver.URL + " --notify", 0, "ok    webhook took a test message", 1},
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
