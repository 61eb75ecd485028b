package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/twmb/franz-go/pkg/kadm"

	"lagwatch/test/harness"
)

// massConfig shortens every window to a few polls.
const massConfig = `
poll_interval: %[1]dms
refresh_interval: %[2]dms
stall_window: %[3]dms
alerting:
  group_wait: %[1]dms
  group_interval: %[2]dms
  rules:
    - {name: ConsumerStalled, keep_firing_for: %[2]dms}
    - {name: DataLost, keep_firing_for: %[2]dms}
receivers:
`

const (
	// Once a phase's messages have arrived and been recorded, steadyPolls are measured.
	settlingPolls = 2
	steadyPolls   = 4
	maxPhasePolls = 60
)

// BenchmarkCostOfMassIncident has every group stall, lose data and recover, and kills
// lagwatch in the middle. It fails unless every receiver hears of all of it, and the loss counters keep up at every poll.
func BenchmarkCostOfMassIncident(b *testing.B) {
	for _, s := range []struct {
		scenario
		receivers int
		every     time.Duration
		// memoryLimit is the GOMEMLIMIT that lagwatch would set itself in a container with a limit.
		memoryLimit string
	}{
		{scenario{name: "mass-100k", topics: 500, partitions: 20, groups: 1000, topicsPerGroup: 5}, 1, 3 * time.Second, ""},
		{scenario{name: "mass-100k-in-128MiB", topics: 500, partitions: 20, groups: 1000, topicsPerGroup: 5}, 1, 3 * time.Second, "102MiB"},
		{scenario{name: "mass-1m", topics: 5000, partitions: 20, groups: 10_000, topicsPerGroup: 5}, 1, 15 * time.Second, ""},
		{scenario{name: "mass-200-receivers", topics: 100, partitions: 4, groups: 1000, topicsPerGroup: 1}, 200, 3 * time.Second, ""},
	} {
		b.Run(s.name, func(b *testing.B) {
			harness.Binary(b)
			b.Setenv("GOMEMLIMIT", s.memoryLimit)
			m := startMassIncident(b, startCluster(b, s.scenario), s.receivers, max(s.every, *interval))
			defer m.Kill()
			c, pairs := m.cluster, s.groups*s.topicsPerGroup
			produce := func() { c.produce(1, 0) }
			lose := func() {
				m.checkLossCounters(pairs)
				c.produce(2, 0)
				c.deleteAllButLast()
				m.lost = append(m.lost, c.lostByEachPair())
			}
			consume := func() { produce(); c.catchUp() }

			fmt.Printf("\n%s: %d committed offsets, %d receivers\n%s\n", s.name, s.offsets(), s.receivers, phaseHeader)
			calm := m.phase("calm", consume, heard{})
			peak := m.phase("stalled", produce, heard{firing: pairs})
			peak = peak.higher(m.phase("losing", lose, heard{firing: 2 * pairs}))
			m.Kill()
			m.Start()
			m.memory = watchMemory(b, m.Process)
			m.AwaitReady()
			m.polls, m.written = 0, 0
			peak = peak.higher(m.phase("restarted", lose, heard{firing: 2 * pairs}))
			peak = peak.higher(m.phase("recovered", consume, heard{firing: 2 * pairs, resolved: 2 * pairs}))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(calm.rssMiB, "calm-RSS-MiB")
			b.ReportMetric(peak.rssMiB, "peak-RSS-MiB")
			b.ReportMetric(calm.privateMiB, "calm-private-MiB")
			b.ReportMetric(peak.privateMiB, "peak-private-MiB")
		})
	}
}

// massIncident is a lagwatch, its cluster and its receivers.
type massIncident struct {
	*harness.Lagwatch
	b        *testing.B
	cluster  *cluster
	webhooks *webhooks
	interval time.Duration
	memory   *memoryWatch

	polls   float64 // as of the last scrape
	written uint64
	scrape  scrape
	lost    []int64 // by each group on each topic, after each deletion
}

func startMassIncident(b *testing.B, c *cluster, receivers int, interval time.Duration) *massIncident {
	hooks := &webhooks{heard: map[string]heard{}, seen: map[string]bool{}}
	server := httptest.NewServer(hooks)
	b.Cleanup(server.Close)
	ms := interval.Milliseconds()
	config := fmt.Appendf(nil, massConfig, ms, 2*ms, 5*ms)
	for i := range receivers {
		path := fmt.Sprint("/", i)
		hooks.heard[path] = heard{}
		config = fmt.Appendf(config, "  - {name: hook%d, timeout: 1m, webhook: {url: %q}}\n", i, server.URL+path)
	}
	c.catchUp()
	l := harness.StartLagwatch(b, string(config), "--bootstrap-server", c.bootstrap)
	memory := watchMemory(b, l.Process)
	l.AwaitReady()
	return &massIncident{Lagwatch: l, b: b, cluster: c, webhooks: hooks, interval: interval, memory: memory}
}

