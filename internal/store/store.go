// Package store keeps what must outlive a restart in one bbolt file.
//
// Writers never wait for the disk: Write stages changes, and one goroutine
// commits them. While the disk refuses them they stay staged, so lagwatch
// carries on in memory and the file catches up later.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"
)

const (
	// FileName is the state file's name inside data_dir.
	FileName = "lagwatch.db"

	retryInterval = 5 * time.Second
	// diskTimeout is how long a disk that hangs may hold up a message.
	diskTimeout = 2 * time.Second
)

// Store is the open state file. It is safe for concurrent use.
type Store struct {
	path string
	log  zerolog.Logger

	disk sync.Mutex // held for a whole commit; taken before mu
	db   *bbolt.DB  // nil while there is no room to create the file

	mu       sync.Mutex
	staged   map[rowID]*stagedChange
	writes   uint64        // calls of Write so far
	size     int           // of the rows that are staged
	stuck    chan struct{} // the last tried for which Throttle waited in vain
	tried    chan struct{} // closed once what is staged has been tried
	err      error         // of the last commit
	failures uint64

	wake, stop, stopped chan struct{}
}

// Open opens the state file in dir, and creates both if need be. A file that is
// damaged, newer or in use is refused and left as it is. A full disk is no
// error: see Err.
func Open(dir string, log zerolog.Logger) (*Store, error) {
	s := &Store{
		path: filepath.Join(dir, FileName), log: log,
		staged: map[rowID]*stagedChange{}, tried: make(chan struct{}),
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	if info, err := os.Stat(s.path); err == nil && info.Size() == 0 {
		log.Warn().Str("file", s.path).Msg("the state file is empty, so there is no earlier state")
	}
	var err error
	if s.db, err = openFile(s.path); diskFull(err) {
		s.note(err)
	} else if err != nil {
		return nil, err
	}
	go s.run()
	return s, nil
}

// Err says why changes are held only in memory, or is nil.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Close commits what is staged and releases the file. Call it once.
func (s *Store) Close() error {
	close(s.stop)
	<-s.stopped
	s.commit()
	if s.db == nil {
		return s.Err()
	}
	return errors.Join(s.Err(), s.db.Close())
}

// Receipt stands for one Write. The zero value has nothing to wait for.
type Receipt struct{ tried <-chan struct{} }

// Wait returns once the changes are on disk, or the disk has failed or hung.
func (r Receipt) Wait() {
	if r.tried == nil {
		return
	}
	select {
	case <-r.tried:
	case <-time.After(diskTimeout):
	}
}

// Write stages changes and returns at once. They reach the file in one
// transaction, and no later than those of any later Write. Changes that need not
// be atomic take less memory in Writes of their own.
func (s *Store) Write(changes ...Change) Receipt {
	if len(changes) == 0 {
		return Receipt{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage(changes...)
	if s.err != nil {
		return Receipt{} // the next retry takes them
	}
	s.wakeUp()
	return Receipt{s.tried}
}

// WriteLater stages a change that is not worth a transaction. The next Write takes it along, or else Close does.
func (s *Store) WriteLater(change Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage(change)
}

// stage needs the lock.
func (s *Store) stage(changes ...Change) {
	s.writes++
	for _, change := range changes {
		staged := &stagedChange{change, s.writes, s.writes}
		if earlier := s.staged[change.rowID]; earlier != nil {
			staged.first = earlier.first
		}
		s.staged[change.rowID] = staged
		s.size += len(change.row)
	}
}

// Throttle waits until what is staged is on disk, if that is much, so that a run of
// Writes takes little memory. It does not wait for a disk that fails, and only once for one that hangs.
func (s *Store) Throttle() {
	s.mu.Lock()
	tried := s.tried
	wait := s.size >= transactionBytes && s.err == nil && tried != s.stuck
	s.mu.Unlock()
	if !wait {
		return
	}
	select {
	case <-tried:
	case <-time.After(diskTimeout):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stuck = tried
	}
}

func (s *Store) wakeUp() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Store) run() {
	defer close(s.stopped)
	for {
		var retry <-chan time.Time
		if s.Err() != nil {
			retry = time.After(retryInterval)
		}
		select {
		case <-s.stop:
			return
		case <-s.wake:
		case <-retry:
		}
		s.commit()
	}
}

// note records a commit's outcome, and logs when that changes.
func (s *Store) note(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failures++
		err = fmt.Errorf("cannot write the state file %s: %w", s.path, err)
	}
	switch {
	case err != nil && s.err == nil:
		s.log.Error().Err(err).Msg("state is now kept only in memory; metrics and alerts carry on, but a restart would forget what changes until the file can be written")
	case err == nil && s.err != nil:
		s.log.Info().Str("file", s.path).Msg("the state file is written again and has caught up")
		s.wakeUp() // for what was staged during this commit
	}
	s.err = err
}
