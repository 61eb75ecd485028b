package health_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// outage fails one poll.
func (s *scene) outage() {
	s.Down = errors.New("down")
	s.poll()
	s.Down = nil
}

func TestOldCommitsFromABrokerThatJustCameBackAreUnknown(t *testing.T) {
	for name, old := range map[string]int64{"below the last one seen": 90, "below a later purge": 120} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.topic.Retention = logs.Retention{Known: true}
			s.join()
			s.produce(200)
			s.commit(100)
			s.poll()
			s.outage()
			s.topic.DeleteBefore(0, 150)
			s.commit(old)
			s.poll().wantStatus(health.Unknown)
			s.commit(150)
			if s.poll().wantCounts(50, 0, 50); len(s.events) > 0 {
				t.Errorf("the events are %+v", s.events)
			}
		})
	}
}

func TestAnOldCommitFromAStandInCoordinatorIsNoRewind(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(800)
	s.commit(774)
	s.poll()
	s.group.Coordinator++
	s.commit(773)
	s.poll().wantStatus(health.Unknown)
	s.commit(790)
	if v := s.poll().wantStatus(health.OK); v.Rewinds > 0 || len(s.events) > 0 {
		t.Errorf("there are %d rewinds, and the events are %+v", v.Rewinds, s.events)
	}
}

func TestARewindDuringAnOutageIsBelievedOnceItLasts(t *testing.T) {
	s := newScene(t)
	s.produce(200)
	s.commit(100)
	s.poll()
	for rewinds := range int64(2) {
		s.outage()
		s.consume(-10)
		s.idle(30 * time.Second).wantStatus(health.Unknown)
		if v := s.poll(); v.Rewinds != rewinds+1 || !v.Lag.Whole().Known {
			t.Fatalf("%d rewinds, and lag %+v", v.Rewinds, v.Lag)
		}
	}
}

func TestAnOldLogEndFromABrokerThatJustCameBackIsUnknown(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(200)
	s.commit(175)
	s.idle(9 * time.Minute)
	s.outage()
	s.log.End = 170
	s.poll().wantStatus(health.Unknown)
	s.log.End = 200
	s.idle(2 * time.Minute).wantStatus(health.Stalled)

	s.outage()
	s.log.End = 170
	s.idle(45 * time.Second).wantStatus(health.OutOfRange)
}

func TestATopicRecreatedWhileItsGroupIsUnreadIsNoRewind(t *testing.T) {
	s := newScene(t)
	s.produce(100)
	s.catchUp()
	s.poll()
	s.group.Unread = true
	delete(s.Topics, "orders")
	s.idle(5 * time.Minute)
	s.topic = s.Topic("orders", 1)
	s.produce(500)
	s.commit(20)
	s.poll()
	s.group.Unread = false
	if s.poll().wantCounts(480, 0, 480); len(s.events) > 0 {
		t.Errorf("the events are %+v", s.events)
	}
}

// A reload widens the filter, or an ACL is granted.
func TestOldCommitsOnATopicThatComesIntoViewWakeNoGroup(t *testing.T) {
	s := newScene(t)
	s.group.Standalone = true
	s.produce(100)
	s.commit(10)
	s.topic.DeleteBefore(0, 50)
	delete(s.Topics, "orders")
	s.idle(time.Hour)
	s.Topics["orders"] = s.topic
	if group := s.idle(11 * time.Minute).wantStatus(health.LosingData).Group; !group.Dormant() || !group.ExpiryAtMost {
		t.Errorf("dormant is %t, and the expiry is a bound: %t", group.Dormant(), group.ExpiryAtMost)
	}
}

func TestAJobThatJoinsAndLeavesBetweenPollsIsNotExpiring(t *testing.T) {
	s := newScene(t)
	s.OffsetsRetention = logs.Some(time.Hour)
	s.join()
	s.commit(0)
	s.poll()
	s.group.Leave()
	v := s.run(55*time.Minute, func(second int) {
		if s.produce(1); second%300 == 0 {
			s.catchUp()
		}
	}, nil)
	if wantNear(t, "expiry", v.Group.OffsetExpiry.Whole(), time.Hour, 0); !v.Group.ExpiryAtMost {
		t.Error("it is exact, though a reset of the offsets would look the same and restart no clock")
	}
}

