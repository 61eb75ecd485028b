package verdicts

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// almostExpired is 98% of a week's retention.
const almostExpired = week * 98 / 100

// expectOneWarningBeforeTheLoss runs through the first deletion, a restart and two repeat intervals.
func (w *world) expectOneWarningBeforeTheLoss(deleted func() bool) {
	w.t.Helper()
	w.runUntil("the first deletion", week-almostExpired+time.Hour, deleted)
	if len(w.told()) == 0 {
		w.fatalf("nobody was told before the loss")
	}
	w.run(repeatInterval)
	w.restart()
	w.run(repeatInterval + time.Hour)

	told := slices.DeleteFunc(w.told(), func(h heard) bool { return h.name() == "DormantGroupLostData" })
	w.expectText(told[0].name(), "DormantGroup")
	if slices.ContainsFunc(told, func(h heard) bool { return h.message != told[0].message || h.severity() != "warning" }) {
		w.fatalf("want one message, a warning")
	}
}

func TestLongDeadGroupsGetOneWarningBetweenThem(t *testing.T) {
	type variant struct{ groups, topics, probes int }
	forEach(t, map[string]variant{
		"one group":                      {1, 1, 2000},
		"200 groups":                     {200, 1, 2000},
		"ages that are found one by one": {12, 12, 4},
	}, func(w *world, v variant) {
		w.pollEvery(5 * time.Minute)
		w.ProbeBudget = v.probes
		var topics []*lagtest.Topic
		for i := range v.topics {
			topic := w.Topic(fmt.Sprint("orders-", i), 1)
			for age := almostExpired; age > 0; age -= time.Hour {
				topic.ProduceAt(0, 1000, w.Now.Add(-age))
			}
			w.retain(topic, week)
			w.traffic(topic, 20)
			topics = append(topics, topic)
		}
		for i := range v.groups {
			w.Group(fmt.Sprint("report-", i)).Commit(topics[i%v.topics], 0, int64(i))
		}
		w.expectOneWarningBeforeTheLoss(func() bool { return topics[0].Partitions[0].Start > 0 })
	})
}

func TestDeadGroupIsWarnedOfAgainAfterTheStateFileIsDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(5 * time.Minute)
		orders, billing, hang := w.healthy(1)
		w.retain(orders, week)
		hang()
		billing.Leave()
		w.await("ConsumerStopped", allowance)

		w.unwatched(almostExpired - w.waited(billing, orders, 0))
		w.deleteState()
		w.forget()
		w.expectOneWarningBeforeTheLoss(func() bool { return orders.Partitions[0].Start > billing.Committed(orders, 0) })
	})
}

func TestGroupWithinItsMaxDelayAtFirstSightIsNotLongDead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(5 * time.Minute)
		w.SetDelays(health.Delay{MaxDelay: 3 * day})
		orders := w.Topic("orders", 1)
		orders.Retention.Time = logs.Some(30 * day)
		w.Group("weekly").CatchUp(orders)
		w.traffic(orders, 60)
		w.unwatched(26 * time.Hour)
		w.run(time.Hour)
		w.expectQuiet()
		w.await("ConsumerStopped", 3*day)
	})
}

func TestRestartKeepsWhatMadeAGroupLongDead(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		w.Group("report").CatchUp(orders)
		orders.ProduceAt(0, 100, w.Now.Add(-2*day))
		w.run(time.Minute)
		atFirstSight := w.report.Group("report").Dormancy

		orders.DeleteBefore(0, 50)
		w.restart()
		w.run(time.Minute)
		if group := w.report.Group("report"); !group.Dormant() || group.Dormancy != atFirstSight {
			w.fatalf("the evidence is %+v, and was %+v", group.Dormancy, atFirstSight)
		}
	})
}

func TestDeletedTailInDoubtDoesNotMakeAGroupThatJustDiedLongDead(t *testing.T) {
	inWorld(t, func(w *world) {
		orders, refunds := w.Topic("orders", 1), w.Topic("refunds", 1)
		refunds.Produce(0, 100)
		refunds.ProduceHidden(0, 5)
		refunds.DeleteBefore(0, 105)
		w.Group("billing").CatchUp(orders).Commit(refunds, 0, 100)
		w.traffic(orders, 600)
		w.await("ConsumerStopped", allowance)
		w.expectTold("ConsumerStopped")
	})
}
