package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

const burrowProd = "/v3/kafka/prod"

// burrowCluster has a group with commits on two of a topic's three partitions.
func burrowCluster(t *testing.T) (rig, *lagtest.Cluster) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 0)
	orders := c.Topic("orders", 3)
	orders.Produce(0, 100)
	orders.Produce(2, 50)
	c.Topic("unread", 1)
	c.Group("billing").Join(orders).Commit(orders, 0, 90).Commit(orders, 2, 20).Members = []logs.Member{{ID: "m", ClientID: "app", Host: "/10.0.0.1"}}
	r.poll(c)
	return r, c
}

func TestBurrowShapes(t *testing.T) {
	r, c := burrowCluster(t)
	host, err := os.Hostname()
	must(t, err)
	const owner = `"owner": "/10.0.0.1", "client_id": "app"`
	commit := func(offset, lag int) string {
		return fmt.Sprintf(`{"offset": %d, "timestamp": %[2]d, "observedAt": %[2]d, "lag": %d}`, offset, c.Now.UnixMilli(), lag)
	}
	partition := func(number, offset, lag int) string {
		return fmt.Sprintf(`{"topic": "orders", "partition": %d, %s, "status": "OK", "start": %[3]s, "end": %[3]s, "current_lag": %d, "complete": 1}`,
			number, owner, commit(offset, lag), lag)
	}
	status := func(partitions ...string) string {
		return `"error": false, "message": "consumer status returned", "status": {"cluster": "prod", "group": "billing", "status": "OK", "complete": 0.6666667,
			"partition_count": 3, "totallag": 40, "maxlag": ` + partition(2, 20, 30) + `, "partitions": [` + strings.Join(partitions, ",") + `]}`
	}
	notFound := func(cluster, group string) string {
		return fmt.Sprintf(`"error": false, "message": "consumer status returned", "status": {"cluster": %q, "group": %q, "status": "NOTFOUND",
			"complete": 1, "partitions": [], "partition_count": 0, "maxlag": null, "totallag": 0}`, cluster, group)
	}
	for _, test := range []struct {
		path   string
		code   int
		fields string
	}{
		{"", 200, `"error": false, "message": "cluster list returned", "clusters": ["prod"]`},
		{"/prod", 200, `"error": false, "message": "cluster module detail returned", "module": {"class-name": "kafka", "topic-refresh": 15,
			"servers": ["kafka-0:9092", "kafka-1:9092", "kafka-2:9092"],
			"offset-refresh": 15, "client-profile": {"name": "", "client-id": "", "kafka-version": "", "tls": null, "sasl": null}}`},
		{"/prod/topic", 200, `"error": false, "message": "topic list returned", "topics": ["orders", "unread"]`},
		{"/prod/topic/orders", 200, `"error": false, "message": "topic offsets returned", "offsets": [100, 0, 50]`},
		{"/prod/topic/orders/consumers", 200, `"error": false, "message": "consumers of topic returned", "consumers": ["billing"]`},
		{"/prod/topic/unread/consumers", 200, `"error": false, "message": "consumers of topic returned", "consumers": []`},
		{"/prod/consumer", 200, `"error": false, "message": "consumer list returned", "consumers": ["billing"]`},
		{"/prod/consumer/billing", 200, `"error": false, "message": "consumer detail returned", "topics": {"orders": [
			{"offsets": [` + commit(90, 10) + `], ` + owner + `, "current-lag": 10},
			{"offsets": [], ` + owner + `, "current-lag": null},
			{"offsets": [` + commit(20, 30) + `], ` + owner + `, "current-lag": 30}]}`},
		{"/prod/consumer/billing/status", 200, status()},
		{"/prod/consumer/billing/lag", 200, status(partition(0, 90, 10), partition(2, 20, 30))},

		{"/other", 404, `"error": true, "message": "cluster module not found"`},
		{"/other/consumer", 404, `"error": true, "message": "cluster not found"`},
		{"/other/consumer/billing/status", 404, notFound("other", "billing")},
		{"/prod/topic/other", 404, `"error": true, "message": "cluster or topic not found"`},
		{"/prod/consumer/other", 404, `"error": true, "message": "cluster or consumer not found"`},
		{"/prod/consumer/other/lag", 404, notFound("prod", "other")},
		{"/prod/other", 404, `"error": true, "message": "invalid request type"`},
	} {
		for _, path := range []string{"/v3/kafka" + test.path, "/v3/kafka" + test.path + "/"} {
			var got, want any
			body := r.expect(path, test.code)
			must(t, json.Unmarshal([]byte(body), &got))
			must(t, json.Unmarshal(fmt.Appendf(nil, `{%s, "request": {"url": %q, "host": %q}}`, test.fields, path, host), &want))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s gives\n%s, want\n%s", path, body, test.fields)
			}
		}
	}
	if code, _ := r.send(http.MethodDelete, burrowProd+"/consumer/billing", ""); code != http.StatusMethodNotAllowed {
		t.Errorf("deleting a group answers %d", code)
	}
}

