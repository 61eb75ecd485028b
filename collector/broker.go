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
	"golang.org/x/time/rate"

	"lagwatch/internal/kafka"
)

// pool holds a broker for each seed and each advertised address.
type pool struct {
	connection kafka.Connection
	options    Options
	counts     *requestCounts
	client     []kgo.Opt
	brokers    map[string]*broker
	advertised []string
}

func newPool(connection kafka.Connection, options Options, counts *requestCounts) *pool {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), lastOffsetFetchVersion)
	client := append([]kgo.Opt{
		kgo.ClientID("lagwatch"),
		kgo.MaxVersions(versions),
		kgo.DisableClientMetrics(),
		kgo.MetadataMaxAge(time.Hour),
		kgo.ConnIdleTimeout(15 * time.Minute),
		kgo.RequestTimeoutOverhead(options.RequestTimeout + time.Second), // our own deadline comes first
	}, connection.Client...)
	return &pool{connection: connection, options: options, counts: counts, client: client, brokers: map[string]*broker{}}
}

func (p *pool) broker(address string) *broker {
	if p.brokers[address] == nil {
		b := &broker{pool: p, address: address, probeBudget: newProbeBudget(p.options.ProbesPerSecond)}
		b.ctx, b.cancel = context.WithCancel(context.Background())
		b.polls, b.probes = b.lazyClient(), b.lazyClient()
		p.brokers[address] = b
	}
	return p.brokers[address]
}

func (p *pool) keepOnly(addresses []string) {
	for address, b := range p.brokers {
		if !slices.Contains(addresses, address) {
			b.cancel()
			b.background.Wait()
			delete(p.brokers, address)
		}
	}
}

// broker talks to one address. It has clients of its own, seeded with that
// address, so that no request waits on a shared client's metadata or retries.
type broker struct {
	pool    *pool
	address string

	polls, probes func() (*kgo.Client, error) // apart, so that a slow probe delays no poll
	probeBudget   *rate.Limiter

	answering atomic.Bool           // its last request succeeded
	benched   atomic.Pointer[error] // why it is left out of polls

	sizedAt    time.Time
	givesSizes bool

	ctx        context.Context // ends when the pool drops it
	cancel     context.CancelFunc
	background sync.WaitGroup
}

func (b *broker) lazyClient() func() (*kgo.Client, error) {
	return sync.OnceValues(func() (*kgo.Client, error) {
		client, err := kgo.NewClient(append(slices.Clip(b.pool.client), kgo.SeedBrokers(b.address))...)
		if err == nil {
			b.background.Go(func() {
				<-b.ctx.Done()
				client.Close()
			})
		}
		return client, err
	})
}

// Request sends a request that a poll cannot do without. A broker that lets one
// time out is benched, since it would hold up every poll.
func (b *broker) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	response, err := optional{b}.Request(ctx, request)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && b.benched.CompareAndSwap(nil, &err) {
		b.background.Go(b.awaitAnswer)
	}
	return response, err
}

// optional sends the requests that only turn a feature on.
type optional struct{ *broker }

func (o optional) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if reason := o.benched.Load(); reason != nil {
		return nil, *reason
	}
	return o.send(ctx, o.polls, kmsg.NameForKey(request.Key()), request)
}

func (b *broker) send(ctx context.Context, connect func() (*kgo.Client, error), api string, request kmsg.Request) (kmsg.Response, error) {
	client, err := connect()
	if err != nil {
		return nil, b.pool.connection.Explain(b.address, err)
	}
	timed, cancel := context.WithTimeout(ctx, b.pool.options.RequestTimeout)
	defer cancel()
	// A connection can die unnoticed between polls, so one that was working gets a second try.
	for again := b.answering.Load(); ; again = false {
		response, err := client.SeedBrokers()[0].Request(timed, request)
		b.pool.counts.add(api, err != nil && ctx.Err() == nil)
		b.answering.Store(err == nil)
		switch {
		case err == nil:
			return response, nil
		case timed.Err() != nil && !errors.Is(err, timed.Err()):
			return nil, b.pool.connection.Explain(b.address, timeout{err, timed.Err()})
		case timed.Err() != nil || !again:
			return nil, b.pool.connection.Explain(b.address, err)
		}
	}
}

// timeout marks an error, such as a dial's, that our deadline caused.
type timeout struct {
	error
	deadline error
}

func (t timeout) Unwrap() []error { return []error{t.error, t.deadline} }

// awaitAnswer ends the benching as soon as the broker answers a small request.
func (b *broker) awaitAnswer() {
	for {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{} // none; nil would mean all
		if _, err := b.send(b.ctx, b.polls, kmsg.Metadata.Name(), request); err == nil {
			b.benched.Store(nil)
			return
		}
		if !waitFor(b.ctx, nil, min(b.pool.options.PollInterval/2, 2*time.Second)) {
			return
		}
	}
}
