package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// audited is the group billing on orders, whose two partitions get 10 and 40 records of 100 bytes a second.
type audited struct {
	*lagtest.Cluster
	orders  *lagtest.Topic
	billing *lagtest.Group
	input   [2]int64
	speed   int64 // on each partition
	load    float64
}

func (a *audited) run(d time.Duration) {
	a.Run(d, func() {
		for p, rate := range a.input {
			a.orders.Produce(p, 15*rate)
			a.billing.Commit(a.orders, p, min(a.orders.Partitions[p].End, a.billing.Committed(a.orders, p)+15*a.speed))
		}
	})
}

func (a *audited) limit(keep time.Duration, bytes int64) {
	a.orders.Retention = logs.Retention{Known: true, Time: logs.Maybe[time.Duration]{Value: keep, Known: keep > 0}, Bytes: logs.Maybe[int64]{Value: bytes, Known: bytes > 0}}
}

func TestWhatAnAuditOfSixHoursFinds(t *testing.T) {
	const fourHoursOfInput = 4 * 3600 * 40 * lagtest.RecordBytes
	for name, c := range map[string]struct {
		script       func(*audited)
		want, reason string
	}{
		"a week":           {func(a *audited) { a.run(time.Minute) }, "survives 7d time", "keeps a record for 7d"},
		"a short time":     {func(a *audited) { a.limit(time.Hour, 0); a.run(time.Minute) }, "would_lose 1h time", ""},
		"already behind":   {func(a *audited) { a.limit(8*time.Hour, 0); a.speed = 0; a.run(3 * time.Hour) }, "would_lose 5h time", "has used 3h of that"},
		"a size":           {func(a *audited) { a.limit(week, fourHoursOfInput); a.run(time.Hour) }, "would_lose 4h size", "Partition 1 would fill"},
		"a size, at load":  {func(a *audited) { a.limit(0, 3*fourHoursOfInput); a.load = 4; a.run(time.Hour) }, "would_lose 3h size", ""},
		"a size, and late": {func(a *audited) { a.limit(0, fourHoursOfInput); a.speed = 0; a.run(time.Hour) }, "would_lose 3h size", ""},
		"one look":         {func(a *audited) { a.limit(week, fourHoursOfInput) }, "unknown", "one look shows no rate of input. It could stop for at most 7d"},
		"one look, short":  {func(a *audited) { a.limit(time.Hour, fourHoursOfInput) }, "would_lose", "at most 1h"},
		"no size":          {func(a *audited) { a.limit(0, 1e9); a.orders.Partitions[1].Unsized = true; a.run(time.Minute) }, "unknown", "size of its records"},
		"no input yet":     {func(a *audited) { a.limit(0, 1e9); a.input = [2]int64{}; a.run(time.Minute) }, "unknown", "next to nothing has arrived"},
		"no input at all":  {func(a *audited) { a.limit(0, 1e9); a.input = [2]int64{}; a.run(2 * time.Hour) }, "survives none", "Only a size limit"},
		"no limit":         {func(a *audited) { a.limit(0, 0) }, "survives none", "No limit"},
		"no rights":        {func(a *audited) { a.orders.Retention = logs.Retention{} }, "unknown", "DescribeConfigs"},
		"a silent leader":  {func(a *audited) { a.orders.Partitions[0].Unread = true }, "unknown", "could not be read"},
		"no commit":        {func(a *audited) { a.billing.DropCommits(a.orders) }, "unknown", "no commit"},
		"a topic with no commit": {func(a *audited) {
			a.billing.CatchUp(a.Topic("refunds", 1)).DropCommits(a.orders)
		}, "unknown", "no commit"},
		"a partition with no commit": {func(a *audited) { a.orders.Grow(3); a.orders.Produce(2, 5); a.billing.Join(a.orders) }, "unknown", "no commit"},
		"between hourly batches": {func(a *audited) {
			a.limit(0, 2*60_000*lagtest.RecordBytes)
			a.input, a.speed = [2]int64{}, 1e6
			for range 6 {
				a.run(5 * time.Minute)
				a.orders.Produce(0, 60_000)
				a.run(55 * time.Minute)
			}
		}, "would_lose 2h size", ""},
		"an undated backlog": {func(a *audited) {
			a.ProbeBudget = 0
			a.orders.Produce(0, 5)
		}, "unknown", "not been dated"},
		"losing now": {func(a *audited) {
			a.speed = 0
			a.run(time.Hour)
			a.orders.DeleteBefore(1, 500)
		}, "would_lose 0s time", "on partition 1 have been deleted"},
		"a known speed":         {func(a *audited) { a.speed = 35; a.run(time.Hour) }, "survives 6d23h time needs 2", ""},
		"too much for a member": {func(a *audited) { a.speed, a.load = 30, 3; a.run(time.Hour) }, "survives 6d23h time", "one partition alone"},
	} {
		t.Run(name, func(t *testing.T) {
			a := &audited{Cluster: lagtest.New(), input: [2]int64{10, 40}, speed: 1000, load: 1}
			a.orders = a.Topic("orders", 2)
			a.billing = a.Group("billing").Join(a.orders).CatchUp(a.orders)
			c.script(a)
			a.Advance(time.Millisecond)
			f := Audit(a.PollNow(), Scenario{Outage: 6 * time.Hour, Load: a.load}, "")[0]
			got := []string{string(f.Verdict)}
			if f.Survives.Known {
				got = append(got, text.Span(f.Survives.Value.Round(10*time.Minute)))
			}
			if got = append(got, f.Limit.Value); f.MembersNeeded.Known {
				got = append(got, fmt.Sprint("needs ", f.MembersNeeded.Value))
			}
			if got := strings.TrimSpace(strings.Join(got, " ")); got != c.want || !strings.Contains(f.Reason, c.reason) {
				t.Errorf("it found %q: %s\nwant %q: %s", got, f.Reason, c.want, c.reason)
			}
		})
	}
}

