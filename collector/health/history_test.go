package health_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"lagwatch/collector/lagtest"
)

func TestHistoryIsBoundedAndGoesWhenNoGroupNeedsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := lagtest.New()
		topic := c.Topic("orders", 1)
		group := c.Group("billing").Join(topic).CatchUp(topic)
		for range 3 {
			in, out := rapid.Int64Range(0, 100).Draw(t, "in"), rapid.Int64Range(0, 100).Draw(t, "out")
			c.Run(time.Duration(rapid.IntRange(1, 200).Draw(t, "minutes"))*time.Minute, func() {
				topic.Produce(0, in)
				group.Commit(topic, 0, min(topic.Partitions[0].End, group.Committed(topic, 0)+out))
				if arrivals, points := c.Judge().Logs().Held(); arrivals > 400 || points > 30 {
					t.Fatalf("%d arrivals and %d points", arrivals, points)
				}
			})
		}
		group.CatchUp(topic)
		c.Poll()
		if arrivals, points := c.Judge().Logs().Held(); arrivals+points > 0 {
			t.Fatalf("a group that is caught up holds %d arrivals and %d points", arrivals, points)
		}
	})
}

func TestManyStalledPartitionsShareOneBudget(t *testing.T) {
	t.Parallel()
	c := lagtest.New()
	topic := c.Topic("orders", 8000)
	c.Group("billing").Join(topic).CatchUp(topic)
	c.Poll()
	report := c.Run(time.Hour, func() {
		for _, log := range topic.Partitions {
			log.End += 10
		}
	})
	if arrivals, _ := c.Judge().Logs().Held(); arrivals > 550_000 {
		t.Errorf("%d arrivals", arrivals)
	}
	wantNear(t, "age", report.Groups[0].Topics[0].Age.Whole(), time.Hour, 15*time.Second)
}
