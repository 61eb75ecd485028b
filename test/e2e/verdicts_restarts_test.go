//go:build e2e

package e2e

import (
	"math"
	"strconv"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// leeway covers a poll and a slow machine. A time that was counted from the restart is further off than this.
const leeway = allowance / 2

func TestVerdictRestartChangesNoAnswerAboutASlowGroup(t *testing.T) {
	f := &fault{scene: newScene(t, "restart-slow", 2), partitions: 2}
	f.hire(1, fullSpeed, anyRecord)
	f.beginHealthy()
	began := time.Now()
	f.setSpeed(usualInput / 4)
	f.await("firing", "ConsumerLagging")
	f.checkRestartChangesNoAnswer("falling_behind", "consumer_slowdown", began, func(found watchedTopic) {
		f.checkSays(found.Diagnosis, "Input is steady", "Reading fell", "behind since "+found.LateSince.Format("15:04 UTC"))
	})
}

func TestVerdictRestartChangesNoAnswerAboutAStoppedGroup(t *testing.T) {
	f := &fault{scene: newScene(t, "restart-stopped", 2), partitions: 2}
	f.hire(1, fullSpeed, anyRecord)
	f.beginHealthy()
	began := time.Now()
	f.dismiss()
	f.await("firing", "ConsumerStopped")
	f.checkRestartChangesNoAnswer("stopped", "no_members", began, func(found watchedTopic) {
		f.checkWait(found.LagSeconds, time.Since(began))
	})
}

func TestVerdictGroupThatStoppedJustBeforeARestartIsToldWithItsWholeWait(t *testing.T) {
	f := &fault{scene: newScene(t, "restart-early", 2), partitions: 2}
	f.hire(1, fullSpeed, anyRecord)
	f.beginHealthy()
	began := time.Now()
	f.dismiss()
	f.AwaitPolls(allowancePolls / 3)
	f.Stop()
	time.Sleep(2 * allowance) // The group becomes late while the daemon is down.
	f.startAgain()

	told := f.await("firing", "ConsumerStopped")
	seconds, err := strconv.ParseFloat(told.Annotations["lag_seconds"], 64)
	harness.Must(t, err)
	f.checkWait(seconds, told.Received.Sub(began))
	if found := f.topic(f.name, f.name); found.Cause != "no_members" || found.LateSince.Sub(began).Abs() > leeway {
		t.Errorf("the API has %+v, want no_members since %s", found, began.UTC())
	}
	f.checkTold("ConsumerStopped")
}

func (s *scene) checkWait(seconds float64, want time.Duration) {
	s.t.Helper()
	if math.Abs(seconds-want.Seconds()) > leeway.Seconds() {
		s.t.Errorf("the oldest record is said to have waited %.1fs, and has waited %s", seconds, want)
	}
}

// checkRestartChangesNoAnswer looks at the API before a restart, and from the first poll after it
// until a trend window has passed. Each answer also goes to checkMore.
func (s *scene) checkRestartChangesNoAnswer(status, cause string, began time.Time, checkMore func(watchedTopic)) {
	s.t.Helper()
	before := s.topic(s.name, s.name)
	if before.Status != status || before.Cause != cause || before.LateSince.Sub(began).Abs() > leeway {
		s.t.Fatalf("the API has %+v, want %s by %s since %s", before, status, cause, began.UTC())
	}
	checkMore(before)

	s.forget()
	s.Stop()
	time.Sleep(allowance / 2) // The time for which the daemon is down is part of the subject.
	s.startAgain()
	for poll := range allowancePolls * 3 / 2 {
		// The API gives the onset in whole seconds.
		after := s.topic(s.name, s.name)
		if after.Status != status || after.Cause != cause || after.LateSince.Sub(before.LateSince).Abs() > time.Second {
			s.t.Fatalf("%d polls after the restart the API has %+v, and before it had %+v", poll+1, after, before)
		}
		checkMore(after)
		s.AwaitPolls(1)
	}
	s.checkQuiet()
	s.checkNoResolve()
}
