package harness

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Client returns a client on PLAINTEXT that is closed when the test ends.
func (k *Kafka) Client(options ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(k.Bootstrap(), ",")...),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.MetadataMaxAge(5 * time.Second),
		kgo.DisableClientMetrics(),
	}, options...)...)
	Must(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}

// CreateTopic makes a topic with a replica on every broker, and waits for its
// leaders. Each config is key=value.
func (k *Kafka) CreateTopic(topic string, partitions int32, configs ...string) {
	k.t.Helper()
	values := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		values[key] = &value
	}
	_, err := k.Admin.CreateTopic(k.t.Context(), partitions, -1, values, topic)
	Must(k.t, err)
	Eventually(k.t, "the leaders of "+topic, func() error {
		ends, err := k.Admin.ListEndOffsets(k.t.Context(), topic)
		return errors.Join(err, ends.Error())
	})
}

// DeleteTopic returns once the name is free for another.
func (k *Kafka) DeleteTopic(topic string) {
	k.t.Helper()
	_, err := k.Admin.DeleteTopic(k.t.Context(), topic)
	Must(k.t, err)
	Eventually(k.t, "the deletion of "+topic, func() error {
		replies, err := k.Admin.ValidateCreateTopics(k.t.Context(), 1, -1, nil, topic)
		return errors.Join(err, replies.Error())
	})
	k.client.PurgeTopicsFromClient(topic)
}

// AddPartitions returns once the topic has that many in all.
func (k *Kafka) AddPartitions(topic string, total int32) {
	k.t.Helper()
	replies, err := k.Admin.UpdatePartitions(k.t.Context(), int(total), topic)
	Must(k.t, errors.Join(err, replies.Error()))
	k.Offsets(topic, total-1)
	k.client.PurgeTopicsFromClient(topic)
}

// Configure changes a topic's configuration. Each config is key=value.
func (k *Kafka) Configure(topic string, configs ...string) {
	k.t.Helper()
	var changes []kadm.AlterConfig
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		changes = append(changes, kadm.AlterConfig{Name: key, Value: &value})
	}
	replies, err := k.Admin.AlterTopicConfigs(k.t.Context(), changes, topic)
	Must(k.t, err)
	Must(k.t, replies[0].Err)
}

// LimitFetches sets the quota that all consumers with a client id share on each broker.
func (k *Kafka) LimitFetches(clientID string, bytesPerSecond float64) {
	k.t.Helper()
	replies, err := k.Admin.AlterClientQuotas(k.t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &clientID}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: bytesPerSecond}},
	}})
	Must(k.t, err)
	Must(k.t, replies[0].Err)
}

// Setting returns the value of one key in a topic's configuration.
func (k *Kafka) Setting(topic, key string) string {
	k.t.Helper()
	replies, err := k.Admin.DescribeTopicConfigs(k.t.Context(), topic)
	Must(k.t, err)
	Must(k.t, replies[0].Err)
	for _, config := range replies[0].Configs {
		if config.Key == key {
			return config.MaybeValue()
		}
	}
	k.t.Fatalf("%s has no %s", topic, key)
	return ""
}

// Produce appends n small records to a partition.
func (k *Kafka) Produce(topic string, partition int32, n int) {
	k.t.Helper()
	k.ProduceAt(topic, partition, n, time.Now())
}

// ProduceAt appends n small records that are stamped with the given time.
func (k *Kafka) ProduceAt(topic string, partition int32, n int, at time.Time) {
	k.t.Helper()
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Timestamp: at, Value: []byte("record")}
	}
	k.Send(records...)
}

// Send appends records, uncompressed, to the partitions that they name.
func (k *Kafka) Send(records ...*kgo.Record) {
	k.t.Helper()
	Must(k.t, k.client.ProduceSync(k.t.Context(), records...).FirstErr())
}

// Commit sets the offset of a group that has no members, as a client that uses assign does.
func (k *Kafka) Commit(group, topic string, partition int32, offset int64) {
	k.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, offset, -1)
	Must(k.t, k.Admin.CommitAllOffsets(k.t.Context(), group, offsets))
}

// DeleteRecords moves the start of a partition's log up to offset.
func (k *Kafka) DeleteRecords(topic string, partition int32, offset int64) {
	k.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, offset, -1)
	replies, err := k.Admin.DeleteRecords(k.t.Context(), offsets)
	Must(k.t, errors.Join(err, replies.Error()))
}

// Offsets returns the log start and the high watermark of a partition.
func (k *Kafka) Offsets(topic string, partition int32) (start, end int64) {
	k.t.Helper()
	list := func(request func(context.Context, ...string) (kadm.ListedOffsets, error)) (offset int64) {
		Eventually(k.t, "the offsets of "+topic, func() error {
			listed, err := request(k.t.Context(), topic)
			found, ok := listed.Lookup(topic, partition)
			if !ok {
				found.Err = kerr.UnknownTopicOrPartition
			}
			offset = found.Offset
			return errors.Join(err, found.Err)
		})
		return offset
	}
	return list(k.Admin.ListStartOffsets), list(k.Admin.ListEndOffsets)
}

// Traffic appends a record to each of a topic's partitions at every interval,
// through any fault, until stop is called or the test ends.
func (k *Kafka) Traffic(topic string, partitions int32, interval time.Duration) (stop func()) {
	client := k.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return k.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			for partition := range partitions {
				client.TryProduce(k.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: []byte("record")}, nil)
			}
			time.Sleep(interval)
		}
		_ = client.Flush(k.t.Context()) // it fails only once the test has ended
	})
}

func (k *Kafka) background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(k.t.Context())
	var worker sync.WaitGroup
	worker.Go(func() { work(ctx) })
	stop = func() {
		cancel()
		worker.Wait()
	}
	k.t.Cleanup(stop)
	return stop
}

// Consumer is a member of a group.
type Consumer struct {
	Client *kgo.Client
	read   atomic.Int64
	stop   func()
}

// Join adds a member that owns partitions but neither reads nor commits, as a
// stuck consumer does. It returns once the group has admitted it. The option
// kgo.ServerSideBalancer selects the KIP-848 protocol.
func (k *Kafka) Join(group, topic string, options ...kgo.Opt) *Consumer {
	k.t.Helper()
	client := k.Client(append([]kgo.Opt{
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.HeartbeatInterval(500 * time.Millisecond), kgo.FetchMaxWait(500 * time.Millisecond),
	}, options...)...)
	Eventually(k.t, "a place in "+group, func() error {
		if _, generation := client.GroupMetadata(); generation <= 0 {
			return errors.New("not admitted yet")
		}
		return nil
	})
	return &Consumer{Client: client, stop: func() {}}
}

// Consume adds a member that reads from its commit, or else from the start, and
// commits after each fetch.
func (k *Kafka) Consume(group, topic string, options ...kgo.Opt) *Consumer {
	k.t.Helper()
	c := k.Join(group, topic, options...)
	c.stop = k.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			// Waking without records gives a commit that failed another try.
			turn, cancel := context.WithTimeout(ctx, time.Second)
			c.read.Add(int64(c.Client.PollFetches(turn).NumRecords()))
			cancel()
			_ = c.Client.CommitUncommittedOffsets(k.t.Context())
		}
	})
	return c
}

// Read returns how many records the member has read.
func (c *Consumer) Read() int64 { return c.read.Load() }

// Leave stops reading and leaves the group.
func (c *Consumer) Leave() {
	c.stop()
	c.Client.Close()
}