func TestACommitDuringAnOutageOnlyBoundsTheExpiry(t *testing.T) {
	s := newScene(t)
	s.group.Standalone = true
	s.produce(10)
	s.commit(0)
	s.poll()
	s.commit(5)
	s.outage()
	if !s.poll().Group.ExpiryAtMost {
		t.Error("the expiry is exact")
	}
}

func TestCommitsThatExpireWhileWeAreDownAreAnEvent(t *testing.T) {
	s := newScene(t)
	s.OffsetsRetention = logs.Some(time.Hour)
	s.produce(100)
	s.commit(40)
	s.join()
	s.poll()
	s.group.Leave()
	s.idle(50 * time.Minute)
	s.Advance(20 * time.Minute)
	delete(s.Groups, "billing")
	s.Restart()
	s.idle(time.Minute)
	if len(s.events) != 1 || wording.Event(&s.events[0]) != "The group's commits expired with 60 records unread." || len(s.events[0].Partitions) != 1 {
		t.Errorf("the events are %+v", s.events)
	}
}

func TestATopicThatIsReadAgainWithoutASubscriptionIsNotAbandoned(t *testing.T) {
	s := newScene(t)
	s.produce(100)
	s.commit(10)
	s.group.Join(s.Topic("orders-v2", 1))
	s.poll().wantStatus(health.Abandoned)
	s.group.Leave()
	s.poll().wantStatus(health.Abandoned)
	s.commit(20)
	s.poll().want(health.Abandoned, no())
	s.topic.DeleteBefore(0, 50)
	if v := s.idle(time.Minute).wantStatus(health.LosingData); v.LostTotal != 30 {
		t.Errorf("%d lost", v.LostTotal)
	}
}

func TestTheConsumeRateCountsCommitsMadeWhileALogWasUnread(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	work := func(int) { s.produce(100); s.consume(100) }
	s.run(10*time.Minute, work, nil)
	s.log.Unread = true
	s.run(5*time.Minute, work, nil)
	s.log.Unread = false
	wantNear(t, "consume rate", s.run(time.Minute, work, nil).ConsumeRate, 100, 1)
}

func TestACommitFarPastTheEndIsNoConsumptionAndOverflowsNoSum(t *testing.T) {
	s := newScene(t)
	s.topic.Grow(2)
	s.produce(10)
	s.catchUp()
	s.poll()
	s.group.Commit(s.topic, 0, math.MaxInt64).Commit(s.topic, 1, math.MaxInt64)
	v := s.poll().wantStatus(health.OutOfRange)
	if v.Committed.Whole().Known || v.ConsumeRate.Value != 0 {
		t.Errorf("the commits sum to %+v, at %+v a second", v.Committed, v.ConsumeRate)
	}
}

func TestALongDeadGroupDoesNotWakeBecauseItsLogIsUnread(t *testing.T) {
	s := newScene(t)
	s.produce(100)
	s.commit(10)
	s.topic.DeleteBefore(0, 50)
	s.log.Unread = true
	s.idle(time.Hour)
	s.log.Unread = false
	if !s.poll().wantStatus(health.LosingData).Group.Dormant() {
		t.Error("awake")
	}
}

func TestARiskBySizeIsNotClearedByLosingSightOfTheSize(t *testing.T) {
	s := newScene(t)
	s.topic.Retention.Bytes = logs.Some[int64](100 * lagtest.RecordBytes)
	s.produce(90)
	s.commit(0)
	s.poll().wantStatus(health.AtRisk)
	s.log.Unsized = true
	s.idle(time.Minute).want(health.AtRisk, undecided())
	s.catchUp()
	s.poll().want(health.AtRisk, no())
	s.produce(1)
	s.poll().want(health.AtRisk, no())
}

func TestUncommittedPartitionsAreUnknownWhileARebalanceHidesOwners(t *testing.T) {
	s := newScene(t)
	s.topic.Grow(2)
	s.join()
	s.commit(0)
	s.poll()
	s.topic.Produce(1, 5)
	s.poll()
	s.group.Rebalancing = true
	if v := s.poll(); v.Uncommitted.Known {
		t.Errorf("%d uncommitted", v.Uncommitted.Value)
	}
}

