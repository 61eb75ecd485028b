package verdicts

import (
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

func TestGroupThatAlwaysReachesTheEndAndStopsShortIsStuck(t *testing.T) {
	type variant struct {
		records, unread int64
		restart         bool
	}
	forEach(t, map[string]variant{
		"on the last of two":     {2, 1, false},
		"on the last six of ten": {10, 6, false},
		"after our restart":      {2, 1, true},
	}, func(w *world, v variant) {
		const retention = 2 * time.Hour
		orders := w.Topic("orders", 1)
		w.retain(orders, retention)
		billing := w.Group("billing").Join(orders)
		for range 3 {
			orders.Produce(0, 2)
			billing.CatchUp(orders)
			w.run(5 * time.Minute)
		}
		if v.restart {
			w.restart()
			w.poll()
		}

		orders.Produce(0, v.records)
		read(billing, orders, 0, v.records-v.unread)
		w.await("ConsumerStalled", allowance)
		w.expectStatus("billing", "orders", "stalled")

		w.expectSeverity(w.await("DataLost", retention), "critical")
		w.expectLost("billing", "orders", v.unread)
		w.expectNoResolve()
	})
}

// offByOne starts a client that commits the offset that it processed. One record
// arrives, and the commit follows after delay: C goes from 2 to 3, and E from 3 to 4.
func (w *world) offByOne(delay time.Duration) (*lagtest.Topic, *lagtest.Group) {
	orders := w.Topic("orders", 1)
	w.retain(orders, 2*time.Hour)
	orders.Produce(0, 3)
	billing := w.Group("billing").Join(orders).Commit(orders, 0, 2)
	w.run(5 * time.Minute)
	orders.Produce(0, 1)
	w.run(delay)
	return orders, billing.Commit(orders, 0, 3)
}

func commitDelays() map[string]time.Duration {
	return map[string]time.Duration{"commits at once": 0, "commits a minute later": time.Minute}
}

func TestClientThatCommitsOneShortIsQuiet(t *testing.T) {
	forEach(t, commitDelays(), func(w *world, delay time.Duration) {
		w.offByOne(delay)
		w.run(3 * time.Hour)
		w.expectQuiet()
		w.expectStatus("billing", "orders", "ok")
		w.expectLost("billing", "orders", 0)
	})
}

func TestClientThatCommitsOneShortIsToldWhenItsCommitDoesNotFollow(t *testing.T) {
	forEach(t, commitDelays(), func(w *world, delay time.Duration) {
		orders, _ := w.offByOne(delay)
		w.run(30 * time.Minute)
		orders.Produce(0, 1)
		w.run(allowance - time.Minute)
		w.expectQuiet()
		w.await("ConsumerStalled", time.Minute)
	})
}
