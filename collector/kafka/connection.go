// Package kafka turns connection settings into franz-go client options.
//
// Options, written by hand or read from a Java or librdkafka properties file,
// are loaded into credentials: a TLS configuration and a way to log in. Before
// each new connection the files behind them are compared with what was loaded,
// so anything can be replaced while running. No error holds a secret.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"lagwatch/internal/setting"
)

// connectTimeout bounds a dial with its TLS handshake, and a request for credentials.
const connectTimeout = 10 * time.Second

// Connection is what a client needs to reach a cluster. Any number of clients
// may use one at once, and they share its tokens and tickets.
type Connection struct {
	Seeds  []string  // host:port
	Client []kgo.Opt // dialer and SASL; no seeds, so that a client can be aimed at one broker
	Security

	source *source
}

// Security describes a connection without its secrets.
type Security struct {
	TLS       bool
	Mechanism string   // empty without SASL
	Warnings  []string // about settings that weaken it
}

// Protocol returns the value that security.protocol would have.
func (s Security) Protocol() string {
	switch {
	case s.TLS && s.Mechanism != "":
		return "SASL_SSL"
	case s.TLS:
		return "SSL"
	case s.Mechanism != "":
		return "SASL_PLAINTEXT"
	}
	return "PLAINTEXT"
}

// Load checks the options and reads the files they name. It uses no network.
func (o Options) Load() (Connection, error) {
	loaded, err := o.credentials()
	if err != nil {
		return Connection{}, err
	}
	seeds, err := parseBrokers(loaded.brokers)
	if err != nil {
		return Connection{}, fmt.Errorf("brokers: %w", err)
	}
	s := &source{options: o, loaded: loaded}
	client := []kgo.Opt{kgo.Dialer(s.dial)}
	if loaded.login != nil {
		client = append(client, kgo.SASL(s))
	}
	return Connection{Seeds: seeds, Client: client, Security: loaded.Security, source: s}, nil
}

// Files lists the keys, stores and other files that were read for the connection. A properties file may have named them.
func (c Connection) Files() []setting.Path {
	loaded, _ := c.source.lastLoad()
	return loaded.inputs.files
}

// source dials and logs in with the newest credentials that work.
type source struct {
	options Options
	waiting atomic.Int32 // logins that are waiting for a token, a ticket or keys

	mu        sync.Mutex
	loaded    *credentials
	reloadErr error // why the files as they are now cannot be used
}

// current reloads the credentials if a file has changed. Files are replaced one
// at a time, so a set that does not load leaves the last good one in use.
func (s *source) current() *credentials {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reloadErr = nil
	if !s.loaded.inputs.changed() {
		return s.loaded
	}
	switch fresh, err := s.options.credentials(); {
	case err != nil:
		s.reloadErr = err
	case fresh.TLS != s.loaded.TLS || fresh.Mechanism != s.loaded.Mechanism || fresh.TLS && !fresh.tls.verifiesLike(s.loaded.tls):
		// A half-written properties file must not turn TLS off, or weaken it.
		s.reloadErr = errors.New("another security protocol, SASL mechanism or way of verifying brokers takes a reload (SIGHUP)")
	default:
		s.loaded = fresh
	}
	return s.loaded
}

// lastLoad returns what the last connection was made with.
func (s *source) lastLoad() (*credentials, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.loaded, s.reloadErr
}

func (s *source) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if secure := s.current().tls; secure != nil {
		return secure.dial(ctx, network, address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Name implements sasl.Mechanism.
func (s *source) Name() string {
	loaded, _ := s.lastLoad()
	return loaded.Mechanism
}

// Authenticate implements sasl.Mechanism.
func (s *source) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	login := s.current().login
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	session, first, err := login.Authenticate(ctx, address)
	if err != nil {
		return nil, nil, loginError(err.Error())
	}
	return session, first, nil
}
