package check

import (
	"time"

	"lagwatch/collector/kafka"
)

// clients opens a client for each address that is asked for. It is not safe
// for concurrent use, but its brokers are.
type clients struct {
	kafka.Connection
	timeout time.Duration
	brokers map[string]*broker
}

// broker asks one address, with no retry, so that the first failure is the one reported.
type broker struct {
	*kafka.Client
	clients *clients
	address string
}

func (c *clients) broker(address string) *broker {
	if c.brokers[address] == nil {
		c.brokers[address] = &broker{c.NewClient(address, c.timeout), c, address}
	}
	return c.brokers[address]
}

func (c *clients) close() {
	for _, b := range c.brokers {
		b.Close()
	}
}
