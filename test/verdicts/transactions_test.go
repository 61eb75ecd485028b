package verdicts

import (
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

func TestHungTransactionBlocksTheGroup(t *testing.T) {
	type variant struct {
		open, poll time.Duration
		perMinute  int64
	}
	forEach(t, map[string]variant{
		"a million records in two days": {2 * day, 5 * time.Minute, 350},
		"a trickle for an hour":         {time.Hour, 15 * time.Second, 4},
	}, func(w *world, v variant) {
		w.pollEvery(v.poll)
		orders := w.Topic("orders", 1)
		billing := w.Group("billing").Join(orders)
		w.traffic(orders, v.perMinute)
		w.eachPoll(func() { readCommitted(billing, orders) })
		w.run(5 * v.poll)

		end := openTransaction(orders)
		w.expectSeverity(w.await("TransactionOpen", allowance), "warning")
		w.run(v.open)
		w.expectStatus("billing", "orders", "blocked")
		w.expectStages("TransactionOpen")
		w.expectNoResolve()
		if age := w.verdict("billing", "orders").age; age != 0 {
			w.fatalf("lag_seconds is %s, want 0", age)
		}

		end()
		w.awaitAllResolved()
		w.expectRecovered(true)
	})
}

func TestTransactionsThatAreAlwaysLongAreLearned(t *testing.T) {
	forEach(t, map[string]time.Duration{"15 minutes": 15 * time.Minute, "40 minutes": 40 * time.Minute}, func(w *world, length time.Duration) {
		orders := w.Topic("orders", 1)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.poll()
		end := openTransaction(orders)
		w.traffic(orders, 600)
		hang := w.every(length, func() {
			end()
			end = openTransaction(orders)
		})
		w.eachPoll(func() { readCommitted(billing, orders) })
		w.run(2*length + time.Minute)
		w.forget()
		w.run(6 * length)
		w.expectQuiet()
		w.awaitAllResolved()

		hang()
		w.await("TransactionOpen", 2*length)
	})
}

func TestHangOnOneLargeTransactionIsAStall(t *testing.T) {
	forEach(t, map[string]int64{"10,000 records": 10_000, "100 records": 100}, func(w *world, records int64) {
		orders := w.Topic("orders", 1)
		billing := w.Group("billing").Join(orders)
		for range 3 { // it always rests on the marker
			w.transaction(orders, 5)
			billing.Commit(orders, 0, orders.Partitions[0].End-1)
			w.run(15 * time.Minute)
		}
		w.expectQuiet()

		w.transaction(orders, records)
		w.await("ConsumerStalled", allowance)
		w.expectStatus("billing", "orders", "stalled")
	})
}

// transaction writes records in a transaction that one poll sees open.
func (w *world) transaction(topic *lagtest.Topic, records int64) {
	end := openTransaction(topic)
	topic.Produce(0, records)
	w.poll()
	end()
}

func TestAbortedTransactionAtTheEndIsNotLagOrLoss(t *testing.T) {
	type variant struct {
		aborted int64
		write   func(w *world, topic *lagtest.Topic, records int64)
		pause   time.Duration // between the two transactions
	}
	betweenPolls := func(_ *world, topic *lagtest.Topic, records int64) { topic.Produce(0, records+1) }
	forEach(t, map[string]variant{
		"seen open":             {3, (*world).transaction, time.Minute},
		"15 records, seen open": {15, (*world).transaction, 20 * time.Minute},
		"never seen open":       {3, betweenPolls, time.Minute},
		"both between polls":    {3, betweenPolls, 0},
	}, func(w *world, v variant) {
		orders := w.Topic("orders", 1)
		w.retain(orders, 2*time.Hour)
		billing := w.Group("billing").Join(orders)
		w.run(time.Minute)

		v.write(w, orders, 5)
		billing.Commit(orders, 0, 5)
		w.run(v.pause)
		v.write(w, orders, v.aborted)
		w.run(3 * time.Hour)
		w.expectQuiet()
		w.expectStatus("billing", "orders", "unknown") // Without Read, unread records would look the same.
		w.expectLost("billing", "orders", 0)
	})
}

func TestShortTailAtFirstSightPagesNobody(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		w.retain(orders, 2*time.Hour)
		orders.Produce(0, 10)
		w.Group("billing").Join(orders).Commit(orders, 0, 5)
		w.unwatched(30 * time.Minute)
		w.run(3 * time.Hour)
		w.expectQuiet()
	})
}

// abortAfterTraffic has a group that rests on the marker follow a transactional producer, which then aborts and stops.
func (w *world) abortAfterTraffic(aborted int64) (*lagtest.Topic, *lagtest.Group) {
	orders := w.Topic("orders", 1)
	w.retain(orders, 2*time.Hour)
	billing := w.Group("billing").Join(orders)
	for range 10 {
		w.transaction(orders, 500)
		billing.Commit(orders, 0, orders.Partitions[0].End-1)
		w.poll()
	}
	w.transaction(orders, aborted)
	return orders, billing
}

