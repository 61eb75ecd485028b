package harness

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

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
	isController := int(broker.ID) <= k.Controllers
	var listeners, advertised, protocols, voters []string
	for name, protocol := range k.protocols() {
		protocols = append(protocols, name+":"+protocol)
		if name == "CONTROLLER" && !isController {
			continue
		}
		listeners = append(listeners, name+"://"+broker.addresses[name])
		advertised = append(advertised, name+"://"+broker.advertised[name])
	}
	for _, voter := range k.Brokers[:k.Controllers] {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.ID, voter.advertised["CONTROLLER"]))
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
		properties["process.roles"] = "broker"
		if isController {
			properties["process.roles"] = "broker,controller"
		}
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

// quickProperties make a broker small, and quick to rebalance, to delete and to throttle.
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
		"quota.window.num":                                 "2",
		"num.network.threads":                              "2",
		"num.io.threads":                                   "4",
	}
}
