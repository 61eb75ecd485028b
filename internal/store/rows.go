package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/bbolt"
)

// Table is a set of rows. The JSON of what its owner keeps there is part of the file's format.
type Table string

// The tables that other packages own.
const (
	Alerts           Table = "alerts"
	ClusterHistories Table = "cluster_histories"
	Deliveries       Table = "deliveries"
	LossMarks        Table = "loss_marks"
	Outbox           Table = "outbox"
	Silences         Table = "silences"
)

type place struct {
	table Table
	key   string
}

// Change puts or deletes one row.
type Change struct {
	place
	value any
}

// Put sets a row. The value is encoded later, so it must not change afterwards.
func (t Table) Put(key string, value any) Change { return Change{place{t, key}, value} }

// Delete removes a row, if it is there.
func (t Table) Delete(key string) Change { return Change{place: place{t, key}} }

// Key returns a short key for the given names, any of which may be longer than bbolt allows.
func Key(names ...string) string {
	var joined []byte
	for _, name := range names {
		joined = append(binary.AppendUvarint(joined, uint64(len(name))), name...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:16])
}

// Load returns the rows whose keys start with prefix, staged ones included, in key order.
func Load[T any](s *Store, table Table, prefix string) ([]T, error) {
	rows, err := s.rows(table, prefix)
	if err != nil {
		return nil, damaged(s.path, err)
	}
	values := make([]T, len(rows))
	for i, key := range slices.Sorted(maps.Keys(rows)) {
		if err := json.Unmarshal(rows[key], &values[i]); err != nil {
			return nil, damaged(s.path, fmt.Errorf("a row of %s: %w", table, err))
		}
	}
	return values, nil
}

func (s *Store) rows(table Table, prefix string) (map[string][]byte, error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	rows := map[string][]byte{}
	err := s.view(table, func(bucket *bbolt.Bucket) {
		cursor := bucket.Cursor()
		for key, row := cursor.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, row = cursor.Next() {
			rows[string(key)] = jsonOf(table, row[crc32.Size:])
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, value := range s.staged {
		switch {
		case err != nil || at.table != table || !strings.HasPrefix(at.key, prefix):
		case value == nil:
			delete(rows, at.key)
		default:
			rows[at.key], err = json.Marshal(value)
		}
	}
	return rows, err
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
func (s *Store) onDisk(at place) (found bool) {
	err := s.view(at.table, func(bucket *bbolt.Bucket) { found = bucket.Get([]byte(at.key)) != nil })
	return found || err != nil
}

// apply writes a batch in key order, since bbolt is quadratic in any other.
func apply(tx *bbolt.Tx, batch map[place]any) error {
	meta, err := tx.CreateBucketIfNotExists([]byte(metaBucket))
	if err != nil {
		return err
	}
	total := leadingSum(meta.Get([]byte(totalKey)))
	for _, at := range slices.SortedFunc(maps.Keys(batch), func(a, b place) int { return strings.Compare(a.key, b.key) }) {
		bucket, err := tx.CreateBucketIfNotExists([]byte(at.table))
		if err != nil {
			return err
		}
		bucket.FillPercent = pageFill
		key := []byte(at.key)
		total -= leadingSum(bucket.Get(key))
		if err := applyOne(bucket, at, batch[at]); err != nil {
			return err
		}
		total += leadingSum(bucket.Get(key))
	}
	return errors.Join(
		meta.Put([]byte(formatKey), []byte(strconv.Itoa(Format))),
		meta.Put([]byte(totalKey), binary.BigEndian.AppendUint32(nil, total)),
	)
}

func applyOne(bucket *bbolt.Bucket, at place, value any) error {
	key := []byte(at.key)
	if value == nil {
		return bucket.Delete(key)
	}
	buffer := bytes.NewBuffer(make([]byte, crc32.Size))
	if err := encode(buffer, at.table, value); err != nil {
		return err
	}
	row := buffer.Bytes()
	binary.BigEndian.PutUint32(row, checksum([]byte(at.table), key, row[crc32.Size:]))
	return bucket.Put(key, row)
}

// checksum goes in front of each row, since bbolt checks only its own structure.
func checksum(table, key, text []byte) (sum uint32) {
	for _, part := range [][]byte{table, key, text} {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

// leadingSum reads the checksum at the start of a value, and gives 0 if there is none.
func leadingSum(value []byte) uint32 {
	if len(value) < crc32.Size {
		return 0
	}
	return binary.BigEndian.Uint32(value)
}
