package health_test

import (
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

func TestForecastByTimeFollowsTheConfiguration(t *testing.T) {
	s := newScene(t)
	s.topic.Retention.Time = logs.Some(time.Hour)
	s.fill(time.Hour, 10)
	s.commit(6000)
	v := s.pollNow().wantStatus(health.AtRisk).wantEvidence("time limit")
	wantNear(t, "headroom", v.Headroom.Whole(), 10*time.Minute, 30*time.Second)
	wantNear(t, "used", v.Used.Whole(), 0.83, 0.01)
	wantNear(t, "consumed", v.Consumed, 1.0/6, 0.001)

	s.topic.Retention.Time = logs.Some(2 * time.Hour)
	wantNear(t, "headroom", s.pollNow().want(health.AtRisk, no()).Headroom.Whole(), 70*time.Minute, 30*time.Second)
}

func TestForecastBySize(t *testing.T) {
	s := newScene(t)
	s.topic.Retention.Bytes = logs.Some[int64](36_000 * lagtest.RecordBytes)
	s.commit(0)
	for _, v := range []verdict{
		s.run(45*time.Minute, func(int) { s.produce(10) }, nil),
		func() verdict { s.Restart(); return s.pollNow() }(),
	} {
		v.wantStatus(health.AtRisk).wantEvidence("size limit")
		wantNear(t, "used", v.Used.Whole(), 0.75, 0.001)
		wantNear(t, "headroom", v.Headroom.Whole(), 15*time.Minute, 15*time.Second)
	}
}

func TestRetentionGoesByTimestampsOnceAGroupIsBehind(t *testing.T) {
	s := newScene(t)
	s.commit(0)
	s.poll()
	v := s.run(5*time.Minute, func(int) { s.topic.ProduceAt(0, 10, s.Now.Add(-6*day)) }, nil).wantAge(5*time.Minute, 15*time.Second)
	wantNear(t, "headroom", v.Headroom.Whole(), day, 10*time.Minute)
}

func TestNoForecastWhereNothingDeletesOrItIsWithheld(t *testing.T) {
	for retention, atRisk := range map[logs.Retention]logs.Maybe[bool]{{Known: true}: no(), {}: undecided()} {
		s := newScene(t)
		s.topic.Retention = retention
		s.produce(100)
		s.commit(0)
		if v := s.idle(time.Minute).wantStatus(health.OK).want(health.AtRisk, atRisk); v.Headroom.Any || v.Used.Any {
			t.Errorf("headroom %+v, used %+v", v.Headroom, v.Used)
		}
	}
}

func TestAQuickReplayOfAFullTopicIsCatchingUp(t *testing.T) {
	s := newScene(t)
	s.topic.Retention.Time = logs.Some(10 * time.Hour)
	s.fill(10*time.Hour, 10)
	s.join()
	s.commit(0)
	s.pollNow().want(health.AtRisk, undecided())
	replay := func(int) { s.produce(10); s.consume(110) }
	s.run(15*time.Second, replay, nil).wantStatus(health.Unknown)
	v := s.run(30*time.Minute-15*time.Second, replay, func(v verdict) { v.wantStatus(health.CatchingUp) })
	wantNear(t, "catch-up", v.CatchUp, 30*time.Minute, 15*time.Second)
	s.run(31*time.Minute, replay, nil).wantStatus(health.OK)
}

func TestASlowConsumerInAnOldBurstStaysAtRisk(t *testing.T) {
	s := newScene(t)
	s.topic.Retention.Time = logs.Some(10 * time.Hour)
	s.join()
	s.commit(0)
	s.poll()
	s.produce(11 * 3600)
	slow := func(int) { s.consume(1) }
	s.run(5*time.Hour+10*time.Minute, slow, nil)
	s.run(4*time.Hour+50*time.Minute, slow, func(v verdict) { v.wantStatus(health.AtRisk) })
}

func TestLossOutlivesTheResetAndARestart(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(500)
	s.commit(40)
	s.idle(time.Minute)
	s.topic.DeleteBefore(0, 70)
	s.poll()
	s.topic.DeleteBefore(0, 100)
	s.poll().wantCounts(460, 60, 400).wantStatus(health.LosingData)
	s.Restart()
	s.poll()
	s.catchUp()
	s.Restart()
	v := s.poll().wantCounts(0, 0, 0).wantStatus(health.OK)

	first, last := s.events[0], s.events[len(s.events)-1]
	if v.LostTotal != 60 || len(s.events) != 3 || !last.Began.Equal(first.Began) || last.Records != 60 || !strings.Contains(wording.Event(&last), "up to 400 more") {
		t.Errorf("%d lost, with events %+v", v.LostTotal, s.events)
	}
	s.commit(40)
	if v := s.idle(5 * time.Minute).wantStatus(health.LosingData); v.LostTotal != 60 {
		t.Errorf("%d lost after going back to the same commit", v.LostTotal)
	}
}

func TestEverythingExpiredIsNoRecovery(t *testing.T) {
	s := newScene(t)
	s.produce(500)
	s.commit(40)
	s.idle(11 * time.Minute).wantStatus(health.Stopped)
	s.topic.DeleteBefore(0, 500)
	v := s.poll().wantCounts(460, 460, 0).wantAge(0, 0).wantStatus(health.LosingData).want(health.Stopped, yes()).want(health.AtRisk, undecided())
	if v.Consumed.Known || v.Headroom.Any {
		t.Errorf("an empty log has consumed %+v and headroom %+v", v.Consumed, v.Headroom)
	}
}

func TestAResetBetweenTwoPollsIsAPossibleLoss(t *testing.T) {
	for age, want := range map[time.Duration]int{55 * time.Minute: 1, 10 * time.Minute: 1, 2 * time.Minute: 0} {
		s := newScene(t)
		s.topic.Retention.Time = logs.Some(time.Hour)
		s.join()
		s.fill(age, 1)
		s.commit(20)
		s.idle(7 * time.Minute)
		s.produce(300)
		s.topic.DeleteBefore(0, 300)
		s.commit(305)
		v := s.poll()
		if len(s.events) != want || v.LostTotal != 0 || v.LastPossibleLoss.IsZero() == (want > 0) {
			t.Fatalf("%v behind: %+v, with events %+v", age, *v.Losses, s.events)
		}
		if want > 0 && (!s.events[0].Possible || s.events[0].Records != 280) {
			t.Errorf("the event is %+v", s.events[0])
		}
	}
}

func TestARewindIsCountedOnceAndTheAgeFollows(t *testing.T) {
	s := newScene(t)
	s.topic.Grow(2)
	s.topic.Produce(1, 7)
	s.fill(time.Hour, 1)
	s.catchUp()
	s.pollNow()
	s.group.Commit(s.topic, 0, 0).Commit(s.topic, 1, 0)
	v := s.idle(time.Minute).wantAge(61*time.Minute, time.Second)
	wantNear(t, "headroom", v.Headroom.Whole(), 7*day-61*time.Minute, time.Second)
	if v.Rewinds != 1 || len(s.events) != 1 || s.events[0].Kind != health.Rewind || s.events[0].Records != 3607 {
		t.Errorf("%d rewinds, with events %+v", v.Rewinds, s.events)
	}
}

func TestARecreatedTopicLosesItsHistory(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(2_000_000)
	s.commit(1_000_000)
	s.topic.DeleteBefore(0, 1_000_010)
	s.idle(time.Hour)

	s.topic = s.Topic("orders", 1)
	s.produce(100)
	s.poll().wantStatus(health.OutOfRange).wantCounts(0, 0, 0).wantAge(0, 0).want(health.Stalled, no())
	s.commit(2)
	s.topic.DeleteBefore(0, 5)
	if v := s.idle(time.Minute).wantAge(75*time.Second, time.Second); v.Rewinds != 0 || v.LostTotal != 13 {
		t.Errorf("the history is %+v", *v.Losses)
	}
}
