//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/alert/notify"
	"lagwatch/app/statefile"
	"lagwatch/collector/logs"
	"lagwatch/internal/store"
	"lagwatch/test/harness"
)

// BenchmarkIncidentRecord runs the daemon on an empty record and on a full one. It needs
// no Kafka. CPU time is given too, since a busy machine hardly changes that.
func BenchmarkIncidentRecord(b *testing.B) {
	for _, stored := range []int{0, engine.MaxIncidents} {
		b.Run(fmt.Sprint(stored), func(b *testing.B) {
			daemon := harness.StartLagwatch(b, fmt.Sprintf("clusters: [{name: prod, brokers: [%q]}]", harness.FreeAddress(b)))
			awaitServing(daemon)
			daemon.Stop()
			fillRecord(b, filepath.Join(daemon.Dir, "data"), stored)
			began := time.Now()
			daemon.Start()
			awaitServing(daemon)
			b.Logf("start-up: %s, and %s", time.Since(began).Round(time.Millisecond), processUse(b, daemon.PID()))
			paths := []string{"incidents", "incidents?q=group-77", "incidents?team=team-3&since=30d", "incidents?offset=99000", "report?since=90d"}
			if stored > 0 {
				paths = append(paths, "incidents/000000000007")
			}
			for _, path := range paths {
				b.Run(path, func(b *testing.B) {
					before := cpuSeconds(b, daemon.PID())
					for b.Loop() {
						daemon.Get("/api/v1/" + path)
					}
					b.ReportMetric(1000*(cpuSeconds(b, daemon.PID())-before)/float64(b.N), "cpu-ms/op")
				})
			}
			b.Logf("after the calls: %s", processUse(b, daemon.PID()))
		})
	}
}

// awaitServing asks often, since it is timed.
func awaitServing(daemon *harness.Lagwatch) {
	for deadline := time.Now().Add(harness.Patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if conn, err := net.Dial("tcp", daemon.Address); err == nil {
			_ = conn.Close()
			break
		}
	}
	daemon.Get("/-/healthy")
}

// processFigure sums the numbers that a pattern finds in a file of /proc.
func processFigure(b *testing.B, pid int, file, pattern string) (sum float64) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	harness.Must(b, err)
	for _, field := range regexp.MustCompile(pattern).FindSubmatch(content)[1:] {
		n, err := strconv.ParseFloat(string(field), 64)
		harness.Must(b, err)
		sum += n
	}
	return sum
}

func cpuSeconds(b *testing.B, pid int) float64 {
	return processFigure(b, pid, "stat", `\)(?: \S+){11} (\d+) (\d+)`) / 100
}

func processUse(b *testing.B, pid int) string {
	return fmt.Sprintf("CPU %.2fs, RSS %.1f MiB, peak RSS %.1f MiB", cpuSeconds(b, pid),
		processFigure(b, pid, "status", `VmRSS:\s+(\d+)`)/1024, processFigure(b, pid, "status", `VmHWM:\s+(\d+)`)/1024)
}

// fillRecord spreads incidents over 80 days and 1,000 groups, each with a full curve and its span of late time.
func fillRecord(b *testing.B, dir string, incidents int) {
	const period, lasted = 80 * 24 * time.Hour, 30 * time.Minute
	st, err := statefile.Open(dir, zerolog.Nop())
	harness.Must(b, err)
	start := time.Now().Add(-period - lasted).UTC().Truncate(time.Millisecond)
	for i := range incidents {
		began := start.Add(period / time.Duration(incidents) * time.Duration(i))
		r := &alert.Incident{Record: alert.Record{
			ID: fmt.Sprintf("%012d", i), Subject: alert.Subject{Cluster: "prod", Group: fmt.Sprint("payments-group-", i%1000), Topic: "orders.created.v2"}, Team: fmt.Sprint("team-", i%20),
			Alerts: []string{"ConsumerStopped"}, Severity: notify.Warning, Cause: "no_members", Told: []string{"ops"},
			Began: began, Alerted: began.Add(lasted / 3), Ended: new(began.Add(lasted)),
		}}
		var points []alert.Point
		for step := range 48 {
			since := lasted / 48 * time.Duration(step)
			points = append(points, alert.Point{At: began.Add(since), Lag: logs.Some(rand.Int64N(1e6)), Age: logs.Some(since)})
			if step%7 == 0 { // random text, so that it compresses no better than the real
				r.Timeline = append(r.Timeline, alert.Entry{At: began.Add(since), Kind: alert.NotifiedEntry, Text: "Message to ops: ConsumerStopped is firing. " + notify.NewID()})
			}
		}
		r.Curve = alert.NewCurve(points...)
		late := history.Span{Kind: history.Late, Cluster: r.Cluster, Group: r.Group, From: began, To: *r.Ended}
		if saved := st.Write(append(engine.PutIncident(r), engine.PutSpans(late)...)...); i%1000 == 999 {
			_ = saved.Wait() // It only keeps the writes from piling up.
		}
	}
	harness.Must(b, st.Close())
	info, err := os.Stat(filepath.Join(dir, store.FileName))
	harness.Must(b, err)
	b.Logf("the state file has %d MiB", info.Size()>>20)
}
