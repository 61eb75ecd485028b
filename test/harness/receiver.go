package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Receiver is an HTTP server that records every request.
type Receiver struct {
	URL string

	t        testing.TB
	mu       sync.Mutex
	requests []Request
	respond  func(Request) int
}

// Request is one that a Receiver read whole.
type Request struct {
	Time   time.Time
	Path   string
	Header http.Header
	Body   []byte
	Status int // what it was answered
}

// StartReceiver starts one that answers 200.
func StartReceiver(t testing.TB) *Receiver {
	r := &Receiver{t: t, respond: func(Request) int { return http.StatusOK }}
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) serve(w http.ResponseWriter, incoming *http.Request) {
	body, err := io.ReadAll(incoming.Body)
	if err != nil {
		return // the sender died half-way
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	request := Request{Time: time.Now(), Path: incoming.URL.Path, Header: incoming.Header, Body: body}
	request.Status = r.respond(request)
	r.requests = append(r.requests, request)
	w.WriteHeader(request.Status)
}

// Respond sets what chooses the status code. It is called for one request at a time.
func (r *Receiver) Respond(status func(Request) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.respond = status
}

// Requests returns all so far, in order.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Alert is one alert of a message in Alertmanager's webhook format.
type Alert struct {
	Status      string // firing or resolved
	Labels      map[string]string
	Annotations map[string]string
	Received    time.Time `json:"-"`
}

// String gives the status, the rule and the group, as in "firing DataLost billing".
// An alert about no group ends after the rule.
func (a Alert) String() string {
	if group, ok := a.Labels["consumergroup"]; ok {
		return a.Status + " " + a.Labels["alertname"] + " " + group
	}
	return a.Status + " " + a.Labels["alertname"]
}

// Alerts returns the alerts of the webhook messages that were accepted, in order.
func (r *Receiver) Alerts() []Alert {
	r.t.Helper()
	var alerts []Alert
	for _, request := range r.Requests() {
		if request.Status >= http.StatusMultipleChoices {
			continue
		}
		var message struct{ Alerts []Alert }
		Must(r.t, json.Unmarshal(request.Body, &message))
		for _, alert := range message.Alerts {
			alert.Received = request.Time
			alerts = append(alerts, alert)
		}
	}
	return alerts
}

// Await returns the first alert whose String is want, once there is one.
func (r *Receiver) Await(want string) (found Alert) {
	r.t.Helper()
	Eventually(r.t, want, func() error {
		alerts := r.Alerts()
		i := slices.IndexFunc(alerts, func(a Alert) bool { return a.String() == want })
		if i < 0 {
			return fmt.Errorf("received only %q", alerts)
		}
		found = alerts[i]
		return nil
	})
	return found
}
