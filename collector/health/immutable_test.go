package health_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// TestNoLaterPollChangesAReport also shows that no order of odd events panics.
func TestNoLaterPollChangesAReport(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := lagtest.New()
		c.Topic("orders", 2)
		last := c.Poll()
		for range 300 {
			before := dump(t, last)
			for range 3 {
				disturb(c, random)
			}
			next := c.Poll()
			if after := dump(t, last); after != before {
				t.Fatalf("seed %d: the report\n%s\nbecame\n%s", seed, before, after)
			}
			last = next
		}
	}
}

func disturb(c *lagtest.Cluster, random *rand.Rand) {
	topic, group := c.Topics["orders"], c.Group("billing")
	p, often := random.IntN(len(topic.Partitions)), func() bool { return random.IntN(4) > 0 }
	log := topic.Partitions[p]
	events := []func(){
		func() { topic.Produce(p, random.Int64N(50)) },
		func() { topic.Produce(p, 1) },
		func() { group.Commit(topic, p, random.Int64N(log.End+3)) },
		func() { topic.DeleteBefore(p, random.Int64N(log.End+1)) },
		func() { log.End = log.Start + random.Int64N(log.End-log.Start+1) },
		func() { topic.Grow(min(5, len(topic.Partitions)+1)) },
		func() { c.Topic("orders", 1+random.IntN(3)).Retention.Time.Value = time.Minute },
		func() { topic.Retention.Bytes = logs.Maybe[int64]{Value: 2000, Known: often()} },
		func() { group.Join(topic).Rebalancing = !often() },
		func() { group.Join(c.Topic("other", 1)) },
		func() { group.Leave() },
		func() { group.DropCommits(topic) },
		func() { group.Protocol = []logs.Protocol{logs.Classic, logs.Consumer, logs.Share}[random.IntN(3)] },
		func() { log.Unread, log.Unsized, group.Unread = !often(), !often(), !often() },
		func() { c.Down = map[bool]error{false: errors.New("down")}[often()] },
		func() { c.ProbeBudget = random.IntN(4) },
		c.Restart,
	}
	events[random.IntN(len(events))]()
}

// dump writes all that a reader can reach from a report.
func dump(t *testing.T, report *health.Report) string {
	stored, err := json.Marshal([]any{report.Topics, report.Events, report.Memory.Topics, report.Memory})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	out.Write(stored)
	for _, group := range report.Groups {
		for i := range group.Topics {
			c := &group.Topics[i]
			fmt.Fprintln(&out, c.Status, c.Lag, *c.Losses, c.Verdicts, c.Diagnosis, wording.Evidence(c))
			for p := range c.Positions() {
				fmt.Fprintln(&out, p, p.Owner, p.Log)
			}
		}
	}
	return out.String()
}
