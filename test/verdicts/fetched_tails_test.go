package verdicts

import (
	"testing"
	"time"
)

// stuckBeforeWeCame has a live group rest before the last offsets of an idle partition.
func (w *world) stuckBeforeWeCame(records, hidden int64) {
	orders := w.Topic("orders", 1)
	w.retain(orders, 2*time.Hour)
	orders.Produce(0, 100+records)
	if hidden > 0 {
		orders.ProduceHidden(0, hidden)
	}
	w.Group("billing").Join(orders).Commit(orders, 0, 100)
	w.unwatched(30 * time.Minute)
}

func shortTails() map[string]int64 { return map[string]int64{"two": 2, "15": 15} }

func TestLastRecordsOfAnIdlePartitionAreToldWithRead(t *testing.T) {
	forEach(t, shortTails(), func(w *world, records int64) {
		w.MayRead = true
		w.stuckBeforeWeCame(records, 0)
		w.await("ConsumerStalled", allowance)
		w.expectSeverity(w.await("DataLost", 2*time.Hour), "critical")
		w.expectLost("billing", "orders", records)
	})
}

func TestLastRecordsOfAnIdlePartitionAreUnknownWithoutRead(t *testing.T) {
	forEach(t, shortTails(), func(w *world, records int64) {
		w.stuckBeforeWeCame(records, 0)
		w.run(time.Hour)
		w.expectText(w.verdict("billing", "orders").evidence, "With Read on the topic")
		w.run(time.Hour)
		w.expectOnly("billing", "orders", "unknown")
		w.expectQuiet()
	})
}

func TestAbortAtFirstSightIsOKWithRead(t *testing.T) {
	forEach(t, map[string]int64{"15 offsets": 15, "100,000 offsets": 100_000}, func(w *world, aborted int64) {
		w.MayRead = true
		w.stuckBeforeWeCame(0, aborted)
		w.run(5 * time.Minute)
		w.restart()
		w.run(3 * time.Hour)
		w.expectStatus("billing", "orders", "ok")
		w.expectQuiet()
	})
}

func TestAbortBetweenTwoPolls(t *testing.T) {
	forEach(t, map[string]bool{"with Read": true, "without Read": false}, func(w *world, mayRead bool) {
		w.MayRead = mayRead
		orders := w.Topic("orders", 1)
		billing := w.Group("billing").Join(orders)
		orders.Produce(0, 100)
		billing.CatchUp(orders)
		w.run(30 * time.Minute)

		orders.ProduceHidden(0, 501)
		if !mayRead {
			w.expectText(w.await("ConsumerStalled", allowance).text(), "may be an aborted transaction")
			return
		}
		w.run(time.Hour)
		w.expectQuiet()
		w.expectOnly("billing", "orders", "ok")

		orders.Produce(0, 3)
		w.await("ConsumerStalled", allowance)
	})
}

func TestClientThatCommitsOneShortIsQuietWithRead(t *testing.T) {
	forEach(t, map[string]int64{"before a marker": 1, "before an abort": 500}, func(w *world, hidden int64) {
		w.MayRead = true
		orders, _ := w.offByOne(0)
		w.poll() // This shows its habit. Without one, it looks like a group that is stuck on its last record.
		orders.ProduceHidden(0, hidden+1)
		w.run(time.Hour)
		w.expectQuiet()
		w.expectStatus("billing", "orders", "ok")
	})
}

func TestRecordBehindADeletedMarkerIsToldWithRead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.MayRead = true
		w.stuckBeforeWeCame(0, 1)
		w.run(2 * time.Hour)
		w.expectQuiet()

		orders := w.Topics["orders"]
		orders.Produce(0, 1)
		orders.ProduceHidden(0, 1)
		w.await("ConsumerStalled", allowance)
	})
}

func TestAbortThatRetentionTakesJustAfterWeStartIsQuietWithRead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.MayRead = true
		w.stuckBeforeWeCame(0, 500)
		w.unwatched(89 * time.Minute)
		w.run(time.Hour)
		w.expectQuiet()
		w.expectLost("billing", "orders", 0)
	})
}

func TestFirstRecordOfAPartitionWithNoCommitIsToldWithRead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.MayRead = true
		orders := w.Topic("orders", 2)
		orders.Produce(0, 100)
		orders.ProduceHidden(0, 1)
		w.Group("billing").Join(orders).Commit(orders, 0, 100)
		w.run(30 * time.Minute)

		orders.Produce(1, 1)
		orders.ProduceHidden(1, 1)
		w.await("ConsumerStalled", allowance)
	})
}

func TestRecordAtTheCommitBeforeAMarkerStaysInDoubtWithRead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.MayRead = true
		w.stuckBeforeWeCame(1, 1)
		w.run(20 * time.Minute)
		w.expectOnly("billing", "orders", "unknown")
	})
}
