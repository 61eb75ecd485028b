package check

import (
	"time"

	"lagwatch/internal/kafka"
)

// network opens a client for each address that is asked for. It is not safe
// for concurrent use, but its brokers are.
type network struct {
	kafka.Connection
	timeout time.Duration
	brokers map[string]*broker
}

// broker asks one address, with no retry, so that the first failure is the one reported.
type broker struct {
	*kafka.Client
	network *network
	address string
}

func (n *network) broker(address string) *broker {
	if n.brokers[address] == nil {
		n.brokers[address] = &broker{n.NewClient(address, n.timeout), n, address}
	}
	return n.brokers[address]
}

func (n *network) close() {
	for _, b := range n.brokers {
		b.Close()
	}
}
