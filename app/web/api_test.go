package web

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lagwatch/alert/notify"
	"lagwatch/internal/setting"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func TestListsFilterAndSort(t *testing.T) {
	r, _ := shop(t)
	r.await("/api/v1/alerts?group=warehouse", "DataLost")
	for _, test := range []struct{ target, fields, want string }{
		{"groups", "group status", "warehouse losing_data, analytics ok, checkout ok, ancient losing_data"},
		{"groups?sort=name", "group", "analytics, ancient, checkout, warehouse"},
		{"groups?sort=lag", "group lag", "analytics 13853346, warehouse 460, ancient 49, checkout 0"},
		{"groups?status=attention", "group lost backlog worst_topic", "warehouse 60 400 orders"},
		{"groups?status=+Losing_Data", "group", "warehouse"},
		{"groups?status=dormant", "group dormant", "ancient true"},
		{"groups?q=+WARE", "group", "warehouse"},
		{"groups?q=refund&sort=name", "group", "ancient, checkout"},
		{"groups?topic=Refunds&sort=name", "group", "ancient, checkout"},
		{"groups?group=check", "group", ""},
		{"groups?group=", "group", ""},
		{"groups/topics?group=checkout", "topic lag consumed", "Refunds 0 1, orders 0 1"},
		{"groups/topics?topic=orders", "group lost_total", "analytics 0, checkout 0, warehouse 60"},
		{"groups/partitions?group=analytics", "partition log_start_offset committed_offset log_end_offset lag", "0 100 500 500 0, 1 0 28696375242 28710228588 13853346"},
		{"topics", "topic partitions groups retention_seconds retention_bytes", "Refunds 1 2 604800 <nil>, orders 2 3 604800 <nil>"},
		{"topics?sort=size&limit=1", "topic", "orders"},
		{"topics?q=REF", "topic", "Refunds"},
		{"topics/partitions?offset=1&limit=1", "topic partition log_start_offset", "orders 0 100"},
		{"alerts?group=warehouse&state=firing&q=lost", "name severity topic", "DataLost critical orders"},
		{"alerts?group=checkout", "name", ""},
		{"events?group=warehouse", "kind records partitions summary", "loss 60 [0] Up to 60 records deleted before being read. Offsets, at most: 40 to 99 lost on partition 0."},
		{"events?kind=rewind", "kind", ""},
	} {
		if got := r.list(test.target).fields(strings.Fields(test.fields)...); got != test.want {
			t.Errorf("%s gives %q, want %q", test.target, got, test.want)
		}
	}
}

func TestWhatCouldNotBeReadIsNull(t *testing.T) {
	r, c := shop(t)
	c.Topics["orders"].Partitions[1].Unread = true
	r.poll(c)
	for target, want := range map[string]string{
		"groups?group=checkout":            "<nil>",
		"groups/topics?group=checkout":     "0, <nil>",
		"groups/partitions?group=checkout": "0, 0, <nil>",
	} {
		if got := r.list(target).fields("lag"); got != want {
			t.Errorf("%s has the lags %q, want %q", target, got, want)
		}
	}
}

func TestEveryListSaysWhetherItIsFresh(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 0)
	r.expect("/api/v1/groups", http.StatusOK, `"items":[]`, `"polled_at":null`, `"stale":true`)
	r.poll(c)
	r.expect("/api/v1/alerts", http.StatusOK, `"items":[]`, `"stale":false`, `"error":null`)
	c.Down = errors.New("connection refused")
	r.poll(c)
	r.expect("/api/v1/topics", http.StatusOK, `"items":[]`, `"stale":true`, `"error":"connection refused"`)
}

func TestWindowsOfAListAddUpToTheWhole(t *testing.T) {
	r, c := shop(t)
	for i := range 20 {
		c.Group(fmt.Sprint("late-", i)).Join(c.Topics["orders"]).Commit(c.Topics["orders"], 0, 1)
	}
	for range 4 {
		r.poll(c)
	}
	r.await("/api/v1/alerts?group=late-19", "DataLost")
	rapid.Check(t, func(t *rapid.T) {
		target := rapid.SampledFrom([]string{"groups", "groups/topics", "groups/partitions", "groups/members", "topics", "topics/partitions", "alerts", "events"}).Draw(t, "list")
		limit := rapid.IntRange(1, 9).Draw(t, "limit")
		whole, joined := r.list(target), list{}
		for offset := 0; offset <= whole.Total; offset += limit {
			part := r.list(fmt.Sprintf("%s?offset=%d&limit=%d", target, offset, limit))
			if part.Total != len(whole.Items) {
				t.Fatalf("the total at offset %d is %d, want %d", offset, part.Total, len(whole.Items))
			}
			joined.Items = append(joined.Items, part.Items...)
		}
		if got, want := fmt.Sprint(joined.Items), fmt.Sprint(whole.Items); got != want {
			t.Fatalf("the windows give\n%s\nwant\n%s", got, want)
		}
	})
}

func TestBadRequestsAreToldTheCause(t *testing.T) {
	r, _ := shop(t)
	for target, cause := range map[string]string{
		"groups?groups=a":                    `no parameter \"groups\"; it takes group,`,
		"groups?group=a&group=b":             "group is given more than once",
		"groups?group=100%":                  "percent-encode",
		"groups?status=fine":                 "must be one of all, attention, losing_data",
		"groups?limit=2001":                  "from 1 to 2000",
		"groups?offset=-1":                   "offset is",
		"groups?offset=99999999999999999999": "offset is",
		"topics?sort=lag":                    "must be one of name, size, partitions",
		"alerts?state=resolved":              "must be one of all, firing, pending",
		"events?kind=x":                      "must be one of all, loss",
	} {
		r.expect("/api/v1/"+target, http.StatusBadRequest, `{"error":`, cause)
	}
	r.expect("/api/v1/groups?cluster=staging", http.StatusNotFound, `no cluster is named \"staging\"`)
	r.expect("/api/v1/groups/checkout", http.StatusNotFound, "?group=NAME")
}

func TestEveryFieldIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/api.md")
	must(t, err)
	r, _ := shop(t, notify.Receiver{Name: "ops", Webhook: &notify.Webhook{URL: setting.InlineSecret(answering(t, http.StatusOK, nil))}})
	r.await("/api/v1/alerts", `"delivery":"sent"`)
	_, fields, _ := strings.Cut(string(manual), "## Fields")
	for _, name := range []string{"groups", "groups/topics", "groups/partitions", "groups/members", "topics", "topics/partitions", "alerts", "events", "receivers"} {
		_, row, _ := strings.Cut(fields, "\n| `"+name+"` |")
		row, _, _ = strings.Cut(row, "\n")
		for field := range r.list(name).Items[0] {
			if !strings.Contains(row, "`"+field+"`") {
				t.Errorf("docs/api.md lacks the field %s of %s", field, name)
			}
		}
	}
}

func TestPartitionWhoseReplicasAreUnknownIsNotCalledInSync(t *testing.T) {
	r := newRig(t, nil, "prod")
	r.Publish(&health.Report{Cluster: "prod", Report: &logs.Report{Time: time.Now(), Topics: []logs.Topic{{Name: "orders", Partitions: []logs.Log{{Leader: logs.NoLeader}}}}}})
	r.expect("/api/v1/topics/partitions", http.StatusOK, `"leader_is_preferred":null,"under_replicated":null`)
	if page := r.expect("/topic?name=orders", http.StatusOK); strings.Contains(page, "Under-replicated") {
		t.Errorf("the page calls it under-replicated: %s", page)
	}
}
