package web

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// poisoned has the group billing, which has stood on partition 3 of orders for a
// quarter of an hour, and the group audit, which is fine. Each partition gets 10 records a second.
func poisoned(tb testing.TB, partitions, members int) (rig, *lagtest.Cluster) {
	r, c := newRig(tb, nil, "prod"), newCluster("prod", 20*time.Minute)
	orders, billing, audit := c.Topic("orders", partitions), c.Group("billing"), c.Group("audit")
	for i := range members {
		billing.Members = append(billing.Members, logs.Member{ID: fmt.Sprint("id-", i), ClientID: fmt.Sprint("biller-", i), Host: fmt.Sprint("/10.0.0.", i)})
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
		r.expect("/api/v1/"+target+"?group=billing", 200, `"diagnosis":"Partition 3 has been stuck at or after offset 3,000`, "`biller-3`", `"late_since":"2`,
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
		"it is a share group":     {func(c *lagtest.Cluster) { c.Groups["billing"].Protocol = logs.Share }, "<nil> <nil>, <nil> <nil>"},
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

func TestPagesLeadWithTheCause(t *testing.T) {
	r, _ := poisoned(t, 200, 10)
	r.expect("/", 200, "<b>Stuck partition.</b> Partition 3 has been stuck at or after offset 3,000")
	page := r.expect("/group?name=billing", 200, `href="./runbook#stuck_partition"`, "<strong>Next:</strong>", `<code class="name">biller-3</code>`,
		"--partition 3 --offset 3000", defaultAllowance, "<dt>Members needed</dt><dd>10<", ">Stuck 15m", "1 late</span> of 20")
	for pattern, want := range map[string]string{
		`data-label="Partition">(\d+)`: "3", `(?s)id="members".*?title="([^"]*)"`: "id-3", `(?s)id="owners".*?title="([^"]*)"`: "id-3 on /10.0.0.3",
	} {
		if got := matches(pattern, page)[0]; got != want {
			t.Errorf("%s first finds %q, want %q", pattern, got, want)
		}
	}
	if page := r.expect("/group?name=audit", 200, "On time"); strings.Contains(page, `id="cause"`) {
		t.Errorf("a group that is on time has a cause:\n%s", page)
	}
}

func TestPictureIsBoundedAndNeverHidesAStuckPartition(t *testing.T) {
	for _, size := range []struct{ partitions, members int }{{4, 2}, {200, 10}, {601, 1}, {20_000, 7}, {20_000, 5000}} {
		r, _ := poisoned(t, size.partitions, size.members)
		page := r.expect("/group?name=billing", 200)
		if got := matches(`<i class="fault"[^>]*>(\d+)`, page); !slices.Equal(got, []string{"3"}) {
			t.Errorf("%+v: %v stand out, want 3", size, got)
		}
		squares := strings.Count(page, "<i ")
		shown := squares
		for _, more := range matches(`\(and (\d+) more\)`, page) {
			n, err := strconv.Atoi(more)
			must(t, err)
			shown += n
		}
		if shown != size.partitions || squares > maxSquares+maxOwners || len(page) > 128<<10 {
			t.Errorf("%+v: %d squares show %d partitions, in a page of %d bytes", size, squares, shown, len(page))
		}
	}
}

func TestStuckPartitionComesBeforeOthersThatAreFurtherBehind(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 0)
	orders := c.Topic("orders", 6)
	billing := c.Group("billing").Join(orders).CatchUp(orders)
	read := func(skip int) func() {
		return func() {
			for p := range orders.Partitions {
				orders.Produce(p, 100)
				switch {
				case p != 4:
					billing.Commit(orders, p, billing.Committed(orders, p)+50)
				case p != skip:
					billing.Commit(orders, p, orders.Partitions[p].End)
				}
			}
		}
	}
	c.Run(time.Hour, read(-1))
	r.Publish(c.Run(12*time.Minute, read(4)))
	page := r.expect("/group?name=billing", 200)
	if got, want := matches(`<i class="([^"]*)"`, page), []string{"late", "late", "late", "late", "fault", "late"}; !slices.Equal(got, want) {
		t.Errorf("the squares are %q, want %q", got, want)
	}
	if first := matches(`data-label="Partition">(\d+)`, page)[0]; first != "4" {
		t.Errorf("partition %s comes first, want 4", first)
	}
}

func TestNameInACauseStaysText(t *testing.T) {
	r, c := poisoned(t, 4, 2)
	c.Groups["billing"].Members[1].ClientID = "`<script>\x1b`"
	r.poll(c)
	for _, target := range []string{"/", "/group?name=billing"} {
		if page := r.expect(target, 200, `<code class="name">\x60&lt;script&gt;\x1b\x60</code>`); strings.Count(page, "<script") != 1 {
			t.Errorf("%s has the name as markup:\n%s", target, page)
		}
	}
}
