//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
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
	"lagwatch/internal/fake"
	"lagwatch/internal/store"
	"lagwatch/test/harness"
)

// The incidents of fillRecord are about this many groups, on one topic of the cluster prod.
const (
	recordGroups = 1000
	recordTopic  = "orders.created.v2"
)

func recordGroup(n int) string { return fmt.Sprint("payments-group-", n) }

func recordID(n int) string { return fmt.Sprintf("%012d", n) }

// recordCluster starts an embedded cluster with the first groups of fillRecord, caught up at offset 10.
func recordCluster(t testing.TB, groups int) *fake.Cluster {
	cluster := fake.Start(func(err error) { t.Error(err) })
	t.Cleanup(cluster.Close)
	cluster.CreateTopic(recordTopic, 1)
	cluster.Produce(recordTopic, 0, 10)
	for n := range groups {
		cluster.Commit(recordGroup(n), recordTopic, 10)
	}
	return cluster
}

// processFigure sums the numbers that a pattern finds in a file of /proc.
func processFigure(t testing.TB, pid int, file, pattern string) (sum float64) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	harness.Must(t, err)
	for _, field := range regexp.MustCompile(pattern).FindSubmatch(content)[1:] {
		n, err := strconv.ParseFloat(string(field), 64)
		harness.Must(t, err)
		sum += n
	}
	return sum
}

func cpuSeconds(t testing.TB, pid int) float64 {
	return processFigure(t, pid, "stat", `\)(?: \S+){11} (\d+) (\d+)`) / 100
}

func processUse(t testing.TB, pid int) string {
	return fmt.Sprintf("CPU %.2fs, RSS %.1f MiB, peak RSS %.1f MiB", cpuSeconds(t, pid),
		processFigure(t, pid, "status", `VmRSS:\s+(\d+)`)/1024, processFigure(t, pid, "status", `VmHWM:\s+(\d+)`)/1024)
}

// fillRecord spreads incidents over 80 days and recordGroups groups, each with a full curve and its span of late time.
func fillRecord(t testing.TB, dir string, incidents int) {
	const period, lasted = 80 * 24 * time.Hour, 30 * time.Minute
	st, err := statefile.Open(dir, zerolog.Nop())
	harness.Must(t, err)
	start := time.Now().Add(-period - lasted).UTC().Truncate(time.Millisecond)
	for i := range incidents {
		began := start.Add(period / time.Duration(incidents) * time.Duration(i))
		r := &alert.Incident{Record: alert.Record{
			ID: recordID(i), Subject: alert.Subject{Cluster: "prod", Group: recordGroup(i % recordGroups), Topic: recordTopic}, Team: fmt.Sprint("team-", i%20),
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
	harness.Must(t, st.Close())
	info, err := os.Stat(filepath.Join(dir, store.FileName))
	harness.Must(t, err)
	t.Logf("the state file has %d MiB", info.Size()>>20)
}
