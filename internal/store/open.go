package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"lagwatch/internal/store/pages"
)

var errInUse = errors.New("another lagwatch is using it")

// Open opens the state file in dir, and creates both if need be.
//
// A file of an earlier format is copied and converted. A damaged one is set aside, and its whole rows
// are carried over: see Damage. A full disk is no error: see Err. A file that is in use, newer or
// another program's is refused and left as it is.
func Open(dir string, format Format, log zerolog.Logger) (*Store, error) {
	s := newStore(dir, format.Current(), log)
	if err := s.open(format); err != nil {
		return nil, errors.Join(s.withAdvice(err), s.release())
	}
	go s.run()
	return s, nil
}

func (s *Store) open(format Format) error {
	if err := s.claimFolder(); err != nil {
		return s.createLater(err)
	}
	if err := s.finishRecovery(); err != nil {
		return err
	}
	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.createLater(s.create())
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return s.foreignError()
	case info.Size() == 0:
		s.noteDamage(fmt.Sprintf("The state file %s was empty, so any earlier state is lost.", s.path))
		return s.createLater(s.create())
	}

	number, err := s.openExisting(format)
	if err != nil {
		return err
	}
	if number < s.format {
		if err := s.convert(number, format.Migrations); err != nil {
			return err
		}
	}
	if len(s.preparations) > 0 && s.Err() == nil {
		s.commit() // If this fails, the store starts in memory and tries again.
	}
	return nil
}

// openExisting opens the file if it is sound, and recovers it if not. It returns the file's format.
func (s *Store) openExisting(format Format) (number int, err error) {
	if lockedByBbolt(s.path) {
		return 0, errInUse
	}
	source, err := pages.Open(s.path)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	found := inspect(source, format)
	switch {
	case found.foreign:
		return 0, s.foreignError()
	case found.format > s.format:
		return 0, fmt.Errorf("the state file %s has format %d, and this lagwatch reads up to format %d; it was left untouched: run the newer lagwatch, or use another --data-dir", s.path, found.format, s.format)
	}
	_ = os.Remove(s.path + partialSuffix) // A kill may have left one, which only takes room.
	if found.fault != nil {
		return found.format, s.recoverFrom(found)
	}
	return found.format, s.attach(found.whole.rows)
}

// lockedByBbolt finds an earlier release, which locks the file and not its folder. A file that
// is being written can look damaged, so this comes first. It reads only the file's headers.
func lockedByBbolt(path string) bool {
	err := guard(func() error {
		db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if err != nil {
			return err
		}
		return db.Close()
	})
	return errors.Is(err, bolterrors.ErrTimeout)
}

// claimFolder creates and locks the folder, unless that has been done.
func (s *Store) claimFolder() (err error) {
	if s.unlockFolder != nil {
		return nil
	}
	dir := filepath.Dir(s.path)
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	s.unlockFolder, err = lockFolder(dir)
	return err
}

// create makes an empty file, where there was none at the start.
func (s *Store) create() error {
	if info, err := os.Stat(s.path); err == nil && info.Size() > 0 {
		return errors.New("a file has been put there since the start; restart lagwatch to use it")
	}
	err := s.attach(0)
	if diskFull(err) {
		_ = os.Remove(s.path) // Half a header would look like damage at the next try.
	}
	return err
}

// createLater starts in memory if the error is a full disk, and returns any other.
func (s *Store) createLater(err error) error {
	if !diskFull(err) {
		return err
	}
	s.preparations = append(s.preparations, s.claimFolder, s.create)
	_ = s.note(err)
	return nil
}

// attach opens the file, which has so many rows, for reading and writing.
func (s *Store) attach(rows int) error {
	opened, err := openFile(s.path, rows)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file, s.standIn = opened, memoryRows{}
	return nil
}

// prepare does what is left to do before anything is committed. A step that fails is the first at the next call.
func (s *Store) prepare() error {
	for len(s.preparations) > 0 {
		if err := s.preparations[0](); err != nil {
			return err
		}
		s.preparations[0] = nil // It may hold the rows of a damaged file.
		s.preparations = s.preparations[1:]
	}
	return nil
}

func (s *Store) foreignError() error {
	return fmt.Errorf("the state file %s is not lagwatch's, and may be another program's; it was left untouched: move it away, or use another --data-dir", s.path)
}

// withAdvice adds what to do to an error of the system's or of bbolt's.
func (s *Store) withAdvice(err error) error {
	if errors.Is(err, errInUse) || errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("the state file %s is in use by another lagwatch; stop that one, or give this one its own --data-dir", s.path)
	}
	if _, ofTheSystem := errors.AsType[*fs.PathError](err); ofTheSystem {
		return fmt.Errorf("cannot open the state file %s: %w; set --data-dir to a folder that this user can write", s.path, err)
	}
	return err
}

func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
