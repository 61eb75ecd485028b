package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"lagwatch/test/harness"
)

// cost is what one collection and its scrape take.
type cost struct {
	program  string
	cpu      time.Duration // the mean
	peakMiB  float64
	scrapes  []time.Duration
	requests float64
	series   int
	notes    string
}

const costHeader = "program           CPU ms  peak RSS MiB  scrape ms  requests    series"

func (c cost) String() string {
	slices.Sort(c.scrapes)
	return fmt.Sprintf("%-14s %9.1f %13.1f %10.1f %9.1f %9d",
		c.program, c.cpu.Seconds()*1000, c.peakMiB, c.scrapes[len(c.scrapes)/2].Seconds()*1000, c.requests, c.series)
}

// cpuTime adds up the scheduler's figures, since the process's own come in steps of 10 ms.
func cpuTime(b *testing.B, p *harness.Process) (total time.Duration) {
	threads, err := procfs.AllThreads(p.PID())
	harness.Must(b, err)
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		harness.Must(b, err)
		total += time.Duration(stat.RunningNanoseconds)
	}
	return total
}

func peakMiB(b *testing.B, p *harness.Process) float64 {
	process, err := procfs.NewProc(p.PID())
	harness.Must(b, err)
	status, err := process.NewStatus()
	harness.Must(b, err)
	return float64(status.VmHWM) / (1 << 20)
}
