package route

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// silences are those that have not ended.
type silences struct {
	all, active []*silence
	justEnded   []*silence // at the last sweep
	changesAt   time.Time  // when the next one starts or ends
}

func findSilence(among []*silence, id string) *silence {
	if i := slices.IndexFunc(among, func(s *silence) bool { return s.ID == id }); i >= 0 {
		return among[i]
	}
	return nil
}

func without(all, others []*silence) []*silence {
	return slices.DeleteFunc(slices.Clone(all), func(s *silence) bool { return slices.Contains(others, s) })
}

// ActiveSilences counts the silences that have started and not ended.
func (r *Router) ActiveSilences() int { return len(r.silences.active) }

// sweepSilences forgets those that have ended, finds those that are active, and reports whether they are others than before.
func (r *Router) sweepSilences(now time.Time) (changed bool) {
	var next silences
	for _, s := range r.silences.all {
		switch {
		case reached(s.EndsAt, now):
			next.justEnded = append(next.justEnded, s)
			r.changes.EndedSilences = append(r.changes.EndedSilences, s.ID)
		case reached(s.StartsAt, now):
			next.all, next.active = append(next.all, s), append(next.active, s)
			next.changesAt = earliest(next.changesAt, s.EndsAt)
		default:
			next.all, next.changesAt = append(next.all, s), earliest(next.changesAt, s.StartsAt)
		}
	}
	changed = !slices.Equal(next.active, r.silences.active)
	r.silences = next
	return changed
}

// silencing returns the first of the silences that matches a stage, or nil.
func silencing(stage *alert.Stage, among []*silence) *silence {
	id := stage.Identity()
	for _, s := range among {
		if s.matches(&id) {
			return s
		}
	}
	return nil
}

// noteSilence finds the silence of a firing stage. One that had none is tested only against the given silences.
// The timeline names a silence once, however many of the stages it matches.
func (r *Router) noteSilence(s *alert.Stage, untested []*silence, now time.Time) {
	if s.End != nil || s.SilencedBy != "" && findSilence(r.silences.active, s.SilencedBy) != nil {
		return
	}
	i := s.Incident()
	isInUse := func(id string) bool {
		return slices.ContainsFunc(i.Stages, func(other *alert.Stage) bool { return other.End == nil && other.SilencedBy == id })
	}
	if ended := s.SilencedBy; ended != "" {
		s.SilencedBy, untested = "", r.silences.active
		if !isInUse(ended) {
			i.Log(r.endOfSilence(ended, now), alert.SilenceEndedEntry, "Silence "+ended+" ended.")
		}
		r.incidents.Touch(i)
	}
	if found := silencing(s, untested); found != nil {
		if !isInUse(found.ID) {
			i.Log(latest(found.StartsAt, s.FiredAt), alert.SilencedEntry, found.describe(s.Name))
		}
		s.SilencedBy = found.ID
		r.incidents.Touch(i)
	}
}

// endOfSilence is earlier than now if lagwatch was down at the time.
func (r *Router) endOfSilence(id string, now time.Time) time.Time {
	if s := findSilence(r.silences.justEnded, id); s != nil {
		return s.EndsAt
	}
	return now
}

func (s *silence) describe(alertName string) string {
	sentence := fmt.Sprintf("%s was silenced until %s by %s (silence %s).", alertName, notify.Moment(s.EndsAt), cmp.Or(s.CreatedBy, "someone"), s.ID)
	if s.Comment != "" {
		sentence += " Comment: " + s.Comment
	}
	return sentence
}
