package notify

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/internal/setting"
)

func withHeartbeat(t *testing.T, respond func(*http.Request, string) http.Response, test func(*office, *Heartbeat)) {
	synctest.Test(t, func(t *testing.T) {
		o := &office{t: t, respond: respond}
		h := NewHeartbeat(zerolog.New(&o.logs), o)
		h.Configure(&HeartbeatOptions{URL: setting.InlineSecret("http://s3cr3tA/ping/s3cr3tB")})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go h.Run(ctx)
		test(o, h)
	})
}

func TestTheHeartbeatIsCalledForEachBeatWhileItIsConfigured(t *testing.T) {
	withHeartbeat(t, during(0, nil), func(o *office, h *Heartbeat) {
		for i := range 5 {
			if i == 3 {
				h.Configure(nil)
			}
			h.Beat()
			o.wait(time.Minute)
		}
		if seen := o.seen("s3cr3tA"); len(seen) != 3 || seen[0].path != "/ping/s3cr3tB" || o.logs.Len() > 0 {
			t.Errorf("got %v and %s", seen, &o.logs)
		}
	})
}

func TestAHeartbeatThatHangsDelaysNoPollAndPilesNothingUp(t *testing.T) {
	withHeartbeat(t, during(time.Minute, hanging), func(o *office, h *Heartbeat) {
		start := time.Now()
		h.Beat()
		synctest.Wait()
		for range 1000 {
			h.Beat()
		}
		blocked := time.Since(start)
		o.wait(time.Hour)
		if calls := len(o.seen("s3cr3tA")); blocked != 0 || calls != 2 {
			t.Errorf("it blocked for %s and made %d calls", blocked, calls)
		}
	})
}

func TestAFailingHeartbeatIsLoggedOnceWithoutItsURL(t *testing.T) {
	echo := func(r *http.Request) http.Response {
		response := reply(http.StatusNotFound)
		response.Body = io.NopCloser(strings.NewReader("no check at " + r.URL.String()))
		return response
	}
	withHeartbeat(t, during(5*time.Minute, echo), func(o *office, h *Heartbeat) {
		for range 10 {
			h.Beat()
			o.wait(time.Minute)
		}
		logs := o.logs.String()
		if strings.Count(logs, "HTTP 404") != 1 || strings.Count(logs, "is sent again") != 1 || strings.Contains(logs, "s3cr3t") {
			t.Errorf("the log is %s", logs)
		}
	})
	if err := (&HeartbeatOptions{URL: setting.InlineSecret("s3cr3t")}).Validate(); err == nil || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("got %v", err)
	}
}
