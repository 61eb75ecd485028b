package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/statefile"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/collector/recent"
	clusterstate "lagwatch/collector/state"
)

// historyMoments is how many polls fill the memory of recent.History.
const historyMoments = 64

// rig is a site with a real alert engine and store, wired as the daemon wires them.
type rig struct {
	testing.TB
	*Site
}

func newRig(tb testing.TB, receivers notify.Receivers, clusters ...string) rig {
	st, err := statefile.Open(tb.TempDir(), zerolog.Nop())
	must(tb, err)
	config := engine.Config{Options: route.DefaultOptions(), Receivers: receivers, Clusters: clusters, ExternalURL: "http://lagwatch.test"}
	config.GroupWait = time.Millisecond
	alerts, err := engine.New(config, st, zerolog.Nop())
	must(tb, err)
	ctx, stop := context.WithCancel(tb.Context())
	stopped := make(chan struct{})
	go func() { alerts.Run(ctx); close(stopped) }()
	tb.Cleanup(func() { stop(); <-stopped; must(tb, st.Close()) })

	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "metrics") })
	kept, err := clusterstate.New(st)
	must(tb, err)
	return rig{tb, newSite(Sources{Metrics: metrics, Alerts: alerts, Store: kept, Version: "test"}, clusters...)}
}

// newSite has nothing in memory, as after a start.
func newSite(sources Sources, clusters ...string) *Site {
	sources.Recent = recent.New(sources.Store)
	sources.Recent.Configure(clusters)
	site := NewSite(sources)
	site.Configure(Options{}, present(clusters, func(name string) Cluster { return Cluster{Name: name} }), 15*time.Second)
	return site
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// newCluster returns a script whose clock reaches the present after the given time.
func newCluster(name string, lead time.Duration) *lagtest.Cluster {
	c := lagtest.New()
	c.Name, c.Now = name, time.Now().Add(-lead)
	return c
}

func (r rig) poll(c *lagtest.Cluster) {
	report := c.Poll()
	r.sources.Store.Save(report)
	r.sources.Recent.Record(report)
	r.sources.Alerts.Observe(report)
	r.Publish(report)
}

// show is a poll that the alert engine does not see.
func (r rig) show(report *health.Report) {
	r.sources.Recent.Record(report)
	r.Publish(report)
}

// shop has a group that is fine, one that is behind, one that is losing data and a dormant one.
func shop(tb testing.TB, receivers ...notify.Receiver) (rig, *lagtest.Cluster) {
	r, c := newRig(tb, receivers, "prod"), newCluster("prod", 75*time.Second)
	orders, refunds := c.Topic("orders", 2), c.Topic("Refunds", 1)
	orders.Produce(0, 500)
	orders.Produce(1, 28_710_228_588)
	refunds.Produce(0, 50)
	refunds.DeleteBefore(0, 10)
	c.Group("checkout").Join(orders, refunds).CatchUp(orders).CatchUp(refunds)
	c.Group("analytics").Join(orders).Commit(orders, 0, 500).Commit(orders, 1, 28_696_375_242)
	c.Group("warehouse").Join(orders).CatchUp(orders).Commit(orders, 0, 40)
	c.Group("ancient").Commit(refunds, 0, 1)
	// The engine skips polls when it is busy. It never gets the first, so the dormant group's alert is pending whichever it sees.
	first := c.Poll()
	r.sources.Store.Save(first)
	r.show(first)
	for range 3 {
		r.poll(c)
	}
	orders.DeleteBefore(0, 100)
	r.poll(c)
	return r, c
}

func (r rig) send(method, target, body string, header ...string) (int, string) {
	request := httptest.NewRequest(method, target, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	answer := httptest.NewRecorder()
	r.ServeHTTP(answer, request)
	return answer.Code, answer.Body.String()
}

// expect returns the body at target, which must have the status and hold each text.
func (r rig) expect(target string, status int, texts ...string) string {
	r.Helper()
	code, body := r.send(http.MethodGet, target, "")
	if code != status {
		r.Fatalf("%s answers %d, want %d:\n%s", target, code, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			r.Errorf("%s lacks %q:\n%s", target, text, body)
		}
	}
	return body
}

// await waits for the alert engine, which works in the background.
func (r rig) await(target, text string) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, body := r.send(http.MethodGet, target, ""); strings.Contains(body, text) {
			return
		}
	}
	r.expect(target, http.StatusOK, text)
	r.FailNow()
}

type list struct {
	Items []map[string]any
	Total int
}

func (r rig) list(target string) list {
	r.Helper()
	decoder := json.NewDecoder(strings.NewReader(r.expect("/api/v1/"+target, http.StatusOK)))
	decoder.UseNumber()
	var l list
	must(r, decoder.Decode(&l))
	return l
}

// fields writes the named fields of each item, as in "a 1, b 2".
func (l list) fields(names ...string) string {
	return strings.Join(present(l.Items, func(item map[string]any) string {
		return strings.Join(present(names, func(name string) string { return fmt.Sprint(item[name]) }), " ")
	}), ", ")
}

func TestReadyOnceEveryClusterIsTriedAndOneIsRead(t *testing.T) {
	r := newRig(t, nil, "prod", "staging")
	prod, staging := newCluster("prod", 0), newCluster("staging", 0)
	r.expect("/-/healthy", http.StatusOK)
	r.expect("/metrics", http.StatusOK, "metrics")

	r.poll(prod)
	r.expect("/-/ready", http.StatusServiceUnavailable, "staging: the first poll has not finished")
	staging.Down = errors.New("connection refused")
	r.poll(staging)
	r.expect("/-/ready", http.StatusOK, "staging: connection refused")
	prod.Down = io.EOF
	r.poll(prod)
	r.expect("/-/ready", http.StatusOK)
}

func TestNotReadyWhileNoClusterWasEverRead(t *testing.T) {
	r := newRig(t, nil, "prod")
	r.Publish(&health.Report{Cluster: "prod", Report: &logs.Report{Time: time.Now(), Err: errors.New("connection refused")}})
	r.expect("/-/ready", http.StatusServiceUnavailable, "connection refused")
}

func TestReloadForgetsOnlyTheClustersThatWent(t *testing.T) {
	r, prod := shop(t)
	r.Configure(Options{}, []Cluster{{Name: "staging"}, {Name: "prod"}}, time.Second)
	if got := r.list("groups").Total; got != 4 {
		t.Errorf("%d groups are left, want 4", got)
	}
	r.Configure(Options{}, []Cluster{{Name: "staging"}}, time.Second)
	r.poll(prod)
	if got := r.list("groups").Total + r.list("events").Total + r.list("alerts").Total; got != 0 {
		t.Errorf("%d items of a removed cluster are left", got)
	}
}
