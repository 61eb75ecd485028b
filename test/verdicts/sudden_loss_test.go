package verdicts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// purge is a burst of records, most of which are deleted before the next poll.
type purge struct {
	start, end int64 // of the log afterwards
	bySize     bool  // retention.bytes deletes them, and not DeleteRecords
	downtime   time.Duration
}

// purge fills partition 0 and deletes its head. The group then commits the end, and keeps up from there.
func (w *world) purge(group *lagtest.Group, topic *lagtest.Topic, p purge) {
	if p.downtime > 0 {
		w.unwatched(p.downtime)
	}
	topic.Produce(0, p.end-topic.Partitions[0].End)
	if p.bySize {
		topic.ApplyRetention()
	} else {
		topic.DeleteBefore(0, p.start)
	}
	w.keepUp(group.Join(topic), topic)
}

// atOffset12 returns a running group that has read the 12 records of its topic.
func (w *world) atOffset12(p purge) (*lagtest.Topic, *lagtest.Group) {
	orders := w.Topic("orders", 1)
	if p.bySize {
		orders.Retention.Bytes = logs.Some((p.end - p.start) * lagtest.RecordBytes)
	}
	billing := w.Group("billing").Join(orders).CatchUp(orders)
	for range 12 {
		orders.Produce(0, 1)
		billing.CatchUp(orders)
		w.poll()
	}
	return orders, billing
}

func purges() map[string]purge {
	return map[string]purge{
		"by size, while lagwatch is down":          {3136, 4000, true, 14 * time.Second},
		"by DeleteRecords, while lagwatch is down": {3136, 4000, false, 14 * time.Second},
		"by size, between two polls":               {2_000_000, 2_500_000, true, 0},
		"by DeleteRecords, between two polls":      {150, 400, false, 0},
		"while lagwatch is down for ten minutes":   {3136, 4000, false, 10 * time.Minute},
	}
}

func (w *world) expectPossibleLossFromOffset12(p purge) {
	w.t.Helper()
	lost := w.await("DataLost", time.Minute)
	w.expectSeverity(lost, "warning")
	w.expectLost("billing", "orders", 0) // a possible loss is not counted
	w.awaitAllResolved()
	w.expectRecovered(false)

	var said strings.Builder
	for _, h := range named(w.history(), "DataLost") {
		fmt.Fprintln(&said, h.Annotations)
	}
	w.expectText(said.String(), fmt.Sprintf("12 to %d lost", p.start-1), fmt.Sprintf("%d to %d possibly skipped", p.start, p.end-1))
}

func TestGroupInTroubleThatResetsPastASuddenDeletionHasAPossibleLoss(t *testing.T) {
	for name, trouble := range map[string]struct {
		leaves bool
		wait   func(*world)
	}{
		"stopped":                {true, func(w *world) { w.await("ConsumerStopped", allowance) }},
		"stalled":                {false, func(w *world) { w.await("ConsumerStalled", allowance) }},
		"gone, and not yet late": {true, func(w *world) { w.run(4 * time.Minute) }},
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, purges(), func(w *world, p purge) {
				orders, billing := w.atOffset12(p)
				if trouble.leaves {
					billing.Leave()
				}
				orders.Produce(0, 30)
				trouble.wait(w)
				w.purge(billing, orders, p)
				w.expectPossibleLossFromOffset12(p)
			})
		})
	}
}

func TestSuddenDeletionBehindAGroupThatWasRunningAndOnTimeIsQuiet(t *testing.T) {
	forEach(t, purges(), func(w *world, p purge) {
		orders, billing := w.atOffset12(p)
		orders.Produce(0, 30)
		w.poll()
		w.purge(billing, orders, p)
		w.run(time.Hour)
		w.expectQuiet()
		w.expectLost("billing", "orders", 0)
	})
}

func TestOldTimestampsAtFirstSightAreNoLoss(t *testing.T) {
	type variant struct {
		partitions                       int
		age, retention, commitGap, check time.Duration
	}
	forEach(t, map[string]variant{
		"a commit at each poll":             {1, 2 * time.Hour, time.Hour, 15 * time.Second, 15 * time.Second},
		"a commit every 30 s":               {3, 30 * day, week, 30 * time.Second, 15 * time.Second},
		"a commit a minute":                 {1, 2 * time.Hour, time.Hour, time.Minute, 15 * time.Second},
		"a commit a minute, and slow check": {12, 3 * day, day, time.Minute, 30 * time.Second},
	}, func(w *world, v variant) {
		events := w.Topic("events", v.partitions)
		events.Retention.Time = logs.Some(v.retention)
		replay := w.Group("replay").Join(events).CatchUp(events)
		produce := func() {
			for partition := range v.partitions {
				events.ProduceAt(partition, 100, w.Now.Add(-v.age))
			}
		}
		// The group reads each record at once, and the broker deletes some before the next commit.
		w.every(v.commitGap, func() { replay.CatchUp(events) })
		w.eachPoll(produce)
		w.every(v.check, events.ApplyRetention)
		w.eachPoll(produce)
		w.unwatched(10 * time.Minute)

		w.run(time.Hour)
		w.expectTold("OldTimestamps")
		w.expectLost("replay", "events", 0)
	})
}

func TestPurgeOfAWholeLogBehindAStalledGroupIsNoRecovery(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		billing := w.Group("billing").Join(orders)
		goQuiet, hang := w.traffic(orders, 600), w.keepUp(billing, orders)
		w.run(30 * time.Minute)
		hang()
		w.run(20 * time.Minute)
		goQuiet()
		w.poll()

		orders.DeleteBefore(0, orders.Partitions[0].End)
		w.keepUp(billing, orders)
		w.await("DataLost", time.Minute)
		w.awaitAllResolved()
		w.expectRecovered(false)
	})
}
