// Package store keeps tables of rows in one bbolt file. It knows nothing of what they mean.
//
// Writers never wait for the disk: Write stages changes, and one goroutine
// commits them. While the disk refuses them they stay staged, so lagwatch
// carries on in memory and the file catches up later. Reads see staged changes,
// and hold no lock while the caller looks at a row.
//
// Start reading at write.go and scan.go. What happens to a file that is damaged,
// or of an earlier format, starts in open.go.
package store

import (
	"errors"
	"path/filepath"
	"sync"

	"github.com/rs/zerolog"
)

// Store is the open state file. It is safe for concurrent use.
type Store struct {
	path   string
	log    zerolog.Logger
	format int // This is the current one, in which every commit leaves the file.

	// Only Open, then the goroutine that commits, and then Close use these.
	preparations []func() error // Each must succeed, in this order, before anything is committed.
	unlockFolder func()         // It is nil until the folder is locked.

	// Nothing waits for the disk while it holds this lock.
	mu       sync.Mutex
	file     *file      // It is nil while there is no room to make one. Only the writer sets it.
	standIn  memoryRows // These are read while file is nil.
	staged   changeSet
	writes   uint64   // This counts the calls of Write and WriteLater.
	taken    uint64   // This is the last Write that a commit has taken.
	size     int      // This counts the bytes staged since then.
	next     *attempt // It will take the next Write.
	stuck    *attempt // This is the last for which Throttle waited in vain.
	err      error    // This is the outcome of the last commit.
	failures uint64
	damage   damage

	wake, stop, stopped chan struct{}
}

// newStore returns a store that has no file yet, and commits nothing.
func newStore(dir string, format int, log zerolog.Logger) *Store {
	return &Store{
		path: filepath.Join(dir, FileName), log: log, format: format,
		standIn: newMemoryRows(noRows), staged: newChangeSet(), next: newAttempt(),
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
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
	if s.isBehind() {
		s.commit()
	}
	return errors.Join(s.Err(), s.release())
}

func (s *Store) release() (err error) {
	if s.file != nil {
		err = s.file.use(s.file.db.Close)
	}
	if s.unlockFolder != nil {
		s.unlockFolder()
	}
	return err
}
