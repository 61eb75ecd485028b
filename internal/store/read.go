package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/bbolt"
)

// afterKeys sorts after every key that starts with what it is added to.
const afterKeys = "\xff"

// Load returns the rows whose keys start with prefix, staged ones included, in key order.
func Load[T any](s *Store, table Table, prefix string) (values []T, err error) {
	err = Each(s, table, prefix, func(value T) { values = append(values, value) })
	slices.Reverse(values)
	return values, err
}

// Each decodes the rows whose keys start with prefix one at a time, from the last
// key to the first. Visit must not call the Store.
func Each[T any](s *Store, table Table, prefix string, visit func(T)) error {
	var d decoder
	var bad error
	err := s.scan(table, prefix, func(_, stored []byte) {
		var value T
		if bad = cmp.Or(bad, d.decode(table, stored, &value)); bad == nil {
			visit(value)
		}
	})
	return cmp.Or(err, s.badRow(table, bad))
}

// Scan visits the Raw values whose keys start with prefix, from the last key to the first,
// staged ones included. Visit must not keep its arguments or call the Store.
func (s *Store) Scan(ctx context.Context, table Table, prefix string, visit func(key, value []byte) (more bool)) error {
	more := true
	err := s.scan(table, prefix, func(key, value []byte) { more = more && ctx.Err() == nil && visit(key, value) })
	return cmp.Or(err, ctx.Err())
}

// Prefixes returns the different ways in which a table's keys start, each of the given length.
func (s *Store) Prefixes(table Table, length int) (prefixes []string, err error) {
	err = s.scan(table, "", func(key, _ []byte) {
		if len(key) >= length && !slices.Contains(prefixes, string(key[:length])) {
			prefixes = append(prefixes, string(key[:length]))
		}
	})
	return prefixes, err
}

func (s *Store) scan(table Table, prefix string, visit func(key, value []byte)) error {
	s.disk.Lock()
	defer s.disk.Unlock()
	staged := s.stagedIn(table, prefix)
	keys := slices.Sorted(maps.Keys(staged))
	visitStagedFrom := func(key []byte) {
		for len(keys) > 0 && keys[len(keys)-1] >= string(key) {
			last := keys[len(keys)-1]
			keys = keys[:len(keys)-1]
			if staged[last] != nil {
				visit([]byte(last), staged[last][crc32.Size:])
			}
		}
	}
	err := s.view(table, func(bucket *bbolt.Bucket) {
		cursor, wanted := bucket.Cursor(), []byte(prefix)
		for key, row := lastWithPrefix(cursor, prefix); key != nil && bytes.HasPrefix(key, wanted); key, row = cursor.Prev() {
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

func lastWithPrefix(cursor *bbolt.Cursor, prefix string) (key, row []byte) {
	if next, _ := cursor.Seek([]byte(prefix + afterKeys)); next == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}

// Get returns the rows with the given keys, in that order. It leaves out those that are not there.
func Get[T any](s *Store, table Table, keys ...string) ([]T, error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	rows := s.stagedIn(table, "")
	err := s.view(table, func(bucket *bbolt.Bucket) {
		for _, key := range keys {
			if _, staged := rows[key]; !staged {
				rows[key] = bytes.Clone(bucket.Get([]byte(key)))
			}
		}
	})
	var d decoder
	values := make([]T, 0, len(keys))
	for _, key := range keys {
		if row := rows[key]; row != nil && err == nil {
			values = append(values, *new(T))
			err = d.decode(table, row[crc32.Size:], &values[len(values)-1])
		}
	}
	if err != nil {
		return nil, s.badRow(table, err)
	}
	return values, nil
}

// stagedIn returns rows by key. A nil one is to be deleted.
func (s *Store) stagedIn(table Table, prefix string) map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := map[string][]byte{}
	for id, change := range s.staged {
		if id.table == table && strings.HasPrefix(id.key, prefix) {
			rows[id.key] = change.row
		}
	}
	return rows
}

// view calls read if the file has the table.
func (s *Store) view(table Table, read func(*bbolt.Bucket)) error {
	if s.db == nil {
		return nil
	}
	return guard(func() error {
		return s.db.View(func(tx *bbolt.Tx) error {
			if bucket := tx.Bucket([]byte(table)); bucket != nil {
				read(bucket)
			}
			return nil
		})
	})
}

// onDisk reports whether the file has the row, or cannot tell.
func (s *Store) onDisk(id rowID) (found bool) {
	err := s.view(id.table, func(bucket *bbolt.Bucket) { found = bucket.Get([]byte(id.key)) != nil })
	return found || err != nil
}

func (s *Store) badRow(table Table, err error) error {
	if err == nil {
		return nil
	}
	return damaged(s.path, fmt.Errorf("a row of %s: %w", table, err))
}
