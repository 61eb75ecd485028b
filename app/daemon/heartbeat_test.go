package daemon

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheHeartbeatFollowsPollsAndReloadsAndShowsNoURL(t *testing.T) {
	var calls lockedBuffer
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&calls, r.Method, r.URL.Path)
		if r.URL.Path == "/s3cr3t-gone" {
			http.Error(w, "no check at "+r.URL.Path, http.StatusNotFound)
		}
	}))
	defer server.Close()
	kafka := behind(t)
	count := func(url string) string { return watching(kafka) + "heartbeat: {url: '" + url + "'}\n" }

	p := start(t, count(server.URL+"/s3cr3t-first"))
	p.await("two heartbeats", func() bool { return strings.Count(calls.String(), "GET /s3cr3t-first") >= 2 })
	p.reload(count("s3cr3t"))
	p.reload(count(server.URL + "/s3cr3t-gone"))
	p.await("a warning", func() bool { return strings.Contains(p.log.String(), "the heartbeat cannot be sent") })
	if log := p.log.String(); !strings.Contains(log, "heartbeat.url: not a web address") || strings.Contains(log, "s3cr3t") {
		t.Errorf("the log is %s", log)
	}
}
