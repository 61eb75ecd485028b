package alert

import (
	"cmp"
	"slices"

	"lagwatch/alert/notify"
)

// Selector picks among the pending and firing alerts. It must be quick, and
// must not call the Engine.
type Selector func(*notify.Identity, State) bool

// Find returns a page of the selected alerts, gravest first, and says how many
// there are in all. The limit must be positive. Only that page is put in words,
// so it costs little however many alerts fire.
func (e *Engine) Find(selects Selector, offset, limit int) (alerts []Alert, total int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var found []*instance
	var last *instance // of those wanted, once that many have been seen
	wanted := offset + limit
	keepGravest := func() {
		slices.SortFunc(found, gravestFirst)
		found = found[:min(wanted, len(found))]
	}
	for a := range e.all() {
		if a.rule == nil || !selects(&a.Identity, a.state()) {
			continue
		}
		if total++; last != nil && gravestFirst(a, last) > 0 {
			continue
		}
		if found = append(found, a); len(found)/2 > wanted {
			keepGravest()
			last = found[wanted-1]
		}
	}
	keepGravest()
	alerts = []Alert{}
	for _, a := range found[min(offset, len(found)):] {
		alerts = append(alerts, e.view(a))
	}
	return alerts, total
}

func gravestFirst(a, b *instance) int {
	if order := cmp.Or(
		cmp.Compare(a.state(), b.state()), // firing, then pending
		cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.rule.rank, b.rule.rank),
	); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic))
}

// Calling counts the selected alerts that call for someone: those that fire,
// are more than info, and are neither silenced nor held back.
func (e *Engine) Calling(selects Selector) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	calling := 0
	for a, siblings := range e.all() {
		if a.rule != nil && a.state() == Firing && a.Severity > notify.Info && selects(&a.Identity, Firing) &&
			e.silencing(a) == "" && e.holdingBack(a, siblings, nil) == nil {
			calling++
		}
	}
	return calling
}
