package lag

import (
	"math"
	"time"
)

// row is a group on one partition. Each poll makes new rows from the last, and
// its report shares them, so a row is small and holds no pointer.
type row struct {
	partition, owner int32
	committed        int64

	// The oldest unread record: when it reached the log, and its own timestamp.
	arrived, stamped instant

	waitedMillis uint32 // for how long we have watched unread data wait on this commit
	flags        rowFlags
}

type rowFlags uint16

const (
	stale    rowFlags = 1 << iota // this poll did not read the commit
	fresh                         // not yet compared with its log
	unseen                        // data was already waiting on this commit when we first saw it
	resting                       // the offset at C is taken for a transaction marker
	watched                       // the offset at C is known to be a record
	held                          // all that is unread lies in or behind an open transaction
	waiting                       // unread data waits on the consumer
	sought                        // it is waiting for a search
	searched                      // the search for stamped has ended
	nearLoss                      // retention was about to reach it
	endMoved                      // it has no commit, and E has moved
)

// seek drops the rows before a partition, and returns that partition's row or nil.
func seek(rows *[]row, partition int32) *row {
	for len(*rows) > 0 && (*rows)[0].partition < partition {
		*rows = (*rows)[1:]
	}
	if len(*rows) == 0 || (*rows)[0].partition != partition {
		return nil
	}
	return &(*rows)[0]
}

func (r *row) has(flags rowFlags) bool { return r.flags&flags != 0 }

func (r *row) set(flags rowFlags, on bool) {
	if r.flags &^= flags; on {
		r.flags |= flags
	}
}

func (r *row) waited() time.Duration { return time.Duration(r.waitedMillis) * time.Millisecond }

func (r *row) wait(d time.Duration) {
	r.waitedMillis = uint32(min((r.waited() + d).Milliseconds(), math.MaxUint32))
}

// place is C for every purpose but the raw counts.
func (r *row) place() int64 {
	if r.has(resting) {
		return r.committed + 1
	}
	return r.committed
}

// oldest returns the first offset that the group can still read.
func (r *row) oldest(start int64) int64 { return max(r.place(), start) }

func (r *row) forgetDates() {
	r.arrived, r.stamped = never, never
	r.flags &^= sought | searched
}

// judgeMarker decides whether the one offset at C is a transaction marker, which
// many clients never commit past. The verdict stands until the commit moves.
func (r *row) judgeMarker(log *logHistory) {
	lastOne := r.committed == log.end-1 && !log.inTransaction()
	switch {
	case r.has(resting | watched):
	case r.has(fresh): // a marker may have been resting here until retention took it
		r.set(resting, lastOne || r.committed == log.start-1)
	case lastOne && !log.grew():
		r.flags |= resting
	case lastOne && log.end == log.before.end+1 && !log.before.inTransaction():
		r.flags |= watched // a transaction would have added a record and its marker
	}
}

// runClock counts the time for which the consumer leaves data waiting.
func (r *row) runClock(log *logHistory, unread bool, step time.Duration) {
	// A commit past the last stable offset shows a consumer that does not wait for transactions.
	atStable := r.committed == log.stable || r.committed == log.stable-1 && !r.has(watched)
	r.set(held, unread && log.inTransaction() && atStable)
	switch {
	case !unread || r.has(held):
		r.waitedMillis = 0
		r.flags &^= waiting | unseen
	case r.has(waiting):
		r.wait(step)
	default:
		r.flags |= waiting
	}
}

// recent is the age up to which a record's arrival stands in for its timestamp.
const recent = 2 * time.Minute

// date dates the oldest unread record from our own samples, and reports whether
// that leaves anything for a search to find.
func (r *row) date(log *logHistory, retention Retention, now instant, interval time.Duration) (needsSearch bool) {
	if r.has(searched) {
		return false
	}
	if r.arrived == never {
		r.arrived = log.arrivals.bracket(r.oldest(log.start)).precise(now, interval)
	}
	return r.arrived == never || retention.Time.Known && now.since(r.arrived) > recent
}
