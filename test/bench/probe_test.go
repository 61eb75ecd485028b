package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/test/harness"
)

// probedLog is the shape of a topic. Its records are a second apart.
type probedLog struct {
	name                         string
	partitions, batches, records int // records are in each batch, and take about 250 bytes
	compression                  kgo.CompressionCodec
}

// BenchmarkProbeCost measures the CPU that Apache Kafka spends on a probe.
func BenchmarkProbeCost(b *testing.B) {
	b.Run("probes", func(b *testing.B) {
		k := harness.StartKafka(b, harness.KafkaOptions{
			Properties: map[string]string{"log.retention.check.interval.ms": "300000"},
			JVM:        []string{"-XX:TieredStopAtLevel=4", "-Xmx1g"},
		})
		for _, log := range []probedLog{
			{"plain-16k", 1000, 20, 64, kgo.NoCompression()},
			{"lz4-16k", 1000, 20, 64, kgo.Lz4Compression()},
			{"zstd-250k", 100, 10, 1000, kgo.ZstdCompression()},
			{"long-index", 50, 4000, 1, kgo.NoCompression()},
		} {
			first := log.write(b, k)
			log.probe(b, k, first, 40_000_000/(log.records+400)) // for the JIT
			broker := meter{b: b, process: k.Brokers[0].Process}
			cpu, began := broker.cpu(), time.Now()
			n := time.Duration(log.probe(b, k, first, 40_000_000/(log.records+400)))
			fmt.Printf("%s: a probe takes %v of the broker's CPU, and %v of waiting\n", log.name, (broker.cpu()-cpu)/n, time.Since(began)/n)
		}
		b.ReportMetric(0, "ns/op")
	})
}

// write returns the first timestamp. Every batch gets an entry in the indexes.
func (l probedLog) write(b *testing.B, k *harness.Kafka) time.Time {
	k.CreateTopic(l.name, int32(l.partitions), "index.interval.bytes=1")
	client := k.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(l.compression),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<20))
	first := time.Now().Add(-time.Duration(l.batches*l.records) * time.Second)
	values := make([][]byte, l.records)
	for i := range values {
		for len(values[i]) < 230 {
			values[i] = fmt.Appendf(values[i], `{"order":%d,"status":"shipped"}`, rand.Int64())
		}
	}
	for batch := range l.batches {
		for partition := range int32(l.partitions) {
			for i, value := range values {
				stamp := first.Add(time.Duration(batch*l.records+i) * time.Second)
				client.Produce(b.Context(), &kgo.Record{Topic: l.name, Partition: partition, Timestamp: stamp, Value: value}, nil)
			}
		}
		harness.Must(b, client.Flush(b.Context()))
	}
	return first
}

// probe asks for random times on all partitions at once, and returns how many.
func (l probedLog) probe(b *testing.B, k *harness.Kafka, first time.Time, atLeast int) (sent int) {
	broker := k.Client().Broker(int(k.Brokers[0].ID))
	for ; sent < atLeast; sent += l.partitions {
		topic := kmsg.ListOffsetsRequestTopic{Topic: l.name}
		for partition := range int32(l.partitions) {
			stamp := first.UnixMilli() + 1000*rand.Int64N(int64(l.batches*l.records))
			topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: stamp})
		}
		request := kmsg.NewPtrListOffsetsRequest()
		request.Topics = append(request.Topics, topic)
		response, err := request.RequestWith(b.Context(), broker)
		harness.Must(b, err)
		for _, answer := range response.Topics[0].Partitions {
			if answer.Offset < 0 {
				b.Fatalf("no record was found: %v", kerr.ErrorForCode(answer.ErrorCode))
			}
		}
	}
	return sent
}
