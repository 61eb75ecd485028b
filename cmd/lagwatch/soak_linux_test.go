//go:build long

package main

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/app/statefile"
	"lagwatch/collector/state"
	"lagwatch/exporter/exportertest"
	"lagwatch/internal/fake"
)

const pollsTotal = `lagwatch_polls_total{kafka_cluster="default"}`

// footprint is what must not grow with time.
type footprint struct {
	heapGoalKiB, residentKiB, goroutines, files, series, stateKiB float64
}

func TestLongSoakStaysFlat(t *testing.T) {
	const warmUp, polls = 1500, 5000
	kafka := liveGroup(t)
	url, received := recordingWebhook(t)
	dataDir := t.TempDir()
	c := startChild(t, nil, "run", "--data-dir", dataDir, "--bootstrap-server", kafka.Brokers(), "--webhook-url", url, "--poll-interval", "10ms",
		"--config", writeConfig(t, t.TempDir(), `refresh_interval: 50ms
stall_window: 1h
trend_window: 1s
alerting:
  group_wait: 1ms
  group_interval: 10ms
  rules: [{name: Behind, when: lag > 0, keep_firing_for: 0s}]`))

	round := 0
	churnUntil := func(total float64) footprint {
		for ; c.scrape()[pollsTotal] < total; round++ {
			c.churn(kafka, round)
		}
		return c.footprint()
	}
	first, middle, last := churnUntil(warmUp), churnUntil(warmUp+polls/2), churnUntil(warmUp+polls)
	t.Logf("%d rounds\nafter %d polls: %+v\nhalfway: %+v\nafter %d more: %+v", round, warmUp, first, middle, polls, last)

	// Probe connections open on demand and close at a reload, and the state file grows by doubling.
	// Each round adds an incident and its groups' spans to the record, which is kept for 90 days.
	recordKiB := 4 * float64(round)
	if last.series != first.series || last.goroutines > first.goroutines+20 || last.files > first.files+10 ||
		last.heapGoalKiB > 1.15*first.heapGoalKiB || last.residentKiB > 1.15*first.residentKiB || last.stateKiB > 2*first.stateKiB+recordKiB {
		t.Error("something grew")
	}
	if failures := c.scrape().With("_failures_total{"); failures[`lagwatch_poll_failures_total{kafka_cluster="default"}`] > 0 {
		t.Errorf("polls failed: %v", failures)
	}
	if resolves := strings.Count(received.String(), `"status":"resolved"`); resolves < round {
		t.Errorf("only %d resolves were sent", resolves)
	}
	c.stopWith(syscall.SIGTERM)
	expectOnlyLiveState(t, dataDir)
}

// expectOnlyLiveState fails if the state file remembers a group or a topic of the churn.
func expectOnlyLiveState(t *testing.T, dataDir string) {
	st, err := statefile.Open(dataDir, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	kept, err := state.New(st)
	if err != nil {
		t.Fatal(err)
	}
	memory, err := kept.Memory("default")
	if err != nil || len(memory.Topics) > 1 || len(memory.Groups) != 1 {
		t.Errorf("the state has %d topics and %d groups, want only the live group and its topic: %v", len(memory.Topics), len(memory.Groups), err)
	}
}

// churn has a topic and ten groups, all with new names, fall behind, alert, catch
// up and go. Every tenth round also reloads.
func (c *child) churn(kafka *fake.Cluster, round int) {
	topic := fmt.Sprint("topic-", round)
	kafka.CreateTopic(topic, 4)
	kafka.Advance(topic, 0, 100)
	groups := make([]string, 10)
	commit := func(offset int64) {
		for i := range groups {
			groups[i] = fmt.Sprint("group-", round, "-", i)
			kafka.Commit(groups[i], topic, offset, 0, 0, 0)
		}
	}
	commit(10)
	member := kafka.Join(groups[0], []string{topic})
	c.afterPolls(3)
	member.Leave()
	commit(100)
	c.afterPolls(3)
	kafka.DeleteGroups(groups...)
	kafka.DeleteTopic(topic)
	if round%10 == 0 {
		c.signal(syscall.SIGHUP)
	}
}

// footprint takes the least of several readings on a quiet cluster, since a poll under way adds to each figure.
func (c *child) footprint() footprint {
	c.afterPolls(20)
	least := exportertest.Scrape{}
	for range 30 {
		scrape := c.afterPolls(1)
		scrape["series"] = float64(len(scrape))
		for key, value := range scrape {
			if earlier, seen := least[key]; !seen || value < earlier {
				least[key] = value
			}
		}
	}
	kib := func(family string) float64 { return math.Round(least[family+"{}"] / 1024) }
	return footprint{
		kib("go_memstats_next_gc_bytes"), kib("process_resident_memory_bytes"),
		least["go_goroutines{}"], least["process_open_fds{}"], least["series"], kib("lagwatch_store_size_bytes"),
	}
}

func (c *child) scrape() exportertest.Scrape {
	scrape, err := exportertest.Parse(strings.NewReader(c.metrics()))
	if err != nil {
		c.t.Fatal(err)
	}
	return scrape
}

func (c *child) afterPolls(n float64) exportertest.Scrape {
	scrape := c.scrape()
	for want := scrape[pollsTotal] + n; scrape[pollsTotal] < want; scrape = c.scrape() {
		time.Sleep(10 * time.Millisecond)
	}
	return scrape
}