// burrowStatus writes a group's status and total, then the status of each partition that the route lists.
func (r rig) burrowStatus(group, route string) string {
	r.Helper()
	var answer struct {
		Status struct {
			Status     string
			TotalLag   int64
			Partitions []struct {
				Partition int
				Status    string
			}
		}
	}
	must(r, json.Unmarshal([]byte(r.expect(burrowProd+"/consumer/"+group+"/"+route, http.StatusOK)), &answer))
	return fmt.Sprint(answer.Status.Status, " ", answer.Status.TotalLag, " ", answer.Status.Partitions)
}

func TestBurrowStatuses(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", time.Hour)
	orders, short := c.Topic("orders", 2), c.Topic("short", 1)
	orders.Produce(1, 100)
	short.Produce(0, 100)
	fine, slow, loop := c.Group("fine").Join(orders), c.Group("slow").Join(orders).CatchUp(orders), c.Group("loop").Join(orders).CatchUp(orders)
	c.Group("stalled").Join(orders).CatchUp(orders)
	stopped := c.Group("stopped").Join(orders).CatchUp(orders)
	moved := c.Group("moved").Join(orders).CatchUp(orders)
	c.Group("beyond").Join(short).Commit(short, 0, 500)
	lossy := c.Group("lossy").Join(short).CatchUp(short)
	r.poll(c)
	stopped.Leave()
	moved.Leave().Join(short).CatchUp(short)
	for i := range int64(200) {
		orders.Produce(1, 10)
		fine.CatchUp(orders)
		slow.Commit(orders, 1, 100+i)
		loop.Commit(orders, 1, 100+i%4)
		r.Publish(c.Poll())
	}
	short.Produce(0, 10)
	moved.CatchUp(short)
	r.Publish(c.Poll())
	short.DeleteBefore(0, 105)
	lossy.Commit(short, 0, 100)
	for range 4 {
		r.Publish(c.Poll())
	}
	for group, want := range map[string]string{
		"fine": "OK 0 []", "moved": "OK 2000 []", "slow": "WARN 1801 [{1 WARN}]", "stalled": "ERR 2000 [{1 STALL}]", "stopped": "ERR 2000 [{1 STOP}]",
		"loop": "ERR 1997 [{1 REWIND}]", "beyond": "ERR 0 [{0 ERR}]", "lossy": "ERR 10 [{0 ERR}]",
	} {
		if got := r.burrowStatus(group, "status"); got != want {
			t.Errorf("%s is %s, want %s", group, got, want)
		}
	}
}

func TestBurrowDoesNotCallALateGroupOKBeforeItIsJudged(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 2*time.Hour)
	orders := c.Topic("orders", 1)
	orders.Produce(0, 100)
	c.Group("dead").Commit(orders, 0, 10)
	c.Advance(time.Hour)
	report := c.Poll()
	r.Publish(report)
	if got, status := r.burrowStatus("dead", "status"), report.Group("dead").Status; got != "WARN 90 [{0 WARN}]" || status != health.Unknown {
		t.Errorf("an hour behind and %v, the group is %s", status, got)
	}
	r.expect(burrowProd+"/consumer/dead/status", http.StatusOK, `"complete":0,`)

	// Clients take the age of the last commit for a sign of life.
	r.Publish(c.Run(30 * time.Minute))
	times := fmt.Sprintf(`"timestamp":%d,"observedAt":%d`, report.Time.UnixMilli(), c.Now.UnixMilli())
	r.expect(burrowProd+"/consumer/dead/status", http.StatusOK, `"status":"STOP"`, times)
	r.expect(burrowProd+"/consumer/dead", http.StatusOK, times)
}

