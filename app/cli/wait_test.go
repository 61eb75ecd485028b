package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/collector"
	"lagwatch/collector/lag"
	"lagwatch/collector/lag/lagtest"
)

// waitScene is a running group with 100 offsets before it on the first of two partitions.
type waitScene struct {
	*lagtest.Cluster
	*waiter
	t       testing.TB
	orders  *lagtest.Topic
	billing *lagtest.Group
	ending  collector.Ending
}

func newGateScene(t testing.TB, topics ...string) *waitScene {
	s := &waitScene{Cluster: lagtest.New(), waiter: &waiter{waitTargets: newWaitTargets("billing", topics)}, t: t, ending: collector.Ending{Known: true}}
	s.Options.PollInterval, s.orders = WaitInterval, s.Topic("orders", 2)
	s.orders.Produce(0, 100)
	s.billing = s.Group("billing").Join(s.orders)
	return s
}

func (s *waitScene) commit(offset int64) { s.billing.Commit(s.orders, 0, offset) }

func (s *waitScene) poll() {
	s.observe(s.Poll(), func(_ *lag.Topic, partitions []int32) map[int32]collector.Ending {
		return map[int32]collector.Ending{partitions[0]: s.ending}
	})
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
	s.ending = collector.Ending{}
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

func TestWaitPassesOverATopicThatTheGroupHasLeft(t *testing.T) {
	s := newGateScene(t)
	old := s.Topic("old", 1)
	old.Produce(0, 1000)
	s.billing.Commit(old, 0, 1)
	s.commit(100)
	s.expect(time.Second, "done")
}

func TestWaitOnATail(t *testing.T) {
	committed := collector.Ending{Known: true, Markers: 1, Marker: true}
	aborted := collector.Ending{Known: true, Markers: 1, Marker: true, Aborted: true}
	const never = time.Hour
	for name, test := range map[string]struct {
		ending  collector.Ending
		left    int64
		stopped bool
		after   time.Duration
	}{
		"one record":               {collector.Ending{Known: true}, 1, false, never},
		"a marker":                 {committed, 1, true, 0},
		"committed records":        {committed, 5, false, never},
		"aborted records":          {aborted, 5, false, settleTime},
		"aborted, with no members": {aborted, 5, true, never},
		"a long backlog":           {aborted, 50, false, never},
		"no word from Kafka":       {collector.Ending{}, 5, false, settleTime},
	} {
		t.Run(name, func(t *testing.T) {
			s := newGateScene(t)
			if s.ending = test.ending; test.stopped {
				delete(s.Groups, "billing")
				s.billing = s.Group("billing")
			}
			s.commit(100 - test.left)
			if test.after > 0 {
				s.expect(test.after, fmt.Sprintf("orders/0 has %d left", test.left))
			}
			if test.after != never {
				s.expect(time.Second, "done")
			}
		})
	}
}

func TestWaitTakesATailForRecordsIfTheGroupReachesAnotherEnd(t *testing.T) {
	s := newGateScene(t)
	s.ending = collector.Ending{}
	s.orders.Produce(1, 10)
	s.billing.Commit(s.orders, 1, 10)
	s.commit(99)
	s.expect(time.Minute, "orders/0 has 1 left")
}

func TestWaitOutlastsAnOpenTransactionAndPassesItsAbort(t *testing.T) {
	s := newGateScene(t)
	s.ending = collector.Ending{Known: true, Markers: 1, Marker: true, Aborted: true}
	s.commit(10)
	s.orders.Partitions[0].Open = lag.Some[int64](10)
	s.expect(time.Minute, "orders/0 has 90 left behind an open transaction")
	s.orders.Partitions[0].Open = lag.Maybe[int64]{}
	s.orders.Produce(0, 1)
	s.expect(settleTime+time.Second, "done")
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
				s.observe(report, nil)
				s.summary()
			}
		})
	}
}
