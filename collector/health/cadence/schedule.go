package cadence

import "time"

// Schedule is a group's latest long waits. It is replaced, never changed, and its JSON is part of the state file's format.
type Schedule struct {
	Waits   latest    `json:"waits"`
	Gaps    latest    `json:"gaps"`              // between the ends of those waits
	EndedAt time.Time `json:"ended_at,omitzero"` // of the newest
}

// with takes in a long wait. A job's run ends one on each partition, and those count as one.
func (s *Schedule) with(wait time.Duration, now time.Time, slack time.Duration) *Schedule {
	if s == nil {
		return &Schedule{Waits: latest{wait}, EndedAt: now}
	}
	s = new(*s)
	gap := now.Sub(s.EndedAt)
	// The records of the next cycle can arrive while a run is still finishing.
	overlap := wait/10 + slack
	switch sameRun := gap < wait-overlap || gap <= slack; {
	case !sameRun:
		s.Waits, s.Gaps, s.EndedAt = s.Waits.with(wait), s.Gaps.with(gap), now
	case wait > s.Waits[0]+s.Waits[0]/2: // The wait that was counted was only a small part of this cycle.
		s.Waits[0], s.EndedAt = wait, now
	default:
		s.Waits[0] = max(s.Waits[0], wait)
	}
	return s
}

// usual is the longest wait, or 0 until there are two.
//
// An hourly job on a quiet topic may find data that has waited 5 minutes, or 55. So
// where the waits differ, usual is raised until the limit covers the time between runs.
func (s *Schedule) usual() time.Duration {
	if s == nil || s.Waits[1] == 0 {
		return 0
	}
	waits, gap := s.Waits.longestFirst(), s.Gaps.shortest()
	// Data cannot have waited longer than the time between runs unless a run was missed.
	longest := min(waits[0], max(gap, waits[1]))
	if alike := longest-waits[1] <= longest/20; alike {
		return longest
	}
	gapWithJitter := gap + gap/50
	return max(longest, min(gapWithJitter/Margin, Margin*longest))
}
