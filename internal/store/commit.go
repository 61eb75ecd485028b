package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A transaction holds every page that it changes in memory, so one that has this much takes no further Write.
const (
	transactionBytes = 1 << 20
	transactionRows  = 500
)

// An attempt that copies a large file fills the disk for a moment before it fails. So the pause
// after a failed attempt is restFactor times as long as that took, within these bounds.
const (
	retryInterval        = 5 * time.Second
	longestRetryInterval = time.Minute
	restFactor           = 100
)

func (s *Store) wakeUp() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// run commits until the store is closed. Meanwhile nothing else writes to the file.
func (s *Store) run() {
	defer close(s.stopped)
	var took time.Duration
	for {
		var retry <-chan time.Time
		if s.Err() != nil {
			retry = time.After(min(max(restFactor*took, retryInterval), longestRetryInterval))
		}
		select {
		case <-s.stop:
			return
		case <-s.wake:
		case <-retry:
		}
		began := time.Now()
		if s.isBehind() {
			s.commit()
		}
		took = time.Since(began)
	}
}

// isBehind reports whether the file lacks anything.
func (s *Store) isBehind() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.staged.len() > 0 || s.err != nil
}

// commit writes all that is staged. A change stays staged until it is on disk, so that reads never miss it.
func (s *Store) commit() {
	s.mu.Lock()
	batch, current := s.staged.all(), s.next
	s.taken, s.size, s.next = s.writes, 0, newAttempt()
	s.mu.Unlock()

	err := s.prepare()
	if err == nil {
		batch, err = s.update(batch)
	}
	s.keepForRetry(batch)
	current.err = s.note(err)
	close(current.done)
}

// update commits a batch in the order of its Writes, and returns what it could not.
func (s *Store) update(batch []*stagedChange) ([]*stagedChange, error) {
	slices.SortFunc(batch, func(a, b *stagedChange) int { return cmp.Compare(a.first, b.first) })
	for {
		changes := nextTransaction(batch)
		if err := s.file.write(changes, s.format); err != nil {
			return batch, err
		}
		s.unstage(changes)
		clear(changes) // Their memory can go before the rest of the batch is written.
		if batch = batch[len(changes):]; len(batch) == 0 {
			return nil, nil
		}
	}
}

// nextTransaction takes changes from the start of a batch that is sorted by first. It
// ends only where the file would be as it was after some Write: a row that a later
// Write replaced ties the two together.
//
// If Write 1 puts rows a and b, and Write 2 puts b and c, then only the second b is staged, with
// first 1 and last 2. A file with a and that b but without c never was, so all three go together.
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

func (s *Store) unstage(changes []*stagedChange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		s.staged.remove(c)
	}
}

// keepForRetry leaves what failed staged. Deleting a row that never reached the file
// is left out, or a long outage would pile them up. Since that can hide a tie between
// two Writes, all that failed goes in one transaction.
func (s *Store) keepForRetry(failed []*stagedChange) {
	var needless []*stagedChange
	for _, c := range failed {
		if c.row != nil {
			continue
		}
		if row, err := s.stored().get(c.rowID); row == nil && err == nil {
			needless = append(needless, c)
		}
	}
	s.tieTogether(failed)
	s.unstage(needless)
}

// beforeEveryWrite is a number that no Write has, since they count from 1.
const beforeEveryWrite = 0

// tieTogether makes the next transaction take the latest change of each of these rows.
func (s *Store) tieTogether(changes []*stagedChange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		s.staged.find(c.rowID).first = beforeEveryWrite
	}
}

// note records a commit's outcome, logs when that changes, and returns it as Err does.
func (s *Store) note(err error) error {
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
		s.wakeUp() // This is for what was staged during this commit.
	}
	s.err = err
	return err
}
