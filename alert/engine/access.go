package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

// Incidents returns the subjects of a cluster on which a built-in stage above info fires. It never waits.
func (e *Engine) Incidents(cluster string) health.Incidents {
	return e.snapshot.Load().alerted[cluster]
}

// Receivers says how delivery is going, in the configuration's order. It never waits.
func (e *Engine) Receivers() []alert.ReceiverStatus { return slices.Clone(e.snapshot.Load().receivers) }

// HasRuleForTeam reports whether some rule gives its alerts that team label. Where no team is configured, it may be any name.
func (e *Engine) HasRuleForTeam(name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.labelledTeams[name]
}

// FollowedTopics returns a test of whether a rule per topic selects a topic of the cluster, or nil if there is no such rule.
func (e *Engine) FollowedTopics(cluster string) func(topic string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.evaluator.FollowedTopics(cluster)
}

// Find is route.Router.Find. The selector must not call the Engine.
func (e *Engine) Find(selects route.Selector, offset, limit int) (views []route.View, total int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.router.Find(selects, offset, limit)
}

// FindByIncident is route.Router.FindByIncident. The selector must not call the Engine.
func (e *Engine) FindByIncident(selects func(*alert.Stage) bool, offset, limit int) (views []route.View, total int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.router.FindByIncident(selects, offset, limit)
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

// ErrNotSaved says that a change of the silences is in force, but has not reached the state file.
var ErrNotSaved = errors.New("the change is in force, but a restart would undo it")

// AddSilences adds all or none. It returns them with their ids, once they are in force and on disk.
// Every error but ErrNotSaved is the caller's fault.
func (e *Engine) AddSilences(wanted ...route.Silence) (added []route.Silence, err error) {
	err = e.changeSilences(func() (rows []store.Change, err error) {
		added, err = e.router.AddSilences(time.Now(), wanted...)
		for _, stored := range added {
			stored.Matches = nil
			rows = append(rows, silences.Put(stored.ID, stored))
		}
		return rows, err
	})
	return added, err
}

// ExpireSilence ends a silence now and returns it. The errors are route.ErrNoSilence and ErrNotSaved.
func (e *Engine) ExpireSilence(id string) (ended route.Silence, err error) {
	err = e.changeSilences(func() ([]store.Change, error) {
		ended, err = e.router.ExpireSilence(id, time.Now())
		return []store.Change{silences.Delete(id)}, err
	})
	return ended, err
}

// changeSilences stages the rows under the lock, so that they reach the file in the order of the changes.
func (e *Engine) changeSilences(change func() ([]store.Change, error)) error {
	e.mu.Lock()
	rows, err := change()
	if err != nil {
		e.mu.Unlock()
		return err
	}
	commit := e.store.Write(rows...)
	e.mu.Unlock()
	e.wake.raise()
	if err := commit.Wait(); err != nil {
		return fmt.Errorf("%w: %w", ErrNotSaved, err)
	}
	return nil
}
