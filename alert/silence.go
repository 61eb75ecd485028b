package alert

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/internal/store"
)

// The limits on silences.
const (
	MaxSilences = 1000

	maxMatchers    = 20
	maxSilenceText = 1000 // of the comment, and of the author
	maxSilenceSpan = 366 * 24 * time.Hour
)

// ErrNoSilence is the answer to an id that names no silence.
var ErrNoSilence = errors.New("there is no such silence; it may have ended")

// Silence keeps the alerts that all its matchers accept from being sent, from
// StartsAt up to EndsAt. Its JSON is the API's and the state file's.
type Silence struct {
	ID        string    `json:"id"`
	Matchers  []Matcher `json:"matchers"`
	StartsAt  time.Time `json:"starts_at,omitzero"`
	EndsAt    time.Time `json:"ends_at"`
	CreatedBy string    `json:"created_by"`
	Comment   string    `json:"comment"`
}

// Silences returns those that are active or still to start, the first to end first.
func (e *Engine) Silences() []Silence {
	e.mu.Lock()
	defer e.mu.Unlock()
	list := make([]Silence, len(e.silences.all))
	for i, s := range e.silences.all {
		list[i] = s.Silence
	}
	slices.SortStableFunc(list, func(a, b Silence) int { return a.EndsAt.Compare(b.EndsAt) })
	return list
}

// AddSilence stores a silence and returns it with its id. It starts now unless
// StartsAt is later. Every error is the caller's fault.
func (e *Engine) AddSilence(wanted Silence) (Silence, error) {
	now := time.Now()
	wanted.ID, wanted.Matchers = strings.ToLower(rand.Text()[:10]), slices.Clone(wanted.Matchers)
	if wanted.StartsAt.Before(now) {
		wanted.StartsAt = now
	}
	wanted.StartsAt, wanted.EndsAt = wanted.StartsAt.UTC(), wanted.EndsAt.UTC()
	if err := wanted.validate(now); err != nil {
		return Silence{}, err
	}
	s, err := newSilence(wanted)
	if err != nil {
		return Silence{}, err
	}
	return s.Silence, e.changeSilences(func() (store.Change, error) {
		if len(e.silences.all) >= MaxSilences {
			return store.Change{}, fmt.Errorf("there are already %d silences; expire some, or cover several groups with one pattern", MaxSilences)
		}
		if err := e.knowsLabels(s.Matchers); err != nil {
			return store.Change{}, err
		}
		e.silences.all = append(e.silences.all, s)
		return store.Silences.Put(s.ID, s.Silence), nil
	})
}

// ExpireSilence ends a silence now and returns it. The only error is ErrNoSilence.
func (e *Engine) ExpireSilence(id string) (ended Silence, err error) {
	err = e.changeSilences(func() (store.Change, error) {
		i := slices.IndexFunc(e.silences.all, func(s *silence) bool { return s.ID == id })
		if i < 0 {
			return store.Change{}, ErrNoSilence
		}
		ended = e.silences.all[i].Silence
		ended.EndsAt = time.Now().UTC()
		ended.StartsAt = earliest(ended.StartsAt, ended.EndsAt)
		e.silences.all = slices.Delete(e.silences.all, i, i+1)
		return store.Silences.Delete(id), nil
	})
	return ended, err
}

// changeSilences returns once the change is in force and on disk.
func (e *Engine) changeSilences(apply func() (store.Change, error)) error {
	e.mu.Lock()
	change, err := apply()
	var saved store.Receipt
	if err == nil {
		saved, e.dueAt = e.store.Write(change), time.Now()
		e.silences.sweep(e.dueAt, e.store)
		e.nudge()
	}
	e.mu.Unlock()
	saved.Wait()
	return err
}

func (s Silence) validate(now time.Time) error {
	switch {
	case len(s.Matchers) == 0 || len(s.Matchers) > maxMatchers:
		return fmt.Errorf("matchers: give from 1 to %d, such as consumergroup=orders", maxMatchers)
	case !s.EndsAt.After(s.StartsAt):
		return errors.New("ends_at: give a time in the future, and after starts_at")
	case s.EndsAt.Sub(now) > maxSilenceSpan:
		return errors.New("ends_at: a silence must end within a year; for longer, turn the rule off in the configuration")
	case len(s.Comment) > maxSilenceText || len(s.CreatedBy) > maxSilenceText:
		return fmt.Errorf("comment and created_by may have at most %d bytes each", maxSilenceText)
	}
	return nil
}

// knowsLabels refuses a label that no alert can have, since its silence would do nothing.
func (e *Engine) knowsLabels(matchers []Matcher) error {
	known := append(notify.OwnLabels(), shardLabel)
	for _, r := range e.config.Rules {
		known = slices.AppendSeq(known, maps.Keys(r.Labels))
	}
	slices.Sort(known)
	for i, m := range matchers {
		if !slices.Contains(known, m.Name) {
			return fmt.Errorf("matchers[%d]: no alert has the label %.80q; the labels are %s", i, m.Name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

// silencing returns the id of an active silence that matches the alert, if any.
func (e *Engine) silencing(a *instance) string {
	if a.silenceEpoch != e.silences.epoch {
		a.silence, a.silenceEpoch = "", e.silences.epoch
		if i := slices.IndexFunc(e.silences.active, func(s *silence) bool { return s.matches(&a.Identity) }); i >= 0 {
			a.silence = e.silences.active[i].ID
		}
	}
	return a.silence
}

// silence is a Silence ready to match.
type silence struct {
	Silence
	tests []func(string) bool // one for each matcher
}

func newSilence(source Silence) (*silence, error) {
	s := &silence{Silence: source}
	for i := range s.Matchers {
		s.Matchers[i].Op = cmp.Or(s.Matchers[i].Op, "=")
		test, err := s.Matchers[i].compile()
		if err != nil {
			return nil, fmt.Errorf("matchers[%d]: %w", i, err)
		}
		s.tests = append(s.tests, test)
	}
	if s.matches(&notify.Identity{}) {
		return nil, errors.New(`matchers: at least one must need its label to be there; to silence everything, write alertname=~".+"`)
	}
	return s, nil
}

func (s *silence) matches(id *notify.Identity) bool {
	for i, test := range s.tests {
		if !test(id.Label(s.Matchers[i].Name)) {
			return false
		}
	}
	return true
}

// silences are those that have not ended.
type silences struct {
	all, active []*silence
	epoch       uint64    // counts changes of active
	changesAt   time.Time // when the next one starts or ends
}

func (ss *silences) restore(st *store.Store) error {
	stored, err := store.Load[Silence](st, store.Silences, "")
	for _, source := range stored {
		s, err := newSilence(source)
		if err != nil {
			return fmt.Errorf("silence %s in the state file: %w", source.ID, err)
		}
		ss.all = append(ss.all, s)
	}
	ss.sweep(time.Now(), st)
	return err
}

// sweep forgets those that have ended, and reports whether others are now active.
func (ss *silences) sweep(now time.Time, st *store.Store) bool {
	var active []*silence
	ss.changesAt = time.Time{}
	ss.all = slices.DeleteFunc(ss.all, func(s *silence) bool {
		switch {
		case reached(s.EndsAt, now):
			st.Write(store.Silences.Delete(s.ID))
			return true
		case reached(s.StartsAt, now):
			active, ss.changesAt = append(active, s), earliest(ss.changesAt, s.EndsAt)
		default:
			ss.changesAt = earliest(ss.changesAt, s.StartsAt)
		}
		return false
	})
	if slices.Equal(active, ss.active) {
		return false
	}
	ss.active = active
	ss.epoch++
	return true
}
