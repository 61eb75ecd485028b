package connect

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/setting"
)

// BenchmarkSinks reads connectors of two tasks each. A task that has failed has a trace of 4 KiB.
func BenchmarkSinks(b *testing.B) {
	trace := "a.Outer: x" + strings.Repeat(`\n\tat org.apache.kafka.connect.runtime.WorkerSinkTask.poll(WorkerSinkTask.java:359)`, 50) + `\nCaused by: a.InnerException`
	for _, size := range []struct {
		sinks        int
		state, trace string
	}{{10, "RUNNING", ""}, {1500, "RUNNING", ""}, {1500, "FAILED", trace}} {
		task := fmt.Sprintf(`"state": %q, "worker_id": "connect-1:8083", "trace": "%s"`, size.state, size.trace)
		entries := make([]string, size.sinks)
		for i := range entries {
			entries[i] = fmt.Sprintf(`"sink-%d": {"status": {"type": "sink", "connector": {"state": "RUNNING"}, "tasks": [{"id": 0, %s}, {"id": 1, %[2]s}]}}`, i, task)
		}
		body := []byte("{" + strings.Join(entries, ",") + "}")
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
		client := NewClient(Options{URL: setting.InlineSecret(server.URL)}, time.Minute)
		b.Run(fmt.Sprint(size.sinks, "-", size.state), func(b *testing.B) {
			for b.Loop() {
				if sinks, err := client.Sinks(b.Context()); len(sinks) != size.sinks {
					b.Fatal(err)
				}
			}
		})
		server.Close()
	}
}
