package verdicts

import (
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

// longEnough is more than the two allowances for which a group must keep up to count as continuous.
const longEnough = 3 * allowance

// outages describes a group that keeps up, and then fails several times in a row.
type outages struct {
	count, partitions int
	lasts, runs       time.Duration
	crashes           bool // its members leave
	restarts          bool // lagwatch restarts before each outage
}

func repeatedOutages() map[string]outages {
	return map[string]outages{
		"hangs for 30 minutes, runs for 15":   {count: 3, partitions: 1, lasts: 30 * time.Minute, runs: 15 * time.Minute},
		"crashes for 30 minutes, runs for 15": {count: 3, partitions: 1, lasts: 30 * time.Minute, runs: 15 * time.Minute, crashes: true},
		"hangs for 15 minutes, runs for 12":   {count: 5, partitions: 12, lasts: 15 * time.Minute, runs: 12 * time.Minute},
		"crashes for two hours, runs for 40m": {count: 4, partitions: 3, lasts: 2 * time.Hour, runs: 40 * time.Minute, crashes: true},
		"hangs, and lagwatch restarts":        {count: 4, partitions: 3, lasts: 30 * time.Minute, runs: 15 * time.Minute, restarts: true},
	}
}

// expectEachOutageTold plays the outages. Each must be told after the limit, and resolve only once it is over.
func (w *world) expectEachOutageTold(o outages, limit time.Duration) {
	w.t.Helper()
	orders, billing, hang := w.healthy(o.partitions)
	w.run(longEnough)
	for range o.count {
		if o.restarts {
			w.restart()
			w.poll()
		}
		w.forget()
		w.expectAllowance("billing", "orders", limit)
		hang()
		name, back := "ConsumerStalled", time.Now().Add(o.lasts)
		if o.crashes {
			billing.Leave()
			name = "ConsumerStopped"
		}
		w.run(limit - time.Minute)
		w.expectQuiet()
		w.await(name, time.Minute)
		w.run(time.Until(back))
		w.expectNoResolve()

		hang = w.keepUp(billing.Join(orders), orders)
		w.run(o.runs)
		w.expectRecovered(true)
	}
}

func (w *world) expectAllowance(group, topic string, want time.Duration) {
	w.t.Helper()
	if got := w.finding(group, topic).allowance; got != want {
		w.fatalf("the allowance of %s is %s, want %s", group, got, want)
	}
}

func TestRepeatedOutagesAreToldEachTime(t *testing.T) {
	forEach(t, repeatedOutages(), func(w *world, o outages) { w.expectEachOutageTold(o, allowance) })
}

func TestRepeatedOutagesDoNotLengthenMaxDelay(t *testing.T) {
	forEach(t, repeatedOutages(), func(w *world, o outages) {
		const maxDelay = 2 * time.Minute
		w.setMaxDelay("billing", maxDelay)
		w.expectEachOutageTold(o, maxDelay)
	})
}

func TestOneStallAndARestartDoNotLengthenMaxDelay(t *testing.T) {
	type variant struct{ maxDelay, keptUp, stall, restartAfter time.Duration }
	forEach(t, map[string]variant{
		"a stall of four minutes":    {2 * time.Minute, longEnough, 4 * time.Minute, time.Minute},
		"a stall of three minutes":   {time.Minute, longEnough, 3 * time.Minute, 5 * time.Minute},
		"a stall of 20 minutes":      {5 * time.Minute, longEnough, 20 * time.Minute, time.Minute},
		"soon after the first start": {2 * time.Minute, 0, 4 * time.Minute, time.Minute},
	}, func(w *world, v variant) {
		w.setMaxDelay("billing", v.maxDelay)
		orders, billing, hang := w.healthy(3)
		w.run(v.keptUp)
		hang()
		w.run(v.stall)
		hang = w.keepUp(billing, orders)
		w.run(v.restartAfter)

		w.restart()
		for end := time.Now().Add(15 * time.Minute); time.Now().Before(end); {
			w.poll()
			w.expectAllowance("billing", "orders", v.maxDelay)
		}
		w.forget()
		hang()
		w.await("ConsumerStalled", v.maxDelay)
	})
}

func TestJobThatFirstRunsForAWhileIsStillLearned(t *testing.T) {
	type variant struct{ period, length time.Duration }
	forEach(t, map[string]variant{
		"hourly, for four minutes":        {time.Hour, 4 * time.Minute},
		"hourly, for a quarter of it":     {time.Hour, 15 * time.Minute},
		"every half hour, for one minute": {30 * time.Minute, time.Minute},
	}, func(w *world, v variant) {
		orders := w.Topic("orders", 3)
		w.traffic(orders, 600)
		// Each run clears the backlog at once, and then keeps up until its time is over.
		cycle := func() {
			leave := w.pod("export", orders)
			w.run(v.length)
			leave()
			w.run(v.period - v.length)
		}
		for range 3 {
			cycle()
		}
		w.forget()
		for range 5 {
			cycle()
		}
		w.expectQuiet()
		w.await("ConsumerStopped", 2*v.period)
	})
}

// holdBack has the group commit all of partition 0 once its oldest record has waited that long.
func (w *world) holdBack(group *lagtest.Group, topic *lagtest.Topic, hold time.Duration) (hang func()) {
	return w.eachPoll(func() {
		if w.waited(group, topic, 0) >= hold {
			group.CatchUp(topic)
		}
	})
}

func TestGroupThatHoldsRecordsBackIsStillLearned(t *testing.T) {
	type variant struct{ hold, arrivals, idleAtFirst time.Duration }
	forEach(t, map[string]variant{
		"a file sink that rotates after 15 minutes": {15 * time.Minute, 15 * time.Second, 0},
		"a file sink that rotates after an hour":    {time.Hour, 15 * time.Second, 0},
		"a file sink whose topic was idle at first": {30 * time.Minute, 15 * time.Second, 2 * time.Hour},
		"a retry topic of 30 minutes":               {30 * time.Minute, 2 * time.Hour, 0},
		"a retry topic of 15 minutes":               {15 * time.Minute, 50 * time.Minute, 3 * time.Hour},
	}, func(w *world, v variant) {
		orders := w.Topic("orders", 1)
		sink := w.Group("sink").Join(orders).CatchUp(orders)
		w.run(time.Minute + v.idleAtFirst)
		w.every(v.arrivals, func() { orders.Produce(0, 50) })
		hang := w.holdBack(sink, orders, v.hold)
		cycle := v.hold + v.arrivals
		w.run(2*cycle + time.Minute)
		w.forget()

		w.run(2 * cycle)
		w.restart()
		w.run(2 * cycle)
		w.expectQuiet()

		hang()
		w.await("ConsumerStalled", v.arrivals+2*v.hold+time.Minute)
	})
}
