package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaOptions describe a cluster. The zero value is one Kafka4 broker.
type KafkaOptions struct {
	Version Version
	Size    int // how many brokers
	// Properties add to server.properties, or override it. With an authorizer,
	// make User:ANONYMOUS a super user: brokers and helpers use PLAINTEXT.
	Properties map[string]string
	// Listeners maps the names of further listeners to their security protocols.
	Listeners map[string]string
	// Advertise gives, by listener, what a broker advertises in place of its own address.
	Advertise map[string]func(address string) string
	JVM       []string // options for brokers and tools
	Format    []string // further arguments for kafka-storage format, such as --add-scram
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
	ID        int32
	addresses map[string]string // by listener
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
	k := &Kafka{KafkaOptions: options, t: t}
	for id := range int32(k.Size) {
		broker := &Broker{ID: id + 1, addresses: map[string]string{}}
		for name := range k.protocols() {
			broker.addresses[name] = FreeAddress(t)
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
			format := append([]string{"format", "--cluster-id", "bGFnd2F0Y2gtY2x1c3Rlcg", "--config", file}, k.Format...)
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

// protocols maps every listener's name to its security protocol.
func (k *Kafka) protocols() map[string]string {
	protocols := map[string]string{"PLAINTEXT": "PLAINTEXT"}
	if k.Version != Kafka28 {
		protocols["CONTROLLER"] = "PLAINTEXT"
	}
	maps.Copy(protocols, k.Listeners)
	return protocols
}

func (k *Kafka) writeProperties(broker *Broker, zooKeeper string) string {
	var listeners, advertised, protocols, voters []string
	for name, protocol := range k.protocols() {
		listener := name + "://" + broker.addresses[name]
		listeners, protocols = append(listeners, listener), append(protocols, name+":"+protocol)
		if advertise := k.Advertise[name]; advertise != nil {
			listener = name + "://" + advertise(broker.addresses[name])
		}
		if name != "CONTROLLER" {
			advertised = append(advertised, listener)
		}
	}
	for _, voter := range k.Brokers {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.ID, voter.addresses["CONTROLLER"]))
	}

	properties := quickProperties(k.Size)
	maps.Copy(properties, map[string]string{
		"broker.id":                      strconv.Itoa(int(broker.ID)),
		"log.dirs":                       k.t.TempDir(),
		"listeners":                      strings.Join(listeners, ","),
		"advertised.listeners":           strings.Join(advertised, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
		"inter.broker.listener.name":     "PLAINTEXT",
	})
	if zooKeeper != "" {
		properties["zookeeper.connect"] = zooKeeper
	} else {
		properties["node.id"] = properties["broker.id"]
		properties["process.roles"] = "broker,controller"
		properties["controller.listener.names"] = "CONTROLLER"
		properties["controller.quorum.voters"] = strings.Join(voters, ",")
	}
	maps.Copy(properties, k.Properties)

	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", key, properties[key])
	}
	return WriteFile(k.t, k.t.TempDir(), "server.properties", text.String())
}

// quickProperties make a broker small, and quick to rebalance and to delete.
func quickProperties(brokers int) map[string]string {
	replicas, partitions := strconv.Itoa(brokers), strconv.Itoa(2*brokers)
	return map[string]string{
		"default.replication.factor":                       replicas,
		"offsets.topic.replication.factor":                 replicas,
		"offsets.topic.num.partitions":                     partitions,
		"transaction.state.log.replication.factor":         replicas,
		"transaction.state.log.num.partitions":             partitions,
		"transaction.state.log.min.isr":                    "1",
		"share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.num.partitions":     partitions,
		"share.coordinator.state.topic.min.isr":            "1",
		"group.initial.rebalance.delay.ms":                 "0",
		"group.consumer.heartbeat.interval.ms":             "500",
		"group.consumer.min.heartbeat.interval.ms":         "500",
		"group.share.heartbeat.interval.ms":                "500",
		"group.share.min.heartbeat.interval.ms":            "500",
		"group.streams.heartbeat.interval.ms":              "500",
		"group.streams.min.heartbeat.interval.ms":          "500",
		"offsets.retention.check.interval.ms":              "500",
		"log.retention.check.interval.ms":                  "500",
		"log.initial.task.delay.ms":                        "0",
		"log.cleaner.backoff.ms":                           "500",
		"log.cleaner.dedupe.buffer.size":                   "2097152",
		"log.index.size.max.bytes":                         "65536",
		"num.network.threads":                              "2",
		"num.io.threads":                                   "4",
	}
}
