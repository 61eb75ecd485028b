package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// storedRows is what lies under the staged changes: the file, or the rows that stand in for it.
type storedRows interface {
	// get returns a row that the caller may keep, or nil if there is none.
	get(id rowID) ([]byte, error)
	// descend visits the rows in a range from the last key to the first, for as long as visit returns true.
	// It may hold up a commit, so visit must be quick. Visit must not keep its arguments.
	descend(keys keyRange, visit func(key, row []byte) bool) error
}

func (s *Store) stored() storedRows {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return s.standIn
	}
	return s.file
}

// Load returns the rows whose keys start with prefix, in key order. It reads as Each does.
func Load[T any](s *Store, table Table, prefix string) (values []T, err error) {
	err = Each(s, table, prefix, func(value T) { values = append(values, value) })
	slices.Reverse(values)
	return values, err
}

// Each decodes the rows whose keys start with prefix one at a time, from the last key to the
// first. It reads as Scan does. A row that does not decode is left out, and Damage says so.
func Each[T any](s *Store, table Table, prefix string, visit func(T)) error {
	var d decoder
	return s.Scan(context.Background(), table, prefix, func(key, stored []byte) bool {
		var value T
		if err := d.decode(table, stored, &value); err != nil {
			s.noteUnreadable(table.row(string(key)), err)
		} else {
			visit(value)
		}
		return true
	})
}

// Get returns the rows with the given keys, in that order, staged ones included.
// It leaves out those that are not there, and like Each, those that do not decode.
func Get[T any](s *Store, table Table, keys ...string) ([]T, error) {
	var d decoder
	values := make([]T, 0, len(keys))
	for _, key := range keys {
		stored, found, err := s.get(table.row(key))
		if err != nil {
			return nil, err
		}
		if !found {
			continue
		}
		var value T
		if err := d.decode(table, stored, &value); err != nil {
			s.noteUnreadable(table.row(key), err)
			continue
		}
		values = append(values, value)
	}
	return values, nil
}

// get looks among the staged changes first, since a change leaves them only once it is stored.
func (s *Store) get(id rowID) (value []byte, found bool, err error) {
	s.mu.Lock()
	change := s.staged.find(id)
	s.mu.Unlock()
	var row []byte
	if change != nil {
		row = change.row
	} else if row, err = s.stored().get(id); err != nil {
		return nil, false, s.readError(err)
	}
	if row == nil {
		return nil, false, nil
	}
	value, found = s.checkedValue([]byte(id.table), []byte(id.key), row)
	return value, found, nil
}

// checkedValue checks a row again, since a bit can flip while the file is open.
func (s *Store) checkedValue(table, key, row []byte) (value []byte, ok bool) {
	if !isWhole(table, key, row) {
		s.noteUnreadable(rowID{string(table), string(key)}, errors.New("it fails its checksum"))
		return nil, false
	}
	return valueOf(row), true
}

func (s *Store) readError(err error) error {
	return fmt.Errorf("cannot read the state file %s: %w", s.path, err)
}
