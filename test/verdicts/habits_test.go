package verdicts

import (
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// runJob joins, drains the topic over length with a commit before each poll, and leaves.
func (w *world) runJob(job *lagtest.Group, topic *lagtest.Topic, length time.Duration) {
	job.Join(topic)
	left := int64(length / w.Options.PollInterval)
	stop := w.eachPoll(func() {
		for partition := range topic.Partitions {
			read(job, topic, partition, backlog(job, topic, partition)/left)
		}
		left--
	})
	w.run(length)
	stop()
	job.Leave()
}

func TestBatchJobIsLearnedAndToldWhenItMissesTwoRuns(t *testing.T) {
	type variant struct{ period, length, poll time.Duration }
	forEach(t, map[string]variant{
		"hourly": {time.Hour, 4 * time.Minute, 15 * time.Second},
		"daily":  {day, time.Hour, 10 * time.Minute},
		"weekly": {week, 4 * time.Hour, time.Hour},
	}, func(w *world, v variant) {
		w.pollEvery(v.poll)
		w.OffsetsRetention = logs.Some(10 * week)
		orders := w.Topic("orders", 2)
		orders.Retention.Time = logs.Some(30 * week)
		w.traffic(orders, 600)
		job := w.Group("export").CatchUp(orders)
		cycle := func() {
			w.run(v.period - v.length)
			w.runJob(job, orders, v.length)
		}
		cycle()
		cycle()
		w.forget()

		cycle()
		w.run(v.period / 2)
		w.restart()
		w.run(v.period/2 - v.length)
		w.runJob(job, orders, v.length)
		cycle()
		w.expectQuiet()
		if open := w.open(); len(open) > 0 {
			w.fatalf("%v still fire", open)
		}

		w.run(v.period * 3 / 2)
		w.expectQuiet()
		w.await("ConsumerStopped", v.period/2)
	})
}

func TestSlowCommitsBesideFastOnesAreLearned(t *testing.T) {
	type variant struct {
		ownTopic     bool
		period, poll time.Duration
	}
	forEach(t, map[string]variant{
		"a partition every 30 minutes": {false, 30 * time.Minute, 15 * time.Second},
		"a topic every 30 minutes":     {true, 30 * time.Minute, 15 * time.Second},
		"a partition every two hours":  {false, 2 * time.Hour, time.Minute},
	}, func(w *world, v variant) {
		w.pollEvery(v.poll)
		fast := w.Topic("clicks", 2)
		w.traffic(fast, 600)
		sink := w.Group("sink").Join(fast).CatchUp(fast)
		slow := fast
		if v.ownTopic {
			slow = w.Topic("audit", 2)
			w.traffic(slow, 60)
			w.keepUp(sink.Join(fast, slow), fast)
			sink.CatchUp(slow)
		}
		w.eachPoll(func() { sink.Commit(fast, 0, fast.Partitions[0].End) })
		hang := w.every(v.period, func() { sink.CatchUp(slow) })
		w.run(2*v.period + 2*v.poll)
		w.forget()
		w.run(6 * v.period)
		w.expectQuiet()
		w.expectOnly("sink", slow.Name, "ok", "recovering")
		w.awaitAllResolved()

		hang()
		w.await("ConsumerStalled", 2*v.period)
	})
}

func TestHourlyJobOnShortRetentionIsNeverExcused(t *testing.T) {
	forEach(t, map[string]time.Duration{"30 minutes": 30 * time.Minute, "45 minutes": 45 * time.Minute}, func(w *world, retention time.Duration) {
		orders := w.Topic("orders", 1)
		w.retain(orders, retention)
		w.traffic(orders, 600)
		job := w.Group("export").Join(orders).CatchUp(orders)
		w.runJob(job, orders, 4*time.Minute)
		for range 5 {
			lostBefore := w.verdict("export", "orders").lostTotal
			w.run(retention)
			if len(w.open()) == 0 {
				w.fatalf("no alert fires as retention runs out")
			}
			w.run(56*time.Minute - retention)
			w.expectStatus("export", "orders", "losing_data")
			w.expectOpen("DataLost")
			if w.verdict("export", "orders").lostTotal <= lostBefore {
				w.fatalf("this hour's loss is not counted")
			}
			w.runJob(job, orders, 4*time.Minute)
		}
	})
}

// weeklyLoad has a job that uses assign read one load, and then commit the same
// offset, which Kafka does not show, until the next load arrives.
func (w *world) weeklyLoad(idle time.Duration) (*lagtest.Topic, *lagtest.Group) {
	w.pollEvery(4 * time.Minute)
	prices := w.Topic("prices", 1)
	job := w.Group("import").CatchUp(prices)
	job.Standalone = true
	w.poll()
	prices.Produce(0, 5000)
	job.CatchUp(prices)
	w.run(idle)
	prices.Produce(0, 5000)
	return prices, job
}

func idleSpans() map[string]time.Duration {
	return map[string]time.Duration{"after a week": week, "after six and a half days": week - 12*time.Hour}
}

func TestLoadAfterALongIdleIsNotAnExpiry(t *testing.T) {
	forEach(t, idleSpans(), func(w *world, idle time.Duration) {
		prices, job := w.weeklyLoad(idle)
		w.poll()
		job.CatchUp(prices)
		w.run(time.Hour)
		w.expectQuiet()
		w.expectStatus("import", "prices", "ok")
	})
}

func TestLoadAfterALongIdleIsToldIfItWaits(t *testing.T) {
	forEach(t, idleSpans(), func(w *world, idle time.Duration) {
		w.weeklyLoad(idle)
		w.run(allowance - 2*time.Minute)
		w.expectQuiet()
		w.await("OffsetsExpiring", 2*time.Minute)
	})
}

func TestGroupThatKeepsUpAndThenStopsOnPurposeIsGivenItsLineOfConfiguration(t *testing.T) {
	inWorld(t, func(w *world) {
		orders, billing, hang := w.healthy(1)
		w.run(30 * time.Minute)
		hang()
		billing.Leave()
		w.run(4 * time.Hour)
		w.expectTold("ConsumerStopped")

		w.keepUp(billing.Join(orders), orders)
		w.awaitAllResolved()
		w.expectText(w.resolved()[0].text(), `under delays with `+"`"+`{groups: "billing", topics: "orders", max_delay: 6h`)
	})
}

func TestDeadPartitionOfAnHourlyJobIsToldInTime(t *testing.T) {
	inWorld(t, func(w *world) {
		const maxDelay = 90 * time.Minute
		w.SetDelays(health.Delay{MaxDelay: maxDelay})
		orders := w.Topic("orders", 2)
		job := w.Group("export").Join(orders).CatchUp(orders)
		w.traffic(orders, 600)
		cycle := func(partitions int) {
			w.run(time.Hour - 3*w.Options.PollInterval)
			for left := int64(3); left > 0; left-- {
				for partition := range partitions {
					read(job, orders, partition, backlog(job, orders, partition)/left)
				}
				w.poll()
			}
		}
		for range 4 {
			cycle(2)
		}
		w.expectQuiet()
		cycle(1)
		w.await("ConsumerStalled", maxDelay-time.Hour)
	})
}

func TestAllowanceThatCoversTheTimeBetweenRunsGivesOnlyWaitsThatHappened(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		job := w.Group("export").CatchUp(orders)
		for _, wait := range []time.Duration{8 * time.Minute, 14 * time.Minute, 9 * time.Minute} {
			w.run(time.Hour - wait)
			orders.Produce(0, 100)
			w.run(wait)
			job.CatchUp(orders)
		}
		w.poll()
		w.expectText(wording.Allowance(w.report.Group("export").Topic("orders")), "It has waited up to 14m", "the time between such waits")
	})
}

func TestScheduleIsLearnedFromTailsThatWereInDoubtUntilTheyWereRead(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		orders.Produce(0, 100)
		orders.ProduceHidden(0, 1)
		sink := w.Group("sink").Join(orders).Commit(orders, 0, 100)
		w.run(5 * time.Minute)
		cycle := func(records int64) {
			orders.Produce(0, records)
			orders.ProduceHidden(0, 1)
			w.run(30 * time.Minute)
			sink.Commit(orders, 0, orders.Partitions[0].End-1)
			w.run(time.Minute)
		}
		cycle(3)
		cycle(3)
		cycle(50)
		w.expectQuiet()
	})
}
