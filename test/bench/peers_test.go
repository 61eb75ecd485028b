package bench

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// peer is another exporter, on its defaults. Each reads Kafka when it is scraped.
type peer struct {
	name, path string
	command    func(path, bootstrap, address string) []string
	ready      string
	lag        lagFamily
	maxOffsets int // beyond which it gives no answer in two minutes
}

func peers() []peer {
	return []peer{{
		name: "kminion", path: *kminionPath, ready: "/ready", maxOffsets: 1_000_000,
		lag: lagFamily{"kminion_kafka_consumer_group_topic_partition_lag", "group_id", "topic_name", "partition_id"},
		command: func(path, bootstrap, address string) []string {
			host, port, _ := net.SplitHostPort(address)
			return []string{"env", "KAFKA_BROKERS=" + bootstrap, "EXPORTER_HOST=" + host, "EXPORTER_PORT=" + port, path}
		},
	}, {
		name: "kafka_exporter", path: *exporterPath, ready: "/healthz", lag: kafkaExporterLag(), maxOffsets: 100_000,
		command: func(path, bootstrap, address string) []string {
			command := []string{path, "--web.listen-address=" + address}
			for broker := range strings.SplitSeq(bootstrap, ",") {
				command = append(command, "--kafka.server="+broker)
			}
			return command
		},
	}}
}

func (p peer) measure(b *testing.B, c *cluster) any {
	if c.offsets() > p.maxOffsets || c.delay > 0 {
		return p.name + " was not run: it would take minutes"
	}
	address := harness.FreeAddress(b)
	command := p.command(p.path, c.bootstrap, address)
	process := harness.Start(b, command[0], command[1:]...)
	defer process.Kill()
	process.Await(p.name, func() error { return download(b, "http://"+address+p.ready, "identity", io.Discard) })
	takeScrape(b, "http://"+address)

	collections := *polls + 1 // as many in all as lagwatch makes, since caches fill
	result, before := cost{program: p.name}, cpuTime(b, process)
	for range collections {
		c.step()
		replies := c.wire.replies.Load()
		s := takeScrape(b, "http://"+address)
		result.requests += float64(c.wire.replies.Load()-replies) / float64(collections)
		result.scrapes, result.series = append(result.scrapes, s.took), s.count("")
		if err := c.checkLags(s, p.lag); err != nil {
			return p.name + " was wrong: " + err.Error()
		}
	}
	result.cpu, result.peakMiB = (cpuTime(b, process)-before)/time.Duration(collections), peakMiB(b, process)
	return result
}
