package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// waitScene is a running group with 100 offsets before it on the first of two partitions.
type waitScene struct {
	*lagtest.Cluster
	*waiter
	t       testing.TB
	orders  *lagtest.Topic
	billing *lagtest.Group

	outcome      logs.TailOutcome // of every question about a tail
	recordsEndAt int64            // Only markers and aborted records lie from this offset on.
	asked        int
}

func newGateScene(t testing.TB, topics ...string) *waitScene {
	s := &waitScene{Cluster: lagtest.New(), waiter: &waiter{waitTargets: newWaitTargets("billing", topics)}, t: t, outcome: logs.TailRead, recordsEndAt: math.MaxInt64}
	s.Options.PollInterval, s.orders = WaitInterval, s.Topic("orders", 2)
	s.orders.Produce(0, 100)
	s.billing = s.Group("billing").Join(s.orders)
	return s
}

func (s *waitScene) commit(offset int64) { s.billing.Commit(s.orders, 0, offset) }

func (s *waitScene) poll() {
	s.observe(s.Poll())
	answers := map[logs.TailQuestion]logs.TailAnswer{}
	for _, question := range s.tailQuestions() {
		answer := logs.TailAnswer{Outcome: s.outcome, FirstRecord: question.To}
		if question.From < s.recordsEndAt {
			answer.FirstRecord = question.From
		}
		answers[question] = answer
		s.asked++
	}
	s.takeTails(answers)
}

