package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lag"
	"lagwatch/collector/lag/lagtest"
)

// poisoned has the group billing, which has stood on partition 3 of orders for a
// quarter of an hour, and the group audit, which is fine. Each partition gets 10 records a second.
func poisoned(tb testing.TB, partitions, members int) (rig, *lagtest.Cluster) {
	r, c := newRig(tb, nil, "prod"), newCluster("prod", 20*time.Minute)
	orders, billing, audit := c.Topic("orders", partitions), c.Group("billing"), c.Group("audit")
	for i := range members {
		billing.Members = append(billing.Members, lag.Member{ID: fmt.Sprint("id-", i), ClientID: fmt.Sprint("biller-", i), Host: fmt.Sprint("/10.0.0.", i)})
	}
	billing.Join(orders)
	audit.Join(orders)
	step := func() {
		for p := range partitions {
			orders.Produce(p, 150)
		}
		billing.CatchUp(orders)
		audit.CatchUp(orders)
	}
	c.Run(5*time.Minute, step)
	stuck := func() { step(); billing.Commit(orders, 3, 3000) }
	c.Run(15*time.Minute-c.Options.PollInterval, stuck)
	stuck()
	r.poll(c)
	return r, c
}

func TestListsSayWhyAGroupIsLate(t *testing.T) {
	r, _ := poisoned(t, 4, 5)
	for _, test := range []struct{ target, fields, want string }{
		{"groups", "group cause members_needed", "billing stuck_partition 5, audit <nil> <nil>"},
		{"groups/topics?group=audit", "cause diagnosis advice commands late_since", "<nil> <nil> <nil> <nil> <nil>"},
		{"groups/partitions?group=billing&offset=2", "late produce_rate consume_rate", "false 10 10, true 10 0"},
		{"groups/partitions?group=billing&limit=1", "stuck_seconds", "<nil>"},
		{"groups/members?group=billing&offset=2", "client_id host partitions late_partitions lag consume_rate",
			"biller-2 /10.0.0.2 1 0 0 10, biller-3 /10.0.0.3 1 1 9000 0, biller-4 /10.0.0.4 0 0 0 0"},
		{"groups/members?topic=refunds", "member_id", ""},
	} {
		if got := r.list(test.target).fields(strings.Fields(test.fields)...); got != test.want {
			t.Errorf("%s gives %q, want %q", test.target, got, test.want)
		}
	}
	for _, target := range []string{"groups", "groups/topics"} {
		r.expect("/api/v1/"+target+"?group=billing", 200, `"diagnosis":"Partition 3 has been stuck at offset 3,000`, "`biller-3`", `"late_since":"2`,
			"kafka-console-consumer.sh --bootstrap-server kafka-0:9092 --topic orders --partition 3 --offset 3000")
	}
	r.expect("/api/v1/groups/partitions?group=billing&offset=3", 200, `"stuck_seconds":8`)
}

func TestFiguresOfMembersAreNullWhenTheyCannotBeTold(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*lagtest.Cluster)
		want   string
	}{
		"a partition is not read": {func(c *lagtest.Cluster) { c.Topics["orders"].Partitions[0].Unread = true }, "2 <nil>, 2 9000"},
		"it rebalances":           {func(c *lagtest.Cluster) { c.Groups["billing"].Rebalancing = true }, "<nil> <nil>, <nil> <nil>"},
		"it is a share group":     {func(c *lagtest.Cluster) { c.Groups["billing"].Protocol = lag.Share }, "<nil> <nil>, <nil> <nil>"},
	} {
		r, c := poisoned(t, 4, 2)
		test.change(c)
		r.poll(c)
		if got := r.list("groups/members?group=billing").fields("partitions", "lag"); got != test.want {
			t.Errorf("when %s, the members have %q, want %q", name, got, test.want)
		}
	}
}

func TestPartitionThatWasNotReadIsNeitherLateNorOnTime(t *testing.T) {
	r, c := poisoned(t, 4, 2)
	c.Topics["orders"].Partitions[0].Unread = true
	r.poll(c)
	if got := r.list("groups/partitions?group=audit&limit=2").fields("late"); got != "<nil>, false" {
		t.Errorf("late is %q", got)
	}
}
