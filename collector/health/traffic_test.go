package health_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

func followOrders(c *lagtest.Cluster) {
	c.Judge().Logs().FollowTopics(func(topic string) bool { return topic == "orders" })
}

func TestIdleAtAColdStart(t *testing.T) {
	const watched = 45 * time.Second
	for name, test := range map[string]struct {
		then    func(*lagtest.Cluster, *lagtest.Topic)
		idle    time.Duration
		atLeast bool
	}{
		"a partition that never had a record": {func(*lagtest.Cluster, *lagtest.Topic) {}, time.Hour + watched, false},
		"an older record on another":          {func(c *lagtest.Cluster, o *lagtest.Topic) { o.ProduceAt(1, 1, c.Now.Add(-day)) }, time.Hour + watched, false},
		"timestamps out of order":             {func(c *lagtest.Cluster, o *lagtest.Topic) { o.ProduceAt(0, 5, c.Now.Add(-day)) }, time.Hour + watched, false},
		"an emptied log":                      {func(_ *lagtest.Cluster, o *lagtest.Topic) { o.DeleteBefore(0, 10) }, watched, true},
		"a future timestamp":                  {func(c *lagtest.Cluster, o *lagtest.Topic) { o.ProduceAt(0, 1, c.Now.Add(day)) }, watched, true},
		"no timestamps":                       {func(_ *lagtest.Cluster, o *lagtest.Topic) { o.ProduceAt(1, 1, time.Time{}) }, watched, true},
		"no probes":                           {func(c *lagtest.Cluster, _ *lagtest.Topic) { c.ProbeBudget = 0 }, watched, true},
		"no record ever":                      {func(c *lagtest.Cluster, _ *lagtest.Topic) { c.Topic("orders", 2) }, watched, true},
		"a partition that cannot be read":     {func(_ *lagtest.Cluster, o *lagtest.Topic) { o.Partitions[1].Unread = true }, 0, true},
	} {
		c := lagtest.New()
		orders := c.Topic("orders", 2)
		orders.Produce(0, 10)
		c.Advance(time.Hour)
		test.then(c, orders)
		followOrders(c)
		c.PollNow()
		if got := c.Run(watched).TrafficOf("orders").Idle; got.Value != test.idle || got.Partial != test.atLeast {
			t.Errorf("%s: idle is %+v, want %v", name, got, test.idle)
		}
	}
}

func TestOnlyQuietFollowedTopicsAreProbedAndOnlyOnce(t *testing.T) {
	c := lagtest.New()
	c.Topic("orders", 1).Produce(0, 1)
	c.Topic("other", 1).Produce(0, 1)
	busy := c.Topic("busy", 1)
	c.Judge().Logs().FollowTopics(func(topic string) bool { return topic != "other" })
	if report := c.Run(time.Hour, func() { busy.Produce(0, 1) }); c.Probes != 1 || len(report.Traffic) != 2 {
		t.Errorf("%d probes, and the traffic of %d topics", c.Probes, len(report.Traffic))
	}
}

func TestIdleIsFoundWhereLatestStampGivesTheFirstRecord(t *testing.T) {
	c := lagtest.New()
	orders := c.Topic("orders", 1)
	for range 48 {
		orders.Produce(0, 10)
		c.Advance(time.Hour)
	}
	c.BeforeKafka3 = true
	followOrders(c)
	c.PollNow()
	if got := c.Poll().TrafficOf("orders").Idle; got.Partial || (got.Value-time.Hour).Abs() > 30*time.Second || c.Probes > 20 {
		t.Errorf("idle is %+v after %d probes", got, c.Probes)
	}
}

func TestIdleIsTrueOrALowerBoundThroughOutagesAndRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := lagtest.New()
		orders, last := c.Topic("orders", 3), c.Now
		orders.Produce(0, 1)
		followOrders(c)
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 9), 1, 60).Draw(t, "steps") {
			switch c.Down = nil; step {
			case 0, 1, 2:
				orders.Produce(step, 3)
				last = c.Now
			case 3:
				c.Down = errors.New("down")
			case 4:
				c.Restart()
				followOrders(c)
			case 5:
				orders.DeleteBefore(0, orders.Partitions[0].End)
			}
			c.Advance(time.Duration(rapid.SampledFrom([]int{0, 0, 0, 3600}).Draw(t, "pause")) * time.Second)
			traffic := c.Poll().TrafficOf("orders")
			if traffic == nil {
				continue
			}
			if truth := c.Now.Sub(last); traffic.Idle.Value > truth || !traffic.Idle.Partial && truth-traffic.Idle.Value > 2*c.Options.PollInterval {
				t.Fatalf("idle is %+v, and in truth %v", traffic.Idle, truth)
			}
		}
	})
}

func TestOneShardFollowsATopic(t *testing.T) {
	following := 0
	for index := range 3 {
		c := lagtest.New()
		c.Options.Shard = logs.Shard{Index: index, Count: 3}
		c.Topic("orders", 1)
		followOrders(c)
		for _, traffic := range c.Run(time.Minute).Traffic {
			if following++; traffic.Groups.Any {
				t.Errorf("a shard counts %+v groups", traffic.Groups)
			}
		}
	}
	if following != 1 {
		t.Errorf("%d shards follow it", following)
	}
}

func BenchmarkFollowedTopics(b *testing.B) {
	for _, followed := range []bool{false, true} {
		b.Run(fmt.Sprint(followed), func(b *testing.B) {
			c := lagtest.New()
			for i := range 10_000 {
				c.Topic(fmt.Sprint("topic-", i), 6).Produce(0, 1)
			}
			c.Judge().Logs().FollowTopics(func(string) bool { return followed })
			c.Run(time.Minute)
			for b.Loop() {
				c.Poll()
			}
		})
	}
}

func TestATopicRecreatedWithFewerPartitionsCanBeIdle(t *testing.T) {
	c := lagtest.New()
	c.Judge().Logs().FollowTopics(func(string) bool { return true })
	c.Topic("orders", 4).Produce(0, 5)
	c.Run(time.Minute)
	orders := c.Topic("orders", 2)
	c.Poll()
	orders.Produce(0, 5)
	wantNear(t, "the idle time", c.Run(time.Hour).TrafficOf("orders").Idle.Whole(), time.Hour, time.Minute)
}
