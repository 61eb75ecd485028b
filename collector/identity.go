package collector

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// pollsPerBootstrap is how many polls apart the bootstrap addresses are asked for their cluster.
const pollsPerBootstrap = 4

// MemoryLoader returns what earlier reports gave for the cluster with this id.
type MemoryLoader func(id string) (health.Memory, error)

// Follow says which cluster New's memory is of, or "" if that is not known, and
// where to get that of another. Call it before the first poll.
func (c *Collector) Follow(id string, loadMemory MemoryLoader) {
	c.identity.id.Store(&id)
	c.loadMemory = loadMemory
}

// identity is the cluster that is being watched. It is safe for concurrent use.
type identity struct {
	id       atomic.Pointer[string] // nil or "" until one is seen
	mismatch atomic.Bool            // a broker has named another since the last bootstrap
}

func (i *identity) get() string {
	if id := i.id.Load(); id != nil {
		return *id
	}
	return ""
}

// check refuses a broker of another cluster. The first id that is seen is adopted.
func (i *identity) check(address, id string) error {
	if known := i.id.Load(); id != "" && (known == nil || *known == "") {
		i.id.CompareAndSwap(known, &id)
	}
	if id == "" || id == i.get() {
		return nil
	}
	i.mismatch.Store(true)
	return fmt.Errorf("%s: this broker belongs to the cluster %q, not to %q", address, id, i.get())
}

// redpandaWithoutID is what a new Redpanda cluster calls itself until it has chosen an id.
const redpandaWithoutID = "redpanda.initializing"

// clusterID returns "" if the broker gives none.
func clusterID(metadata *kmsg.MetadataResponse) string {
	if metadata.ClusterID == nil || *metadata.ClusterID == redpandaWithoutID {
		return ""
	}
	return validUTF8(*metadata.ClusterID)
}

// verifiedConnection is the last of a broker's connections for offsets that was seen to reach the watched cluster.
type verifiedConnection struct {
	sync.Mutex
	number int64
}

// verifyCluster refuses a response from another cluster. An address can move
// between two requests, so each new connection is asked once.
func (b *broker) verifyCluster(ctx context.Context, response kmsg.Response) (err error) {
	b.verified.Lock()
	defer b.verified.Unlock()
	connection := b.offsets.Connections()
	metadata, isMetadata := response.(*kmsg.MetadataResponse)
	if !isMetadata {
		if connection == b.verified.number {
			return nil
		}
		if metadata, err = newBrokersRequest().RequestWith(ctx, b.offsets); err != nil {
			return err
		}
	}
	if err := b.pool.identity.check(b.address, clusterID(metadata)); err != nil {
		b.offsets.Disconnect() // in case the address moves back
		return err
	}
	b.verified.number = connection
	return nil
}

// bootstrapCheck notices that the bootstrap addresses have moved to another
// cluster. Polls alone would not, since they go to the brokers that they know.
type bootstrapCheck struct {
	background[string]
	polls int // since the last check began
}

// movedTo returns the id of another cluster if a finished check has found one, and
// starts the next check when it is due. After a mismatch it checks at once, and waits.
func (c *Collector) movedTo(ctx context.Context) string {
	check, mismatch := &c.bootstrap, c.identity.mismatch.Swap(false)
	if id, _ := check.take(ctx, 0); id != "" {
		return id
	}
	check.polls++
	due := mismatch || check.polls >= pollsPerBootstrap
	if due && !check.busy() {
		pool, watched := c.pool, c.identity.get()
		check.polls = 0
		check.start(pool.broker(pool.connection.Seeds[0]), func(ctx context.Context) string { return pool.otherCluster(ctx, watched) })
	}
	if !mismatch {
		return ""
	}
	check.wasSlow = false // a poll that met another cluster is worth the wait
	id, _ := check.take(ctx, 2*c.options.RequestTimeout)
	return id
}

// otherCluster returns the id that the bootstrap addresses give, unless one of them still gives
// the watched one. It makes new connections, since open ones stay with the old address.
func (p *pool) otherCluster(ctx context.Context, watched string) (other string) {
	for _, seed := range p.connection.Seeds {
		client := p.newClient(seed, p.options.RequestTimeout)
		metadata, err := newBrokersRequest().RequestWith(ctx, client)
		client.Close()
		if err != nil || len(metadata.Brokers) == 0 {
			continue
		}
		switch id := clusterID(metadata); {
		case id == watched || id == "" || watched == "":
			return ""
		case other == "":
			other = id
		}
	}
	return other
}

// switchTo drops all that belongs to the cluster watched so far, and takes up another's memory.
func (c *Collector) switchTo(id string) error {
	memory, err := c.loadMemory(id)
	if err != nil {
		return fmt.Errorf("the bootstrap address leads to the cluster %q now: %w", id, err)
	}
	c.logger.log.Warn().Str("from", c.identity.get()).Str("to", id).Msg("the bootstrap address leads to another cluster, which is watched from now on")
	c.connect(c.pool.connection)
	c.identity.id.Store(&id)
	c.topics, c.offsetsRetention = nil, logs.Maybe[time.Duration]{}
	c.judge = health.NewJudge(c.cluster.Name, c.options.Options, memory)
	c.judge.SetTeams(c.teams)
	c.judge.Logs().FollowTopics(c.follows)
	c.judge.Configure(c.options.Options, c.watches)
	return nil
}
