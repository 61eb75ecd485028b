package alert

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Incidents are those that can still change: they are pending or open, or somebody has yet
// to be told of their end. It also notes which of them the state file lacks.
type Incidents struct {
	bySubject map[Subject][]*Incident // oldest first
	unsaved   map[*Incident]bool
}

// NewIncidents carries on from those that were stored.
func NewIncidents(stored ...*Incident) *Incidents {
	all := &Incidents{bySubject: map[Subject][]*Incident{}, unsaved: map[*Incident]bool{}}
	oldestFirst := func(a, b *Incident) int {
		if a.HasFired() != b.HasFired() {
			return len(b.Stages) - len(a.Stages)
		}
		return a.Alerted.Compare(b.Alerted)
	}
	for _, i := range slices.SortedStableFunc(slices.Values(stored), oldestFirst) {
		for _, s := range slices.Concat(i.Stages, i.Pending) {
			s.incident, s.truth = i, unknown
		}
		all.bySubject[i.Subject] = append(all.bySubject[i.Subject], i)
	}
	return all
}

func (all *Incidents) add(i *Incident) {
	all.bySubject[i.Subject] = append(all.bySubject[i.Subject], i)
	all.Touch(i)
}

// Remove lets go of an incident.
func (all *Incidents) Remove(i *Incident) {
	all.bySubject[i.Subject] = slices.DeleteFunc(all.bySubject[i.Subject], func(other *Incident) bool { return other == i })
	if len(all.bySubject[i.Subject]) == 0 {
		delete(all.bySubject, i.Subject)
	}
}

// Of returns a subject's incidents, oldest first.
func (all *Incidents) Of(s Subject) []*Incident { return all.bySubject[s] }

// BySubject yields each subject's incidents. The subjects come in no order.
func (all *Incidents) BySubject() iter.Seq[[]*Incident] { return maps.Values(all.bySubject) }

// All yields every incident, in no order.
func (all *Incidents) All() iter.Seq[*Incident] {
	return func(yield func(*Incident) bool) {
		for _, incidents := range all.bySubject {
			for _, i := range incidents {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// Alerting yields every stage that is firing or pending, in no order.
func (all *Incidents) Alerting() iter.Seq[*Stage] {
	return func(yield func(*Stage) bool) {
		for i := range all.All() {
			for s := range i.Alerting() {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// Touch notes that an incident needs saving.
func (all *Incidents) Touch(i *Incident) { all.unsaved[i] = true }

// TakeUnsaved returns the incidents that were touched since the last call, in the order of their ids.
func (all *Incidents) TakeUnsaved() []*Incident {
	if len(all.unsaved) == 0 {
		return nil
	}
	unsaved := slices.SortedFunc(maps.Keys(all.unsaved), func(a, b *Incident) int { return cmp.Compare(a.ID, b.ID) })
	clear(all.unsaved)
	return unsaved
}
