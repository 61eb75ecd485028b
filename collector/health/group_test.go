package health_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

func TestWhatCannotBeReadIsUnknownAndKeepsItsHistory(t *testing.T) {
	for name, fail := range map[string]func(*scene, bool){
		"a partition": func(s *scene, on bool) { s.log.Unread = on },
		"the commits": func(s *scene, on bool) { s.group.Unread = on },
		"the listing": func(s *scene, on bool) { s.group.Unlisted = on },
		"the cluster": func(s *scene, on bool) { s.Down = map[bool]error{true: errors.New("down")}[on] },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.join()
			s.commit(0)
			s.poll()
			s.produce(100)
			s.idle(11 * time.Minute).wantStatus(health.Stalled)
			probes := s.Probes

			fail(s, true)
			v := s.idle(time.Hour).want(health.Unknown, yes()).want(health.Stalled, undecided()).want(health.LosingData, undecided())
			if v.Lag.Whole().Known || v.Age.Whole().Known || v.Group.Status != health.Unknown {
				t.Errorf("lag %+v, age %+v, status %s", v.Lag, v.Age, v.Group.Status)
			}
			fail(s, false)
			s.poll().wantStatus(health.Stalled).wantAge(71*time.Minute+15*time.Second, 15*time.Second)
			if s.Probes != probes {
				t.Errorf("%d more probes", s.Probes-probes)
			}
		})
	}
}

func TestThePartitionsThatWereReadCanStillShowLoss(t *testing.T) {
	s := newScene(t)
	s.topic.Grow(2)
	s.catchUp()
	s.produce(100)
	s.topic.DeleteBefore(0, 30)
	s.topic.Partitions[1].Unread = true
	v := s.poll().wantStatus(health.LosingData)
	if v.Lost != (logs.Total[int64]{Value: 30, Any: true, Partial: true}) || v.report.UnknownPartitions != 1 {
		t.Errorf("lost is %+v, with %d unknown partitions", v.Lost, v.report.UnknownPartitions)
	}
}

func TestAGroupIsGoneAfterThreeCompleteListings(t *testing.T) {
	s := newScene(t)
	other := s.Group("other")
	s.commit(0)
	s.poll()
	delete(s.Groups, "billing")
	s.poll().wantStatus(health.Unknown)
	s.poll()
	other.Unlisted = true
	s.poll()
	other.Unlisted = false
	s.poll()
	s.poll().wantStatus(health.Unknown)
	if v := s.poll(); v.Consumption != nil || len(v.report.Memory.Groups) != 1 || !v.report.Memory.Groups[0].Gone {
		t.Errorf("the group is still there, or its record is: %+v", v.report.Memory.Groups)
	}
}

func TestGroupsAreWaitedForOnlyWhileTheyAreHiddenFromUs(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	s.poll()
	s.GroupsHidden = true
	s.idle(time.Hour)
	s.Restart()
	if !s.idle(2 * day).wantStatus(health.Unknown).report.Vanished {
		t.Error("not vanished")
	}
	s.GroupsHidden = false
	s.poll().wantStatus(health.OK)
	delete(s.Groups, "billing")
	if v := s.idle(time.Minute); v.report.Vanished || v.Consumption != nil {
		t.Error("deleting the last group looked like a fault")
	}
}

func TestOnlyGroupsThatDiedBeforeWeCameAreDormant(t *testing.T) {
	s := newScene(t)
	s.produce(100)
	s.topic.DeleteBefore(0, 10)
	s.Advance(2 * day)
	s.produce(100)
	s.Advance(23 * time.Hour)
	s.commit(150)
	s.Group("days behind").Commit(s.topic, 0, 50)
	s.Group("below the start").Commit(s.topic, 0, 0)
	s.Group("with a member").Join(s.topic).Commit(s.topic, 0, 0)
	check := func(want map[string]bool) {
		t.Helper()
		for _, group := range s.Poll().Groups {
			if group.Dormant() != want[group.Name] {
				t.Errorf("%s: dormant is %t", group.Name, group.Dormant())
			}
		}
	}
	check(map[string]bool{"days behind": true, "below the start": true})

	s.Group("with a member").Leave()
	s.Advance(day)
	s.Restart()
	check(map[string]bool{"days behind": true, "below the start": true})
	s.Group("days behind").Commit(s.topic, 0, 51)
	check(map[string]bool{"below the start": true})
}

