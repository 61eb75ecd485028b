package route

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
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

var errMatcherCount = fmt.Errorf("matchers: give from 1 to %d, such as consumergroup=orders", maxMatchers)

// Silence keeps the alerts that all its matchers accept from being sent, from
// StartsAt up to EndsAt. Its JSON is the API's and the state file's.
type Silence struct {
	ID        string    `json:"id"`
	Matchers  []Matcher `json:"matchers"`
	StartsAt  time.Time `json:"starts_at,omitzero"`
	EndsAt    time.Time `json:"ends_at"`
	CreatedBy string    `json:"created_by"`
	Comment   string    `json:"comment"`
	// Matches counts the alerts that it matched when it was added. Only the answer to adding it has this.
	Matches *int `json:"matches,omitempty"`
}

// Silences returns those that are active or still to start, the first to end first.
func (r *Router) Silences() []Silence {
	list := make([]Silence, len(r.silences.all))
	for i, s := range r.silences.all {
		list[i] = s.Silence
	}
	slices.SortStableFunc(list, func(a, b Silence) int { return a.EndsAt.Compare(b.EndsAt) })
	return list
}

// AddSilence returns the silence with its id. It starts now unless StartsAt is
// later. Every error is the caller's fault.
func (r *Router) AddSilence(wanted Silence, now time.Time) (Silence, error) {
	wanted.ID, wanted.Matchers = strings.ToLower(rand.Text()[:10]), slices.Clone(wanted.Matchers)
	wanted.Matches = nil
	if wanted.StartsAt.Before(now) {
		wanted.StartsAt = now
	}
	wanted.StartsAt, wanted.EndsAt = wanted.StartsAt.UTC(), wanted.EndsAt.UTC()
	if err := wanted.validate(now); err != nil {
		return Silence{}, err
	}
	if len(r.silences.all) >= MaxSilences {
		return Silence{}, fmt.Errorf("there are already %d silences; expire some, or cover several groups with one pattern", MaxSilences)
	}
	s, err := newSilence(wanted)
	if err != nil {
		return Silence{}, err
	}
	r.silences.all = append(r.silences.all, s)
	r.sweepSilences(now)
	added := s.Silence
	added.Matches = new(r.matching(s))
	return added, nil
}

// SilenceSelector picks the alerts that a silence would match, or says why AddSilence would refuse its matchers.
func (r *Router) SilenceSelector(matchers []Matcher) (Selector, error) {
	if len(matchers) == 0 || len(matchers) > maxMatchers {
		return nil, errMatcherCount
	}
	s, err := newSilence(Silence{Matchers: slices.Clone(matchers)})
	if err != nil {
		return nil, err
	}
	return func(id *notify.Identity, _ alert.State) bool { return s.matches(id) }, nil
}

// ExpireSilence ends a silence now and returns it. The only error is ErrNoSilence.
func (r *Router) ExpireSilence(id string, now time.Time) (Silence, error) {
	i := slices.IndexFunc(r.silences.all, func(s *silence) bool { return s.ID == id })
	if i < 0 {
		return Silence{}, ErrNoSilence
	}
	s := r.silences.all[i]
	s.StartsAt, s.EndsAt = earliest(s.StartsAt, now.UTC()), now.UTC()
	r.sweepSilences(now)
	return s.Silence, nil
}

func (s Silence) validate(now time.Time) error {
	switch {
	case len(s.Matchers) == 0 || len(s.Matchers) > maxMatchers:
		return errMatcherCount
	case !s.EndsAt.After(s.StartsAt):
		return errors.New("ends_at: give a time in the future, and after starts_at")
	case s.EndsAt.Sub(now) > maxSilenceSpan:
		return errors.New("ends_at: a silence must end within a year; for longer, turn the rule off in the configuration")
	case len(s.Comment) > maxSilenceText || len(s.CreatedBy) > maxSilenceText:
		return fmt.Errorf("comment and created_by may have at most %d bytes each", maxSilenceText)
	}
	return nil
}

// Admits reports whether the silence can match an alert of a cluster.
func (s Silence) Admits(cluster string) bool {
	return !slices.ContainsFunc(s.Matchers, func(m Matcher) bool {
		if m.Name != "kafka_cluster" {
			return false
		}
		accepts, err := m.compile()
		return err == nil && !accepts(cluster)
	})
}

// matching counts the pending and firing alerts that a silence accepts, even before it starts.
func (r *Router) matching(s *silence) (count int) {
	for a := range r.Alerts() {
		if s.matches(&a.Identity) {
			count++
		}
	}
	return count
}

// silencing returns the id of an active silence that matches the alert, if any.
func (r *Router) silencing(e *Entry) string {
	if e.silenceEpoch != r.silences.epoch {
		e.silence, e.silenceEpoch = "", r.silences.epoch
		for s := range r.Silencing(&e.Identity) {
			e.silence = s.ID
			break
		}
	}
	return e.silence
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

// sweepSilences forgets those that have ended, and finds those that are active.
func (r *Router) sweepSilences(now time.Time) {
	ss := &r.silences
	var active []*silence
	ss.changesAt = time.Time{}
	ss.all = slices.DeleteFunc(ss.all, func(s *silence) bool {
		switch {
		case reached(s.EndsAt, now):
			r.changes.EndedSilences = append(r.changes.EndedSilences, s.ID)
			return true
		case reached(s.StartsAt, now):
			active, ss.changesAt = append(active, s), earliest(ss.changesAt, s.EndsAt)
		default:
			ss.changesAt = earliest(ss.changesAt, s.StartsAt)
		}
		return false
	})
	if !slices.Equal(active, ss.active) {
		ss.active, r.dueAt = active, now
		ss.epoch++
	}
}

// Silencing yields the active silences that match an alert.
func (r *Router) Silencing(id *notify.Identity) iter.Seq[Silence] {
	return func(yield func(Silence) bool) {
		for _, s := range r.silences.active {
			if s.matches(id) && !yield(s.Silence) {
				return
			}
		}
	}
}

// SilenceEpoch changes whenever the set of active silences does.
func (r *Router) SilenceEpoch() uint64 { return r.silences.epoch }
