package alert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/internal/store"
)

// subject is what an alert is about, within a cluster. The zero value is the cluster itself.
type subject struct{ group, topic string }

// instance is one alert, from when its condition first holds until everyone who
// was told of it has been told of its end. Its JSON is part of the state file's format.
type instance struct {
	Sequence uint64 `json:"sequence"`
	notify.Identity
	notify.Details
	When string `json:"when,omitempty"` // the rule's, so that a reload can tell if it changed
	// Grace is the least time that it is pending, whatever its rule's for.
	Grace time.Duration `json:"grace,omitzero"`
	// Committed is the sum of the commits when it fired, which shows what became of them.
	Committed int64 `json:"committed,omitzero"`

	Since      time.Time `json:"since"`
	FiredAt    time.Time `json:"fired_at,omitzero"`
	ClearedAt  time.Time `json:"cleared_at,omitzero"` // while keep_firing_for runs
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	Recovered  bool      `json:"recovered,omitzero"`

	Dormant bool `json:"dormant,omitzero"`
	// Overtaken says that its condition has given way to one no better. It
	// resolves with the recovery, and until then has nothing to say.
	Overtaken bool `json:"overtaken,omitzero"`
	// Muted says that it was silenced or held back when its condition last held.
	// Announcing it as it clears would be news of nothing.
	Muted   bool     `json:"muted,omitzero"`
	Notices []notice `json:"notices,omitempty"`

	rule      *rule     // nil once it is resolved
	verdict   verdict   // of the last report
	owed      bool      // a receiver may still be waiting to hear that it fires
	deadline  time.Time // of its first message, if it is a forecast
	unsaved   bool
	discarded bool

	silence      string // the id of one that matches,
	silenceEpoch uint64 // as of this set of silences
}

// notice records that a receiver was told that an alert fires.
type notice struct {
	Receiver string          `json:"receiver"`
	At       time.Time       `json:"at"`
	Message  string          `json:"message"`  // the id of the last
	Incident string          `json:"incident"` // the id of the first
	Failure  notify.Delivery `json:"failure,omitempty"`

	again bool // it failed, and the configuration has been loaded since
}

func (a *instance) subject() subject { return subject{a.Group, a.Topic} }

func (a *instance) state() State {
	switch {
	case !a.ResolvedAt.IsZero():
		return Resolved
	case !a.FiredAt.IsZero():
		return Firing
	}
	return Pending
}

// lapsed reports whether a firing alert's own condition was false when last known.
func (a *instance) lapsed() bool { return !a.ClearedAt.IsZero() || a.Overtaken }

func (a *instance) notice(receiver string) *notice {
	for i := range a.Notices {
		if a.Notices[i].Receiver == receiver {
			return &a.Notices[i]
		}
	}
	return nil
}

// fingerprint is the same for alerts with the same labels.
func (a *instance) fingerprint() string {
	return store.Key(a.Name, a.Severity.String(), a.Cluster, a.Group, a.Topic, fmt.Sprintf("%q", a.Labels))
}

// change brings the state file up to date with the alert.
func (a *instance) change() store.Change {
	key := fmt.Sprintf("%016x", a.Sequence)
	if a.discarded {
		return store.Alerts.Delete(key)
	}
	snapshot := *a
	snapshot.Notices = slices.Clone(a.Notices)
	return store.Alerts.Put(key, &snapshot)
}

// touch notes that an alert must be saved, and that someone may need to hear of it.
func (e *Engine) touch(a *instance) {
	if !a.unsaved {
		a.unsaved = true
		e.unsaved = append(e.unsaved, a)
	}
}

// advance moves an alert on by its verdict.
func (e *Engine) advance(a *instance, t target, siblings []*instance) {
	now, pending := t.report.Time, a.state() == Pending
	switch {
	case a.verdict == unknown:
	case a.verdict == yes && pending:
		if now.Sub(a.Since) >= max(a.rule.pendFor(t), a.Grace) {
			e.fire(a, t, siblings)
		}
	case a.verdict == yes:
		e.mark(a, time.Time{}, false)
	case pending:
		e.discard(a)
	case a.overtaken(t, siblings):
		e.mark(a, time.Time{}, true)
	default:
		if e.mark(a, cmp.Or(a.ClearedAt, now), false); now.Sub(a.ClearedAt) >= a.rule.keep {
			reason, recovered := outcome(a, t)
			e.end(a, now, reason, recovered)
		}
	}
}

func (e *Engine) mark(a *instance, clearedAt time.Time, overtaken bool) {
	if !a.ClearedAt.Equal(clearedAt) || a.Overtaken != overtaken {
		a.ClearedAt, a.Overtaken = clearedAt, overtaken
		e.touch(a)
	}
}

func (e *Engine) fire(a *instance, t target, siblings []*instance) {
	a.FiredAt, a.owed, a.deadline = t.report.Time, true, a.rule.deadline(t)
	a.describe(t)
	if t.c != nil {
		a.Committed = t.c.Committed.Value
	}
	// Whoever has not yet heard that it ended last time need hear of neither.
	for _, earlier := range siblings {
		if earlier.state() == Resolved && !earlier.discarded && earlier.fingerprint() == a.fingerprint() {
			a.Since, a.Notices = earlier.Since, earlier.Notices
			e.discard(earlier)
		}
	}
	e.touch(a)
	e.changed = append(e.changed, a)
}

// end resolves a firing alert, and forgets a pending one.
func (e *Engine) end(a *instance, now time.Time, reason string, recovered bool) {
	switch {
	case a.state() == Pending:
		e.discard(a)
	case a.rule != nil && a.rule.loss && a.owed: // a later poll ends it, once it has been told
	default:
		a.ResolvedAt, a.Recovered, a.Details, a.rule = now, recovered, notify.Details{Summary: reason}, nil
		if now.Before(a.Since) { // the clock was set back, and Alertmanager refuses an end before the start
			a.Since = now
		}
		e.touch(a)
		e.changed = append(e.changed, a)
	}
}

// discard forgets an alert at the next save.
func (e *Engine) discard(a *instance) {
	a.discarded, a.rule = true, nil
	e.touch(a)
}