const phaseHeader = "phase      polls  peak RSS MiB  peak private MiB  MiB written: in all  a poll once it has begun"

// phase takes a step before each poll, until every receiver has heard enough and
// then for steadyPolls more. It prints a row, and returns the peaks of the phase.
func (m *massIncident) phase(name string, step func(), want heard) peaks {
	firstPoll, firstWritten := m.polls, m.written
	for ok := false; !ok; ok = m.webhooks.allHeard(want) {
		if m.polls-firstPoll > maxPhasePolls {
			m.b.Fatalf("%s: a receiver has not heard %+v", name, want)
		}
		step()
		m.awaitPoll()
	}
	for range settlingPolls {
		step()
		m.awaitPoll()
	}
	steadyPoll, steadyWritten := m.polls, m.written
	for range steadyPolls {
		step()
		m.awaitPoll()
	}
	peak := m.memory.peaks()
	fmt.Printf("%-10s %5.0f %13.1f %17.1f %20.1f %25.2f\n", name, m.polls-firstPoll, peak.rssMiB, peak.privateMiB,
		float64(m.written-firstWritten)/mib, float64(m.written-steadyWritten)/mib/(m.polls-steadyPoll))
	m.memory.reset()
	return peak
}

// awaitPoll scrapes until a further poll is out.
func (m *massIncident) awaitPoll() {
	for last := m.polls; m.polls == last; {
		time.Sleep(m.interval * 2 / 3)
		m.scrape = takeScrape(m.b, m.URL)
		m.polls = readCounters(m.scrape).polls
	}
	process, err := procfs.NewProc(m.PID())
	harness.Must(m.b, err)
	disk, err := process.IO()
	harness.Must(m.b, err)
	m.written = disk.WriteBytes
}

// checkLossCounters allows for the last deletion, which the last poll may have begun before.
func (m *massIncident) checkLossCounters(pairs int) {
	if len(m.lost) < 2 {
		return
	}
	least, most, found := m.lost[len(m.lost)-2], m.lost[len(m.lost)-1], 0
	for series, value := range m.scrape.series("kafka_consumergroup_lost_records_total") {
		if found++; int64(value) < least || int64(value) > most {
			m.b.Fatalf("%s is %v, want from %d to %d", series, value, least, most)
		}
	}
	if found != pairs {
		m.b.Fatalf("there are %d loss counters, want %d", found, pairs)
	}
}

// lostByEachPair follows deleteAllButLast. Every group and topic has the same offsets.
func (c *cluster) lostByEachPair() (lost int64) {
	for topic, commits := range c.members[0].commits {
		for partition, commit := range commits {
			lost += c.ends[topic][partition] - 1 - commit
		}
		break
	}
	return lost
}

// catchUp commits the end of every log.
func (c *cluster) catchUp() {
	c.inParallel(len(c.members), func(i int) error {
		g := c.members[i]
		for topic := range g.commits {
			g.commits[topic] = slices.Clone(c.ends[topic])
		}
		return g.start(c)
	})
}

// deleteAllButLast leaves one record in every log.
func (c *cluster) deleteAllButLast() {
	var starts kadm.Offsets
	for topic, ends := range c.ends {
		for partition, end := range ends {
			starts.AddOffset(topicName(topic), int32(partition), end-1, -1)
		}
	}
	deleted, err := kadm.NewClient(c.client).DeleteRecords(c.b.Context(), starts)
	harness.Must(c.b, err)
	harness.Must(c.b, deleted.Error())
}

// heard counts alerts.
type heard struct{ firing, resolved int }

// webhooks is a receiver at each path. It counts a message that is sent again once.
type webhooks struct {
	mu    sync.Mutex
	heard map[string]heard
	seen  map[string]bool
}

func (w *webhooks) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	id := strings.Join([]string{r.URL.Path, r.Header.Get("webhook-id")}, " ")
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || w.seen[id] {
		return
	}
	w.seen[id] = true
	h := w.heard[r.URL.Path]
	h.firing += bytes.Count(body, []byte(`{"status":"firing"`))
	h.resolved += bytes.Count(body, []byte(`{"status":"resolved"`))
	w.heard[r.URL.Path] = h
}

func (w *webhooks) allHeard(want heard) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range w.heard {
		if h.firing < want.firing || h.resolved < want.resolved {
			return false
		}
	}
	return true
}
