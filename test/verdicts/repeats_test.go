package verdicts

import (
	"testing"
	"time"
)

func TestRecordsDeletedBetweenAJobsRunsAreALoss(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(time.Minute)
		orders := w.Topic("orders", 1)
		job := w.Group("export").CatchUp(orders)
		w.traffic(orders, 60)
		runJob := func() {
			job.Join(orders)
			w.poll()
			job.CatchUp(orders)
			w.poll()
			job.Leave()
		}
		for range 4 {
			w.run(58 * time.Minute)
			runJob()
		}
		w.run(30 * time.Minute)
		w.forget()
		orders.DeleteBefore(0, orders.Partitions[0].End)
		w.run(28 * time.Minute)
		runJob()
		w.run(10 * time.Minute)
		if len(named(w.told(), "DataLost")) == 0 {
			w.fatalf("no DataLost, and %d counted as lost", w.verdict("export", "orders").lostTotal)
		}
	})
}

func TestSkippingTwoPoisonRecordsDoesNotResolveTheThirdStall(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(time.Minute)
		orders, billing, hang := w.healthy(1)
		hang()
		w.run(20 * time.Minute)
		read(billing, orders, 0, 1)
		w.run(time.Hour)
		read(billing, orders, 0, 1)
		w.run(30 * time.Minute)
		w.expectNoResolve()
	})
}

func TestTwoReplaysThatFinishAreNoStall(t *testing.T) {
	inWorld(t, func(w *world) {
		orders, billing, _ := w.healthy(1)
		for range 2 {
			stop := w.eachPoll(func() { billing.Commit(orders, 0, 2000) })
			w.poll()
			stop()
			w.run(4 * time.Minute)
		}
		w.run(settle)
		w.expectQuiet()
	})
}

func TestReloadingAnIdleTopicEveryFewHoursIsNoStall(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(time.Minute)
		prices := w.Topic("prices", 1)
		prices.Produce(0, 5000)
		cache := w.Group("cache").Join(prices).CatchUp(prices)
		w.run(5 * time.Minute)
		for range 3 {
			cache.Commit(prices, 0, 1000)
			w.poll()
			cache.CatchUp(prices)
			w.run(3 * time.Hour)
		}
		w.expectQuiet()
	})
}

func TestHealthyGroupsAreSeldomWritten(t *testing.T) {
	forEach(t, map[string]func(*world){
		"a sink that commits every 30 minutes": func(w *world) {
			orders := w.Topic("orders", 1)
			sink := w.Group("sink").Join(orders).CatchUp(orders)
			w.traffic(orders, 600)
			w.every(30*time.Minute, func() { sink.CatchUp(orders) })
		},
		"one finished replay of an idle topic": func(w *world) {
			prices := w.Topic("prices", 1)
			prices.Produce(0, 5000)
			cache := w.Group("cache").Join(prices).CatchUp(prices)
			w.poll()
			cache.Commit(prices, 0, 0)
			w.poll()
			cache.CatchUp(prices)
		},
		"a few records behind, with a commit every 30 seconds": func(w *world) {
			orders := w.Topic("orders", 1)
			orders.Produce(0, 10)
			billing := w.Group("billing").Join(orders).Commit(orders, 0, 8)
			w.traffic(orders, 20)
			w.every(30*time.Second, func() { billing.Commit(orders, 0, orders.Partitions[0].End-2) })
		},
	}, func(w *world, script func(*world)) {
		script(w)
		w.run(100 * time.Minute)
		const polls = 120
		writes := 0
		for range polls {
			if w.poll(); len(w.report.Memory.Topics)+len(w.report.Memory.Groups) > 0 || w.report.Memory.Clock != 0 {
				writes++
			}
		}
		if writes > polls/10 {
			w.t.Fatalf("%d of %d polls wrote to the state file", writes, polls)
		}
	})
}

func TestSecondLossOfAnIncidentIsTold(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(time.Minute)
		orders, billing := w.stopped(100_000)
		w.run(15 * time.Minute)
		orders.DeleteBefore(0, 70_000)
		w.await("DataLost", 5*time.Minute)
		billing.Join(orders).Commit(orders, 0, 70_000)
		w.run(time.Hour)
		w.forget()
		orders.DeleteBefore(0, 70_123)
		w.run(time.Hour)
		if len(named(w.told(), "DataLost")) == 0 {
			w.t.Error("the second loss was not told within an hour")
		}
		billing.CatchUp(orders)
		w.awaitAllResolved()
		w.expectText(named(w.resolved(), "DataLost")[0].text(), "70,123")
	})
}

func TestNightlyCrashIsNoHabitBesideAQuietPartition(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(2 * time.Minute)
		orders := w.Topic("orders", 2)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.eachPoll(func() { orders.Produce(1, 100) })
		for range 3 {
			hang := w.keepUp(billing, orders)
			w.run(10 * time.Hour)
			hang()
			w.forget()
			orders.Produce(0, 50)
			w.run(time.Hour)
			w.expectTold("ConsumerStalled")
		}
	})
}

func TestRecreatingATopicWithABacklogIsNoRecovery(t *testing.T) {
	inWorld(t, func(w *world) {
		orders, billing := w.stopped(900)
		w.await("ConsumerStopped", allowance)
		billing.DropCommits(orders)
		orders = w.Topic("orders", 1)
		billing.Join(orders).CatchUp(orders)
		w.awaitAllResolved()
		w.expectRecovered(false)
	})
}
