package verdicts

import (
	"testing"
	"time"
)

func pollLengths() map[string]time.Duration {
	return map[string]time.Duration{"a minute": time.Minute, "two minutes": 2 * time.Minute, "five minutes": 5 * time.Minute}
}

func TestHangIsToldOnTimeThoughPollsAreSlow(t *testing.T) {
	forEach(t, pollLengths(), func(w *world, length time.Duration) {
		_, _, hang := w.healthy(3)
		w.slowPolls(length)
		w.run(longEnough)
		w.expectQuiet()

		hang()
		began := time.Now()
		took := w.await("ConsumerStalled", 2*time.Hour).at.Sub(began)
		// The first poll after the hang shows that data waits, and the allowance runs from there.
		if latest := length + allowance + groupWait + w.Options.PollInterval; took < allowance || took > latest {
			w.fatalf("told after %s, want between %s and %s", took, allowance, latest)
		}
	})
}

func TestHealthyGroupIsQuietThoughPollsAreSlow(t *testing.T) {
	forEach(t, pollLengths(), func(w *world, length time.Duration) {
		w.fortySecondsBehind()
		w.run(5 * time.Minute)
		w.forget()

		w.slowPolls(length)
		w.run(3 * time.Hour)
		w.expectQuiet()
		w.expectOnly("billing", "orders", "ok")
	})
}
