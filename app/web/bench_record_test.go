package web

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/collector/recent"
	"lagwatch/internal/store"
)

func (r rig) settle() { _ = r.sources.Store.Write(store.Table("none").Delete("none")).Wait() }

// saveSteps stores rows of the chart, from a day before the report on.
func (r rig) saveSteps(report *health.Report, more func() bool) {
	measured, earlier := *report.Report, *report
	earlier.Report, measured.Time = &measured, report.Time.Add(-day)
	earlierRun := newSite(r.sources, report.Cluster).sources.Recent
	earlierRun.Record(&earlier)
	for step := recent.Step(report); more(); r.settle() {
		measured.Time, earlier.Watched = measured.Time.Add(step), earlier.Watched+step
		earlierRun.Record(&earlier)
	}
}

func (r rig) saveWholeDay(report *health.Report) {
	left := day / recent.Step(report)
	r.saveSteps(report, func() bool { left--; return left >= 0 })
}

// BenchmarkDay stores one row of the chart over a full day, and then draws that day.
func BenchmarkDay(b *testing.B) {
	for _, groups := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(groups, "-groups"), func(b *testing.B) {
			r, report := newRig(b, nil, "prod"), shape{groups: groups, topics: 500, topicsEach: 5, partitions: 1}.build().Poll()
			r.show(report)
			before := liveBytes()
			r.saveWholeDay(report)
			timeRequest(b, r, "/group?name=Group-0")
			b.Run("save", func(b *testing.B) {
				b.ReportAllocs()
				r.saveSteps(report, b.Loop)
				b.ReportMetric((liveBytes()-before)/(1<<20), "MiB-kept")
			})
			runtime.KeepAlive(report)
		})
	}
}

// BenchmarkRecordPages has a full record of 80 days over 1,000 groups, and a full day's chart.
func BenchmarkRecordPages(b *testing.B) {
	const period, lasted = 80 * day, 30 * time.Minute
	r, c := newRig(b, nil, "prod"), shape{groups: 1000, topics: 1, topicsEach: 1, partitions: 10}.build()
	r.poll(c)
	r.saveWholeDay(c.Poll())
	for i := range engine.MaxIncidents {
		began := c.Now.Add(-lasted - period/engine.MaxIncidents*time.Duration(engine.MaxIncidents-i))
		record := &alert.Incident{Record: alert.Record{
			ID: fmt.Sprint(i), Subject: alert.Subject{Cluster: "prod", Group: fmt.Sprint("Group-", i%1000), Topic: "Topic-0"},
			Alerts: []string{"ConsumerStopped"}, Severity: notify.Warning, Began: began, Alerted: began, Ended: new(began.Add(lasted)),
		}}
		var points []alert.Point
		for minute := range 48 {
			points = append(points, alert.Point{At: began.Add(time.Duration(minute) * time.Minute), Lag: logs.Some[int64](123456), Age: logs.Some(lasted)})
		}
		record.Curve = alert.NewCurve(points...)
		late := history.Span{Kind: history.Late, Cluster: "prod", Group: record.Group, From: began, To: *record.Ended}
		if saved := r.sources.Store.Write(append(engine.PutIncident(record), engine.PutSpans(late)...)...); i%1000 == 999 {
			_ = saved.Wait() // It only keeps the writes from piling up.
		}
	}
	r.settle()
	runtime.GC()
	for _, target := range []string{"/", "/alerts", "/group?name=Group-999", "/incidents", "/incidents?q=group-77", "/incidents?page=1999", "/incident?id=7", "/report?since=90d"} {
		timeRequest(b, r, target)
	}
}
