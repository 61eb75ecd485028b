package notify

import (
	"bytes"
	"context"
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

	"github.com/rs/zerolog"

	"lagwatch/alert/notify/notifytest"
	"lagwatch/app/statefile"
	"lagwatch/internal/store"
)

// office is an outbox on a fake clock, whose receivers are in memory.
type office struct {
	*Outbox
	t       *testing.T
	dir     string
	logs    bytes.Buffer
	stop    func()
	respond func(r *http.Request, body string) http.Response

	seenMu   sync.Mutex
	attempts []request
}

type request struct {
	host, path, id, body string
	at                   time.Time
	status               int
}

func reply(status int, headers ...string) http.Response {
	response := http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}
	for header := range slices.Chunk(headers, 2) {
		response.Header.Set(header[0], header[1])
	}
	return response
}

func inOffice(t *testing.T, respond func(*http.Request, string) http.Response, test func(*office)) {
	synctest.Test(t, func(t *testing.T) {
		o := &office{t: t, dir: t.TempDir(), respond: respond}
		o.start(allKinds()...)
		defer func() { o.stop() }()
		test(o)
	})
}

func allKinds() []string { return append(kinds(), "email") }

func receiversOf(kinds ...string) (receivers Receivers) {
	for _, kind := range kinds {
		receivers = append(receivers, receiverOf(kind, "http://"+kind))
	}
	return receivers
}

func (o *office) start(kinds ...string) {
	log := zerolog.New(zerolog.SyncWriter(&o.logs))
	st, err := statefile.Open(o.dir, log)
	must(o.t, err)
	outbox, err := NewOutbox(st, log, o)
	must(o.t, err)
	must(o.t, outbox.Configure(receiversOf(kinds...)))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { outbox.Run(ctx) })
	o.Outbox, o.stop = outbox, func() {
		cancel()
		running.Wait()
		must(o.t, st.Close())
	}
}

func (o *office) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	at, response := time.Now(), o.respond(r, string(body))
	o.seenMu.Lock()
	defer o.seenMu.Unlock()
	o.attempts = append(o.attempts, request{r.URL.Host, r.URL.Path, r.Header.Get("webhook-id"), string(body), at, response.StatusCode})
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return &response, nil
}

// DialContext reaches an SMTP server that answers each email as respond would a request.
func (o *office) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	go notifytest.ServeSMTP(server, func(string) string { return notifytest.Accepted }, func(email notifytest.Letter) string {
		response, err := o.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodPost, "http://email", strings.NewReader(email.Text)))
		if err != nil {
			return ""
		}
		defer response.Body.Close()
		switch resultOf(response.StatusCode) {
		case delivered:
			return notifytest.Accepted
		case retryable:
			return "451 4.3.0 try later"
		}
		return "554 5.7.1 refused"
	})
	return client, nil
}

