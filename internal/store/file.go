package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

const (
	lockTimeout = 100 * time.Millisecond
	growthStep  = 256 << 10
	pageFill    = 0.9 // Rows come in key order, so bbolt's half-empty pages would stay so.
)

// file is an open bbolt file, with a bucket for each table.
type file struct {
	db   *bbolt.DB
	rows int // Only the writer uses this.
	// outOfUse is set after a memory fault. bbolt may still hold its locks then, so any further call could block for good.
	outOfUse atomic.Bool
}

var errCutShort = errors.New("it is cut short, or a page points outside it")

// openFile creates a file, or opens one that is known to be sound and to have so many rows.
func openFile(path string, rows int) (*file, error) {
	db, err := bbolt.Open(path, fileMode, &bbolt.Options{Timeout: lockTimeout, FreelistType: bbolt.FreelistMapType, InitialMmapSize: mappedAtFirst()})
	if err != nil {
		return nil, err
	}
	db.AllocSize = growthStep
	return &file{db: db, rows: rows}, nil
}

// mappedAtFirst has room for 50,000 alerts and their message, since each time
// the mapping grows, bbolt copies all that the transaction has written.
func mappedAtFirst() int {
	if runtime.GOOS == "windows" {
		return 0 // There it is the file's size too, and not only address space.
	}
	return 256 << 20
}

// write applies changes in one transaction, which leaves the file in the given format.
func (f *file) write(changes []*stagedChange, format int) error {
	// bbolt is quadratic in any order but that of the keys. Of two changes to a row, the later must still win.
	slices.SortStableFunc(changes, func(a, b *stagedChange) int { return strings.Compare(a.key, b.key) })
	contents := tally{rows: f.rows}
	err := f.use(func() error {
		return f.db.Update(func(tx *bbolt.Tx) error {
			meta, err := tx.CreateBucketIfNotExists([]byte(metaTable))
			if err != nil {
				return err
			}
			contents.total = leadingSum(meta.Get([]byte(totalKey)))
			for _, c := range changes {
				if err := apply(tx, c.Change, &contents); err != nil {
					return err
				}
			}
			return putMeta(meta, format, contents)
		})
	})
	if err == nil {
		f.rows = contents.rows
	}
	return err
}

func apply(tx *bbolt.Tx, c Change, contents *tally) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(c.table))
	if err = cmp.Or(c.err, err); err != nil {
		return err
	}
	bucket.FillPercent = pageFill
	key := []byte(c.key)
	if earlier := bucket.Get(key); earlier != nil {
		contents.remove(earlier)
	}
	if c.row == nil {
		return bucket.Delete(key)
	}
	contents.add(c.row)
	return bucket.Put(key, c.row)
}

func (f *file) get(id rowID) (row []byte, err error) {
	err = f.view(id.table, func(bucket *bbolt.Bucket) { row = bytes.Clone(bucket.Get([]byte(id.key))) })
	return row, err
}

func (f *file) descend(keys keyRange, visit func(key, row []byte) bool) error {
	return f.view(keys.table, func(bucket *bbolt.Bucket) {
		cursor := bucket.Cursor()
		key, row := lastBelow(cursor, keys.below)
		for key != nil && string(key) >= keys.from && visit(key, row) {
			key, row = cursor.Prev()
		}
	})
}

func lastBelow(cursor *bbolt.Cursor, below string) (key, row []byte) {
	if below == "" {
		return cursor.Last()
	}
	if next, _ := cursor.Seek([]byte(below)); next == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}

// view calls read if the file has the table.
func (f *file) view(table string, read func(*bbolt.Bucket)) error {
	return f.use(func() error {
		return f.db.View(func(tx *bbolt.Tx) error {
			if bucket := tx.Bucket([]byte(table)); bucket != nil {
				read(bucket)
			}
			return nil
		})
	})
}

// use makes a call of bbolt, unless an earlier one has met a memory fault.
func (f *file) use(call func() error) error {
	if f.outOfUse.Load() {
		return errCutShort
	}
	err := guard(call)
	if errors.Is(err, errCutShort) {
		f.outOfUse.Store(true)
	}
	return err
}

// guard turns the panics and memory faults with which bbolt meets a bad page into an error.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errCutShort
		default:
			err = fmt.Errorf("%v", fault)
		}
	}()
	return use()
}
