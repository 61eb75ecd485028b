package collector_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lagwatch/collector/connect"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

const connectPassword = "hunter2"

// withConnect gives the cluster a Connect, and an empty group of a sink on which records wait.
func (r *rig) withConnect(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	r.watch.Connect = []connect.Options{{URL: setting.InlineSecret(server.URL), Username: "monitor", Password: setting.InlineSecret(connectPassword)}}
	r.CreateTopic("orders", 1)
	r.Produce("orders", 0, 100)
	r.Commit("connect-stock", "orders", 10)
}

func listsFailedSink(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, `{"stock": {"status": {"type": "sink", "connector": {"state": "RUNNING"}, "tasks": [{"id": 0, "state": "FAILED"}]}}}`)
}

func TestAConnectThatFailsChangesNoVerdictAndIsLoggedOnce(t *testing.T) {
	for name, fails := range map[string]http.HandlerFunc{
		"it is down":         func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"it is unauthorized": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, connectPassword, http.StatusUnauthorized) },
		"it answers HTML":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>", connectPassword) },
		"it answers 100 MB": func(w http.ResponseWriter, _ *http.Request) {
			for range 1000 {
				fmt.Fprint(w, strings.Repeat(" ", 100_000))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var works atomic.Bool
			r.withConnect(func(w http.ResponseWriter, request *http.Request) {
				if works.Load() {
					listsFailedSink(w, request)
				} else {
					fails(w, request)
				}
			})
			expectAfterFailure := func(want health.Status) {
				t.Helper()
				r.pollUntil(func(report *health.Report) bool { return len(report.Connect.Problems) > 0 })
				for range 3 {
					if c := r.wantLag(r.cleanPoll(), "connect-stock", "orders", 90); c.Status != want {
						t.Fatalf("it is %s, want %s", c.Status, want)
					}
				}
			}
			expectAfterFailure(health.OK)
			works.Store(true)
			r.pollUntil(func(report *health.Report) bool { return report.Group("connect-stock").Status == health.Stopped })
			works.Store(false)
			expectAfterFailure(health.Stopped)
			if log := r.logs.String(); strings.Count(log, "Connect does not answer") != 2 || strings.Contains(log, connectPassword) {
				t.Errorf("the log is %s", log)
			}
		})
	}
}

// If a poll waited for this Connect, the test would never end.
func TestNoPollWaitsForAConnectThatHangs(t *testing.T) {
	r := newRig(t)
	r.options.RequestTimeout = 24 * time.Hour
	var asked atomic.Int32
	r.withConnect(func(_ http.ResponseWriter, request *http.Request) {
		asked.Add(1)
		<-request.Context().Done()
	})
	r.pollUntil(func(*health.Report) bool { return asked.Load() > 0 })
	if c := r.wantLag(r.cleanPoll(), "connect-stock", "orders", 90); c.Status != health.OK || asked.Load() != 1 {
		t.Errorf("it is %s, after %d requests", c.Status, asked.Load())
	}
}