func TestBurrowDoesNotCallAGroupOKWhenItsStalledPartitionCannotBeRead(t *testing.T) {
	r, c := burrowCluster(t)
	orders := c.Topics["orders"]
	c.Group("billing").Commit(orders, 0, 100)
	c.Run(30 * time.Minute)
	c.Incidents = func() health.Incidents { return health.Incidents{{Group: "billing", Topic: "orders"}: true} }
	orders.Partitions[2].Unread = true
	r.Publish(c.Poll())
	if got := r.burrowStatus("billing", "status"); got != "WARN 0 []" {
		t.Errorf("the group is %s", got)
	}
}

func TestBurrowNeverGivesZeroForUnknown(t *testing.T) {
	r, c := burrowCluster(t)
	unavailable := func(message string, paths ...string) {
		t.Helper()
		r.poll(c)
		for _, path := range paths {
			r.expect(burrowProd+path, http.StatusServiceUnavailable, `"error":true`, message)
		}
	}
	ofGroup := []string{"/consumer/billing", "/consumer/billing/status", "/consumer/billing/lag"}
	partitions := c.Topics["orders"].Partitions

	partitions[2].Unread = true
	unavailable("partition 2 cannot be read", "/topic/orders")
	r.expect(burrowProd+"/consumer/billing/lag", http.StatusOK, `"complete":0.33333334`)
	if got := r.burrowStatus("billing", "lag"); got != "OK 10 [{0 OK}]" {
		t.Errorf("with a partition unread, the group is %s", got)
	}

	partitions[0].Unread = true
	unavailable("offsets cannot be read", ofGroup...)

	partitions[0].Unread, partitions[2].Unread, c.Group("billing").Unread = false, false, true
	unavailable("offsets cannot be read", ofGroup...)

	c.Down = errors.New("connection refused")
	unavailable("connection refused", append(ofGroup, "/topic", "/topic/orders", "/topic/orders/consumers", "/consumer")...)
	r.expect("/v3/kafka", http.StatusOK, `["prod"]`)
	r.expect("/burrow/admin/ready", http.StatusOK, "READY")
}

func TestBurrowBeforeTheFirstPoll(t *testing.T) {
	r := newRig(t, nil, "prod")
	r.expect("/burrow/admin", http.StatusOK, "GOOD")
	r.expect("/burrow/admin/ready", http.StatusServiceUnavailable, "STARTING")
	r.expect(burrowProd, http.StatusOK, `"servers":[]`)
	r.expect(burrowProd+"/consumer/billing/lag", http.StatusServiceUnavailable, "the first poll has not finished")
}

func TestBurrowFindsGroupsWithOddNames(t *testing.T) {
	r, c := burrowCluster(t)
	names := []string{"a/b", "a%2Fb", "/a//lag/", "status", "a b+c", "100%", "?x=1#y", "<b>\"\n", "注文"}
	for i, name := range names {
		c.Group(name).Commit(c.Topics["orders"], 0, int64(100-i))
	}
	r.poll(c)
	for i, name := range names {
		once := url.PathEscape(name)
		paths := []string{once, url.PathEscape(once)}
		if name == "a/b" {
			paths = paths[:1] // escaped twice, it is the next group's name
		}
		for _, path := range paths {
			r.expect(burrowProd+"/consumer/"+path+"/lag", http.StatusOK, fmt.Sprintf(`"totallag":%d}`, i))
		}
	}
}

func TestBurrowRoutesNeedThePassword(t *testing.T) {
	r, _ := burrowCluster(t)
	file, client := securedConfig(t, t.TempDir(), "secret")
	address := serve(t, r, file)
	for _, path := range []string{burrowProd + "/consumer/billing/lag", "/burrow/admin"} {
		for start, want := range map[string]int{"https://ops:secret@": http.StatusOK, "https://": http.StatusUnauthorized} {
			if got := status(t, client, http.MethodGet, start+address+path, ""); got != want {
				t.Errorf("%s at %s answers %d, want %d", start, path, got, want)
			}
		}
	}
}

// BenchmarkBurrow must show that a group's routes cost no more in a large cluster, as a client calls one for each group.
func BenchmarkBurrow(b *testing.B) {
	for _, s := range shapes() {
		b.Run(s.name, func(b *testing.B) {
			r := newRig(b, nil, "prod")
			r.Publish(s.build().Poll())
			timeRequest(b, r, "/v3/kafka")
			for _, path := range []string{
				"", "/topic", "/topic/Topic-0", "/topic/Topic-0/consumers",
				"/consumer", "/consumer/Group-0", "/consumer/Group-0/status", "/consumer/Group-0/lag",
			} {
				timeRequest(b, r, burrowProd+path)
			}
		})
	}
}
