package verdicts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// stopped returns a group that we saw caught up, and that left before the records arrived.
func (w *world) stopped(records int64) (*lagtest.Topic, *lagtest.Group) {
	orders := w.Topic("orders", 1)
	billing := w.Group("billing").Join(orders).CatchUp(orders)
	w.run(time.Minute)
	billing.Leave()
	orders.Produce(0, records)
	return orders, billing
}

func TestLossWhileLagwatchWasStoppedIsNotARecovery(t *testing.T) {
	forEach(t, map[string]time.Duration{"for 30 minutes": 30 * time.Minute, "for a day": day}, func(w *world, downtime time.Duration) {
		const retention = 2 * time.Hour
		orders, billing := w.stopped(900)
		orders.Retention.Time = logs.Some(retention)
		w.await("RetentionImminent", retention*9/10)

		w.unwatched(downtime)
		orders.ApplyRetention()
		billing.Join(orders).CatchUp(orders)
		lost := w.await("DataLost", time.Minute)
		w.expectSeverity(lost, "warning")
		w.expectText(lost.text(), "900")
		w.expectLost("billing", "orders", 0) // a possible loss is not counted

		w.awaitAllResolved()
		w.expectRecovered(false)
	})
}

func TestLossFiguresStayCurrentToTheEnd(t *testing.T) {
	type variant struct{ first, more, skipped int64 }
	forEach(t, map[string]variant{"7, then 280": {7, 280, 488}, "600, then 31": {600, 31, 95}}, func(w *world, v variant) {
		w.pollEvery(time.Minute)
		lost := v.first + v.more
		orders, billing := w.stopped(lost + v.skipped)
		w.await("ConsumerStopped", allowance)
		orders.DeleteBefore(0, v.first)
		w.expectText(w.await("DataLost", 0).text(), fmt.Sprint(v.first, " records"))

		orders.DeleteBefore(0, lost)
		for range 2 {
			w.run(3 * time.Minute)
			w.expectLost("billing", "orders", lost)
			w.expectText(w.verdict("billing", "orders").evidence, fmt.Sprint(lost))
			w.expectText(w.firing()["DataLost"], fmt.Sprint(lost))
			w.restart()
		}
		w.forget()
		w.expectText(w.await("DataLost", repeatInterval).text(), fmt.Sprint(lost))

		billing.Join(orders).CatchUp(orders)
		w.awaitAllResolved()
		w.expectRecovered(false)
		history := w.history()
		w.expectText(history[len(history)-1].text(), fmt.Sprint(lost), fmt.Sprint(v.skipped))
		last := w.lastChatMessage()
		w.expectText(last, "Ended", fmt.Sprint(lost), fmt.Sprint(v.skipped))
		if strings.Contains(last, "Resolved") {
			w.fatalf("the last message to Slack is %s", last)
		}
	})
}

func TestGroupNeedsAttentionUntilItsLossAlertEnds(t *testing.T) {
	forEach(t, map[string]int64{"500 records": 500, "50,000 records": 50_000}, func(w *world, lost int64) {
		orders, billing := w.stopped(2 * lost)
		w.run(time.Minute)
		orders.DeleteBefore(0, lost)
		w.await("DataLost", time.Minute)

		billing.Join(orders).CatchUp(orders)
		w.poll()
		w.expectStatus("billing", "orders", "recovering")
		w.runUntil("DataLost to end", settle, func() bool {
			_, fires := w.firing()["DataLost"]
			if v := w.verdict("billing", "orders"); fires && (v.status == "ok" || !v.needsAttention) {
				w.fatalf("DataLost fires, and billing is %s and needs no attention", v.status)
			}
			return !fires
		})
		w.poll()
		if v := w.verdict("billing", "orders"); v.status != "ok" || v.needsAttention {
			w.fatalf("DataLost has ended, and billing is still %s", v.status)
		}
	})
}
