package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"lagwatch/internal/outbound"
)

// notifier delivers to one address.
type notifier interface {
	// notify makes one attempt at a message.
	notify(ctx context.Context, m *Message) Outcome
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

// describe words an error of an attempt that ran under ctx.
func (n *network) describe(ctx context.Context, err error) string {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return fmt.Sprintf("no answer within %s", n.timeout)
	}
	return err.Error()
}
