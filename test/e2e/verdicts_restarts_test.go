//go:build e2e

package e2e

import (
	"testing"
	"time"
)

func TestVerdictRestartChangesNoAnswerAboutASlowGroup(t *testing.T) {
	f := &fault{scene: newScene(t, "restart-slow", 2), partitions: 2}
	f.hire(1, fullSpeed, anyRecord)
	f.beginHealthy()
	began := time.Now()
	f.setSpeed(usualInput / 4)
	f.await("firing", "ConsumerLagging")
	f.checkRestartChangesNoAnswer("falling_behind", "consumer_slowdown", began, func(found watchedTopic) {
		f.checkSays(found.Diagnosis, "Input is as it was", "reading fell", found.LateSince.Format("at about 15:04 UTC"))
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
		if waited := time.Since(began); (time.Duration(found.LagSeconds*float64(time.Second)) - waited).Abs() > allowance/2 {
			t.Errorf("the group stopped %s ago, and the API has %+v", waited, found)
		}
	})
}

// checkRestartChangesNoAnswer looks at the API before a restart, and from the first poll after it
// until a trend window has passed. Each answer also goes to checkMore.
func (s *scene) checkRestartChangesNoAnswer(status, cause string, began time.Time, checkMore func(watchedTopic)) {
	s.t.Helper()
	before := s.topic(s.name, s.name)
	if before.Status != status || before.Cause != cause || before.LateSince.Sub(began).Abs() > allowance/2 {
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
			s.t.Errorf("%d polls after the restart the API has %+v, and before it had %+v", poll+1, after, before)
		}
		checkMore(after)
		s.AwaitPolls(1)
	}
	s.checkQuiet()
	s.checkNoResolve()
}
