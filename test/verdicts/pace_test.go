package verdicts

import (
	"regexp"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/wording"
	"lagwatch/collector/logs"
)

func TestSteadyDelayIsToldOnceWithTheLineThatAcceptsIt(t *testing.T) {
	type variant struct{ delay, poll time.Duration }
	forEach(t, map[string]variant{
		"three hours": {3 * time.Hour, time.Minute}, "25 minutes": {25 * time.Minute, 30 * time.Second},
	}, func(w *world, v variant) {
		w.pollEvery(v.poll)
		orders := w.Topic("orders", 1)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.traffic(orders, 600)
		w.unwatched(v.delay)
		w.eachPoll(func() { read(billing, orders, 0, w.perPoll(600)) })

		told := w.await("ConsumerLagging", allowance+trendWindow+warningFor)
		w.run(2*repeatInterval + time.Hour)
		w.expectTold("ConsumerLagging")
		w.expectNoResolve()
		w.expectStatus("billing", "orders", "lagging")
		w.expectOnly("billing", "orders", "unknown", "lagging")

		advice := told.Annotations["advice"]
		line := regexp.MustCompile(`max_delay: (\w+)`).FindStringSubmatch(advice)
		if line == nil {
			w.fatalf("the advice has no line that accepts the delay: %s", advice)
		}
		limit, err := model.ParseDuration(line[1])
		w.must(err)
		if time.Duration(limit) <= v.delay {
			w.fatalf("%q does not accept a delay of %s", line[0], v.delay)
		}
	})
}

func TestSteadyDelayThatIsOnlyARiskOfLossIsOfferedNoMaxDelay(t *testing.T) {
	forEach(t, map[string]time.Duration{"over half of the retention": 8 * time.Minute}, func(w *world, delay time.Duration) {
		orders := w.Topic("orders", 1)
		orders.Retention.Time = logs.Some(14 * time.Minute)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.traffic(orders, 600)
		w.unwatched(delay)
		w.eachPoll(func() { read(billing, orders, 0, w.perPoll(600)) })
		w.run(repeatInterval + time.Hour)

		c := w.Poll().Group("billing").Topic("orders")
		if want := "If this delay is meant, raise the topic's retention."; wording.Action(c) != want {
			w.fatalf("the advice for %s is %q, want %q", c.Cause(), wording.Action(c), want)
		}
	})
}

func TestPartitionsDrainedInTurnAreCatchingUp(t *testing.T) {
	type variant struct {
		partitions int
		minutes    int64 // for each partition
		trickle    int64 // records a minute that arrive meanwhile
		polls      int64 // over which the burst arrives
	}
	forEach(t, map[string]variant{
		"three, 12 minutes each":    {3, 12, 0, 1},
		"six, 7 minutes each":       {6, 7, 0, 1},
		"three, 20 minutes each":    {3, 20, 0, 1},
		"while more records arrive": {3, 12, 20, 1},
		"while much more arrives":   {2, 10, 1200, 1},
		"a burst of two minutes":    {3, 12, 0, 8},
		"a long burst and turns":    {3, 20, 0, 8},
	}, func(w *world, v variant) {
		const speed = 6000
		orders := w.Topic("orders", v.partitions)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.traffic(orders, v.trickle)
		w.eachPoll(func() {
			budget := w.perPoll(speed)
			for partition := range v.partitions {
				n := min(budget, backlog(billing, orders, partition))
				read(billing, orders, partition, n)
				budget -= n
			}
		})
		w.run(5 * time.Minute)

		for range v.polls {
			for partition := range v.partitions {
				orders.Produce(partition, v.minutes*speed/v.polls)
			}
			w.poll()
		}
		w.run(allowance + time.Minute)
		w.expectStatus("billing", "orders", "catching_up")
		w.runUntil("the last partition", 2*time.Hour, func() bool { return backlog(billing, orders, v.partitions-1) == 0 })
		w.run(settle)
		w.expectQuiet()
		w.expectOnly("billing", "orders", "ok", "catching_up")
	})
}
