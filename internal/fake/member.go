package fake

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Member is a real consumer in a classic group. It reads and commits only when told to.
type Member struct {
	cluster *Cluster
	group   string
	client  *kgo.Client
	leave   func()
}

// Join adds a member to a group, and returns once it has its assignment. Where
// the group has no commit, or retention has passed it, reading starts at the
// log's start. Options such as kgo.ClientID go to the consumer.
func (c *Cluster) Join(group string, topics []string, options ...kgo.Opt) *Member {
	assigned := make(chan struct{})
	once := sync.OnceFunc(func() { close(assigned) })
	client, err := c.newClient(append([]kgo.Opt{
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit(),
		kgo.Balancers(kgo.RangeBalancer()), kgo.HeartbeatInterval(200 * time.Millisecond), kgo.FetchMaxWait(200 * time.Millisecond),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { once() }),
	}, options...)...)
	if err != nil {
		c.check("joining "+group, err)
		return nil
	}
	c.closed.Add(1)
	m := &Member{cluster: c, group: group, client: client, leave: sync.OnceFunc(func() {
		client.Close()
		c.closed.Done()
	})}
	context.AfterFunc(c.ctx, m.leave)
	select {
	case <-assigned:
	case <-c.ctx.Done():
	case <-time.After(time.Minute):
		c.check("joining "+group, errors.New("no assignment within a minute"))
	}
	return m
}

// Leave takes the member out of its group.
func (m *Member) Leave() { m.leave() }

// Pause stops reading one partition, as a record that keeps failing does.
func (m *Member) Pause(topic string, partition int32) {
	m.client.PauseFetchPartitions(map[string][]int32{topic: {partition}})
}

// Commit is Cluster.Commit for a group that has members.
func (m *Member) Commit(topic string, offsets ...int64) {
	partitions := map[int32]kgo.EpochOffset{}
	for partition, offset := range offsets {
		if offset >= 0 {
			partitions[int32(partition)] = kgo.EpochOffset{Epoch: -1, Offset: offset}
		}
	}
	m.client.CommitOffsetsSync(m.cluster.ctx, map[string]map[int32]kgo.EpochOffset{topic: partitions},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
			if err == nil {
				for _, topic := range response.Topics {
					for _, partition := range topic.Partitions {
						err = errors.Join(err, kerr.ErrorForCode(partition.ErrorCode))
					}
				}
			}
			m.cluster.check("committing for "+m.group, err)
		})
}

// Consume reads up to n of the records that arrive within wait, and commits
// them. Like any consumer, it leaves a commit that a rebalance refused to the next.
func (m *Member) Consume(n int, wait time.Duration) {
	ctx, cancel := context.WithTimeout(m.cluster.ctx, wait)
	defer cancel()
	for n > 0 && ctx.Err() == nil {
		fetches := m.client.PollRecords(ctx, n)
		if fetches.IsClientClosed() {
			return
		}
		n -= fetches.NumRecords()
	}
	_ = m.client.CommitUncommittedOffsets(m.cluster.ctx)
}
