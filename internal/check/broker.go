package check

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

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
	*network
	address string
	client  *kgo.Client
	invalid error // why there is no client
}

func (n *network) broker(address string) *broker {
	if n.brokers[address] == nil {
		b := &broker{network: n, address: address}
		b.client, b.invalid = kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(address), kgo.ClientID("lagwatch"), kgo.DisableClientMetrics()}, n.Client...)...)
		n.brokers[address] = b
	}
	return n.brokers[address]
}

func (n *network) close() {
	for _, b := range n.brokers {
		if b.client != nil {
			b.client.Close()
		}
	}
}

// Request implements kmsg.Requestor. Its errors are explained.
func (b *broker) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if b.invalid != nil {
		return nil, b.Explain(b.address, b.invalid)
	}
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	response, err := b.client.SeedBrokers()[0].Request(ctx, request)
	return response, b.Explain(b.address, err)
}
