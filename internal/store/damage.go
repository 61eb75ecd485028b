package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// damage is what has been found wrong with the file since it was opened.
type damage struct {
	recovery   string // These are the sentences about the file as a whole.
	unreadable map[rowID]bool
	foundAt    time.Time
}

// Damage returns a few sentences for an alert: what was found, how many rows were kept and lost, and where
// the damaged file is. It returns "" if there was none. Reads add the rows that they had to leave out.
func (s *Store) Damage() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.damage.unreadable) == 0 {
		return s.damage.recovery
	}
	tables := map[string]bool{}
	for id := range s.damage.unreadable {
		tables[id.table] = true
	}
	leftOut := fmt.Sprintf("%s of the state file %s could not be read and had to be left out (in %s).",
		countOfRows(len(s.damage.unreadable)), s.path, strings.Join(slices.Sorted(maps.Keys(tables)), ", "))
	return strings.TrimSpace(s.damage.recovery + " " + leftOut)
}

// DamagedAt returns when damage was last found, or zero.
func (s *Store) DamagedAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.damage.foundAt
}

// noteDamage replaces what is said of the file as a whole.
func (s *Store) noteDamage(sentences string) {
	s.mu.Lock()
	s.damage.recovery, s.damage.foundAt = sentences, time.Now()
	s.mu.Unlock()
	s.log.Error().Str("damage", sentences).Msg("the state file was damaged; lagwatch carries on with what could be read")
}

// noteUnreadable logs only the first such row, since a whole table may be so.
func (s *Store) noteUnreadable(id rowID, cause error) {
	s.mu.Lock()
	first := s.damage.unreadable == nil
	if first {
		s.damage.unreadable = map[rowID]bool{}
	}
	if !s.damage.unreadable[id] {
		s.damage.unreadable[id], s.damage.foundAt = true, time.Now()
	}
	s.mu.Unlock()
	if first {
		s.log.Error().Err(cause).Str("file", s.path).Str("table", id.table).Str("key", id.key).
			Msg("a row of the state file cannot be read; it and any others are left out")
	}
}

// describe says what was wrong with a file, and what was kept of it.
func (i *inspection) describe(path string, kept int) string {
	text := fmt.Sprintf("The state file %s was damaged (%s): lagwatch kept %s and lost %s.", path, i.fault, countOfRows(kept), i.lost(kept))
	if i.guessed {
		text += " Some of those kept may be out of date, or may have been deleted."
	}
	return text
}

func (i *inspection) lost(kept int) string {
	const unknown = "an unknown number"
	missing := i.meta.summary.Rows - kept
	switch {
	case i.guessed || i.behind || i.meta.outdated:
		return unknown
	case i.meta.addsUpTo(i.whole):
		return "none"
	case i.meta.summary.Format > 0 && missing == 0:
		return "none" // It was the total that was damaged.
	case i.meta.summary.Format > 0 && missing > 0:
		return fmt.Sprint(missing)
	case i.broken > 0:
		return fmt.Sprint("at least ", i.broken)
	}
	return unknown
}

func whereDamagedIs(path string) string {
	if isMissing(path + damagedSuffix) {
		return ""
	}
	return fmt.Sprintf(" The damaged file is now %s.", path+damagedSuffix)
}

func countOfRows(n int) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}
