package web

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/collector/recent"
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
			r.show(report)
		}
	}
	const daySlots, hourSlots, gaps = 24 * 12, 60, 2
	rows := 0
	must(t, r.sources.Store.ScanCharts("prod", func([]byte) { rows++ }))
	if rows > daySlots+hourSlots+gaps {
		t.Errorf("%d rows are kept, want at most %d", rows, daySlots+hourSlots+gaps)
	}

	r.Site = newSite(r.sources, "prod")
	r.show(c.Poll())
	page := r.expect("/group?name=billing", http.StatusOK, ":00</text>")
	if got := len(matches(`(lag 150, age \d+s, arriving 10/s, consuming 10/s)`, page)); got < 21*12+60-2 || got > 21*12+60+2 {
		t.Errorf("%d readings are right, want one each 5 minutes for 21 hours, and then one each minute:\n%q", got, matches(`<title>([^<]*)`, page))
	}
	lines := matches(`class="line" d="([^"]*)"`, page)
	if len(lines) != len(figures) || strings.Count(lines[0], "M") != 3 {
		t.Errorf("want four lines that break while it was down and at the restart, and they are %q", lines)
	}
	if got := len(matches(`(lag 150, age)`, r.expect("/group?name=billing&chart=1h", http.StatusOK))); got < 59 || got > 61 {
		t.Errorf("the last hour has %d readings after a restart, want one each minute", got)
	}
}

// steady returns a cluster that has one group, and a function that shows its polls for a time.
func steady(r *rig, lead time.Duration) (*lagtest.Cluster, func(time.Duration)) {
	c := newCluster("prod", lead)
	orders := c.Topic("orders", 1)
	billing := c.Group("billing").Join(orders)
	return c, func(d time.Duration) {
		for end := c.Now.Add(d); c.Now.Before(end); {
			billing.CatchUp(orders)
			orders.Produce(0, 150)
			r.show(c.Poll())
		}
	}
}

// expectPieces takes, for each line on a page, how many pieces it has.
func (r rig) expectPieces(target string, want ...int) {
	r.Helper()
	lines := matches(`class="line" d="([^"]*)"`, r.expect(target, http.StatusOK))
	if got := present(lines, func(line string) int { return strings.Count(line, "M") }); !slices.Equal(got, want) {
		r.Errorf("the lines of %s have %v pieces, want %v: %q", target, got, want, lines)
	}
}

func TestChartBreaksAtEachShortRestart(t *testing.T) {
	r := newRig(t, nil, "prod")
	c, run := steady(&r, 2*time.Hour)
	run(20 * time.Minute)
	r.expectPieces("/group?name=billing", 1, 1, 1, 1)
	for range 2 {
		c.Advance(90 * time.Second)
		c.Restart()
		r.Site = newSite(r.sources, "prod")
		run(20 * time.Minute)
	}
	r.expectPieces("/group?name=billing", 3, 3, 3, 3)
}

func TestChartAndTrendBreakWhereTheProcessWasFrozen(t *testing.T) {
	r := newRig(t, nil, "prod")
	c, run := steady(&r, 2*time.Hour)
	run(20 * time.Minute)
	c.Advance(90 * time.Second)
	run(20 * time.Minute)
	r.expectPieces("/group?name=billing", 2, 2, 2, 2)
	r.expectPieces("/", 2)
	r.expectPieces("/topic?name=orders", 2)
}

func TestBothChartsBreakAtAnUnknownPointOfACurve(t *testing.T) {
	r := newRig(t, nil, "prod")
	c, run := steady(&r, time.Hour)
	run(10 * time.Minute)
	gap := c.Now // The recent lag has a sample of this second, which must not take the point's place.
	run(5 * time.Minute)

	known := func(at time.Time) alert.Point {
		return alert.Point{At: at, Lag: logs.Some[int64](150), Age: logs.Some(time.Second)}
	}
	began, ended := gap.Add(-time.Minute), gap.Add(time.Minute)
	r.sources.Store.Write(engine.PutIncident(&alert.Incident{
		Record: alert.Record{
			ID: "1", Subject: alert.Subject{Cluster: "prod", Group: "billing", Topic: "orders"},
			Alerts: []string{"ConsumerStalled"}, Severity: notify.Warning, Began: began, Alerted: began, Ended: &ended,
		},
		Curve: alert.NewCurve(known(began), alert.Point{At: gap}, known(ended)),
	})...)
	r.expectPieces("/group?name=billing", 2, 2, 2, 2)
	r.expectPieces("/incident?id=1", 2, 2)
}

func TestAPollWithOnlyRatesKeepsThemBesideACurve(t *testing.T) {
	at := time.Unix(100, 0)
	withRates := recent.Sample{Time: at.Add(time.Millisecond), HasRates: true, ProduceRate: logs.Some(10.0)}
	if got := oneEachSecond([]recent.Sample{{Time: at}, withRates}); !slices.Equal(got, []recent.Sample{withRates}) {
		t.Errorf("the samples are %v", got)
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