// post queues one message for each group.
func (o *office) post(receiver string, groups ...string) {
	for _, group := range groups {
		m := sample(group)
		m.Receiver, m.Alerts[0].Summary = receiver, "about "+group+"."
		o.Add([]*Message{m}, nil)
	}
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

func (o *office) expect(host string, want ...string) {
	o.t.Helper()
	var got []string
	for _, a := range o.seen(host) {
		if _, rest, _ := strings.Cut(a.body, "about "); a.status == http.StatusOK {
			group, _, _ := strings.Cut(rest, ".")
			got = append(got, group)
		}
	}
	if !slices.Equal(got, want) {
		o.t.Fatalf("%s got %q, want %q", host, got, want)
	}
}

func (o *office) status(name string) Status {
	statuses := o.Statuses()
	return statuses[slices.IndexFunc(statuses, func(s Status) bool { return s.Name == name })]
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

func TestAnHoursOutageDelaysNobodyElseAndLosesNothing(t *testing.T) {
	paces := map[string]time.Duration{"slack": time.Second, "pagerduty": time.Second / 2}
	for name, fault := range map[string]func(*http.Request) http.Response{
		"down":    func(*http.Request) http.Response { return reply(http.StatusServiceUnavailable) },
		"slow":    func(r *http.Request) http.Response { <-r.Context().Done(); return reply(0) },
		"limited": func(*http.Request) http.Response { return reply(http.StatusTooManyRequests, "Retry-After", "60") },
	} {
		for i, sick := range allKinds() {
			well := allKinds()[(i+1)%len(allKinds())]
			respond := during(time.Hour, func(r *http.Request) http.Response {
				if r.URL.Host == sick {
					return fault(r)
				}
				return reply(http.StatusOK)
			})
			t.Run(sick+" is "+name, func(t *testing.T) {
				inOffice(t, respond, func(o *office) {
					o.post(sick, "a", "b", "c")
					o.post(well, "a")
					o.wait(0)
					o.expect(well, "a")
					o.wait(59 * time.Minute)
					if s := o.status(sick); s.Queued != 3 || s.Sent != 0 || s.LastError == "" || s.Failed > 200 {
						o.t.Errorf("got %+v", s)
					}
					o.wait(3 * time.Minute)
					o.expect(sick, "a", "b", "c")
					seen := o.seen(sick)
					if gap := seen[len(seen)-1].at.Sub(seen[len(seen)-2].at); gap != paces[sick] && sick != "teams" || o.status(sick).LastError != "" {
						o.t.Errorf("the last two were %v apart, with %+v", gap, o.status(sick))
					}
				})
			})
		}
	}
}

func TestAReceiverIsLeftAloneAsLongAsItAsks(t *testing.T) {
	limited := func(body string) http.Response {
		response := reply(http.StatusTooManyRequests)
		response.Body = io.NopCloser(strings.NewReader(body))
		return response
	}
	for _, test := range []struct {
		kind  string
		first func() http.Response
		want  time.Duration
	}{
		{"slack", func() http.Response { return reply(429, "Retry-After", "90") }, 90 * time.Second},
		{"webhook", func() http.Response { return reply(503, "Retry-After", "Sat, 01 Jan 2000 00:10:00 GMT") }, 10 * time.Minute},
		{"teams", func() http.Response { return reply(429, "Retry-After", "1e30") }, time.Hour},
		{"pagerduty", func() http.Response { return reply(429) }, 30 * time.Second},
		{"discord", func() http.Response { return limited(`{"retry_after": 6.5}`) }, 6500 * time.Millisecond},
		{"discord", func() http.Response { return reply(200, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset-After", "2") }, 2 * time.Second},
	} {
		inOffice(t, during(1, func(*http.Request) http.Response { return test.first() }), func(o *office) {
			o.post(test.kind, "a", "b")
			o.wait(2 * time.Hour)
			o.expect(test.kind, "a", "b")
			if seen := o.seen(test.kind); seen[1].at.Sub(seen[0].at) != test.want {
				t.Errorf("%s waited %v, want %v", test.kind, seen[1].at.Sub(seen[0].at), test.want)
			}
		})
	}
}

func TestARefusalDoesNotBlockTheMessagesBehindIt(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden} {
		inOffice(t, func(_ *http.Request, body string) http.Response {
			if strings.Contains(body, "about bad") {
				return reply(status)
			}
			return reply(http.StatusOK)
		}, func(o *office) {
			for _, kind := range allKinds() {
				o.post(kind, "bad", "good")
				o.wait(2 * time.Second)
				o.expect(kind, "good")
				o.wait(30 * time.Minute)
				o.post(kind, "later")
				o.wait(time.Second)
				o.expect(kind, "good", "later")
				if s := o.status(kind); !s.FailingSince.IsZero() {
					t.Errorf("one bad message made it count as failing: %+v", s)
				}
				o.wait(giveUpAfter)
				if undelivered := o.TakeUndelivered(); o.status(kind).Refused != 1 || len(undelivered) != 1 || undelivered[0].Delivery != Refused {
					t.Errorf("got %+v and %v", o.status(kind), undelivered)
				}
			}
		})
	}
}

func TestARefusedRequestDoesNotTakeTheRestOfItsMessageWithIt(t *testing.T) {
	for kind, status := range map[string]int{"webhook": http.StatusConflict, "alertmanager": http.StatusBadRequest, "pagerduty": http.StatusBadRequest} {
		inOffice(t, func(_ *http.Request, body string) http.Response {
			if strings.Contains(body, "rejected") {
				return reply(status)
			}
			return reply(http.StatusOK)
		}, func(o *office) {
			m := sample(slices.Concat([]string{"rejected"}, slices.Repeat([]string{"filler"}, 600), []string{"last"})...)
			last := &m.Alerts[len(m.Alerts)-1]
			m.Receiver, last.Summary, last.Incident = kind, "about last.", "another"
			o.Add([]*Message{m}, nil)
			o.wait(time.Second)
			if !slices.ContainsFunc(o.seen(kind), func(r request) bool { return r.status == http.StatusOK && strings.Contains(r.body, "about last") }) {
				t.Errorf("%s did not get the last alert", kind)
			}
			o.wait(giveUpAfter + time.Minute)
			if s := o.status(kind); s.Refused != 1 || s.Sent != 0 || s.Queued != 0 || s.LastError == "" || len(o.TakeUndelivered()) != 1 {
				t.Errorf("got %+v", s)
			}
		})
	}
}

func TestMessagesOutliveARestartWithTheirIDs(t *testing.T) {
	inOffice(t, during(time.Minute, func(*http.Request) http.Response { return reply(http.StatusBadGateway) }), func(o *office) {
		o.post("webhook", "a", "b")
		o.post("slack", "orphan")
		o.wait(10 * time.Second)
		o.stop()
		o.start("webhook")
		o.post("webhook", "c")
		o.wait(2 * time.Minute)
		o.stop()
		o.start("webhook", "slack")
		o.wait(time.Minute)
		o.expect("webhook", "a", "b", "c")
		o.expect("slack")
		if seen := o.seen("webhook"); seen[0].id != seen[len(seen)-3].id || !strings.Contains(o.logs.String(), receiverGone) {
			t.Errorf("the id went from %s to %s, and the log is %s", seen[0].id, seen[len(seen)-3].id, &o.logs)
		}
	})
}

func TestAReloadSendsWhatWaitsToTheNewAddress(t *testing.T) {
	inOffice(t, func(r *http.Request, _ string) http.Response {
		if r.URL.Host == "mended" {
			return reply(http.StatusOK)
		}
		return reply(http.StatusBadGateway)
	}, func(o *office) {
		o.post("slack", "a", "b")
		o.post("teams", "removed")
		o.wait(time.Minute)
		must(t, o.Configure(Receivers{receiverOf("slack", "http://mended")}))
		tried := len(o.seen("teams"))
		o.wait(time.Minute)
		o.expect("mended", "a", "b")
		if undelivered := o.TakeUndelivered(); len(o.seen("teams")) != tried || len(undelivered) != 1 || undelivered[0].Delivery != Dropped {
			t.Errorf("the removed receiver's losses are %v", undelivered)
		}
	})
}

func TestAFullQueueDropsRepeatsFirstAndLossesLast(t *testing.T) {
	inOffice(t, func(*http.Request, string) http.Response { return reply(http.StatusBadGateway) }, func(o *office) {
		messages := make([]*Message, MaxQueued+2)
		for i := range messages {
			messages[i] = &Message{ID: NewID(), Receiver: "slack", Repeat: i == 7000, Alerts: []Alert{{Identity: Identity{Severity: Info}}}}
		}
		messages[0].Alerts[0].Name = LossName
		o.Add(messages, nil)
		undelivered, status := o.TakeUndelivered(), o.status("slack")
		if len(undelivered) != 2 || undelivered[0].Message != messages[7000] || undelivered[1].Message != messages[1] || status.Dropped != 2 || status.Queued != MaxQueued {
			t.Errorf("lost %v, with %+v", undelivered, status)
		}
		o.wait(0)
		stored, err := store.Load[struct{}](o.store, store.Outbox, "")
		if must(t, err); len(stored) != MaxQueued || strings.Count(o.logs.String(), "was dropped") != 2 {
			t.Errorf("%d are stored, and the log is %s", len(stored), &o.logs)
		}
	})
}

func TestAQueueOfLargeMessagesIsBoundedByItsBytes(t *testing.T) {
	inOffice(t, func(*http.Request, string) http.Response { return reply(http.StatusBadGateway) }, func(o *office) {
		large := []Alert{{Identity: Identity{Severity: Info, Group: strings.Repeat("g", MaxQueuedBytes/4)}}}
		q := newQueue(o.Outbox, queueState{}) // of its own, so that nothing is written or sent
		var messages []*Message
		for i := range 5 {
			messages = append(messages, &Message{ID: NewID(), Repeat: i == 2, Alerts: large})
			q.push(&entry{Message: messages[i]})
		}
		if undelivered := o.TakeUndelivered(); len(q.entries) != 3 || len(undelivered) != 2 || undelivered[0].Message != messages[2] || undelivered[1].Message != messages[0] {
			t.Errorf("%d are kept and %d lost", len(q.entries), len(undelivered))
		}
	})
}

func TestAReloadClosesTheConnectionsThatItReplaces(t *testing.T) {
	states := make(chan http.ConnState, 10)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) { states <- state }
	server.Start()
	defer server.Close()
	st, err := statefile.Open(t.TempDir(), zerolog.Nop())
	must(t, err)
	defer st.Close()
	outbox, err := NewOutbox(st, zerolog.Nop(), nil)
	must(t, err)
	receivers := Receivers{receiverOf("slack", server.URL)}
	must(t, outbox.Configure(receivers))
	if f := outbox.receivers[0].queues[0].destination.sendOnce(t.Context(), sample("a")); f.result != delivered {
		t.Fatal(f)
	}
	must(t, outbox.Configure(receivers))
	for state := http.StateNew; state != http.StateClosed; {
		select {
		case state = <-states:
		case <-time.After(20 * time.Second): // it would time out by itself at 30
			t.Fatal("the connection is still open")
		}
	}
}
