package harness

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Every calls work in the background at each interval, until stop is called or the test ends.
func (k *Kafka) Every(interval time.Duration, work func()) (stop func()) {
	return k.background(func(ctx context.Context) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				work()
			}
		}
	})
}

// Feed appends a record from next at every interval, until stop is called or the test ends.
func (k *Kafka) Feed(interval time.Duration, next func() *kgo.Record) (stop func()) {
	client := k.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	return k.Every(interval, func() { client.TryProduce(k.t.Context(), next(), nil) })
}

// Process adds a member that works through each partition in order. It commits
// past a record once done returns true, and until then asks again five times a second.
func (k *Kafka) Process(group, topic string, done func(*kgo.Record) bool, options ...kgo.Opt) *Consumer {
	k.t.Helper()
	c := k.Join(group, topic, options...)
	c.stop = k.background(func(ctx context.Context) {
		queues := map[int32][]*kgo.Record{}
		for ctx.Err() == nil {
			turn, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
			c.Client.PollFetches(turn).EachRecord(func(r *kgo.Record) { queues[r.Partition] = append(queues[r.Partition], r) })
			<-turn.Done()
			cancel()
			for partition, queue := range queues {
				n := slices.IndexFunc(queue, func(r *kgo.Record) bool { return !done(r) })
				if n < 0 {
					n = len(queue)
				}
				// After a commit that failed, the records stay for the next turn.
				if n > 0 && c.Client.CommitRecords(k.t.Context(), queue[n-1]) == nil {
					queues[partition] = queue[n:]
					c.read.Add(int64(n))
				}
			}
		}
	})
	return c
}

// Commit sets an offset as this member, forwards or back.
func (c *Consumer) Commit(ctx context.Context, topic string, partition int32, offset int64) error {
	return c.Client.CommitRecords(ctx, &kgo.Record{Topic: topic, Partition: partition, Offset: offset - 1, LeaderEpoch: -1})
}
