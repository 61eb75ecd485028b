package store

import (
	"fmt"
	"time"
)

// diskTimeout is how long a disk that hangs may hold up whoever waits for it.
const diskTimeout = 2 * time.Second

var errDiskHangs = fmt.Errorf("the disk has not written the state file within %v", diskTimeout)

// attempt is one try at committing all that is staged.
type attempt struct {
	done chan struct{}
	err  error // It is set before done is closed.
}

func newAttempt() *attempt { return &attempt{done: make(chan struct{})} }

// Pending stands for one Write. The zero value has nothing to wait for.
type Pending struct {
	attempt *attempt
	err     error // The disk was already failing at the Write.
}

// Wait returns nil once the changes are on disk. Otherwise it says that the disk has
// failed, or has hung for two seconds. The changes then stay staged: reads see them,
// and they reach the file if the disk recovers before the process ends.
func (p Pending) Wait() error {
	if p.attempt == nil {
		return p.err
	}
	select {
	case <-p.attempt.done:
		return p.attempt.err
	case <-time.After(diskTimeout):
		return errDiskHangs
	}
}

// Write stages changes and returns at once. They reach the file in one
// transaction, and no later than those of any later Write. Changes that need not
// be atomic take less memory in Writes of their own.
func (s *Store) Write(changes ...Change) Pending {
	if len(changes) == 0 {
		return Pending{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage(changes)
	if s.err != nil {
		return Pending{err: s.err} // The next retry takes them.
	}
	s.wakeUp()
	return Pending{attempt: s.next}
}

// WriteLater stages changes that are not worth a transaction. The next Write takes them along, or else Close does.
func (s *Store) WriteLater(changes ...Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage(changes)
}

// stage needs the lock.
func (s *Store) stage(changes []Change) {
	s.writes++
	for _, change := range changes {
		staged := &stagedChange{change, s.writes, s.writes}
		if earlier := s.staged.put(staged); earlier != nil && earlier.last > s.taken {
			staged.first = earlier.first
		}
		s.size += len(change.row)
	}
}

// Throttle waits until what is staged is on disk, if that is much, so that a run of
// Writes takes little memory. It does not wait for a disk that fails, and only once for one that hangs.
func (s *Store) Throttle() {
	s.mu.Lock()
	next := s.next
	wait := s.size >= transactionBytes && s.err == nil && next != s.stuck
	s.mu.Unlock()
	if !wait {
		return
	}
	select {
	case <-next.done:
	case <-time.After(diskTimeout):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stuck = next
	}
}