func TestLargeAbortThatEndsTrafficIsQuiet(t *testing.T) {
	forEach(t, map[string]bool{"watched throughout": false, "with our restart": true}, func(w *world, restart bool) {
		w.abortAfterTraffic(500)
		w.run(8 * time.Minute)
		if restart {
			w.restart()
		}
		w.run(3 * time.Hour)
		w.expectQuiet()
		w.expectLost("billing", "orders", 0)
	})
}

func TestHangBehindALongAbortIsAStallOnceMoreArrives(t *testing.T) {
	inWorld(t, func(w *world) {
		orders, _ := w.abortAfterTraffic(500)
		w.run(30 * time.Minute)
		w.traffic(orders, 600)
		w.run(allowance - time.Minute)
		w.expectQuiet()
		w.await("ConsumerStalled", time.Minute)
		w.expectSeverity(w.await("RetentionImminent", 2*time.Hour), "critical")
	})
}

// restsOneShort starts a group that has shown that its commit stops one offset before the end.
func (w *world) restsOneShort() (*lagtest.Topic, *lagtest.Group) {
	orders, billing := w.offByOne(0)
	w.run(10 * time.Minute)
	return orders, billing
}

func TestBacklogThatMayBeOneAbortedTransactionIsNeverCritical(t *testing.T) {
	forEach(t, map[string]func(*world){
		"at first sight": func(w *world) {
			orders := w.Topic("orders", 2)
			w.retain(orders, 2*time.Hour)
			orders.Produce(0, 1000)
			orders.Produce(1, 1000)
			w.Group("billing").Join(orders).Commit(orders, 0, 500).Commit(orders, 1, 999)
			w.unwatched(30 * time.Minute)
		},
		"through our restart": func(w *world) {
			orders, _ := w.restsOneShort()
			orders.Produce(0, 500)
			w.run(5 * time.Minute)
			w.restart()
		},
	}, func(w *world, setUp func(*world)) {
		setUp(w)
		w.await("ConsumerStalled", allowance)
		w.expectSeverity(w.await("DataLost", 2*time.Hour), "warning")
		w.expectStages("ConsumerStalled", "RetentionRisk", "DataLost")
	})
}

func TestBacklogThatIsNoAbortedTransactionIsCritical(t *testing.T) {
	forEach(t, map[string]func(*world){
		"too large for one": func(w *world) {
			orders, _ := w.restsOneShort()
			orders.Produce(0, 1_000_000)
		},
		"traffic goes on after a pause": func(w *world) {
			orders, _ := w.restsOneShort()
			orders.Produce(0, 500)
			w.run(20 * time.Minute)
			w.traffic(orders, 600)
		},
		"the group reads in it, too slowly": func(w *world) {
			orders, billing := w.restsOneShort()
			orders.Produce(0, 60_000)
			w.every(time.Minute, func() { read(billing, orders, 0, 100) })
		},
		"the consumer that hung there is evicted": func(w *world) {
			_, billing := w.abortAfterTraffic(500)
			w.run(8 * time.Minute)
			billing.Leave()
		},
	}, func(w *world, setUp func(*world)) {
		setUp(w)
		w.expectSeverity(w.await("RetentionImminent", 100*time.Minute), "critical")
	})
}

func TestHangOnTheLastPlainBatchIsAStall(t *testing.T) {
	inWorld(t, func(w *world) {
		orders, billing := w.offByOne(0)
		for range 10 {
			orders.Produce(0, 500)
			billing.Commit(orders, 0, orders.Partitions[0].End-1)
			w.poll()
		}
		orders.Produce(0, 500)
		w.await("ConsumerStalled", allowance)
	})
}

func TestShortTransactionThatArrivesInACrashLoopIsBacklog(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		billing := w.Group("billing").Join(orders)
		for range 3 {
			w.transaction(orders, 5)
			billing.Commit(orders, 0, orders.Partitions[0].End-1)
			w.run(15 * time.Minute)
		}
		up := true
		w.every(time.Minute, func() {
			if up = !up; up {
				billing.Join(orders)
			} else {
				billing.Leave()
			}
		})
		w.run(5 * time.Minute)
		w.transaction(orders, 5)
		w.run(allowance + 2*time.Minute)
		if len(w.told()) != 1 {
			w.fatalf("want one alert")
		}
	})
}

func TestPollThatFindsAPossibleLossIsNotOK(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 2)
		w.retain(orders, time.Hour)
		orders.Produce(0, 1000)
		orders.Produce(1, 1000)
		w.Group("billing").Join(orders).Commit(orders, 0, 500).Commit(orders, 1, 999)
		w.unwatched(59 * time.Minute)
		w.runUntil("the alert", 5*time.Minute, func() bool { return len(w.firing()) > 0 })
		w.expectStatus("billing", "orders", "recovering")
	})
}
