package health_test

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

func TestColdStartDatesACommitInsideAnOldBurst(t *testing.T) {
	s := newScene(t)
	s.fill(time.Hour, 1)
	s.fill(3*time.Second, 300_000)
	s.commit(s.log.End - 400_000)
	for range 45 {
		s.Advance(time.Minute)
		s.produce(1)
	}
	s.pollNow().wantAge(2700*time.Second, 27*time.Second)
}

func TestCaughtUpOnAQuietTopicIsZeroSecondsAndCostsNoProbe(t *testing.T) {
	s := newScene(t)
	s.produce(10)
	s.catchUp()
	s.Advance(day)
	s.pollNow().wantAge(0, 0).wantStatus(health.OK)
	s.run(time.Hour, func(int) { s.catchUp(); s.produce(50) }, func(v verdict) { v.wantAge(time.Second, 15*time.Second) })
	if s.Probes != 0 {
		t.Errorf("%d probes", s.Probes)
	}
}

func TestOneRecordAfterLongIdlenessIsSecondsOld(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(10)
	s.catchUp()
	s.idle(6 * time.Hour)
	s.produce(1)
	s.poll().wantAge(10*time.Second, 5*time.Second).wantStatus(health.OK)
	s.catchUp()
	s.poll().wantAge(0, 0).wantStatus(health.OK)
}

func TestReplayedEventTimesGiveTheWaitingTime(t *testing.T) {
	s := newScene(t)
	s.join()
	replay := func(int) {
		s.topic.ProduceAt(0, 100, s.Now.Add(-30*day))
		s.commit(max(0, s.log.End-200))
	}
	s.run(15*time.Second, replay, nil).want(health.AtRisk, undecided())
	s.run(time.Hour, replay, func(v verdict) { v.wantAge(2*time.Second, time.Second).wantStatus(health.OK) })
}

func TestAStalledGroupCostsNoProbeAfterItsFirstAnswer(t *testing.T) {
	s := newScene(t)
	s.fill(time.Hour, 10)
	s.commit(18_000)
	s.pollNow().wantAge(30*time.Minute, 18*time.Second)
	first := s.Probes
	s.run(5*time.Hour, func(int) { s.produce(10) }, nil).wantAge(330*time.Minute, 18*time.Second)
	if first == 0 || s.Probes != first {
		t.Errorf("%d probes at first, and %d in the end", first, s.Probes)
	}
}

func TestGroupsOnOnePartitionShareAnswers(t *testing.T) {
	probes := func(groups int) int {
		s := newScene(t)
		s.fill(time.Hour, 10)
		for i := range groups {
			s.Group(fmt.Sprint(i)).Commit(s.topic, 0, 12_345)
		}
		s.pollNow()
		return s.Probes
	}
	if one, many := probes(1), probes(50); many != one {
		t.Errorf("one group took %d probes, and fifty at the same offset %d", one, many)
	}
}

func TestAnOpenSearchCarriesOverAndItsAgeIsAbsent(t *testing.T) {
	s := newScene(t)
	s.join()
	s.ProbeBudget = 1
	s.fill(time.Hour, 10)
	s.commit(18_005)
	began := s.Now
	v := s.pollNow().wantStatus(health.Unknown).wantCounts(17_995, 0, 17_995)
	for polls := 0; !v.Age.Whole().Known; v = s.poll() {
		if polls++; v.Used.Whole().Known || polls > 10 {
			t.Fatalf("after %d polls the age is %+v and retention used %+v", polls, v.Age, v.Used)
		}
	}
	v.wantAge(30*time.Minute+s.Now.Sub(began), 20*time.Second)
}

func TestTimestampsThatTellNothingGiveNoAge(t *testing.T) {
	for name, stamp := range map[string]time.Time{
		"none":           {},
		"next year":      lagtest.New().Now.Add(365 * day),
		"in nanoseconds": time.UnixMilli(lagtest.New().Now.UnixNano()),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.join()
			s.topic.ProduceAt(0, 100, stamp)
			s.commit(50)
			if v := s.idle(time.Hour).wantStatus(health.Stalled); v.Age.Whole().Known || v.Used.Value != 0 || s.Probes > 30 {
				t.Errorf("age %+v, retention used %+v, %d probes", v.Age, v.Used, s.Probes)
			}
			s.topic.ProduceAt(0, 100, stamp)
			s.commit(150)
			s.idle(5*time.Minute).wantAge(5*time.Minute, 15*time.Second)
		})
	}
}

func TestAFalseNoMatchAfterAPurgeDoesNotEndTheSearch(t *testing.T) {
	for commit, age := range map[int64]time.Duration{36_000: time.Hour, 54_000: 30 * time.Minute, 71_000: 100 * time.Second} {
		s := newScene(t)
		s.fill(2*time.Hour, 10)
		s.topic.DeleteBefore(0, 36_000)
		s.log.Undeleted = s.Now.Add(-time.Hour - time.Second)
		s.commit(commit)
		if s.pollNow().wantAge(age, max(3*time.Second, age/100)); s.Probes > 25 {
			t.Errorf("%d probes", s.Probes)
		}
	}
}

func TestASearchThatFoundNothingIsTriedAgain(t *testing.T) {
	s := newScene(t)
	s.topic.ProduceAt(0, 100, time.Time{})
	s.commit(50)
	s.poll()
	*s.log = lagtest.Partition{}
	s.topic.ProduceAt(0, 100, s.Now.Add(-time.Hour))
	s.idle(10*time.Minute).wantAge(70*time.Minute, time.Second)
}

func TestRecordsThatArrivedDuringAnOutageAreDatedBySearch(t *testing.T) {
	s := newScene(t)
	s.produce(1)
	s.catchUp()
	s.pollNow()
	s.Advance(50 * time.Minute)
	s.fill(10*time.Minute, 10)
	s.pollNow().wantAge(10*time.Minute, 6*time.Second)
}

func TestAHoleLeftByCompactionTakesTheNextRecordsAge(t *testing.T) {
	s := newScene(t)
	s.topic.Retention = logs.Retention{Known: true, Compacted: true}
	s.fill(3*time.Hour, 1)
	s.log.Compact(func(b lagtest.Batch) bool { return b.From > 100 && b.From < 7200 })
	s.commit(5000)
	v := s.pollNow().wantAge(time.Hour, 36*time.Second).wantCounts(5800, 0, 5800)
	if v.Headroom.Any || v.Used.Any || v.Used.Partial {
		t.Errorf("a compacted topic has headroom %+v and used %+v", v.Headroom, v.Used)
	}
}

func TestTieredTopicsAreProbedOnePartitionAtATimePerBroker(t *testing.T) {
	cluster := lagtest.New()
	topic := cluster.Topic("archive", 12)
	topic.Retention.Tiered = true
	for partition := range topic.Partitions {
		topic.Produce(partition, 10)
		cluster.Group("slow").Commit(topic, partition, 0)
	}
	judge := cluster.Judge()
	judge.Observe(cluster.Sample())
	if round := judge.Logs().Probes(map[int32]int{0: 100, 1: 100, 2: 100}); len(round) != 3 {
		t.Errorf("three brokers were sent %+v", round)
	}
}
