package verdicts

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/logs"
)

// Each of these looks like a fault that has words of its own, and is not that fault.

// observed is all that the page says of an app beside its status.
func (a *app) observed() string {
	c := a.shown()
	return fmt.Sprint(wording.Cause(c), wording.Observations(c, c.ChangesSince(c.Onset())), wording.Advice(c))
}

func TestAGroupThatRestsBetweenBatchesNeverKeptUpWithThem(t *testing.T) {
	forEach(t, map[string]time.Duration{"short batches": 20 * time.Minute, "long batches": 2 * time.Hour}, func(w *world, batch time.Duration) {
		a := w.newApp("billing", "orders", 8, 2)
		a.speed = 25
		for range 4 {
			a.setInput(0)
			w.run(3 * batch)
			a.setInput(20)
			w.run(batch)
		}
		if len(w.told()) == 0 {
			w.fatalf("nobody was told")
		}
		for _, told := range w.told() {
			w.expectNeverSays(told.said(), "Reading fell", "used to keep up")
		}
	})
}

func TestMembersThatLeftAreNoCauseIfTheRestKeptUp(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(8)
		a.speed = 100
		a.resize(2)
		w.run(8 * time.Minute)
		a.shared = 40
		told := w.nextTold("billing")
		w.expectSays(told.Annotations["cause"]+told.said(), "consumer_slowdown", "used to keep up with 40/s", "only if they share no bottleneck")
	})
}

func TestMembersThatWereAddedInVainAreNotAskedForAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.newApp("billing", "orders", 24, 4)
		w.run(time.Hour)
		a.shared = 120
		w.run(25 * time.Minute)
		a.resize(8)
		w.run(10 * time.Minute)
		a.resize(2)
		for range 20 {
			w.run(time.Minute)
			w.expectSays(a.observed(), "Going from 4 to 8 members did not raise the rate")
			if needed := a.shown().MembersNeeded.Value; needed > 4 {
				w.fatalf("members_needed is %d", needed)
			}
		}
	})
}

func TestGroupsThatStopHoursApartInALullDidNotStopTogether(t *testing.T) {
	inWorld(t, func(w *world) {
		var apps []*app
		for i := range 3 {
			apps = append(apps, w.newApp(fmt.Sprint("group-", i), fmt.Sprint("topic-", i), 4, 2))
		}
		w.run(time.Hour)
		for _, a := range apps {
			a.setInput(0)
		}
		for _, a := range apps {
			w.run(time.Hour)
			a.Leave()
		}
		for _, a := range apps {
			a.setInput(10)
		}
		w.expectNeverSays(w.nextTold("group-0").said(), "together")
	})
}

func TestAGroupThatSticksAgainAfterASkipHasNotRecovered(t *testing.T) {
	inWorld(t, func(w *world) {
		stuck, flooded := w.newApp("mailer", "mail", 1, 1), w.newApp("billing", "orders", 1, 1)
		w.run(time.Hour)
		stuck.speed = 0
		w.run(time.Hour)
		read(stuck.Group, stuck.topic, 0, 1)
		w.run(2 * time.Minute)
		flooded.setInput(80)
		said := w.nextTold("billing").said()
		w.expectSays(said, "Input rose")
		w.expectNeverSays(said, "recovered")
	})
}

func TestAGroupThatIsSeenToReadNewPartitionsFromTheStartHasRecovered(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(4)
		a.growUnnoticed()
		w.nextTold("billing")
		a.Owner = nil
		w.runUntil("the resolve", 2*time.Hour, func() bool { return len(w.resolved()) > 0 })
		end := w.resolved()[0]
		w.expectSays(end.text()+end.Annotations["recovered"], wording.OnTimeAgain, "true")
	})
}

func TestATopicWithNoOwnerStaysLateWhileItsGroupIsStopped(t *testing.T) {
	inWorld(t, func(w *world) {
		a, refunds := w.billing(4), w.Topic("refunds", 2)
		a.Join(a.topic, refunds)
		a.Owner = func(topic string, partition int32) int32 {
			if topic == refunds.Name {
				return logs.NoOwner
			}
			return partition % 4
		}
		w.eachPoll(func() { refunds.Produce(0, 15) })
		w.nextTold("billing")
		a.Leave()
		w.run(4 * time.Minute)
		w.restart()
		w.run(4 * time.Minute)
		a.resize(4)
		a.Join(a.topic, refunds)
		w.run(20 * time.Minute)
		if len(w.resolved()) > 0 {
			w.fatalf("it was resolved: %s", w.resolved()[0].text())
		}
		w.expectSays(wording.Cause(w.report.Group("billing").Topic("refunds")), "the first since 01:00 UTC")
	})
}

func TestAChangeOfTheCleanupPolicyIsNoChangeOfRetention(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(4)
		a.topic.Retention = logs.Retention{Known: true, Compacted: true}
		a.speed = 0
		w.expectNeverSays(w.nextTold("billing").said(), "retention.ms")
	})
}

func TestMembersThatKeepUpOnAnotherTopicAreNotSaidToHaveStopped(t *testing.T) {
	inWorld(t, func(w *world) {
		a, refunds := w.billing(4), w.Topic("refunds", 4)
		a.Join(a.topic, refunds)
		w.traffic(refunds, 600)
		w.keepUp(a.Group, refunds)
		w.run(time.Hour)
		a.speed = 0
		w.expectSays(w.nextTold("billing").said(), "None of its 4 members has made progress on this topic since")
	})
}
