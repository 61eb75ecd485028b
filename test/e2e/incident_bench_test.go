//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/engine"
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
				b.Run(path, func(b *testing.B) { timeGet(b, daemon, "/api/v1/"+path) })
			}
			b.Logf("after the calls: %s", processUse(b, daemon.PID()))
		})
	}
}

// BenchmarkGroupPage shows what the record adds to a group's page. In the full record one group has
// 100 incidents, of which its page lists the last ten. The other has none, so it pays only for the search.
func BenchmarkGroupPage(b *testing.B) {
	const newcomer = "newcomer"
	for _, stored := range []int{0, engine.MaxIncidents} {
		b.Run(fmt.Sprint(stored), func(b *testing.B) {
			cluster := recordCluster(b, 1)
			cluster.Commit(newcomer, recordTopic, 10)
			daemon := harness.StartLagwatch(b, fmt.Sprintf("clusters: [{name: prod, brokers: [%q]}]", cluster.Brokers())).AwaitReady()
			daemon.Stop()
			fillRecord(b, filepath.Join(daemon.Dir, "data"), stored)
			daemon.Start()
			daemon.AwaitReady()
			for _, group := range []string{recordGroup(0), newcomer} {
				path, hasIncidents := "/group?name="+group, stored > 0 && group != newcomer
				if lists := strings.Contains(daemon.Get(path), `id="incidents"`); lists != hasIncidents {
					b.Fatalf("whether the page of %s lists incidents is %t, want %t", group, lists, hasIncidents)
				}
				b.Run(group, func(b *testing.B) { timeGet(b, daemon, path) })
			}
		})
	}
}

// timeGet also reports the daemon's CPU time for each request.
func timeGet(b *testing.B, daemon *harness.Lagwatch, path string) {
	before := cpuSeconds(b, daemon.PID())
	for b.Loop() {
		daemon.Get(path)
	}
	b.ReportMetric(1000*(cpuSeconds(b, daemon.PID())-before)/float64(b.N), "cpu-ms/op")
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
