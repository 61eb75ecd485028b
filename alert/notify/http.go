package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

// Headers are added to each request. Any of them may be a credential.
type Headers = map[string]setting.Secret

type object map[string]any

func urlEndpoint(url setting.Secret) outbound.Endpoint {
	return outbound.Endpoint{Key: "url", URL: url}
}

// poster is the notifier of every service that takes a POST.
type poster struct {
	outbound.Endpoint
	network *network
	encode  encoder

	// These may be nil.
	prepare func(request *http.Request, m *Message, body []byte) error
	review  func(o *Outcome, m *Message, r answer) // by what only this service means by a reply
}

// encoder returns a request's body.
type encoder func(*Message) ([]byte, error)

func asJSON(format func(*Message) object) encoder {
	return func(m *Message) ([]byte, error) { return json.Marshal(format(m)) }
}

// permanentError is a fault in making a request that another attempt would meet again.
type permanentError struct{ error }

func (p *poster) notify(ctx context.Context, m *Message) Outcome {
	request, err := p.compose(ctx, m)
	if err != nil {
		o := Outcome{Result: Retryable, Reason: outbound.Redact(err.Error(), p.Secrets())}
		if errors.As(err, &permanentError{}) {
			o.Result = Permanent
		}
		return o
	}
	o, r := p.network.do(request)
	if p.review != nil {
		p.review(&o, m, r)
	}
	if o.Result != Delivered {
		o.Reason = outbound.Redact(o.Reason, p.Secrets())
	}
	return o
}

func (p *poster) compose(ctx context.Context, m *Message) (*http.Request, error) {
	body, err := p.encode(m)
	if err != nil {
		return nil, err
	}
	request, err := p.Request(ctx, http.MethodPost, body)
	if err != nil {
		return nil, err
	}
	if p.prepare != nil {
		err = p.prepare(request, m, body)
	}
	return request, err
}

// answer is a server's reply, and is zero if there was none.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// do sends a request. The outcome's reason may still hold secrets.
func (n *network) do(request *http.Request) (Outcome, answer) {
	ctx, cancel := context.WithTimeout(request.Context(), n.timeout)
	defer cancel()
	var dialing, connected atomic.Bool
	response, err := n.client.Do(request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialing.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})))
	if err != nil {
		o := Outcome{Result: Unconfirmed, Reason: n.describe(ctx, cmp.Or(errors.Unwrap(err), err))} // the wrapper quotes the URL
		if dialing.Load() && !connected.Load() {
			o.Result = Retryable
		}
		return o, answer{}
	}
	defer response.Body.Close()
	r := answer{status: response.StatusCode, header: response.Header}
	r.body, _ = io.ReadAll(io.LimitReader(response.Body, outbound.MaxReply)) // the status is the answer
	return Outcome{Result: resultOf(r.status), Reason: r.String(), Pause: outbound.RetryAfter(r.header.Get("Retry-After"))}, r
}

// resultOf does not take 400 for permanent, since PagerDuty and Teams say it of a wrong key or workflow too.
func resultOf(status int) Result {
	switch status {
	case http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return Permanent
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return Retryable
	case http.StatusGatewayTimeout:
		return Unconfirmed
	}
	if status/100 == 2 {
		return Delivered
	}
	return Refused
}

func (r answer) String() string {
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status)))
	if body := strings.Join(strings.Fields(string(r.body)), " "); body != "" {
		return status + ": " + body
	}
	return status
}
