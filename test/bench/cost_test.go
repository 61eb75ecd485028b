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
	program string
	cpu     time.Duration // the mean
	peaks
	scrapes  []time.Duration
	requests float64
	series   int
}

const costHeader = "program           CPU ms  peak RSS MiB  peak private MiB  scrape ms  requests    series"

func (c cost) String() string {
	slices.Sort(c.scrapes)
	return fmt.Sprintf("%-14s %9.1f %13.1f %17.1f %10.1f %9.1f %9d",
		c.program, c.cpu.Seconds()*1000, c.rssMiB, c.privateMiB, c.scrapes[len(c.scrapes)/2].Seconds()*1000, c.requests, c.series)
}

// meter measures one process from begin to end.
type meter struct {
	b         *testing.B
	process   *harness.Process
	memory    *memoryWatch
	cost      cost
	cpuBefore time.Duration
}

// newMeter takes a process that has just started, since its peaks of memory include start-up.
func newMeter(b *testing.B, program string, process *harness.Process) meter {
	return meter{b: b, process: process, memory: watchMemory(b, process), cost: cost{program: program}}
}

func (m *meter) begin() { m.cpuBefore, m.cost.scrapes = cpuTime(m.b, m.process), nil }

func (m *meter) scrape(url string) scrape {
	s := takeScrape(m.b, url)
	m.cost.scrapes = append(m.cost.scrapes, s.took)
	return s
}

func (m *meter) end() cost {
	m.cost.cpu = (cpuTime(m.b, m.process) - m.cpuBefore) / time.Duration(len(m.cost.scrapes))
	m.cost.peaks = m.memory.peaks()
	return m.cost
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
