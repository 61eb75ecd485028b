package kafka

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Client is one connection to one address, opened at first use. It never
// retries, and its errors are explained. It is safe for concurrent use.
//
// A broker serves a connection's requests one at a time, so the timeout runs
// from the last request sent or answered. Neither a login nor the requests
// ahead in the queue use it up.
type Client struct {
	connection Connection
	address    string
	timeout    time.Duration
	options    []kgo.Opt

	open    sync.Once
	client  *kgo.Client
	openErr error

	activity activity
	timeouts atomic.Int64
}

// NewClient uses no network.
func (c Connection) NewClient(address string, timeout time.Duration, options ...kgo.Opt) *Client {
	const longestTimeout = 14 * time.Minute // franz-go takes up to 15
	return &Client{connection: c, address: address, timeout: min(timeout, longestTimeout), options: options}
}

// Request implements kmsg.Requestor. A timeout is a context.DeadlineExceeded.
func (c *Client) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	response, err := c.request(ctx, request)
	return response, c.connection.Explain(c.address, err)
}

func (c *Client) request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if c.open.Do(c.makeClient); c.openErr != nil {
		return nil, c.openErr
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timeoutsBefore := c.timeouts.Load()
	go c.watchDeadline(ctx, cancel)

	response, err := c.client.SeedBrokers()[0].Request(ctx, request)
	switch {
	case err == nil:
		return response, nil
	case c.timeouts.Load() > timeoutsBefore: // this request's, or that of one ahead of it
		return nil, timeoutError{err}
	case strings.HasPrefix(err.Error(), "broker is too old"): // franz-go does not export the error
		return nil, ErrNotOffered
	}
	return nil, err
}

func (c *Client) makeClient() {
	c.client, c.openErr = kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(c.address),
		kgo.ClientID("lagwatch"),
		kgo.DisableClientMetrics(),
		kgo.MetadataMaxAge(time.Hour),
		kgo.ConnIdleTimeout(15 * time.Minute),
		kgo.RequestTimeoutOverhead(c.timeout + time.Second), // our own deadline comes first
		kgo.WithHooks(&c.activity),
	}, c.connection.Client, c.options)...)
}

// watchDeadline cancels a request once the connection has been silent for the
// timeout. It closes the socket too, or the next request would queue behind this one.
func (c *Client) watchDeadline(ctx context.Context, cancel func()) {
	for left := c.timeout; left > 0; left = c.timeout - c.activity.idleTime() {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return
		}
	}
	c.timeouts.Add(1)
	c.Disconnect()
	cancel()
}

// Connections counts those that the client has opened.
func (c *Client) Connections() int64 { return c.activity.connections.Load() }

// Disconnect closes the open connection, so that the next request makes a new one.
func (c *Client) Disconnect() { c.activity.closeSocket() }

// Close drops the connection for good.
func (c *Client) Close() {
	if c.open.Do(func() { c.openErr = kgo.ErrClientClosed }); c.client != nil {
		c.client.Close()
	}
}

// timeoutError is an error, such as a dial's, that the deadline caused.
type timeoutError struct{ error }

func (t timeoutError) Unwrap() []error { return []error{t.error, context.DeadlineExceeded} }

// activity follows a client's socket through franz-go's hooks.
type activity struct {
	mu     sync.Mutex
	last   time.Time
	socket net.Conn

	connections atomic.Int64
}

func (a *activity) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, socket net.Conn, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil {
		a.socket = socket
		a.connections.Add(1)
	}
}

func (a *activity) OnBrokerWrite(_ kgo.BrokerMetadata, _ int16, _ int, _, _ time.Duration, err error) {
	a.note(err)
}

func (a *activity) OnBrokerRead(_ kgo.BrokerMetadata, _ int16, _ int, _, _ time.Duration, err error) {
	a.note(err)
}

func (a *activity) note(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil {
		a.last = time.Now()
	}
}

func (a *activity) idleTime() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return time.Since(a.last)
}

func (a *activity) closeSocket() {
	a.mu.Lock()
	socket := a.socket
	a.mu.Unlock()
	if socket != nil {
		_ = socket.Close() // it may be closed already
	}
}
