package health_test

import (
	"testing"
	"time"
)

// pollWithoutEpochEnds is a poll in which the question about the last leader epoch fails.
func (s *scene) pollWithoutEpochEnds() {
	s.Advance(s.Options.PollInterval)
	sample := s.Sample()
	sample.Topics[0].EpochEnds = nil
	s.Judge().Observe(sample)
	s.EndPoll()
}

func TestATruncationIsFoundThoughTheFirstQuestionAboutItFails(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(400)
	s.commit(100)
	s.idle(time.Minute)
	s.log.Elect(100)
	s.pollWithoutEpochEnds()
	if lost := s.idle(time.Minute).LostTotal; lost != 300 {
		t.Errorf("%d lost", lost)
	}
}

func TestACleanElectionIsNoLossWheneverAQuestionFailsBeforeARestart(t *testing.T) {
	for polls := range 14 {
		s := newScene(t)
		s.join()
		s.run(5*time.Minute, func(int) { s.produce(10); s.catchUp() }, nil)
		stuck := func(int) { s.produce(10) }
		s.run(time.Duration(polls)*s.Options.PollInterval, stuck, nil)
		s.log.Elect(s.log.End)
		s.produce(150)
		s.pollWithoutEpochEnds()
		s.run(5*time.Minute, stuck, nil)
		s.Restart()
		if lost := s.poll().LostTotal; lost > 0 {
			t.Errorf("%d lost, with the election after %d polls", lost, polls)
		}
	}
}
