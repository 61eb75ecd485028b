package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"lagwatch/internal/outbound"
)

// notifier delivers to one address.
type notifier interface {
	// notify makes one attempt at a message that its destination has split.
	notify(ctx context.Context, m *Message) outcome
}

// outcome is how an attempt went.
type outcome struct {
	result result
	reason string        // of a failure; it holds no secret
	pause  time.Duration // that the receiver asks for, even after a success
}

type result uint8

const (
	delivered   result = iota
	retryable          // the receiver is down or busy
	unconfirmed        // there was no answer, so the message may have arrived
	refused            // probably for the address or the credentials, but perhaps for the message
	permanent          // the message can never be delivered
	notTried           // a reload or a shutdown came while it waited for its turn, which is no failure
)

// destination is a notifier and the limits of its service.
type destination struct {
	notifier
	label string // tells it from the receiver's other destinations, if there are any
	// address is a hash of the recipient, by which it finds its queue. If it is empty, the position does that.
	address string
	pace    pace
	// split cuts a message into parts that take one attempt each. Nil leaves it whole.
	split func(*Message) []*Message
	// lossOpenFor is how long a loss must stay open there for anyone to be told of it.
	lossOpenFor time.Duration
	refreshed   bool // it gets Outbox.Refresh
}

func (d *destination) attempt(ctx context.Context, m *Message) outcome {
	o := d.notify(ctx, m)
	if d.label != "" {
		o.reason = d.label + ": " + o.reason
	}
	return o
}

func (d *destination) parts(m *Message) []*Message {
	switch {
	case d.split != nil:
		return d.split(m)
	case len(m.Alerts) == 0:
		return nil
	}
	return []*Message{m}
}

// inBatches splits a message into parts of at most size alerts, each with an id of its own.
func inBatches(m *Message, size int) (parts []*Message) {
	firing := m.Others + m.firing()
	for alerts := range slices.Chunk(m.Alerts, size) {
		part := *m
		part.Alerts, part.CopyOf = alerts, m.Key()
		part.Others = firing - part.firing()
		if len(parts) > 0 {
			part.ID = fmt.Sprintf("%s_%d", m.ID, len(parts)+1)
		}
		parts = append(parts, &part)
	}
	return parts
}

// pace allows one message each interval, and burst more at once after a quiet time.
type pace struct {
	interval time.Duration
	burst    int
}

// next takes the time that it returned for the previous message, and returns
// when the message after the one sent now may go.
func (p pace) next(previous, now time.Time) time.Time {
	rested := now.Add(-time.Duration(p.burst) * p.interval)
	return latest(previous, rested).Add(p.interval)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// network is how one receiver's notifiers connect.
type network struct {
	timeout time.Duration // of one attempt
	tls     *tls.Config
	client  *http.Client
	dialer  dialer
	// smtpAccounts is shared with the other receivers.
	smtpAccounts *smtpAccounts
	// retired is closed when a reload has replaced the receiver's settings.
	retired chan struct{}
}

type dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// newNetwork takes a transport that stands in for the real one, or nil. If that
// is a dialer too, it also carries what is not HTTP.
func newNetwork(r Receiver, transport http.RoundTripper, accounts *smtpAccounts) (*network, error) {
	authorities, err := outbound.Authorities(r.CAFile)
	if err != nil {
		return nil, err
	}
	n := &network{
		timeout: cmp.Or(r.Timeout, defaultTimeout), dialer: &net.Dialer{},
		tls:          &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12},
		smtpAccounts: accounts, retired: make(chan struct{}),
	}
	if d, ok := transport.(dialer); ok {
		n.dialer = d
	}
	if transport == nil {
		transport = outbound.NewTransport(n.tls)
	}
	n.client = outbound.NewClient(transport)
	return n, nil
}

// retire closes idle connections, and makes emails that wait for their turn start again with the new settings.
func (n *network) retire() {
	n.client.CloseIdleConnections()
	close(n.retired)
}

// describe words an error of an attempt that ran under ctx.
func (n *network) describe(ctx context.Context, err error) string {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return fmt.Sprintf("no answer within %s", n.timeout)
	}
	return err.Error()
}
