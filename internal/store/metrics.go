package store

import (
	"os"

	"github.com/prometheus/client_golang/prometheus"
)

// Collectors returns the store's own metrics, to be registered once.
func (s *Store) Collectors() []prometheus.Collector {
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "lagwatch_store_healthy",
			Help: "1 if the last write to the state file succeeded, 0 while state is kept only in memory.",
		}, func() float64 {
			if s.Err() != nil {
				return 0
			}
			return 1
		}),
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "lagwatch_store_write_failures_total",
			Help: "Writes to the state file that failed.",
		}, func() float64 {
			s.mu.Lock()
			defer s.mu.Unlock()
			return float64(s.failures)
		}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "lagwatch_store_size_bytes",
			Help: "Size of the state file; 0 while there is none.",
		}, func() float64 {
			info, err := os.Stat(s.path)
			if err != nil {
				return 0
			}
			return float64(info.Size())
		}),
	}
}
