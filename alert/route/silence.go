package route

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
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

// The parts of a silence, as its JSON names them.
const (
	MatchersField  = "matchers"
	EndsAtField    = "ends_at"
	CreatedByField = "created_by"
	CommentField   = "comment"
)

// FieldError says which part of a silence is at fault, so that a form can use its own name for it.
type FieldError struct {
	Field   string
	Matcher *Matcher // It is nil unless one alone is at fault.
	index   int      // of that matcher
	Reason  error
}

func (e *FieldError) Error() string {
	if e.Matcher != nil {
		return fmt.Sprintf("%s[%d]: %v", e.Field, e.index, e.Reason)
	}
	return e.Field + ": " + e.Reason.Error()
}

func invalid(field, format string, args ...any) error {
	return &FieldError{Field: field, Reason: fmt.Errorf(format, args...)}
}

var errMatcherCount = invalid(MatchersField, "give from 1 to %d, such as consumergroup=orders", maxMatchers)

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

// AddSilences adds all or none, and returns them with their ids. Each starts now unless its StartsAt is later.
// Every error is the caller's fault.
func (r *Router) AddSilences(now time.Time, wanted ...Silence) ([]Silence, error) {
	const idLength = 10
	var valid []*silence
	for _, source := range wanted {
		source.ID, source.Matchers = strings.ToLower(rand.Text()[:idLength]), slices.Clone(source.Matchers)
		source.StartsAt, source.EndsAt, source.Matches = latest(source.StartsAt, now).UTC(), source.EndsAt.UTC(), nil
		if err := source.validate(now); err != nil {
			return nil, err
		}
		s, err := newSilence(source)
		if err != nil {
			return nil, err
		}
		valid = append(valid, s)
	}
	if existing := len(r.silences.all); existing+len(valid) > MaxSilences {
		return nil, fmt.Errorf("there are already %d silences, and the limit is %d; end some, or cover several groups with one pattern", existing, MaxSilences)
	}
	r.silences.all, r.silences.changesAt = append(r.silences.all, valid...), now
	r.Tick(now)
	added := make([]Silence, len(valid))
	for i, s := range valid {
		added[i] = s.Silence
		added[i].Matches = new(r.matching(s))
	}
	return added, nil
}

// SilenceSelector picks the alerts that a silence would match, or says why AddSilences would refuse its matchers.
func SilenceSelector(matchers []Matcher) (Selector, error) {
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
	s := findSilence(r.silences.all, id)
	if s == nil {
		return Silence{}, ErrNoSilence
	}
	s.StartsAt, s.EndsAt, r.silences.changesAt = earliest(s.StartsAt, now.UTC()), now.UTC(), now
	r.Tick(now)
	return s.Silence, nil
}

func (s Silence) validate(now time.Time) error {
	switch {
	case len(s.Matchers) == 0 || len(s.Matchers) > maxMatchers:
		return errMatcherCount
	case !s.EndsAt.After(s.StartsAt):
		return invalid(EndsAtField, "give a time in the future, and after starts_at")
	case s.EndsAt.Sub(now) > maxSilenceSpan:
		return invalid(EndsAtField, "a silence must end within a year; for longer, turn the rule off in the configuration")
	case len(s.Comment) > maxSilenceText:
		return invalid(CommentField, "write at most %d bytes", maxSilenceText)
	case len(s.CreatedBy) > maxSilenceText:
		return invalid(CreatedByField, "write at most %d bytes", maxSilenceText)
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
	for stage := range r.incidents.Alerting() {
		if id := stage.Identity(); s.matches(&id) {
			count++
		}
	}
	return count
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
			return nil, &FieldError{Field: MatchersField, Matcher: &s.Matchers[i], index: i, Reason: err}
		}
		s.tests = append(s.tests, test)
	}
	if s.matches(&notify.Identity{}) {
		return nil, invalid(MatchersField, `at least one must need its label to be there; to silence everything, write alertname=~".+"`)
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
