// Package fake drives an in-process kfake cluster, for the demo and for tests.
//
// A test starts one with
//
//	cluster := fake.Start(func(err error) { t.Error(err) })
//	t.Cleanup(cluster.Close)
//
// Methods hand their errors to that function, so that a script reads as a list of steps.
package fake

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster is three brokers on loopback, unless the options say otherwise. It is
// safe for concurrent use.
type Cluster struct {
	Fake  *kfake.Cluster // for faults, and all else that has no method here
	Admin *kadm.Client

	client *kgo.Client
	fail   func(error)
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	closed sync.WaitGroup // members
}

// Start starts a cluster, or calls fail and returns nil.
func Start(fail func(error), options ...kfake.Opt) *Cluster {
	brokers, err := kfake.NewCluster(options...)
	if err != nil {
		fail(fmt.Errorf("starting the embedded cluster: %w", err))
		return nil
	}
	c := &Cluster{Fake: brokers, fail: fail}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if c.client, err = c.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression())); err != nil {
		c.check("connecting", err)
		brokers.Close()
		return nil
	}
	c.Admin = kadm.NewClient(c.client)
	return c
}

func (c *Cluster) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options,
		kgo.SeedBrokers(c.Fake.ListenAddrs()...), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())...)
}

// Brokers returns the addresses as --bootstrap-server takes them.
func (c *Cluster) Brokers() string { return strings.Join(c.Fake.ListenAddrs(), ",") }

// Close stops the members and the brokers. Steps still under way end without an error.
func (c *Cluster) Close() {
	c.cancel()
	c.closed.Wait()
	c.client.Close()
	c.Fake.Close()
}

func (c *Cluster) check(doing string, err error) {
	if err != nil && c.ctx.Err() == nil {
		c.fail(fmt.Errorf("%s: %w", doing, err))
	}
}

// CreateTopic creates a topic, with settings such as "retention.ms=60000".
func (c *Cluster) CreateTopic(topic string, partitions int32, settings ...string) {
	configs := map[string]string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = value
	}
	c.check("creating "+topic, c.Fake.CreateTopic(topic, partitions, configs))
}

// DeleteTopic deletes a topic, and every commit on it.
func (c *Cluster) DeleteTopic(topic string) {
	c.client.PurgeTopicsFromClient(topic)
	c.check("deleting "+topic, c.Fake.DeleteTopic(topic))
}

// Produce appends n records that are stamped now.
func (c *Cluster) Produce(topic string, partition int32, n int) {
	c.ProduceAt(topic, partition, n, time.Now())
}

// ProduceAt appends n records with the given timestamp.
func (c *Cluster) ProduceAt(topic string, partition int32, n int, stamp time.Time) {
	value := []byte(`{"made_by":"lagwatch"}`)
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Timestamp: stamp, Value: value}
	}
	c.check("producing to "+topic, c.client.ProduceSync(c.ctx, records...).FirstErr())
}

// Advance moves a log's end by n offsets at no cost, with batches whose records
// have all been compacted away.
func (c *Cluster) Advance(topic string, partition int32, n int64) {
	for ; n > 0; n -= math.MaxInt32 {
		request := kmsg.NewPtrProduceRequest()
		request.Acks = -1
		request.Topics = []kmsg.ProduceRequestTopic{{
			Topic: topic, TopicID: c.Fake.TopicInfo(topic).TopicID,
			Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: emptyBatch(int32(min(n, math.MaxInt32)))}},
		}}
		response, err := request.RequestWith(c.ctx, c.client.Broker(int(c.Fake.LeaderFor(topic, partition))))
		if err == nil {
			err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
		}
		c.check("advancing "+topic, err)
	}
}

func emptyBatch(offsets int32) []byte {
	const lengthAt, crcAt = 8, 17 // each field covers the bytes after its own four
	now := time.Now().UnixMilli()
	batch := (&kmsg.RecordBatch{
		Magic: 2, NumRecords: offsets, LastOffsetDelta: offsets - 1, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch[lengthAt+4:])))
	binary.BigEndian.PutUint32(batch[crcAt:], crc32.Checksum(batch[crcAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// Purge moves a log's start, as retention would.
func (c *Cluster) Purge(topic string, partition int32, start int64) {
	c.check("purging "+topic, c.Fake.DeleteRecords(topic, partition, start))
}

// Commit commits for a group that has no members: the first offset on partition
// 0, the second on partition 1, and so on. It skips a negative offset.
func (c *Cluster) Commit(group, topic string, offsets ...int64) {
	var commits kadm.Offsets
	for partition, offset := range offsets {
		if offset >= 0 {
			commits.AddOffset(topic, int32(partition), offset, -1)
		}
	}
	c.check("committing for "+group, c.Admin.CommitAllOffsets(c.ctx, group, commits))
}

// DeleteGroups deletes groups that have no members.
func (c *Cluster) DeleteGroups(groups ...string) {
	deleted, err := c.Admin.DeleteGroups(c.ctx, groups...)
	if err == nil {
		err = deleted.Error()
	}
	c.check("deleting groups", err)
}