// expect polls for a while, and compares "done", or else the obstacles.
func (s *waitScene) expect(span time.Duration, want string) {
	s.t.Helper()
	for range span / WaitInterval {
		s.poll()
	}
	got := "done"
	if t := s.summary(); !t.complete() {
		got = s.remaining(t)
	}
	if got != want {
		s.t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitEndsAtTheFirstEndsThroughTrafficAndOutages(t *testing.T) {
	s := newGateScene(t)
	s.expect(time.Minute, "orders/0 has 100 left and no commit")
	s.orders.Produce(0, 500)
	s.orders.Produce(1, 500)
	s.commit(99)
	s.expect(time.Minute, "orders/0 has 1 left")
	s.Down = errors.New("down")
	s.expect(time.Minute, "orders/0 has 1 left")
	s.Down, s.billing.Unlisted = nil, true
	s.expect(time.Minute, "orders/0 has 1 left")
	s.billing.Unlisted = false
	s.commit(100)
	s.expect(time.Second, "done")
}

func TestWaitIsNotDoneWithWhatItCannotSee(t *testing.T) {
	s := newGateScene(t)
	s.commit(100)
	s.orders.Partitions[1].Unread = true
	s.expect(time.Minute, "orders/1 could not be read")

	s = newGateScene(t)
	delete(s.Groups, "billing")
	s.expect(time.Minute, "it has neither a commit nor a partition on any topic that it subscribes to")
	s.orders.Produce(0, 50)
	s.Group("billing").Commit(s.orders, 0, 100)
	s.expect(time.Second, "done")

	s = newGateScene(t, "orders", "refunds", "orders")
	s.commit(100)
	s.Topic("refunds", 1).Produce(0, 7)
	s.expect(time.Minute, "refunds/0 has 7 left and no commit")
}

func TestWaitDoesNotTakeLossOrAWildCommitForProgress(t *testing.T) {
	s := newGateScene(t)
	s.commit(5000)
	s.expect(time.Minute, "orders/0 has a commit past its end")
	s.commit(95)
	s.recordsEndAt = 0
	s.orders.DeleteBefore(0, 100)
	s.expect(time.Minute, "orders/0 had records deleted before they were committed")
	s.orders = s.Topic("orders", 1)
	s.orders.Produce(0, 3)
	s.commit(3)
	s.expect(5*time.Second, "done")
}

func TestWaitWarnsOfRecordsThatAResetSkipped(t *testing.T) {
	s, said := newGateScene(t), &strings.Builder{}
	s.Console = Console{Out: said, Err: said}
	s.commit(10)
	s.orders.DeleteBefore(0, 50)
	s.expect(time.Minute, "orders/0 has 50 left")
	s.commit(100)
	s.expect(time.Second, "done")
	if err := s.succeed(s.summary()); err != nil || !strings.Contains(said.String(), "on 1 partition, records were deleted") {
		t.Errorf("said %q, %v", said, err)
	}
}

func TestWaitFetchesFromTheLogStartOnceThatHasPassedTheCommit(t *testing.T) {
	s, said := newGateScene(t), &strings.Builder{}
	s.Console = Console{Out: said, Err: said}
	s.recordsEndAt = 94
	s.commit(94)
	s.orders.DeleteBefore(0, 95)
	s.expect(time.Second, "done")
	if err := s.succeed(s.summary()); err != nil || !strings.Contains(said.String(), "on 1 partition, records were deleted") {
		t.Errorf("said %q, %v", said, err)
	}

	s = newGateScene(t)
	s.recordsEndAt = 96
	s.commit(94)
	s.orders.DeleteBefore(0, 95)
	s.expect(time.Minute, "orders/0 has 5 left")
}

func TestWaitPassesOverATopicThatTheGroupHasLeft(t *testing.T) {
	s := newGateScene(t)
	old := s.Topic("old", 1)
	old.Produce(0, 1000)
	s.billing.Commit(old, 0, 1)
	s.commit(100)
	s.expect(time.Second, "done")
}

func (s *waitScene) stopGroup() {
	delete(s.Groups, "billing")
	s.billing = s.Group("billing")
}

func TestWaitOnATailThatItCanRead(t *testing.T) {
	const never = time.Hour
	for name, test := range map[string]struct {
		left, records int64
		stopped       bool
		after         time.Duration
	}{
		"one record":               {left: 1, records: 1, after: never},
		"a marker":                 {left: 1},
		"committed records":        {left: 6, records: 5, after: never},
		"aborted records":          {left: 5},
		"aborted, with no members": {left: 5, stopped: true},
		"a long backlog":           {left: 50, records: 50, after: never},
		"a long abort":             {left: 50, after: commitPause},
	} {
		t.Run(name, func(t *testing.T) {
			s := newGateScene(t)
			if test.stopped {
				s.stopGroup()
			}
			s.recordsEndAt = 100 - test.left + test.records
			s.commit(100 - test.left)
			if test.after > 0 {
				s.expect(test.after, fmt.Sprintf("orders/0 has %d left", test.left))
			}
			if test.after != never {
				s.expect(time.Second, "done")
			}
			if s.asked != 1 || s.summary().inDoubt() {
				t.Errorf("it asked %d times, and is in doubt: %t", s.asked, s.summary().inDoubt())
			}
		})
	}
}

func TestWaitFetchesNothingWhileABacklogIsWorkedThrough(t *testing.T) {
	s := newGateScene(t)
	s.recordsEndAt = 99
	for offset := int64(0); offset < 100-shortTail; offset += 10 {
		s.commit(offset)
		s.expect(5*time.Second, fmt.Sprintf("orders/0 has %d left", 100-offset))
	}
	if s.asked > 0 {
		t.Errorf("it asked %d times", s.asked)
	}
	s.commit(90)
	s.expect(time.Minute, "orders/0 has 10 left")
	s.commit(99)
	s.expect(time.Second, "done")
}

func TestWaitAsksAgainAfterAFailedFetchOrARewind(t *testing.T) {
	s := newGateScene(t)
	s.outcome, s.recordsEndAt = logs.TailNotRead, 99
	s.commit(99)
	s.expect(time.Minute, "orders/0 has 1 left that could not be fetched to look for records")
	s.outcome = logs.TailRead
	s.expect(time.Second, "done")
	s.commit(95)
	s.expect(time.Minute, "orders/0 has 5 left")
}

func TestWaitNeedsNoCommitWhereAllWasAborted(t *testing.T) {
	s := newGateScene(t)
	s.recordsEndAt = 0
	s.expect(time.Minute, "done")
}

func TestWaitCannotTellWithoutATail(t *testing.T) {
	for name, test := range map[string]struct {
		outcome          logs.TailOutcome
		left             int64
		stopped, givesUp bool
		advice           string
	}{
		"no Read":          {outcome: logs.TailForbidden, left: 1, givesUp: true, advice: "Granting Read"},
		"turned off":       {outcome: logs.TailsOff, left: 5, givesUp: true, advice: "Removing read_tails: false"},
		"a long remainder": {outcome: logs.TailForbidden, left: 50, advice: "Granting Read"},
		"no members yet":   {outcome: logs.TailForbidden, left: 1, stopped: true, advice: "Granting Read"},
	} {
		t.Run(name, func(t *testing.T) {
			s, said := newGateScene(t), &strings.Builder{}
			s.Console = Console{Err: said}
			if test.stopped {
				s.stopGroup()
			}
			s.outcome, s.recordsEndAt = test.outcome, 0
			s.commit(100 - test.left)
			left := fmt.Sprintf("orders/0 has %d left", test.left)
			s.expect(longestWork, left)
			if s.shouldGiveUp(s.summary()) {
				t.Error("it gave up on a consumer that may still be working")
			}
			s.expect(time.Second, left)
			if got := s.shouldGiveUp(s.summary()); got != test.givesUp {
				t.Errorf("it gives up: %t", got)
			}
			s.warnOfDoubt(s.summary())
			s.warnOfDoubt(s.summary())
			failure := s.failure(s.summary(), time.Minute).Error()
			if !strings.HasPrefix(failure, "cannot tell whether billing") || !strings.Contains(failure, test.advice) || strings.Count(said.String(), test.advice) != 1 {
				t.Errorf("it said %q, and failed with %q", said, failure)
			}
		})
	}
}

func TestWaitWithoutReadOutlastsASlowConsumer(t *testing.T) {
	s := newGateScene(t)
	s.outcome = logs.TailForbidden
	for offset := int64(97); offset < 100; offset++ {
		s.commit(offset)
		s.expect(longestWork, fmt.Sprintf("orders/0 has %d left", 100-offset))
		if s.shouldGiveUp(s.summary()) {
			t.Fatalf("it gave up at offset %d", offset)
		}
	}
	s.commit(100)
	s.expect(time.Second, "done")
}

func TestWaitOutlastsAnOpenTransactionAndPassesItsAbort(t *testing.T) {
	s := newGateScene(t)
	s.recordsEndAt = 10
	s.commit(10)
	s.orders.Partitions[0].Open = logs.Some[int64](10)
	s.expect(time.Minute, "orders/0 has 90 left behind an open transaction")
	s.orders.Partitions[0].Open = logs.Maybe[int64]{}
	s.orders.Produce(0, 1)
	s.expect(time.Second, "done")
}

func TestWaitEstimatesFromThePaceSoFar(t *testing.T) {
	s, drawn := newGateScene(t), &strings.Builder{}
	s.Console = Console{Err: drawn, LiveErr: true}
	for _, offset := range []int64{0, 25} {
		s.commit(offset)
		s.poll()
		s.show(s.summary(), s.Now)
	}
	if want := eraseLine + "[..........] 0%  100 left on 1 partition" + eraseLine + "[==........] 25%  75 left on 1 partition, about 3s"; drawn.String() != want {
		t.Errorf("drew %q", drawn)
	}
}

func BenchmarkWaitPoll(b *testing.B) {
	for _, partitions := range []int{10, 10_000} {
		b.Run(fmt.Sprint(partitions), func(b *testing.B) {
			s := newGateScene(b)
			s.orders.Grow(partitions)
			for i := range partitions {
				s.orders.Produce(i, 100)
				s.billing.Commit(s.orders, i, 1)
			}
			report := s.Poll()
			for b.Loop() {
				s.observe(report)
				s.takeTails(nil)
				s.tailQuestions()
				s.summary()
			}
		})
	}
}
