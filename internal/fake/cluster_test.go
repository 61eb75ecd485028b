package fake

import (
	"testing"
	"time"
)

func TestStepsReachTheBrokers(t *testing.T) {
	c := Start(func(err error) { t.Error(err) })
	t.Cleanup(c.Close)
	c.CreateTopic("orders", 2, "retention.ms=60000")
	c.Produce("orders", 0, 10)
	c.Advance("orders", 1, 5_000_000_000)
	c.Purge("orders", 1, 5_000_000_000)
	c.Commit("batch", "orders", -1, 7)
	member := c.Join("live", []string{"orders"})
	member.Consume(4, time.Minute)
	member.Commit("orders", -1, 9)
	member.Leave()

	if log := c.Fake.PartitionInfo("orders", 1); log.LogStartOffset != 5_000_000_000 || log.HighWatermark != 5_000_000_000 {
		t.Errorf("partition 1 is %+v", log)
	}
	commits := c.Admin.FetchManyOffsets(t.Context(), "batch", "live")
	for _, want := range []struct {
		group     string
		partition int32
		offset    int64
	}{{"batch", 1, 7}, {"live", 0, 4}, {"live", 1, 9}} {
		if got, _ := commits[want.group].Fetched.Lookup("orders", want.partition); got.At != want.offset {
			t.Errorf("got offset %d, want %+v", got.At, want)
		}
	}
}
