package verdicts

import (
	"testing"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

func TestCrawlingPartitionIsNotHiddenByOneThatDrains(t *testing.T) {
	type variant struct {
		retention, poll time.Duration
		crawl           int64 // records a minute, of 60 that arrive
	}
	forEach(t, map[string]variant{
		"two hours of retention": {2 * time.Hour, 15 * time.Second, 16},
		"12 hours of retention":  {12 * time.Hour, time.Minute, 30},
	}, func(w *world, v variant) {
		const busy, quiet = 0, 1
		w.pollEvery(v.poll)
		orders := w.Topic("orders", 2)
		w.retain(orders, v.retention)
		billing := w.Group("billing").Join(orders)
		w.eachPoll(func() {
			orders.Produce(busy, w.perPoll(6000))
			orders.Produce(quiet, w.perPoll(60))
		})
		hang := w.keepUp(billing, orders)
		w.run(5 * time.Minute)

		hang()
		billing.Leave()
		w.run(v.retention * 55 / 120)
		w.expectStages("ConsumerStopped")

		billing.Join(orders)
		w.eachPoll(func() {
			read(billing, orders, busy, w.perPoll(11_500)) // drains in half of the retention
			read(billing, orders, quiet, w.perPoll(v.crawl))
		})
		w.runUntil("half of the retention", v.retention, func() bool { return w.waited(billing, orders, quiet) > v.retention/2 })
		w.await("RetentionRisk", warningFor)
		w.expectStatus("billing", "orders", "at_risk")

		w.runUntil("most of the retention", v.retention, func() bool { return w.waited(billing, orders, quiet) > v.retention*9/10 })
		w.expectStages("ConsumerStopped", "RetentionRisk", "RetentionImminent")
		w.expectNoResolve()
	})
}

func TestSlowReaderNearRetentionIsNeverOKAtAColdStart(t *testing.T) {
	type variant struct{ retention, commitGap time.Duration }
	forEach(t, map[string]variant{
		"a commit at each poll": {4 * time.Hour, 15 * time.Second}, "a commit a minute": {day, time.Minute},
	}, func(w *world, v variant) {
		orders := w.Topic("orders", 1)
		w.retain(orders, v.retention)
		billing := w.Group("billing").Join(orders).CatchUp(orders)
		w.traffic(orders, 600)
		w.unwatched(v.retention * 91 / 100)
		w.poll()

		w.every(v.commitGap, func() { read(billing, orders, 0, int64(300*v.commitGap/time.Minute)) })
		w.run(3 * v.commitGap)
		w.expectStatus("billing", "orders", "at_risk")
		w.await("RetentionImminent", time.Minute)
		w.expectOnly("billing", "orders", "unknown", "at_risk")
	})
}

const sizeLimit = 50 << 20

func TestPurgedRecordsDoNotCountAgainstTheSizeLimit(t *testing.T) {
	type variant struct {
		unread  int64 // records
		watched bool  // we see the log grow
	}
	forEach(t, map[string]variant{
		"10 KB unread": {100, true}, "500 KB unread": {5000, true}, "purged before our start": {100, false},
	}, func(w *world, v variant) {
		changes := w.Topic("repartition", 1)
		changes.Retention = logs.Retention{Known: true, Bytes: logs.Some[int64](sizeLimit)}
		log := changes.Partitions[0]
		streams := w.Group("streams").Join(changes).CatchUp(changes)
		perPoll := int64(10_500)
		w.eachPoll(func() {
			changes.Produce(0, perPoll)
			streams.Commit(changes, 0, log.End-v.unread)
			changes.DeleteBefore(0, log.End-v.unread)
			log.ExtraBytes = log.Start * lagtest.RecordBytes // the one segment stays
		})
		if load := 10 * time.Minute; v.watched { // 42 MB
			w.run(load)
		} else {
			w.unwatched(load)
		}
		perPoll = v.unread / 10
		w.run(30 * time.Minute)

		w.expectQuiet()
		w.expectStatus("streams", "repartition", "ok")
		w.expectUsed("streams", "repartition", float64(v.unread*lagtest.RecordBytes)/sizeLimit)
	})
}

func TestCompactionDoesNotHideTheSizeOfABacklog(t *testing.T) {
	inWorld(t, func(w *world) {
		prices := w.Topic("prices", 1)
		prices.Retention = logs.Retention{Known: true, Bytes: logs.Some[int64](sizeLimit), Compacted: true}
		prices.Produce(0, 10_000_000)
		prices.Partitions[0].ExtraBytes = -9_990_000 * lagtest.RecordBytes // compaction kept 10,000 records
		billing := w.Group("billing").Join(prices)
		w.traffic(prices, 6000)
		hang := w.keepUp(billing, prices)
		w.run(5 * time.Minute)

		hang()
		w.run(time.Hour)
		w.expectUsed("billing", "prices", float64(backlog(billing, prices, 0)*lagtest.RecordBytes)/sizeLimit)
		w.expectStages("ConsumerStalled", "RetentionRisk")
	})
}

// expectUsed checks retention_used to within a quarter.
func (w *world) expectUsed(group, topic string, want float64) {
	w.t.Helper()
	if got := w.verdict(group, topic).used; got < 0.75*want || got > 1.25*want {
		w.fatalf("%s has used %.3f%% of the retention of %s, want about %.3f%%", group, 100*got, topic, 100*want)
	}
}

func TestOldTimestampsGetOneWarningAndAreNoLoss(t *testing.T) {
	type variant struct{ age, retention, check time.Duration }
	forEach(t, map[string]variant{
		"retention checked every five minutes": {2 * time.Hour, time.Hour, 5 * time.Minute},
		"retention checked every 30 s":         {3 * day, day, 30 * time.Second},
	}, func(w *world, v variant) {
		events := w.Topic("events", 1)
		events.Retention.Time = logs.Some(v.retention)
		replay := w.Group("replay").Join(events).CatchUp(events)
		w.eachPoll(func() {
			events.ProduceAt(0, 100, w.Now.Add(-v.age))
			replay.CatchUp(events)
			events.ProduceAt(0, 50, w.Now.Add(-v.age)) // read, and committed 5 s later
		})
		w.every(v.check, events.ApplyRetention)
		w.run(repeatInterval + time.Hour)
		w.expectTold("OldTimestamps")
		w.expectSeverity(w.told()[0], "warning")
		w.expectLost("replay", "events", 0)
	})
}

func TestNewGroupReadingFromEarliestLosesNothing(t *testing.T) {
	type variant struct {
		retention, commitGap time.Duration
		speed                int64 // times the rate of arrival
	}
	forEach(t, map[string]variant{
		"a commit every 30 s": {2 * time.Hour, 30 * time.Second, 20},
		"a commit a minute":   {6 * time.Hour, time.Minute, 10},
	}, func(w *world, v variant) {
		orders := w.Topic("orders", 1)
		w.retain(orders, v.retention)
		w.traffic(orders, 600)
		w.unwatched(v.retention)
		w.run(5 * time.Minute)

		// Its first commit is one batch in, and the next poll's retention passes it.
		search := w.Group("search").Join(orders)
		stop := w.eachPoll(func() { read(search, orders, 0, 50) })
		w.poll()
		stop()
		w.every(v.commitGap, func() { read(search, orders, 0, v.speed*int64(600*v.commitGap/time.Minute)) })
		w.run(v.retention/time.Duration(v.speed-1) + settle)
		w.expectQuiet()
		w.expectStatus("search", "orders", "ok")
		w.expectLost("search", "orders", 0)
	})
}