func TestAPartitionsCommitThatExpiresAloneIsAnEvent(t *testing.T) {
	for protocol, want := range map[logs.Protocol]int{logs.Consumer: 1, logs.Classic: 0} {
		s := newScene(t)
		s.group.Protocol = protocol
		s.topic.Grow(3)
		s.catchUp()
		s.produce(60)
		s.idle(time.Hour)
		s.group.DropCommits(s.topic).Commit(s.topic, 1, 0)
		if s.idle(time.Minute); len(s.events) != want {
			t.Fatalf("%s: the events are %+v", protocol, s.events)
		}
		for _, event := range s.events {
			if wording.Event(&event) != "The group's commits expired or were deleted with 60 records unread." || len(event.Partitions) != 1 {
				t.Errorf("the event is %+v", event)
			}
		}
	}
}

func TestRemoteStorageThatHangsStarvesNoOtherSearch(t *testing.T) {
	s := newScene(t)
	archive := s.Topic("archive", 1)
	archive.Retention.Tiered = true
	archive.Produce(0, 10)
	s.group.Commit(archive, 0, 0)
	s.produce(10)
	s.commit(0)
	written := s.Now
	s.Advance(time.Hour)

	var v verdict
	for range 2 {
		s.Advance(15 * time.Second)
		judge := s.Judge()
		judge.Observe(s.Sample())
		// One request holds a round, so a probe that hangs takes the others with it.
		if round := judge.Logs().Probes(map[int32]int{0: 10}); len(round) == 1 && round[0].Topic == "orders" {
			judge.Logs().Answer(round[0], 0, written.UnixMilli())
		}
		v = s.take(s.EndPoll())
	}
	v.wantAge(time.Hour+30*time.Second, 0)
}

func TestAnOldLogEndBesideANewCommitIsNotOutOfRange(t *testing.T) {
	s := newScene(t)
	s.join()
	s.produce(100)
	s.catchUp()
	s.poll()
	s.commit(120) // the leader that we asked was deposed, and does not know it
	s.poll().wantStatus(health.Unknown)
	s.produce(30)
	s.poll().wantCounts(10, 0, 10)
	s.commit(500)
	s.idle(45 * time.Second).wantStatus(health.OutOfRange)
}

func TestAnExpiryThatLeavesOtherPartitionsBehindEndsNothing(t *testing.T) {
	s := newScene(t)
	s.group.Standalone = true
	s.topic.Grow(2)
	s.catchUp()
	s.produce(60)
	s.topic.Produce(1, 60)
	s.idle(time.Hour)
	s.group.DropCommits(s.topic).Commit(s.topic, 1, 0)
	if s.poll().wantStatus(health.Stopped); len(s.events) > 0 {
		t.Errorf("the events are %+v", s.events)
	}
}

func TestAConsumerThatFreezesHasNotStoppedFallingBehind(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	s.run(time.Hour, func(int) { s.produce(100); s.consume(80) }, nil).wantStatus(health.FallingBehind)
	s.run(9*time.Minute, func(int) { s.produce(100) }, func(v verdict) {
		if v.Is(health.FallingBehind) == no() {
			t.Fatalf("cleared at %s", v.report.Time.Format(time.TimeOnly))
		}
	})
	s.catchUp()
	s.poll().want(health.FallingBehind, no())
}

func TestAGroupIsUnjudgedUntilItsAgesAreKnown(t *testing.T) {
	for age, dormant := range map[time.Duration]bool{time.Hour: false, 2 * day: true} {
		s := newScene(t)
		s.produce(100)
		s.commit(0)
		s.Advance(age)
		s.ProbeBudget = 0
		if group := s.poll().Group; group.Activity != health.Unjudged || group.Dormant() {
			t.Errorf("before its age is known: %+v", group)
		}
		s.ProbeBudget = 10
		if group := s.poll().Group; group.Activity == health.Unjudged || group.Dormant() != dormant {
			t.Errorf("%v behind: %+v", age, group)
		}
	}
}
