package collector

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lagwatch/collector/kafka"
)

// backgroundTimeouts is how many request timeouts a broker gets for a request that no poll waits for.
const backgroundTimeouts = 6

// pool holds a broker for each seed and each advertised address.
type pool struct {
	connection kafka.Connection
	options    Options
	counts     *requestCounts
	identity   *identity
	versions   kgo.Opt
	brokers    map[string]*broker
	advertised []string
	byID       map[int32]*broker // as of the last metadata

	// These go with the pool, since another connection may have other rights or reach other logs.
	readGrants   grantCache
	tailBudget   *byteBudget
	tailProgress tailProgress
}

func newPool(connection kafka.Connection, options Options, counts *requestCounts, identity *identity) *pool {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), lastOffsetFetchVersion)
	return &pool{
		connection: connection, options: options, counts: counts, identity: identity,
		versions: kgo.MaxVersions(versions), brokers: map[string]*broker{},
		readGrants: grantCache{}, tailBudget: newByteBudget(tailBytesPerMinute), tailProgress: tailProgress{},
	}
}

func (p *pool) broker(address string) *broker {
	if p.brokers[address] == nil {
		timeout := p.options.RequestTimeout
		b := &broker{
			pool: p, address: address, probeBudget: newProbeBudget(p.options.ProbesPerSecond),
			offsets: p.newClient(address, timeout), probes: p.newClient(address, timeout),
			configs: p.newClient(address, backgroundTimeouts*timeout), sizes: p.newClient(address, backgroundTimeouts*timeout),
			shareRetries: p.newClient(address, timeout), tails: p.newClient(address, timeout),
		}
		b.probes.countAs = probeAPI
		b.ctx, b.cancel = context.WithCancel(context.Background())
		p.brokers[address] = b
	}
	return p.brokers[address]
}

func (p *pool) newClient(address string, timeout time.Duration) *client {
	return &client{Client: p.connection.NewClient(address, timeout, p.versions), counts: p.counts}
}

func (p *pool) keepOnly(addresses []string) {
	for address, b := range p.brokers {
		if !slices.Contains(addresses, address) {
			b.close()
			delete(p.brokers, address)
		}
	}
}

// broker talks to one address.
type broker struct {
	pool    *pool
	address string

	// Each kind of request has a connection of its own, so that a slow one holds up no other.
	offsets, probes, configs, sizes, shareRetries, tails *client

	unreachable atomic.Pointer[error] // why it is left out of polls
	sharesHang  atomic.Pointer[error] // why its share groups are left out
	verified    verifiedConnection
	probeBudget *probeBudget
	sizeRefresh sizeRefresh

	throttledUntil time.Time // no tail is fetched before then

	ctx        context.Context // ends when the pool drops it
	cancel     context.CancelFunc
	background sync.WaitGroup
}

func (b *broker) close() {
	b.cancel()
	b.background.Wait()
	for _, c := range []*client{b.offsets, b.probes, b.configs, b.sizes, b.shareRetries, b.tails} {
		c.Close()
	}
}

// Request sends a request that a poll cannot do without. A broker that lets one
// time out is left out until it answers again, since it would hold up every poll.
func (b *broker) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	response, err := optional{b}.Request(ctx, request)
	if timedOut(err) && ctx.Err() == nil {
		b.suspend(&b.unreachable, err, func() error {
			_, err := newBrokersRequest().RequestWith(b.ctx, b.offsets)
			return err
		})
	}
	return response, err
}

// optional sends the requests of a poll that lag does not depend on. If one
// times out, the broker is still asked for offsets.
type optional struct{ *broker }

func (o optional) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if reason := o.unreachable.Load(); reason != nil {
		return nil, *reason
	}
	response, err := o.offsets.Request(ctx, request)
	if err == nil {
		err = o.verifyCluster(ctx, response)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// suspend sets a reason for polls not to ask, and clears it as soon as retry succeeds in the background.
func (b *broker) suspend(reason *atomic.Pointer[error], err error, retry func() error) {
	if !reason.CompareAndSwap(nil, &err) {
		return
	}
	b.background.Go(func() {
		for retry() != nil {
			if !waitFor(b.ctx, nil, min(b.pool.options.PollInterval/2, 2*time.Second)) {
				return
			}
		}
		reason.Store(nil)
	})
}

// newBrokersRequest asks for the metadata of no topic.
func newBrokersRequest() *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would mean all
	return request
}

func timedOut(err error) bool { return errors.Is(err, context.DeadlineExceeded) }
