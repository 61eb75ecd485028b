package bench

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"lagwatch/test/harness"
)

const (
	mib = 1 << 20
	// sampleInterval is far shorter than Go takes to give memory back, so a peak lasts for many samples.
	sampleInterval = 10 * time.Millisecond
)

// peaks are the most memory that a process has held.
type peaks struct {
	rssMiB float64
	// privateMiB is RssAnon. It leaves out the pages of files, which the kernel can take back at any time.
	privateMiB float64
}

func (p peaks) higher(other peaks) peaks {
	return peaks{rssMiB: max(p.rssMiB, other.rssMiB), privateMiB: max(p.privateMiB, other.privateMiB)}
}

// memoryWatch follows one run of a program. The kernel records the peak of RSS
// but not that of private memory, so that one is sampled.
type memoryWatch struct {
	b       *testing.B
	process procfs.Proc

	mu      sync.Mutex
	highest peaks
	err     error // why sampling has ended
}

// watchMemory samples a process that has just started, until it ends.
func watchMemory(b *testing.B, p *harness.Process) *memoryWatch {
	process, err := procfs.NewProc(p.PID())
	harness.Must(b, err)
	w := &memoryWatch{b: b, process: process}
	go func() {
		for w.sample() == nil {
			time.Sleep(sampleInterval)
		}
	}()
	return w
}

// sample keeps failing after its first failure, so that no peak is reported from a part of a run.
func (w *memoryWatch) sample() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	status, err := w.process.NewStatus()
	if err != nil {
		w.err = err
	}
	w.highest = w.highest.higher(peaks{rssMiB: float64(status.VmHWM) / mib, privateMiB: float64(status.RssAnon) / mib})
	return w.err
}

// peaks covers the time since the start or the last reset. The process must still be running.
func (w *memoryWatch) peaks() peaks {
	harness.Must(w.b, w.sample())
	return w.soFar()
}

// soFar is peaks as of the last sample.
func (w *memoryWatch) soFar() peaks {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.highest
}

// reset forgets both peaks.
func (w *memoryWatch) reset() {
	const resetPeakRSS = "5" // See clear_refs in proc(5).
	w.mu.Lock()
	defer w.mu.Unlock()
	harness.Must(w.b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", w.process.PID), []byte(resetPeakRSS), 0))
	w.highest = peaks{}
}
