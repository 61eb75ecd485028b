package sim

import (
	"math"
	"time"
)

// reader is a group on one partition.
type reader struct {
	*partition
	on    *subscription
	owner *member

	position  int64 // the next offset to fetch
	cursor    int   // the batch at position
	processed int64 // one past the last record processed, or none
	committed int64 // or none

	limit      int64         // a fault lets it read no further
	stuck      bool          // a fault keeps it from fetching
	rewindTo   int64         // where a rewind loop starts again
	fileOpened time.Duration // when a file sink's open file got its first record, or never

	readerTruth
	ledger []readerEntry
}

func newReader(p *partition, on *subscription) *reader {
	r := &reader{partition: p, on: on, processed: none, committed: none, limit: math.MaxInt64, fileOpened: never}
	p.readers = append(p.readers, r)
	return r
}

func (r *reader) seek(offset int64) { r.position, r.cursor = offset, r.batchAt(offset) }

// startAt places a new group.
func (r *reader) startAt(offset int64) {
	r.seek(offset)
	r.done = offset
}

// resume goes back to the commit, as a consumer does when it gets the partition.
func (r *reader) resume() {
	r.processed, r.fileOpened = none, never
	if r.committed == none {
		r.seek(r.done)
	} else {
		r.seek(r.committed)
	}
	// If only markers or records already done were deleted, a reset must not skip anything.
	if unread, _ := r.firstRecord(r.done, r.start); unread == none && r.position < r.start {
		r.seek(r.start)
	}
}

// fetch reads up to budget records as read_committed, and returns how many it read.
func (r *reader) fetch(now time.Duration, budget int64) (read int64) {
	if r.stuck {
		return 0
	}
	if r.position < r.start {
		r.reset()
	}
	limit := min(r.stable(), r.limit)
	for r.position < limit {
		b := r.batches[r.cursor]
		count := min(b.end, limit) - r.position
		if b.kind != marker {
			count = min(count, budget-read)
			read += count
		}
		if count == 0 {
			break
		}
		r.position += count
		r.fetched += count
		if b.kind == records {
			r.processed, r.fileOpened = r.position, min(r.fileOpened, now)
		}
		if r.position == b.end {
			r.cursor++
		}
	}
	return read
}

// reset applies auto.offset.reset.
func (r *reader) reset() {
	if r.on.group.resetToLatest {
		r.seek(r.stable())
	} else {
		r.seek(r.start)
	}
	r.rewindTo = r.position
}

func (r *reader) commit(now time.Duration) {
	style := r.on.group.client.commits
	next := r.processed
	if style == position {
		next = r.position
	}
	if next == none {
		return
	}
	r.committed, r.fileOpened = next, never
	if style == lastRecord {
		r.committed--
	}
	if next > r.done {
		r.done, r.advancedAt = next, now
	}
}
