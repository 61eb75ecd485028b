package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// maxStoredOffsets is the largest cluster whose every series goes to Prometheus. A million offsets would take it gigabytes.
const maxStoredOffsets = 100_000

// storage is a real Prometheus that stores one program's series.
//
// It scrapes a relay, which serves the bytes of that program's latest scrape. So the program is
// scraped once in each turn, at a moment when the cluster holds still and its lags can be checked.
type storage struct {
	b          *testing.B
	cluster    *cluster
	prometheus *harness.Prometheus
	memory     *memoryWatch

	mu     sync.Mutex
	latest scrape
	// cpuAt is Prometheus's CPU time at the start of each scrape.
	cpuAt []time.Duration
	// peaks are those up to the end of the measured scrapes.
	peaks peaks
	err   error
}

// startStorage returns nil if the cluster is too large.
func startStorage(b *testing.B, c *cluster) *storage {
	if c.offsets() > maxStoredOffsets && !*lean {
		return nil
	}
	s := &storage{b: b, cluster: c}
	relay := httptest.NewServer(s)
	b.Cleanup(relay.Close)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prometheus = harness.StartPrometheusEvery(b, c.interval(), relay.Listener.Addr().String())
	s.memory = watchMemory(b, s.prometheus.Process)
	return s
}

// offer makes a scrape the one that Prometheus gets.
func (s *storage) offer(latest scrape) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = latest
}

func (s *storage) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest.body == nil {
		http.Error(w, "the program has not been scraped yet", http.StatusServiceUnavailable)
		return
	}
	cpu, err := cpuTime(s.prometheus.Process)
	if err != nil {
		s.err = err
	}
	if s.cpuAt = append(s.cpuAt, cpu); len(s.cpuAt) <= warmUp+s.cluster.polls()+1 {
		s.peaks = s.memory.soFar()
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	w.Header().Set("Content-Encoding", "gzip")
	_, _ = w.Write(s.latest.body) // finish checks that Prometheus got it all.
}

// finish returns the mean cost of an interval once the series exist, and stops Prometheus.
func (s *storage) finish() (result usage) {
	if s == nil {
		return usage{}
	}
	polls := s.cluster.polls()
	s.prometheus.Await("Prometheus's last scrape", func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.cpuAt) <= warmUp+polls {
			return fmt.Errorf("it has made %d", len(s.cpuAt))
		}
		result.cpu = (s.cpuAt[warmUp+polls] - s.cpuAt[warmUp]) / time.Duration(polls)
		result.peaks = s.peaks
		return s.err
	})
	harness.Must(s.b, s.memory.sample())
	want := float64(s.latest.count(""))
	s.prometheus.Await("Prometheus to have every series", func() error {
		return s.prometheus.Query("scrape_samples_scraped and up == 1").Is(want, "scrape_samples_scraped")
	})
	s.prometheus.Kill()
	return result
}
