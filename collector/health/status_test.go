package health_test

import (
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func TestOneRecordForADeadConsumerIsStopped(t *testing.T) {
	s := newScene(t)
	s.produce(10)
	s.catchUp()
	s.idle(time.Hour)
	s.produce(1)
	s.idle(10*time.Minute).wantStatus(health.OK).wantAge(10*time.Minute, 15*time.Second)
	s.poll().wantStatus(health.Stopped).wantEvidence("no members")
	s.idle(time.Hour).wantAge(70*time.Minute+15*time.Second, 15*time.Second)

	s.Restart()
	s.poll().wantStatus(health.Stopped).wantAge(70*time.Minute+30*time.Second, time.Minute)
}

func TestATransactionMarkerIsNoLag(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	s.poll()
	s.produce(11)
	s.commit(10)
	s.idle(5*time.Hour).wantCounts(1, 0, 1).wantAge(0, 0).wantStatus(health.OK).wantEvidence("transaction marker")

	s.topic.DeleteBefore(0, 11)
	s.poll().wantCounts(1, 1, 0).wantStatus(health.OK)
	s.Restart()
	s.poll().wantStatus(health.OK)

	s.produce(1)
	s.poll().wantAge(10*time.Second, 5*time.Second).wantStatus(health.OK)
	s.idle(11 * time.Minute).wantStatus(health.Stalled)
	s.Restart()
	if v := s.poll().wantStatus(health.Stalled); v.LostTotal != 0 || len(s.events) > 0 {
		t.Errorf("%d lost, with events %+v", v.LostTotal, s.events)
	}
}

func TestAMarkerThatEndsAWatchedTransactionIsNoLag(t *testing.T) {
	s := newScene(t)
	s.join()
	s.log.Open = logs.Some[int64](0)
	s.produce(10)
	s.catchUp()
	s.poll()
	s.produce(1)
	s.log.Open = logs.Maybe[int64]{}
	s.idle(time.Hour).wantCounts(1, 0, 1).wantAge(0, 0).wantStatus(health.OK)
}

func TestAnOpenTransactionIsNotTheConsumersFault(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(100)
	s.catchUp()
	s.pollNow()
	s.log.Open = logs.Some[int64](100)
	v := s.run(time.Hour, func(int) { s.produce(5) }, func(v verdict) { v.want(health.Stalled, no()).wantAge(0, 0) }).wantStatus(health.Blocked)
	wantNear(t, "headroom", v.wantEvidence("open transaction").Headroom.Whole(), 7*day-time.Hour, time.Minute)

	s.commit(500) // only a consumer that ignores transactions gets here
	s.idle(11 * time.Minute).wantStatus(health.Stalled)
}

func TestASlowConsumerFallsBehindAndThenLags(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	slow := func(int) { s.produce(100); s.consume(80) }
	s.run(45*time.Minute, slow, func(v verdict) { v.wantStatus(health.OK) })
	v := s.run(6*time.Minute, slow, nil).wantStatus(health.FallingBehind).wantEvidence("about 20 a second")
	wantNear(t, "produce rate", v.ProduceRate, 100, 1)
	wantNear(t, "consume rate", v.ConsumeRate, 80, 1)
	if v.CatchUp.Known {
		t.Errorf("catch-up is %v", v.CatchUp.Value)
	}
	level := func(int) { s.produce(100); s.consume(100) }
	s.run(15*time.Minute, level, nil).wantStatus(health.Lagging)

	s.Restart()
	s.run(4*time.Minute, level, func(v verdict) { v.wantStatus(health.Lagging) })
	s.idle(11 * time.Minute).wantStatus(health.Stalled)
}

func TestAConsumerThatKeepsUpIsAlwaysOK(t *testing.T) {
	for _, period := range []int{1, 5, 7, 16, 60, 299} {
		s := newScene(t)
		s.join()
		s.commit(0)
		s.run(3*time.Hour, func(second int) {
			if s.produce(100); second%period == 0 {
				s.catchUp()
			}
		}, func(v verdict) { v.wantStatus(health.OK) })
	}
}

func TestAJobIsQuietOnceItsScheduleIsSeenAndStoppedAfterTwiceThat(t *testing.T) {
	s := newScene(t)
	s.group.Standalone = true
	s.commit(0)
	job := func(second int) {
		if s.produce(10); second%900 == 0 {
			s.catchUp()
		}
	}
	quiet := func(v verdict) { v.wantStatus(health.OK) }
	s.run(30*time.Minute, job, nil)
	s.run(2*time.Hour, job, quiet)
	s.Restart()
	s.run(time.Hour, job, quiet)

	dead := func(int) { s.produce(10) }
	s.run(29*time.Minute, dead, quiet)
	s.run(90*time.Second, dead, nil).wantStatus(health.Stopped)
}

func TestOneLongStallDoesNotBecomeTheSchedule(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	s.run(3*time.Hour, func(int) { s.produce(10) }, nil).wantStatus(health.Stalled)
	s.run(time.Minute, func(int) { s.produce(10); s.catchUp() }, nil).wantStatus(health.OK)
	s.run(11*time.Minute, func(int) { s.produce(10) }, nil).wantStatus(health.Stalled)
}

func TestEndlessRebalancingIsStalled(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	s.run(11*time.Minute, func(second int) {
		s.produce(10)
		s.group.Rebalancing = second%45 != 0
	}, nil).wantStatus(health.Stalled).wantEvidence("has members")
}

func TestOneStuckPartitionStallsTheTopic(t *testing.T) {
	s := newScene(t)
	s.topic.Grow(3)
	s.join()
	s.catchUp()
	v := s.run(11*time.Minute, func(int) {
		for partition := range 3 {
			s.topic.Produce(partition, 10)
		}
		s.catchUp()
		s.group.Commit(s.topic, 1, 0)
	}, nil).wantStatus(health.Stalled).wantEvidence("on 1 partition")
	if worst := v.WorstPartitions(5); len(worst) != 1 || worst[0].Partition != 1 || worst[0].Owner.Host != "/10.0.0.7" {
		t.Errorf("the worst partitions are %+v", worst)
	}
}

func TestAnOldBacklogIsNotJudgedAtFirstSight(t *testing.T) {
	s := newScene(t)
	s.join()
	s.fill(time.Hour, 10)
	s.commit(0)
	s.pollNow().wantStatus(health.Unknown).wantEvidence("not been watched long enough").want(health.Stalled, undecided()).want(health.Stopped, no())
	s.idle(10 * time.Minute).wantStatus(health.Stalled)
}

func TestOurOwnPauseIsNotHeldAgainstAConsumer(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	s.poll()
	s.run(time.Minute, func(int) { s.produce(10) }, nil)
	s.Advance(time.Hour)
	s.pollNow().wantStatus(health.Unknown)
}

func TestOwnedPartitionsWithNoCommitAddNothing(t *testing.T) {
	s := newScene(t)
	s.topic.Grow(3)
	s.join()
	s.produce(10)
	s.topic.Produce(1, 500)
	s.commit(4)
	v := s.poll().wantCounts(6, 0, 6).wantStatus(health.Uncommitted)
	if v.Uncommitted != logs.Some(2) {
		t.Errorf("uncommitted is %+v", v.Uncommitted)
	}
	s.topic.Produce(1, 1)
	s.commit(10)
	s.idle(11*time.Minute).wantCounts(0, 0, 0).wantStatus(health.Stalled).wantAge(11*time.Minute, 15*time.Second)
}

func TestATopicThatALiveGroupLeftIsAbandonedAndLosesNothing(t *testing.T) {
	s := newScene(t)
	next := s.Topic("orders-v2", 1)
	s.join()
	s.produce(10)
	s.catchUp()
	s.poll()
	s.group.Join(next).CatchUp(next)
	if s.poll().wantStatus(health.Abandoned).LeftBehind {
		t.Error("nothing has arrived")
	}
	s.produce(100)
	s.topic.DeleteBefore(0, 50)
	v := s.poll().wantStatus(health.Abandoned)
	if !v.LeftBehind || v.Group.Status != health.OK || v.Group.Totals().Lag.Value != 0 {
		t.Errorf("the group is %s with %+v", v.Group.Status, v.Group.Totals())
	}

	s.group.Leave()
	s.Restart()
	if v := s.poll().wantStatus(health.Abandoned); !v.LeftBehind || v.LostTotal != 0 || len(s.events) > 0 {
		t.Errorf("%d lost, with events %+v", v.LostTotal, s.events)
	}
}

func TestAShareGroupHasTheBrokersLag(t *testing.T) {
	s := newScene(t)
	s.group.Protocol = logs.Share
	s.produce(100)
	s.commit(40)
	for brokersLag, want := range map[int64]time.Duration{25: time.Hour, 0: 0} {
		sample := s.Sample()
		sample.Time = s.Now.Add(time.Hour)
		sample.Groups[0].Topics[0].ShareLag = logs.ShareLag{0: brokersLag}
		s.Resume(health.Memory{})
		judge := s.Judge()
		judge.Observe(sample)
		for _, probe := range judge.Logs().Probes(map[int32]int{0: 1}) {
			judge.Logs().Answer(probe, 40, s.Now.UnixMilli())
		}
		if v := s.take(s.EndPoll()).wantCounts(brokersLag, 0, brokersLag).wantAge(want, 0); v.Group.OffsetExpiry != (logs.Total[time.Duration]{}) {
			t.Errorf("its offsets expire in %+v", v.Group.OffsetExpiry)
		}
	}
}
