package harness

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaOptions describe a cluster. The zero value is one Kafka4 broker.
type KafkaOptions struct {
	Version   Version
	Size      int    // how many brokers
	ClusterID string // 16 bytes in URL-safe base64
	// Controllers is how many brokers, from the first, are also in the KRaft quorum. By
	// default all are. With one, all the other brokers may be down at the same time.
	Controllers int
	// Properties add to server.properties, or override it. With an authorizer,
	// make User:ANONYMOUS a super user: brokers and helpers use PLAINTEXT.
	Properties map[string]string
	// Listeners maps the names of further listeners to their security protocols.
	Listeners map[string]string
	// Advertise gives, by listener, what a broker advertises in place of its own
	// address. Each function is called once for each broker, in order.
	Advertise map[string]func(address string) string
	JVM       []string // options for brokers and tools
}

// Kafka is a running cluster. Its methods fail the test that it was got for.
type Kafka struct {
	KafkaOptions
	Brokers []*Broker // ids count from 1
	// Admin asks the cluster over PLAINTEXT.
	Admin *kadm.Client

	t      testing.TB
	client *kgo.Client
}

// Broker is one node. After Start or Thaw, Kafka.AwaitHealthy waits for it to rejoin.
type Broker struct {
	*Process
	ID                    int32
	addresses, advertised map[string]string // by listener
}

// SharedKafka returns the one Kafka4 broker that all tests may use at once. Give
// topics and groups names of your own, and leave the broker itself alone. It
// checks retention twice a second, and keeps commits for the default seven days.
func SharedKafka(t testing.TB) *Kafka {
	t.Helper()
	return suite.kafka.get(t, func(t testing.TB) *Kafka { return StartKafka(t, KafkaOptions{}) }).For(t)
}

// For returns the same cluster for use in another test, such as a subtest.
func (k *Kafka) For(t testing.TB) *Kafka {
	bound := *k
	bound.t = t
	return &bound
}

// StartKafka starts a cluster of the test's own, and waits until groups can commit.
func StartKafka(t testing.TB, options KafkaOptions) *Kafka {
	t.Helper()
	options.Version, options.Size = cmp.Or(options.Version, Kafka4), max(options.Size, 1)
	options.Controllers = cmp.Or(options.Controllers, options.Size)
	k := &Kafka{KafkaOptions: options, t: t}
	for id := range int32(k.Size) {
		broker := &Broker{ID: id + 1, addresses: map[string]string{}, advertised: map[string]string{}}
		for name := range k.protocols() {
			address := FreeAddress(t)
			broker.addresses[name], broker.advertised[name] = address, address
			if advertise := k.Advertise[name]; advertise != nil {
				broker.advertised[name] = advertise(address)
			}
		}
		k.Brokers = append(k.Brokers, broker)
	}

	var zooKeeper string
	if k.Version == Kafka28 {
		zooKeeper = k.startZooKeeper()
	}
	for _, broker := range k.Brokers {
		file := k.writeProperties(broker, zooKeeper)
		if zooKeeper == "" {
			format := []string{"format", "--cluster-id", cmp.Or(k.ClusterID, "bGFnd2F0Y2gtY2x1c3Rlcg"), "--config", file}
			Must(t, k.runJava("kafka.tools.StorageTool", format...).Err())
		}
		broker.Process = k.StartJava("kafka.Kafka", file)
	}

	k.client = k.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.DisableIdempotentWrite()) // so that it can forget a topic and go on
	k.Admin = kadm.NewClient(k.client)
	k.AwaitHealthy()
	return k
}

// Bootstrap returns the brokers' PLAINTEXT addresses, joined by commas.
func (k *Kafka) Bootstrap() string { return k.Address("PLAINTEXT") }

// Address returns the brokers' addresses on one listener, joined by commas.
func (k *Kafka) Address(listener string) string {
	var addresses []string
	for _, broker := range k.Brokers {
		addresses = append(addresses, broker.addresses[listener])
	}
	return strings.Join(addresses, ",")
}

// AwaitHealthy waits until every broker serves, every replica is in sync and
// every coordinator has loaded.
func (k *Kafka) AwaitHealthy() {
	k.t.Helper()
	for _, broker := range k.Brokers {
		broker.Await("Kafka to listen", func() error { return dial(broker.addresses["PLAINTEXT"]) })
	}
	k.Brokers[0].Await("Kafka to be healthy", k.health)
}

func (k *Kafka) health() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	// Asking for a coordinator creates the offsets topic.
	if err := k.Admin.FindGroupCoordinators(ctx, "any").Error(); err != nil {
		return err
	}
	metadata, err := k.Admin.Metadata(ctx)
	if err != nil {
		return err
	}
	if len(metadata.Brokers) < k.Size {
		return fmt.Errorf("%d brokers of %d", len(metadata.Brokers), k.Size)
	}
	metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
		if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
			err = fmt.Errorf("%s/%d has leader %d and %v in sync", p.Topic, p.Partition, p.Leader, p.ISR)
		}
	})
	if err != nil {
		return err
	}
	_, err = k.Admin.ListGroups(ctx)
	return err
}

func dial(address string) error {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func (k *Kafka) startZooKeeper() string {
	address, dir := FreeAddress(k.t), k.t.TempDir()
	host, port, _ := net.SplitHostPort(address)
	file := WriteFile(k.t, dir, "zoo.cfg", fmt.Sprintf(
		"dataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\nforceSync=no\n", dir, host, port))
	k.StartJava("org.apache.zookeeper.server.ZooKeeperServerMain", file).
		Await("ZooKeeper to listen", func() error { return dial(address) })
	return address
}
