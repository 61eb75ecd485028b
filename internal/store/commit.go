package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/bbolt"
)

// A transaction holds every page that it changes in memory, so one that has this much takes no further Write.
const (
	transactionBytes = 1 << 20
	transactionRows  = 500
)

// stagedChange is a row's latest change. First and last number the Writes that
// have changed the row since it was committed.
type stagedChange struct {
	Change
	first, last uint64
}

// commit writes all that is staged.
func (s *Store) commit() {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.mu.Lock()
	batch, tried, healthy := slices.Collect(maps.Values(s.staged)), s.tried, s.err == nil
	if len(batch) == 0 && healthy {
		s.mu.Unlock()
		return
	}
	s.staged, s.size, s.tried = map[rowID]*stagedChange{}, 0, make(chan struct{})
	s.mu.Unlock()
	defer close(tried)

	var err error
	if s.db == nil {
		s.db, err = openFile(s.path)
	}
	if err == nil {
		batch, err = s.update(batch)
	}
	s.restage(batch)
	s.note(err)
}

// update commits a batch in the order of its Writes, and returns what it could not.
func (s *Store) update(batch []*stagedChange) ([]*stagedChange, error) {
	slices.SortFunc(batch, func(a, b *stagedChange) int { return cmp.Compare(a.first, b.first) })
	for {
		changes := nextTransaction(batch)
		err := guard(func() error {
			return s.db.Update(func(tx *bbolt.Tx) error { return apply(tx, changes) })
		})
		if err != nil {
			return batch, err
		}
		clear(batch[:len(changes)])
		if batch = batch[len(changes):]; len(batch) == 0 {
			return nil, nil
		}
	}
}

// nextTransaction takes changes from the start of a batch that is sorted by first. It
// ends only where the file would be as it was after some Write: a row that a later
// Write replaced ties the two together.
func nextTransaction(batch []*stagedChange) []*stagedChange {
	var size int
	var last uint64
	for i, c := range batch {
		full := size >= transactionBytes || i >= transactionRows
		if full && c.first > last {
			return batch[:i]
		}
		size, last = size+len(c.row), max(last, c.last)
	}
	return batch
}

// restage puts what failed back, under what was staged meanwhile. Deleting a row
// that never reached the file is left out, or a long outage would pile them up. Since
// that can hide a tie between two Writes, all that failed goes in one transaction.
func (s *Store) restage(failed []*stagedChange) {
	if len(failed) == 0 {
		return
	}
	failed = slices.DeleteFunc(failed, func(c *stagedChange) bool { return c.row == nil && !s.onDisk(c.rowID) })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range failed {
		if s.staged[c.rowID] == nil {
			s.staged[c.rowID] = c
		}
		s.staged[c.rowID].first = 0
	}
}

// apply writes changes in key order, since bbolt is quadratic in any other.
func apply(tx *bbolt.Tx, changes []*stagedChange) error {
	meta, err := tx.CreateBucketIfNotExists([]byte(metaBucket))
	if err != nil {
		return err
	}
	total := leadingSum(meta.Get([]byte(totalKey)))
	slices.SortFunc(changes, func(a, b *stagedChange) int { return strings.Compare(a.key, b.key) })
	for _, c := range changes {
		bucket, err := tx.CreateBucketIfNotExists([]byte(c.table))
		if err = cmp.Or(c.err, err); err != nil {
			return err
		}
		bucket.FillPercent = pageFill
		key := []byte(c.key)
		total += leadingSum(c.row) - leadingSum(bucket.Get(key))
		if c.row == nil {
			err = bucket.Delete(key)
		} else {
			err = bucket.Put(key, c.row)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(
		meta.Put([]byte(formatKey), []byte(strconv.Itoa(Format))),
		meta.Put([]byte(totalKey), binary.BigEndian.AppendUint32(nil, total)),
	)
}
