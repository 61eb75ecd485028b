package exporter

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/protobuf/encoding/protowire"

	"lagwatch/internal/outbound"
)

const (
	requestTimeout = 10 * time.Second // OpenTelemetry's default
	protobufType   = "application/x-protobuf"
)

// result is what came of a request, and so what to do next.
type result uint8

const (
	answered  result = iota // go on with the next batch, even if this one was rejected
	retryable               // send it again
	refused                 // the other batches would be refused too
)

type reply struct {
	result   result
	accepted int           // series
	pause    time.Duration // that the endpoint asked for
	problem  string        // may hold secrets
}

// sendAll sends the batches in turn, until one fails. It returns how many series were
// accepted, and how many got a final answer, which may have been a rejection.
func (p *pusher) sendAll(ctx context.Context, batches []batch) (accepted, settled int) {
	authorities, err := outbound.Authorities(p.options.CAFile)
	if err != nil {
		p.failed(err.Error())
		return 0, 0
	}
	client := outbound.NewClient(p.exporter.newTransport(&tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}))
	client.Timeout = requestTimeout
	defer client.CloseIdleConnections()
	for _, b := range batches {
		r := p.send(ctx, client, b)
		if r.result != answered {
			break
		}
		accepted += r.accepted
		settled += b.series
	}
	return accepted, settled
}

// send retries as the OTLP specification asks, until the next push is due with newer values.
func (p *pusher) send(ctx context.Context, client *http.Client, b batch) reply {
	pauses := backoff.NewExponentialBackOff() // with jitter
	pauses.InitialInterval, pauses.Multiplier = time.Second, 2
	for {
		r := p.post(ctx, client, b)
		if r.problem != "" && ctx.Err() == nil {
			reason := outbound.Redact(r.problem, p.options.endpoint().Secrets())
			if r.accepted == b.series {
				p.log.Debug().Str("warning", reason).Msg("the OTLP endpoint accepted a batch with a warning")
			} else {
				p.failed(reason)
			}
		}
		if r.result != retryable {
			return r
		}
		pause := max(r.pause, pauses.NextBackOff())
		if pause >= time.Until(p.next) {
			p.next = time.Now().Add(max(r.pause, time.Until(p.next)))
			return r
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return r
		}
	}
}

func (p *pusher) post(ctx context.Context, client *http.Client, b batch) reply {
	request, err := p.options.endpoint().Request(ctx, http.MethodPost, b.body)
	if err != nil {
		return reply{result: retryable, problem: err.Error()} // a secret's file may come back
	}
	if request.URL.Path == "" || request.URL.Path == "/" {
		request.URL.Path = "/v1/metrics"
	}
	request.Header.Set("Content-Type", protobufType)
	request.Header.Set("Content-Encoding", "gzip")
	response, err := client.Do(request)
	if err != nil {
		return reply{result: retryable, problem: cmp.Or(errors.Unwrap(err), err).Error()} // the wrapper quotes the URL
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, outbound.MaxReply)) // the status is the answer
	if response.StatusCode/100 == 2 {
		return readSuccess(response, body, b.series)
	}
	return readFailure(response, body)
}

func readSuccess(response *http.Response, body []byte, series int) reply {
	if response.Header.Get("Content-Type") != protobufType {
		return reply{accepted: series}
	}
	partial := findField(body, responsePartialSuccess)
	count, _ := protowire.ConsumeVarint(findField(partial, partialRejected))
	rejected, message := int(min(count, uint64(series))), string(findField(partial, partialMessage))
	if rejected > 0 {
		message = fmt.Sprintf("%d of %d series were rejected: %s", rejected, series, message)
	}
	return reply{accepted: series - rejected, problem: message}
}

func readFailure(response *http.Response, body []byte) reply {
	r := reply{result: refused, problem: fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))}
	if response.Header.Get("Content-Type") == protobufType {
		body = findField(body, statusMessage)
	}
	if body = bytes.TrimSpace(body); len(body) > 0 {
		r.problem += ": " + string(body)
	}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		r.result, r.pause = retryable, outbound.RetryAfter(response.Header.Get("Retry-After"))
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		r.result = answered
	}
	return r
}
