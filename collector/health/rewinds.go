package health

import "time"

// rewinds follows a commit that goes back again and again to below where it once
// was. One rewind is a replay, but a loop of them is no progress. It is replaced,
// never changed, and its JSON is part of the state file's format.
type rewinds struct {
	From     int64 `json:"from"`     // the commit before the first
	Furthest int64 `json:"furthest"` // the highest commit before any
	Count    int   `json:"count"`
	Same     bool  `json:"same,omitzero"` // One has come from about as far as the first did.
	// These are watched times.
	First time.Duration `json:"first"`
	Last  time.Duration `json:"last"`
}

// loopRewinds make a loop, wherever they come from.
const loopRewinds = 3

func (w *Window) nextRewinds(before *Window, r *Reading, now *Clock) *rewinds {
	earlier := before.backlog().Rewinds
	if w.Change == Rewound && before.backlog().Diverged == nil {
		return earlier.after(before.Commit, w.Place(), now.Watched)
	}
	if earlier == nil {
		return nil
	}
	// Passing the old commit is not enough, since a second job under the same group id does that all the time.
	gotFurther := w.Place() > earlier.From || !w.Waiting()
	if gotFurther && now.ago(earlier.Last) > r.Limits.Late {
		return nil
	}
	return earlier
}

// after takes in a rewind. One that comes from further than ever, and stays above where the first began, shows progress.
func (r *rewinds) after(from, to int64, now time.Duration) *rewinds {
	if r == nil || from > r.Furthest && to >= r.From {
		return &rewinds{From: from, Furthest: from, Count: 1, First: now, Last: now}
	}
	withinATenth := from >= r.From-(r.From-to)/10
	return &rewinds{From: r.From, Furthest: max(r.Furthest, from), Count: r.Count + 1, Same: r.Same || withinATenth, First: r.First, Last: now}
}

// Looping reports whether the commit keeps going back. That takes three rewinds, or two from the
// same place, which have gone on for an allowance or have kept records waiting for that long.
func (e *Evidence) Looping() bool {
	r, late := e.Rewinds, e.limits.Late
	if r == nil {
		return false
	}
	thrice := r.Count >= loopRewinds
	twiceAlike := r.Same && r.Last-r.First <= late
	if !thrice && !twiceAlike {
		return false
	}
	period, quietFor := (r.Last-r.First)/time.Duration(r.Count-1), e.now.ago(r.Last)
	if e.Wait >= late {
		return quietFor <= max(late, 2*period)
	}
	// It is on time for the moment, as when the other of two jobs has committed last.
	return thrice && e.now.ago(r.First) >= late && quietFor <= min(late, loopRewinds*period)
}
