package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Format is the version of the file's layout. Raise it when an older release
// would misread the file, and keep reading every earlier one.
const Format = 3

const (
	metaBucket = "meta"
	formatKey  = "format"
	totalKey   = "total" // the sum of every row's checksum, since bbolt's check misses a page that hides a row

	lockTimeout = 100 * time.Millisecond
	growthStep  = 256 << 10
	pageFill    = 0.9 // rows come in key order, so bbolt's half-empty pages would stay so
)

// mappedAtFirst has room for 50,000 alerts and their message, since each time
// the mapping grows, bbolt copies all that the transaction has written.
func mappedAtFirst() int {
	if runtime.GOOS == "windows" {
		return 0 // there it is the file's size too, and not only address space
	}
	return 256 << 20
}

// openFile opens the file for writing, once it has been read through and found sound.
func openFile(path string) (*bbolt.DB, error) {
	info, err := os.Stat(path)
	fresh := err != nil || info.Size() == 0
	if fresh {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	} else {
		err = verify(path)
	}
	var db *bbolt.DB
	if err == nil {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout, FreelistType: bbolt.FreelistMapType, InitialMmapSize: mappedAtFirst()})
	}
	if err == nil {
		if err = migrate(db, time.Now()); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot bring the state file %s up to format %d, and it was left as it was: %s", path, Format, err.Error()), db.Close())
		}
	}
	switch {
	case err == nil:
		db.AllocSize = growthStep
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("the state file %s is in use by another lagwatch; stop that one, or give this one its own --data-dir", path)
	case diskFull(err):
		if fresh {
			_ = os.Remove(path) // half a header would look like damage at the next try
		}
		return nil, err
	case systemError(err):
		return nil, fmt.Errorf("cannot open the state file %s: %w; set --data-dir to a folder that this user can write", path, err)
	}
	return db, err
}

// verify opens the file read-only, so that a file we refuse stays as it was.
func verify(path string) error {
	format := Format
	err := guard(func() error {
		db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: lockTimeout})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bbolt.Tx) error {
			if info, err := os.Stat(path); err == nil && info.Size() < tx.Size() {
				return fmt.Errorf("it is cut short at %d of %d bytes", info.Size(), tx.Size())
			}
			if format, err = formatOf(tx); err != nil || format > Format {
				return err
			}
			if err := checkRows(tx); err != nil {
				return err
			}
			return checkPages(tx)
		})
	})
	switch {
	case format > Format:
		return fmt.Errorf("the state file %s has format %d, and this lagwatch reads up to format %d; it was left untouched: run the newer lagwatch, or use another --data-dir", path, format, Format)
	case err == nil || systemError(err) || errors.Is(err, bolterrors.ErrTimeout):
		return err
	}
	return damaged(path, err)
}

func formatOf(tx *bbolt.Tx) (int, error) {
	if first, _ := tx.Cursor().First(); first == nil {
		return Format, nil // created, and never written
	}
	if meta := tx.Bucket([]byte(metaBucket)); meta != nil {
		if format, err := strconv.Atoi(string(meta.Get([]byte(formatKey)))); err == nil && format > 0 {
			return format, nil
		}
	}
	return 0, errors.New("it has no format version, so it may be another program's")
}

func checkRows(tx *bbolt.Tx) error {
	var total, wantTotal uint32
	err := tx.ForEach(func(table []byte, bucket *bbolt.Bucket) error {
		if string(table) == metaBucket {
			wantTotal = leadingSum(bucket.Get([]byte(totalKey)))
			return nil
		}
		return bucket.ForEach(func(key, row []byte) error {
			if len(row) < crc32.Size || leadingSum(row) != checksum(table, key, row[crc32.Size:]) {
				return fmt.Errorf("a row of %.20q fails its checksum", table)
			}
			if bucket.Get(key) == nil {
				return fmt.Errorf("a row of %.20q cannot be found by its key", table)
			}
			total += leadingSum(row)
			return nil
		})
	})
	if err == nil && total != wantTotal {
		return errors.New("rows are missing")
	}
	return err
}

// checkPages checks bbolt's own structure. It comes last, since tx.Check runs where guard
// cannot catch a wild read. It also trusts each page's length, and a damaged one would exhaust memory.
func checkPages(tx *bbolt.Tx) (err error) {
	pages := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 2; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type != "free" {
			if id += page.OverflowCount; id >= pages {
				return fmt.Errorf("page %d runs past its end", page.ID)
			}
		}
	}
	for fault := range tx.Check(bbolt.WithKVStringer(unread{})) {
		if err == nil {
			err = fault
		}
	}
	return err
}

// unread keeps tx.Check from reading a key whose length is damaged in order to print it.
type unread struct{}

func (unread) KeyToString([]byte) string   { return "?" }
func (unread) ValueToString([]byte) string { return "?" }

// guard turns the panics and memory faults with which bbolt meets a bad page into an error.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errors.New("it is cut short, or a page points outside it")
		default:
			err = fmt.Errorf("%v", fault)
		}
	}()
	return use()
}

func damaged(path string, cause error) error {
	// The cause is not wrapped, so that no caller takes damage for a fault that passes.
	return fmt.Errorf("the state file %s is damaged (%s); it was left untouched: restore it from a backup, or move it away to start without its alerts, silences and loss record", path, cause.Error())
}

func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

func systemError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}