func TestAGroupThatCannotBeDatedIsNotDormant(t *testing.T) {
	s := newScene(t)
	s.ProbeBudget = 0
	s.produce(100)
	s.commit(0)
	if s.idle(11 * time.Minute).wantStatus(health.Stopped).Group.Dormant() {
		t.Error("dormant")
	}
}

func TestTheExpiryClockStartsWhereKafkasDoes(t *testing.T) {
	for protocol, want := range map[logs.Protocol]time.Duration{logs.Classic: 7*day - time.Hour, logs.Consumer: 7*day - 3*time.Hour} {
		s := newScene(t)
		s.group.Protocol = protocol
		s.join()
		s.produce(10)
		s.poll()
		s.commit(5)
		if expiry := s.idle(2 * time.Hour).Group.OffsetExpiry; expiry.Any || expiry.Partial {
			t.Errorf("%s: an active group expires in %+v", protocol, expiry)
		}
		s.group.Leave()
		s.idle(time.Hour)
		s.Restart()
		group := s.pollNow().Group
		if wantNear(t, "expiry", group.OffsetExpiry.Whole(), want, 15*time.Second); group.ExpiryAtMost {
			t.Errorf("%s: a clock that we saw start is only a bound", protocol)
		}

		s.Restart()
		s.commit(6)
		group = s.poll().Group
		if wantNear(t, "expiry", group.OffsetExpiry.Whole(), 7*day, 0); !group.ExpiryAtMost {
			t.Errorf("%s: a clock that started while we were away is exact", protocol)
		}
	}
}

func TestExpiredCommitsAreAnEventAndADeletionIsNot(t *testing.T) {
	for name, test := range map[string]struct {
		sawItLeave bool
		after      time.Duration
		want       string
	}{
		"expired":  {true, 61 * time.Minute, "The group's commits expired with 60 records unread."},
		"deleted":  {true, 10 * time.Minute, ""},
		"not seen": {false, 10 * time.Minute, "The group's commits expired or were deleted with 60 records unread."},
	} {
		s := newScene(t)
		s.OffsetsRetention = logs.Some(time.Hour)
		s.produce(100)
		s.commit(40)
		if test.sawItLeave {
			s.join()
			s.poll()
			s.group.Leave()
		}
		s.idle(test.after)
		delete(s.Groups, "billing")
		s.idle(time.Minute)
		var summaries []string
		for _, event := range s.events {
			summaries = append(summaries, wording.Event(&event))
		}
		if got := strings.Join(summaries, "\n"); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAHealthyGroupIsNotWrittenOnceItIsKnownToKeepUp(t *testing.T) {
	s := newScene(t)
	s.join()
	s.commit(0)
	written := 0
	keepUp := func(int) { s.produce(10); s.consume(10) }
	count := func(v verdict) { written += len(v.report.Memory.Groups) + len(v.report.Memory.Topics) }
	if !s.run(21*time.Minute, keepUp, count).Continuous || written > 6 {
		t.Errorf("%d records while it is learned", written)
	}
	written = 0
	if s.run(2*time.Hour, keepUp, count); written > 0 {
		t.Errorf("%d records since", written)
	}
}

func TestAGroupThatWasStoredAsReplacedWithNoRandomTokenIsJudgedAgain(t *testing.T) {
	c := lagtest.New()
	orders := c.Topic("orders", 1)
	c.Group("notify-https").CatchUp(orders)
	memory := c.Poll().Memory
	memory.Groups[0].Activity = health.Replaced
	c.Resume(memory)
	orders.Produce(0, 100)
	if group := c.Run(11 * time.Minute).Group("notify-https"); !group.NeedsAttention() {
		t.Errorf("it is %s, and dormant is %t", group.Status, group.Dormant())
	}
}
