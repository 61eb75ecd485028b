package health

import "time"

// rewinds follows a commit that goes back again and again to below where it once
// was. One rewind is a replay, but a loop of them is no progress. It is replaced,
// never changed, and its JSON is part of the state file's format.
type rewinds struct {
	From  int64         `json:"from"` // the commit before the first
	Count int           `json:"count"`
	Same  bool          `json:"same,omitzero"` // one has come from as far as the first did
	First time.Duration `json:"first"`
	Last  time.Duration `json:"last"`
}

// after takes in a rewind. One that stays above where the earlier ones began shows progress.
func (r *rewinds) after(from, to int64, now time.Duration) *rewinds {
	if r == nil || to >= r.From {
		return &rewinds{From: from, Count: 1, First: now, Last: now}
	}
	return &rewinds{From: r.From, Count: r.Count + 1, Same: r.Same || from >= r.From-(r.From-to)/10, First: r.First, Last: now}
}

// over reports whether the commit has risen for an allowance, and has passed where it was or caught up.
// That alone is not enough, since a second job under the same id does that all the time.
func (r *rewinds) over(p *position, now, allowance time.Duration) bool {
	return (p.Place > r.From || !p.waiting) && now-r.Last > allowance
}

// looping takes three rewinds, or two from the same place. They must have gone on
// for an allowance, or have kept data waiting for that long.
func (r *rewinds) looping(now, wait, allowance time.Duration) bool {
	if r == nil || r.Count < 3 && (!r.Same || r.Last-r.First > allowance) {
		return false
	}
	period := (r.Last - r.First) / time.Duration(r.Count-1)
	if wait < allowance { // it is on time for the moment, as when the other of two jobs has committed last
		return r.Count >= 3 && now-r.First >= allowance && now-r.Last <= min(allowance, 3*period)
	}
	return now-r.Last <= max(allowance, 2*period)
}
