package bench

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// peer is another exporter, on its defaults unless -lean is given. Each reads Kafka when it is scraped.
type peer struct {
	name, path string
	command    func(path, bootstrap, address string) []string
	ready      string
	lag        lagFamily
	maxOffsets int // beyond which it gives no answer in two minutes
}

func peers() []peer { return []peer{kminion(), kafkaExporter()} }

func kminion() peer {
	lag := lagFamily{"kminion_kafka_consumer_group_topic_partition_lag", "group_id", "topic_name", "partition_id"}
	var settings []string
	if *lean { // This leaves it only the groups, which are all that lag needs.
		lag = lagFamily{"kminion_kafka_consumer_group_topic_lag", "group_id", "topic_name", ""}
		settings = []string{"MINION_CONSUMERGROUPS_GRANULARITY=topic", "MINION_TOPICS_GRANULARITY=topic", "MINION_TOPICS_ENABLED=false", "MINION_LOGDIRS_ENABLED=false"}
	}
	return peer{
		name: "kminion", path: *kminionPath, ready: "/ready", lag: lag, maxOffsets: 1_000_000,
		command: func(path, bootstrap, address string) []string {
			host, port, _ := net.SplitHostPort(address)
			return slices.Concat([]string{"env", "KAFKA_BROKERS=" + bootstrap, "EXPORTER_HOST=" + host, "EXPORTER_PORT=" + port}, settings, []string{path})
		},
	}
}

func kafkaExporter() peer {
	return peer{
		name: "kafka_exporter", path: *exporterPath, ready: "/healthz", lag: kafkaExporterLag(), maxOffsets: 100_000,
		command: func(path, bootstrap, address string) []string {
			command := []string{path, "--web.listen-address=" + address}
			for broker := range strings.SplitSeq(bootstrap, ",") {
				command = append(command, "--kafka.server="+broker)
			}
			return command
		},
	}
}

// runningPeer is a peer under measurement.
type runningPeer struct {
	peer
	meter
	cluster *cluster
	url     string
	latest  scrape
	replies int64  // from the brokers, in the measured scrapes
	resume  func() // ends the suspension that follows a scrape
}

// startPeers starts those that were given, unless the cluster would take them minutes.
func startPeers(b *testing.B, c *cluster) (running []*runningPeer) {
	for _, p := range peers() {
		if p.path == "" || c.offsets() > p.maxOffsets || c.delay > 0 {
			continue
		}
		address := harness.FreeAddress(b)
		command, url := p.command(p.path, c.bootstrap, address), "http://"+address
		process := harness.Start(b, command[0], command[1:]...)
		measured := newMeter(b, p.name, process)
		process.Await(p.name, func() error { return download(b, url+p.ready, "identity", io.Discard) })
		running = append(running, &runningPeer{peer: p, meter: measured, cluster: c, url: url, resume: func() {}})
	}
	return running
}

// collect scrapes, and checks every lag. Like lagwatch, the peer is suspended if its next turn is late.
func (p *runningPeer) collect() {
	p.resume()
	due := time.Now().Add(p.cluster.interval())
	before := p.cluster.wire.replies.Load()
	p.latest = p.scrape(p.url)
	p.replies += p.cluster.wire.replies.Load() - before
	p.resume = suspendBefore(p.process, due, p.cluster.interval())
	p.b.Cleanup(p.resume) // No signal may follow the end of the process.
	if err := p.cluster.checkLags(p.latest, p.lag); err != nil {
		p.b.Fatalf("%s was wrong: %v", p.name, err)
	}
}

func (p *runningPeer) beginMeasuring() {
	p.replies = 0
	p.begin()
}

func (p *runningPeer) finish() cost {
	p.resume()
	result := p.end()
	result.requests, result.series = float64(p.replies)/float64(p.cluster.polls()), p.latest.count("")
	return result
}
