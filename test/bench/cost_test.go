package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"lagwatch/test/harness"
)

// usage is what a process takes.
type usage struct {
	cpu time.Duration // the mean of an interval
	peaks
}

// cost is what one collection and its scrape take.
type cost struct {
	program string
	usage
	prometheus usage // It is zero if none ran.
	scrapes    []time.Duration
	requests   float64
	series     int
}

// together adds the program's Prometheus.
func (c cost) together() usage {
	return usage{c.cpu + c.prometheus.cpu, peaks{c.rssMiB + c.prometheus.rssMiB, c.privateMiB + c.prometheus.privateMiB}}
}

const costHeader = "program           CPU ms  peak RSS MiB  peak private MiB  scrape ms  requests    series"

func (u usage) row(name string) string {
	return fmt.Sprintf("%-14s %9.1f %13.1f %17.1f", name, u.cpu.Seconds()*1000, u.rssMiB, u.privateMiB)
}

func (c cost) String() string {
	slices.Sort(c.scrapes)
	rows := fmt.Sprintf("%s %10.1f %9.1f %9d", c.row(c.program), c.scrapes[len(c.scrapes)/2].Seconds()*1000, c.requests, c.series)
	if c.prometheus == (usage{}) {
		return rows
	}
	return rows + "\n" + c.prometheus.row("  Prometheus") + "\n" + c.together().row("  together")
}

// meter measures one process from begin to end.
type meter struct {
	b         *testing.B
	process   *harness.Process
	memory    *memoryWatch
	storage   *storage // It is nil unless a Prometheus gets the scrapes.
	cost      cost
	cpuBefore time.Duration
}

// newMeter takes a process that has just started, since its peaks of memory include start-up.
func newMeter(b *testing.B, program string, process *harness.Process) meter {
	return meter{b: b, process: process, memory: watchMemory(b, process), cost: cost{program: program}}
}

func (m *meter) begin() { m.cpuBefore, m.cost.scrapes = m.cpu(), nil }

func (m *meter) scrape(url string) scrape {
	s := takeScrape(m.b, url)
	m.cost.scrapes = append(m.cost.scrapes, s.took)
	m.storage.offer(s)
	return s
}

func (m *meter) end() cost {
	m.cost.cpu = (m.cpu() - m.cpuBefore) / time.Duration(len(m.cost.scrapes))
	m.cost.peaks = m.memory.peaks()
	return m.cost
}

func (m *meter) cpu() time.Duration {
	cpu, err := cpuTime(m.process)
	harness.Must(m.b, err)
	return cpu
}

// cpuTime adds up the scheduler's figures, since the process's own come in steps of 10 ms.
func cpuTime(p *harness.Process) (total time.Duration, err error) {
	threads, err := procfs.AllThreads(p.PID())
	if err != nil {
		return 0, err
	}
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		if err != nil {
			return 0, err
		}
		total += time.Duration(stat.RunningNanoseconds)
	}
	return total, nil
}
