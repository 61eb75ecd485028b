//go:build e2e

package e2e

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestVerdictRepeatedHangsAreToldEachTime(t *testing.T) {
	s := newScene(t, "repeated-hangs", 1)
	var hung atomic.Bool
	s.k.Process(s.name, s.name, func(*kgo.Record) bool { return !hung.Load() })
	s.checkEachOutageIsTold("ConsumerStalled", func() { hung.Store(true) }, func() { hung.Store(false) })
}

func TestVerdictRepeatedCrashesAreToldEachTime(t *testing.T) {
	s := newScene(t, "repeated-crashes", 1)
	consumer := s.k.Consume(s.name, s.name)
	s.checkEachOutageIsTold("ConsumerStopped", func() { consumer.Leave() }, func() { consumer = s.k.Consume(s.name, s.name) })
}

// checkEachOutageIsTold lets a running group keep up, and then fail three times. Two such waits
// would teach a job's schedule, under which the third would be on time until its end.
func (s *scene) checkEachOutageIsTold(name string, fail, mend func()) {
	const (
		outages = 3
		outage  = 5 * allowance / 2
	)
	s.k.Traffic(s.name, 1, steadily)
	s.watchHealthy()
	s.AwaitPolls(3 * allowancePolls) // A group is continuous once it has kept up for two allowances.
	s.checkQuiet()

	for i := range outages {
		s.forget()
		began := time.Now()
		fail()
		after := s.await("firing", name).Received.Sub(began)
		if after < allowance-time.Second || after > 2*allowance {
			s.t.Errorf("outage %d was told after %s, want soon after %s", i+1, after, allowance)
		}
		if found := s.topic(s.name, s.name); found.Allowance != allowance.Seconds() || found.AllowanceSource != "stall_window" {
			s.t.Errorf("in outage %d the API has %+v, want stall_window as the allowance", i+1, found)
		}
		s.awaitGroup(s.name, func(g groupMetrics) []error {
			return []error{g.between(outage.Seconds(), math.MaxInt32, "lag_seconds")}
		})
		s.checkNoResolve()

		mend()
		s.checkRecovered(s.await("resolved", name), true)
		s.checkTold(name)
		s.AwaitPolls(allowancePolls / 2)
	}
}
