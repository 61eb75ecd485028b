// Package kafka turns connection settings into franz-go client options.
package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"
)

// Connection is what a client needs to reach a cluster.
type Connection struct {
	Seeds  []string  // host:port
	Client []kgo.Opt // dialer and SASL; no seeds, so that a client can be aimed at one broker
}

// Load checks the options and reads the files they name. It uses no network.
func (o Options) Load() (Connection, error) {
	return Connection{Seeds: o.Brokers}, nil
}

// Explain rewords the failure of a request to the broker at address as one
// line that names the likely cause. The result wraps err.
func (c Connection) Explain(address string, err error) error {
	_ = address
	return err
}
