package verdicts

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

// crashLoop has a healthy group start to commit the same three offsets in turn.
func (w *world) crashLoop(gap time.Duration) {
	orders, billing, hang := w.healthy(1)
	hang()
	base, turn := billing.Committed(orders, 0), int64(0)
	w.every(gap, func() {
		billing.Commit(orders, 0, base+15+5*(turn%3))
		turn++
	})
}

func TestCrashLoopIsAStall(t *testing.T) {
	forEach(t, map[string]time.Duration{
		"a commit at each poll": 15 * time.Second, "a commit a minute": time.Minute, "a commit in 90 s": 90 * time.Second,
	}, func(w *world, gap time.Duration) {
		w.crashLoop(gap)
		w.run(allowance - time.Minute)
		w.expectQuiet()

		// Two rounds pass before a loop differs from one rewind.
		w.await("ConsumerStalled", time.Minute+6*gap)
		w.forget()
		w.run(3 * time.Hour)
		w.expectOnly("billing", "orders", "stalled")
		w.expectQuiet()
		w.expectNoResolve()
	})
}

// Until its first rewind it is a slow reader, so its alert may have that name.
func TestSlowCrashLoopIsToldAsSoonAsASlowReader(t *testing.T) {
	forEach(t, map[string]time.Duration{
		"a commit in three minutes": 3 * time.Minute, "a commit in four minutes": 4 * time.Minute,
	}, func(w *world, gap time.Duration) {
		w.crashLoop(gap)
		first := w.await(anyAlert, allowance+trendWindow+warningFor)
		w.run(3 * time.Hour)
		w.expectStatus("billing", "orders", "stalled")
		w.expectTold(first.name())
		w.expectNoResolve()
	})
}

func TestStuckJobThatSharesAGroupIDIsAStall(t *testing.T) {
	forEach(t, map[string]int{"on the same partition": 0, "on another partition": 1}, func(w *world, partition int) {
		orders := w.Topic("orders", partition+1)
		jobs := w.Group("jobs")
		jobs.Standalone = true
		w.traffic(orders, 600)
		stop := w.keepUp(jobs, orders)
		w.run(5 * time.Minute)
		stop()

		stuckAt := jobs.Committed(orders, partition)
		w.every(time.Minute, func() { jobs.Commit(orders, 0, orders.Partitions[0].End) })
		w.run(30 * time.Second)
		w.every(time.Minute, func() { jobs.Commit(orders, partition, stuckAt) })
		w.await("ConsumerStalled", allowance+2*time.Minute)
		w.run(2 * time.Hour)
		w.expectTold("ConsumerStalled")
		w.expectNoResolve()
	})
}

func TestStallIsToldThoughLagwatchKeepsRestarting(t *testing.T) {
	type variant struct {
		hours  int
		uptime time.Duration
	}
	forEach(t, map[string]variant{
		"every five minutes": {1, 5 * time.Minute}, "every two minutes": {3, 2 * time.Minute},
	}, func(w *world, v variant) {
		orders := w.Topic("orders", 1)
		w.Group("billing").Join(orders).CatchUp(orders)
		w.traffic(orders, 600)
		stuckFor := time.Duration(v.hours) * time.Hour
		w.unwatched(stuckFor)
		for range 2 * allowance / v.uptime {
			w.run(v.uptime)
			w.restart()
		}
		w.expectTold("ConsumerStalled")
		w.expectNoResolve()

		told := w.told()[0]
		w.expectText(told.text(), fmt.Sprintf(" %dh", v.hours))
		if seconds, _ := strconv.ParseFloat(told.Annotations["lag_seconds"], 64); seconds < stuckFor.Seconds() {
			w.fatalf("lag_seconds is %v, want at least %v", seconds, stuckFor.Seconds())
		}
	})
}

func TestWatchedWaitAddsUpAcrossRestartsWithoutTimestamps(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		w.Group("billing").Join(orders).CatchUp(orders)
		w.eachPoll(func() { orders.ProduceAt(0, 100, time.Time{}) })
		for range 4 {
			w.run(5 * time.Minute)
			w.restart()
		}
		w.expectTold("ConsumerStalled")
		w.expectNoResolve()
	})
}

func TestRebalanceLoopIsOneIncident(t *testing.T) {
	type variant struct{ outage, look time.Duration }
	forEach(t, map[string]variant{
		"each look lasts a poll":     {0, 15 * time.Second},
		"after an outage":            {allowance + time.Minute, 15 * time.Second},
		"each look lasts 12 minutes": {0, 12 * time.Minute},
	}, func(w *world, v variant) {
		orders, billing, hang := w.healthy(2)
		hang()
		billing.Leave()
		w.run(v.outage)
		for round, end := 0, time.Now().Add(2*time.Hour); time.Now().Before(end); round++ {
			billing.Leave()
			w.run(v.look)

			billing.Join(orders).Members[0].ID = fmt.Sprint("consumer-1-", round)
			stop := w.eachPoll(func() {
				read(billing, orders, 0, 10)
				read(billing, orders, 1, 10)
			})
			w.run(v.look)
			stop()

			billing.Rebalancing = true
			w.poll()
			billing.Rebalancing = false
			w.run(v.look)
		}
		first := w.await(anyAlert, 0)
		w.expectTold(first.name())
		w.expectNoResolve()

		w.keepUp(billing, orders)
		w.awaitAllResolved()
		w.expectTold(first.name())
		w.expectRecovered(true)
	})
}

func TestCrashEveryNightIsToldEveryNight(t *testing.T) {
	forEach(t, map[string]time.Duration{"for three hours": 3 * time.Hour, "for 40 minutes": 40 * time.Minute}, func(w *world, outage time.Duration) {
		w.pollEvery(4 * time.Minute)
		orders, billing, hang := w.healthy(3)
		for range 4 {
			w.run(day - outage - settle)
			w.forget()
			hang()
			billing.Leave()
			back := time.Now().Add(outage)
			w.await("ConsumerStopped", allowance)
			w.run(time.Until(back))
			w.expectNoResolve()

			hang = w.keepUp(billing.Join(orders), orders)
			w.run(settle)
			w.expectRecovered(true)
		}
	})
}

func TestPoisonRecordIsToldWhileItsOwnerIsBusy(t *testing.T) {
	const speed = 6000 // records a minute
	forEach(t, map[string]func(*world, *lagtest.Topic){
		"with one backlog of six hours": func(_ *world, orders *lagtest.Topic) { orders.Produce(1, 360*speed) },
		"with a backlog that is refilled": func(w *world, orders *lagtest.Topic) {
			orders.Produce(1, 25*speed)
			w.every(20*time.Minute, func() { orders.Produce(1, 20*speed) })
		},
	}, func(w *world, load func(*world, *lagtest.Topic)) {
		orders := w.Topic("orders", 2)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.run(5 * time.Minute)

		load(w, orders)
		w.eachPoll(func() {
			orders.Produce(0, 10)
			read(billing, orders, 1, w.perPoll(speed))
		})
		w.await(anyAlert, time.Hour)
		w.run(2 * time.Hour)
		w.expectNoResolve()
		if v := w.verdict("billing", "orders"); !v.needsAttention {
			w.fatalf("billing is %s, and needs no attention", v.status)
		}
	})
}
