package verdicts

import (
	"errors"
	"testing"
	"time"
)

func TestDeletingTheOnlyGroupIsQuiet(t *testing.T) {
	inWorld(t, func(w *world) {
		_, _, hang := w.healthy(1)
		hang()
		delete(w.Groups, "billing")
		w.run(time.Hour)
		w.expectQuiet()
		if w.listed("billing") {
			w.fatalf("billing is still listed")
		}
	})
}

func TestLosingTheRightToDescribeGroupsIsTold(t *testing.T) {
	inWorld(t, func(w *world) {
		w.healthy(1)
		w.GroupsHidden = true
		w.await("ClusterUnreadable", 2*time.Minute)
		w.expectStatus("billing", "orders", "unknown")
	})
}

func TestOurOwnDowntimeDoesNotCountAsAnOutage(t *testing.T) {
	forEach(t, map[string]time.Duration{"three minutes": 3 * time.Minute, "two hours": 2 * time.Hour}, func(w *world, downtime time.Duration) {
		refused := errors.New("connection refused")
		w.healthy(1)
		w.Down = refused
		w.poll()
		w.unwatched(downtime)
		w.poll()
		w.Down = nil
		w.run(settle)
		w.expectQuiet()

		w.Down = refused
		w.await("ClusterUnreadable", 2*time.Minute)
	})
}

func clockSteps() map[string]time.Duration {
	return map[string]time.Duration{
		"an hour forward": time.Hour, "an hour back": -time.Hour, "a day forward": day, "20 minutes back": -20 * time.Minute,
	}
}

func TestClockStepDoesNotAgeAHealthyGroup(t *testing.T) {
	forEach(t, clockSteps(), func(w *world, step time.Duration) {
		w.fortySecondsBehind()
		w.run(20 * time.Minute)
		w.forget()

		w.StepClock(step)
		for end := time.Now().Add(settle); time.Now().Before(end); {
			w.poll()
			if age := w.verdict("billing", "orders").age; age > time.Minute {
				w.fatalf("lag_seconds is %s, want about 40s", age)
			}
		}
		w.expectQuiet()
		w.expectOnly("billing", "orders", "ok")
	})
}

func TestClockStepDoesNotEndAStall(t *testing.T) {
	forEach(t, clockSteps(), func(w *world, step time.Duration) {
		_, _, hang := w.healthy(1)
		hang()
		began := time.Now()
		w.await("ConsumerStalled", allowance)
		w.forget()

		w.StepClock(step)
		for end := time.Now().Add(settle); time.Now().Before(end); {
			w.poll()
			if age, want := w.verdict("billing", "orders").age, time.Since(began); (age - want).Abs() > time.Minute {
				w.fatalf("lag_seconds is %s, want about %s", age, want)
			}
		}
		w.expectOnly("billing", "orders", "stalled")
		w.expectQuiet()
		w.expectNoResolve()
	})
}
