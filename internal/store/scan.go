package store

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"go.etcd.io/bbolt"
)

// The tables of the incident record. All but the first are read only on demand.
const (
	OpenIncidents Table = "open_incidents"
	Incidents     Table = "incidents"
	IncidentIndex Table = "incident_index"
	Spans         Table = "spans"
	Horizon       Table = "horizon"
)

// Raw is a value that is stored as it is, and not as JSON.
type Raw []byte

// Scan visits the rows of a table of Raw values from the last key to the first,
// staged ones included. Visit must not keep its arguments or call the Store.
func (s *Store) Scan(table Table, visit func(key, value []byte)) error {
	s.disk.Lock()
	defer s.disk.Unlock()
	staged := s.stagedIn(table)
	keys := slices.Sorted(maps.Keys(staged))
	visitStagedFrom := func(key []byte) {
		for len(keys) > 0 && keys[len(keys)-1] >= string(key) {
			last := keys[len(keys)-1]
			if keys = keys[:len(keys)-1]; staged[last] != nil {
				visit([]byte(last), staged[last].(Raw))
			}
		}
	}
	err := s.view(table, func(bucket *bbolt.Bucket) {
		defer unmapPages(bucket.Tx())
		cursor := bucket.Cursor()
		for key, row := cursor.Last(); key != nil; key, row = cursor.Prev() {
			visitStagedFrom(key)
			if _, replaced := staged[string(key)]; !replaced {
				visit(key, row[crc32.Size:])
			}
		}
	})
	if err != nil {
		return damaged(s.path, err)
	}
	visitStagedFrom(nil)
	return nil
}

func (s *Store) stagedIn(table Table) map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	staged := map[string]any{}
	for at, value := range s.staged {
		if at.table == table {
			staged[at.key] = value
		}
	}
	return staged
}

// Get returns the rows with the given keys, in that order. It leaves out those that are not there.
func Get[T any](s *Store, table Table, keys ...string) ([]T, error) {
	rows, err := s.get(table, keys)
	values := make([]T, 0, len(keys))
	for _, key := range keys {
		if row := rows[key]; row != nil && err == nil {
			values = append(values, *new(T))
			err = json.Unmarshal(row, &values[len(values)-1])
		}
	}
	if err != nil {
		return nil, damaged(s.path, fmt.Errorf("a row of %s: %w", table, err))
	}
	return values, nil
}

func (s *Store) get(table Table, keys []string) (map[string][]byte, error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	rows, staged := map[string][]byte{}, s.stagedIn(table)
	err := s.view(table, func(bucket *bbolt.Bucket) {
		defer unmapPages(bucket.Tx())
		for _, key := range keys {
			if row := bucket.Get([]byte(key)); row != nil {
				rows[key] = jsonOf(table, row[crc32.Size:])
			}
		}
	})
	for _, key := range keys {
		switch value, found := staged[key]; {
		case !found || err != nil:
		case value == nil:
			delete(rows, key)
		default:
			rows[key], err = json.Marshal(value)
		}
	}
	return rows, err
}
