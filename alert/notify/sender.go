package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

const (
	maxReply   = 64 << 10 // of a reply's body, and of its headers
	maxExcerpt = 300
	maxPause   = time.Hour // whatever Retry-After says
)

// protocol is all that sets one kind of receiver apart.
type protocol struct {
	kind      string
	addresses []address // each gets every message, from a queue of its own
	headers   Headers
	secrets   []setting.Secret // beside the addresses and headers
	pace      time.Duration    // between requests
	render    func(*Message) []part

	// These may be nil.
	validate func() error
	prepare  func(request *http.Request, id string, body []byte) error
	pause    func(response *http.Response, reply []byte) time.Duration // beside Retry-After
	doubtful func(status int) bool                                     // of a refusal
}

type object map[string]any

// part gives the body of one request. It is called for each attempt, so that a
// long message is never held as text all at once.
type part func() ([]byte, error)

// inOne renders each message as one request of JSON.
func inOne(format func(*Message) object) func(*Message) []part {
	return func(m *Message) []part {
		return []part{func() ([]byte, error) { return json.Marshal(format(m)) }}
	}
}

// inBatches gives a request for each size alerts.
func inBatches(m *Message, size int, body func([]Alert) ([]byte, error)) (parts []part) {
	for alerts := range slices.Chunk(m.Alerts, size) {
		parts = append(parts, func() ([]byte, error) { return body(alerts) })
	}
	return parts
}

// outlook says whether another attempt could succeed.
type outlook uint8

const (
	passing outlook = iota
	doubtful
	hopeless
)

// failure is why an attempt failed. Once a sender returns it, it holds no secret.
type failure struct {
	text    string
	outlook outlook
}

func (f *failure) Error() string { return f.text }

// sender posts to one address.
type sender struct {
	protocol
	address address
	client  *http.Client
}

// newSenders takes a valid receiver. A nil transport means the network.
func newSenders(r Receiver, transport http.RoundTripper) ([]*sender, error) {
	if transport == nil {
		authorities, err := r.authorities()
		if err != nil {
			return nil, err
		}
		transport = &http.Transport{
			Proxy:             http.ProxyFromEnvironment,
			TLSClientConfig:   &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12},
			IdleConnTimeout:   30 * time.Second,
			ForceAttemptHTTP2: true,
			// Without pings, a connection that died in silence would be used for every retry.
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: defaultTimeout},
			MaxResponseHeaderBytes: maxReply,
		}
	}
	client := &http.Client{
		Transport: transport,
		Timeout:   cmp.Or(r.Timeout, defaultTimeout),
		// Following one would turn the POST into a GET, which then looks like a success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	p := r.protocols()[0]
	senders := make([]*sender, len(p.addresses))
	for i, a := range p.addresses {
		senders[i] = &sender{p, a, client}
	}
	return senders, nil
}

// progress is how far a queue has come with its first message.
type progress struct {
	done, total int      // requests
	failures    int      // attempts at the next request
	refusal     *failure // of a request that was given up

	// These carry over to the next message.
	doubts    int       // doubtful refusals since the last success
	notBefore time.Time // of the next request
}

// send posts the requests of m that are not yet done, until one fails.
func (s *sender) send(ctx context.Context, m *Message, at *progress) *failure {
	parts := s.render(m)
	for at.total = len(parts); at.done < at.total; at.done++ {
		if err := sleep(ctx, time.Until(at.notBefore)); err != nil {
			return s.explain(err)
		}
		id := m.ID
		if at.done > 0 {
			id += "_" + strconv.Itoa(at.done+1)
		}
		pause, err := s.post(ctx, id, parts[at.done])
		at.notBefore = time.Now().Add(max(s.pace, min(pause, maxPause)))
		if err != nil {
			return s.explain(err)
		}
		at.failures, at.doubts = 0, 0
	}
	return nil
}

// post also returns how long the receiver wants to be left alone.
func (s *sender) post(ctx context.Context, id string, body part) (time.Duration, error) {
	request, err := s.request(ctx, id, body)
	if err != nil {
		return 0, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // the status is the answer
	pause := retryAfter(response.Header.Get("Retry-After"))
	if s.pause != nil {
		pause = max(pause, s.pause(response, reply))
	}
	status := response.StatusCode
	if status/100 == 2 {
		return pause, nil
	}
	f := &failure{text: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))), outlook: hopeless}
	if text := strings.Join(strings.Fields(string(reply)), " "); text != "" {
		f.text += ": " + text
	}
	switch {
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		f.outlook = passing
	case s.doubtful != nil && s.doubtful(status):
		f.outlook = doubtful
	}
	return pause, f
}

func (s *sender) request(ctx context.Context, id string, render part) (*http.Request, error) {
	body, err := render()
	if err != nil {
		return nil, err
	}
	address, err := s.address.reveal()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "lagwatch")
	for header, secret := range s.headers {
		value, err := required("headers."+header, secret)
		if err != nil {
			return nil, err
		}
		request.Header.Set(header, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	if s.prepare != nil {
		err = s.prepare(request, id, body)
	}
	return request, err
}

// explain words an error so that it can be logged and shown.
func (s *sender) explain(err error) *failure {
	f := &failure{text: err.Error()}
	if known, ok := errors.AsType[*failure](err); ok {
		f.outlook = known.outlook
	}
	if inURL, ok := errors.AsType[*url.Error](err); ok {
		f.text = inURL.Err.Error()
		if inURL.Timeout() {
			f.text = fmt.Sprintf("no answer within %s", s.client.Timeout)
		}
	}
	f.text = clip(text.Line(s.redact(f.text)), maxExcerpt)
	if len(s.addresses) > 1 {
		f.text = s.address.key + ": " + f.text
	}
	return f
}

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return seconds(header)
}

// seconds reads a number of seconds, and gives 0 for anything else.
func seconds(text string) time.Duration {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, maxPause.Seconds()) * float64(time.Second))
	}
	return 0
}

func sleep(ctx context.Context, span time.Duration) error {
	if span > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(span):
		}
	}
	return ctx.Err()
}
