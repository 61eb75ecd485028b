package engine

import (
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

// Incidents returns the subjects of a cluster that have an open incident. It never waits.
func (e *Engine) Incidents(cluster string) health.Incidents {
	return e.snapshot.Load().incidents[cluster]
}

// FollowedTopics returns a test of whether a rule per topic selects a topic of the cluster, or nil if there is no such rule.
func (e *Engine) FollowedTopics(cluster string) func(topic string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.evaluator.FollowedTopics(cluster)
}

// Receivers says how delivery is going, in the configuration's order.
func (e *Engine) Receivers() []notify.Status { return e.outbox.Statuses() }

// Find is route.Router.Find, with the messages that still wait shown as queued.
// The selector must not call the Engine.
func (e *Engine) Find(selects route.Selector, offset, limit int) (views []route.View, total int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.markQueued(e.router.Find(selects, offset, limit))
}

// FindByIncident is the same for route.Router.FindByIncident.
func (e *Engine) FindByIncident(selects func(*alert.Alert) bool, offset, limit int) (views []route.View, total int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.markQueued(e.router.FindByIncident(selects, offset, limit))
}

func (e *Engine) markQueued(views []route.View, total int) ([]route.View, int) {
	for _, view := range views {
		for i := range view.Notified {
			if told := &view.Notified[i]; e.outbox.Waiting(told.Receiver, told.Message) {
				told.Delivery = notify.Queued
			}
		}
	}
	return views, total
}

// CountActionable counts the selected alerts that need action.
func (e *Engine) CountActionable(selects route.Selector) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.router.CountActionable(selects)
}

// Silences returns those that are active or still to start, the first to end first.
func (e *Engine) Silences() []route.Silence {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.router.Silences()
}

// AddSilence returns the silence with its id, once it is in force and on disk.
// Every error is the caller's fault.
func (e *Engine) AddSilence(wanted route.Silence) (added route.Silence, err error) {
	e.changeSilences(func() store.Receipt {
		if added, err = e.router.AddSilence(wanted, time.Now()); err != nil {
			return store.Receipt{}
		}
		stored := added
		stored.Matches = nil
		return e.store.Write(store.Silences.Put(added.ID, stored))
	})
	return added, err
}

// SilenceSelector is route.Router.SilenceSelector.
func (e *Engine) SilenceSelector(matchers []route.Matcher) (route.Selector, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.router.SilenceSelector(matchers)
}

// ExpireSilence ends a silence now and returns it. The only error is route.ErrNoSilence.
func (e *Engine) ExpireSilence(id string) (ended route.Silence, err error) {
	e.changeSilences(func() store.Receipt {
		if ended, err = e.router.ExpireSilence(id, time.Now()); err != nil {
			return store.Receipt{}
		}
		return e.store.Write(store.Silences.Delete(id))
	})
	return ended, err
}

func (e *Engine) changeSilences(change func() store.Receipt) {
	e.mu.Lock()
	saved := change()
	e.mu.Unlock()
	e.wakeUp()
	saved.Wait()
}
