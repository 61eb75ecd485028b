package notify

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// office is a receiver in memory, on a fake clock.
type office struct {
	t       *testing.T
	logs    bytes.Buffer
	respond func(r *http.Request, body string) http.Response

	seenMu   sync.Mutex
	attempts []request
}

type request struct {
	host, path string
	at         time.Time
}

func reply(status int, headers ...string) http.Response {
	response := http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}
	for header := range slices.Chunk(headers, 2) {
		response.Header.Set(header[0], header[1])
	}
	return response
}

func (o *office) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	at, response := time.Now(), o.respond(r, string(body))
	o.seenMu.Lock()
	defer o.seenMu.Unlock()
	o.attempts = append(o.attempts, request{r.URL.Host, r.URL.Path, at})
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return &response, nil
}

func (o *office) wait(span time.Duration) {
	time.Sleep(span)
	synctest.Wait()
}

func (o *office) seen(host string) []request {
	o.seenMu.Lock()
	defer o.seenMu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.attempts), func(a request) bool { return a.host != host })
}

// during answers with fault until the fake clock has run for span.
func during(span time.Duration, fault func(*http.Request) http.Response) func(*http.Request, string) http.Response {
	return func(r *http.Request, _ string) http.Response {
		if time.Since(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)) < span {
			return fault(r)
		}
		return reply(http.StatusOK)
	}
}

func hanging(r *http.Request) http.Response {
	<-r.Context().Done()
	return reply(0)
}

func TestAnOutcomeHasThePauseThatTheReceiverAsksFor(t *testing.T) {
	limited := func(body string) http.Response {
		response := reply(http.StatusTooManyRequests)
		response.Body = io.NopCloser(strings.NewReader(body))
		return response
	}
	for _, test := range []struct {
		kind   string
		answer func() http.Response
		want   time.Duration
	}{
		{"slack", func() http.Response { return reply(429, "Retry-After", "90") }, 90 * time.Second},
		{"webhook", func() http.Response { return reply(503, "Retry-After", "Sat, 01 Jan 2000 00:10:00 GMT") }, 10 * time.Minute},
		{"teams", func() http.Response { return reply(429, "Retry-After", "1e30") }, time.Hour},
		{"pagerduty", func() http.Response { return reply(429) }, 30 * time.Second},
		{"discord", func() http.Response { return limited(`{"retry_after": 6.5}`) }, 6500 * time.Millisecond},
		{"discord", func() http.Response { return reply(200, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset-After", "2") }, 2 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			connector := &Connector{Transport: &office{respond: func(*http.Request, string) http.Response { return test.answer() }}}
			connection, err := connector.Connect(receiverOf(test.kind, "http://receiver"))
			must(t, err)
			if got := connection.Send(t.Context(), 0, sample("billing")); got.Pause != test.want {
				t.Errorf("%s: got %+v, want a pause of %v", test.kind, got, test.want)
			}
		})
	}
}

func TestASummaryPagesNobody(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		var path, body string
		server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			read, _ := io.ReadAll(r.Body)
			path, body = r.URL.Path, string(read)
		})
		m := sample("audit", "billing")
		m.Missed = 25
		for i := range m.Alerts {
			m.Alerts[i].EndsAt = m.Alerts[i].StartsAt.Add(time.Minute)
		}
		if o := sendOnce(t, receiverOf(kind, server.URL), m); o.Result != Delivered {
			t.Fatal(o)
		}
		for _, want := range []string{"25 alerts began and ended", "audit", "billing", "and 23 more"} {
			if !strings.Contains(body, want) {
				t.Errorf("%q is not in %s", want, body)
			}
		}
		if strings.Contains(body, `"firing"`) || strings.Contains(body, "trigger") || kind == "pagerduty" && !strings.Contains(path, "/change/") {
			t.Errorf("the summary may page: %s %s", path, body)
		}
	})
}

func TestClosingAConnectionClosesItsIdleSockets(t *testing.T) {
	states := make(chan http.ConnState, 10)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) { states <- state }
	server.Start()
	defer server.Close()
	connection, err := new(Connector).Connect(receiverOf("slack", server.URL))
	must(t, err)
	if o := connection.Send(t.Context(), 0, sample("a")); o.Result != Delivered {
		t.Fatal(o)
	}
	connection.Close()
	for state := http.StateNew; state != http.StateClosed; {
		select {
		case state = <-states:
		case <-time.After(20 * time.Second): // It would time out by itself at 30.
			t.Fatal("the connection is still open")
		}
	}
}
