package verdicts

import (
	"testing"
	"time"
)

func TestUncleanElectionIsALossForAGroupOnEitherSideOfTheCut(t *testing.T) {
	forEach(t, map[string]time.Duration{"it grows back at once": 0, "it grows back later": 7 * time.Minute}, func(w *world, pause time.Duration) {
		orders := w.Topic("orders", 1)
		orders.Produce(0, 400)
		behind := w.Group("behind").Join(orders).Commit(orders, 0, 100)
		ahead := w.Group("ahead").Join(orders).CatchUp(orders)
		w.run(3 * time.Minute)

		orders.Partitions[0].Elect(100)
		w.run(pause)
		orders.Produce(0, 350)
		w.poll()
		w.keepUp(behind, orders)
		w.keepUp(ahead, orders)
		w.run(settle)

		w.expectLost("behind", "orders", 300)
		w.expectLost("ahead", "orders", 300)
		if lost := named(w.told(), "DataLost"); len(lost) < 2 {
			w.fatalf("want a DataLost for each group")
		}
		w.expectText(named(w.told(), "DataLost")[0].text(), "truncated", "300")
		w.awaitAllResolved()
		w.expectRecovered(false)
	})
}

func TestElectionThatCostsAGroupNothingIsQuiet(t *testing.T) {
	forEach(t, map[string]int64{"a clean one": 400, "the client notices and goes back": 100}, func(w *world, end int64) {
		orders := w.Topic("orders", 1)
		orders.Produce(0, 400)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.run(3 * time.Minute)

		orders.Partitions[0].Elect(end)
		w.run(time.Minute)
		w.traffic(orders, 600)
		w.keepUp(billing, orders)
		w.run(settle)
		w.expectQuiet()
		w.expectLost("billing", "orders", 0)
	})
}

func TestLogThatGrewBackWhileWeWereDownHasNewDates(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		orders.ProduceAt(0, 400, w.Now.Add(-6*day))
		w.Group("billing").Join(orders).Commit(orders, 0, 100)
		w.run(time.Minute)

		orders.Partitions[0].Elect(100)
		orders.Produce(0, 500)
		w.restart()
		w.poll()
		if age := w.verdict("billing", "orders").age; age > time.Minute {
			w.fatalf("lag_seconds is %s, want about 15s", age)
		}
		w.expectLost("billing", "orders", 300)
	})
}

func TestCommitBetweenTheLastPollAndAnElectionBelongsToTheOldLog(t *testing.T) {
	forEach(t, map[string]int64{"the client skips": 300, "the client goes back": 0}, func(w *world, lost int64) {
		orders := w.Topic("orders", 1)
		orders.Produce(0, 400)
		billing := w.Group("billing").Join(orders).Commit(orders, 0, 390)
		w.poll()
		billing.Commit(orders, 0, 400)
		orders.Partitions[0].Elect(100)
		w.run(time.Minute)
		if lost == 0 {
			billing.Commit(orders, 0, 100)
			w.poll()
		}
		orders.Produce(0, 350)
		w.poll()
		w.keepUp(billing, orders)
		w.run(settle)
		w.expectLost("billing", "orders", lost)
	})
}
