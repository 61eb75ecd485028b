package web

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestChartCoversOneDayAndOutlivesARestart(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 30*time.Hour)
	orders := c.Topic("orders", 1)
	billing := c.Group("billing").Join(orders)
	c.Group("audit").Join(orders).Commit(orders, 0, 0)
	var end int64
	for c.Now.Before(time.Now()) {
		orders.Produce(0, 150)
		billing.Commit(orders, 0, end)
		end += 150
		report := c.Poll()
		if ago := time.Since(report.Time); ago < 10*time.Hour || ago > 12*time.Hour { // it was down in between
			r.Publish(report)
		}
	}
	rows := 0
	must(t, r.sources.Store.ScanCharts("prod", func([]byte) { rows++ }))
	if rows > daySlots {
		t.Errorf("%d rows are kept, want at most %d", rows, daySlots)
	}

	r.Site = NewSite(r.sources)
	r.Configure(Options{}, []string{"prod"}, 15*time.Second)
	r.Publish(c.Poll())
	page := r.expect("/group?name=billing", http.StatusOK, ":00</text>")
	if got := len(matches(`(lag 150, age \d+s, arriving 10/s, consuming 10/s)`, page)); got < 22*12-2 || got > 22*12+2 {
		t.Errorf("%d readings are right, want one each 5 minutes for 22 hours:\n%q", got, matches(`<title>([^<]*)`, page))
	}
	lines := matches(`class="line" d="([^"]*)"`, page)
	if len(lines) != figureCount || strings.Count(lines[0], "M") != 2 {
		t.Errorf("want four lines that break while it was down, and they are %q", lines)
	}
}

func TestStagesOfAnIncidentShareARow(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", time.Hour)
	orders := c.Topic("orders", 1)
	c.Group("billing").Join(orders).Commit(orders, 0, 0)
	for _, state := range []string{"all", "firing"} {
		for range 60 {
			orders.Produce(0, 10)
			r.poll(c)
		}
		r.await("/api/v1/alerts?state="+state, "ConsumerStalled")
	}
	orders.DeleteBefore(0, 100)
	r.poll(c)
	r.await("/incidents", "ConsumerStalled → DataLost")
	page := r.expect("/group?name=billing", http.StatusOK, "Stages: ConsumerStalled → DataLost", `<rect class="incident"`)
	if rows := strings.Count(page, `data-label="Delivery"`); rows != 1 {
		t.Errorf("the incident has %d rows of alerts", rows)
	}
	r.expect("/alerts?q=stalled", http.StatusOK, `<b class="name">ConsumerStalled<`)
	r.expect("/incident?id="+r.list("incidents").fields("id"), http.StatusOK, `data-label="Last offset">99<`, "DataLost fired")
	r.expect("/incident?id=none", http.StatusNotFound, "No incident has the id")
	r.expect("/incidents?page=9", http.StatusOK, "1 incident<")
}
