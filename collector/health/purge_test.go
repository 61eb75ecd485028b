package health_test

import (
	"testing"
	"time"

	"lagwatch/collector/health"
)

func newStreamsScene(t *testing.T) (s *scene, purge func()) {
	s = newScene(t)
	s.topic = s.Topic("billing-by-customer-repartition", 1)
	s.log = s.topic.Partitions[0]
	s.join()
	s.commit(0)
	return s, func() { s.topic.DeleteBefore(0, s.group.Committed(s.topic, 0)) }
}

func TestAStreamsGroupThatPurgesAfterADeployLosesNothing(t *testing.T) {
	s, purge := newStreamsScene(t)
	s.idle(time.Minute)
	s.produce(3)
	s.group.Leave()
	s.idle(90 * time.Second)
	s.join()
	s.catchUp()
	purge()
	if s.poll(); len(s.events) > 0 {
		t.Errorf("the events are %+v", s.events)
	}
}

func TestWhatAStreamsGroupPurgesCountsAsRead(t *testing.T) {
	s, purge := newStreamsScene(t)
	s.fill(time.Hour, 10)
	v := s.run(15*time.Minute, func(second int) {
		if s.produce(10); second%30 == 10 {
			s.consume(900)
			purge()
		}
	}, nil).wantStatus(health.CatchingUp)
	if wantNear(t, "consume rate", v.ConsumeRate, 30, 1); len(s.events) > 0 {
		t.Errorf("the events are %+v", s.events)
	}
}
