package alert

import "time"

// Stopwatch counts time on a cluster's Checkpoint.Clock, which stands still while lagwatch is
// down. It changes only when it starts or stops, so it need not be saved at every poll.
type Stopwatch struct {
	Counted time.Duration `json:"counted,omitzero"` // before the present run
	Running bool          `json:"running,omitzero"`
	Started time.Duration `json:"started,omitzero"` // the clock at the start of the present run
}

func (w Stopwatch) read(clock time.Duration) time.Duration {
	if !w.Running {
		return w.Counted
	}
	return w.Counted + max(0, clock-w.Started)
}

// started also mends a start that lies ahead of the clock, as when a kill came before the clock was saved.
func (w Stopwatch) started(clock time.Duration) Stopwatch {
	if w.Running && w.Started <= clock {
		return w
	}
	return Stopwatch{Counted: w.Counted, Running: true, Started: clock}
}

func (w Stopwatch) stopped(clock time.Duration) Stopwatch { return Stopwatch{Counted: w.read(clock)} }