const week = 7 * 24 * time.Hour

func TestUnusedGroupsAndTopicsComeWithTheirEvidence(t *testing.T) {
	c := lagtest.New()
	orders, idle := c.Topic("orders", 1), c.Topic("idle", 1)
	c.Topic("__transaction_state", 1)
	c.Topic("clicks", 1)
	orders.ProduceAt(0, 10, c.Now.Add(-72*time.Hour))
	c.Group("old").Commit(orders, 0, 0)
	c.Group("retired").Join(idle).CatchUp(idle)
	c.Run(time.Hour)
	c.Groups["retired"].Leave()
	report := c.Run(25 * time.Hour)

	findings := Audit(report, Scenario{Outage: time.Hour, Load: 1}, "")
	SortFindings(findings)
	result := NewAuditResult(Scenario{}, findings)
	var got []string
	for _, f := range append(result.Dead, result.Unread...) {
		got = append(got, fmt.Sprint(f.Group.Value, f.Topic.Value, " ", text.Span(f.Watched.Value.Round(time.Hour)), ": ", f.Reason))
	}
	want := "old 1d2h: It has not been seen to run, and was 3d behind at first sight.\n" +
		"retired 1d1h: It has had no member, and no commit has moved, in 1d1h of watching.\n" +
		"clicks 1d2h: No group that lagwatch can see has a commit or a partition on it. Readers that do not commit are invisible. Its input is 0/s."
	if got := strings.Join(got, "\n"); got != want || len(result.Survivals) != 2 {
		t.Errorf("it found\n%s\nand %v", got, result.Survivals)
	}

	c.Groups["old"].Unlisted = true
	if result := NewAuditResult(Scenario{}, Audit(c.Poll(), Scenario{Outage: time.Hour, Load: 1}, "")); result.Passes() || len(result.Unread) > 0 {
		t.Errorf("with a broker that does not list its groups, it found %+v", result)
	}
}

func TestAnAuditThatMaySeeNoGroupDoesNotPass(t *testing.T) {
	c := lagtest.New()
	c.Group("billing").Join(c.Topic("orders", 1))
	c.GroupsHidden = true
	result := NewAuditResult(Scenario{}, Audit(c.Run(time.Hour), Scenario{Outage: time.Hour, Load: 1}, ""))
	if want := "Some groups could not be read, so it is not known whether they could lose data."; result.Passes() || len(result.Unread) > 0 || result.Summary() != want {
		t.Errorf("it says %q of %+v", result.Summary(), result)
	}
}
