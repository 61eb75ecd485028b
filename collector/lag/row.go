package lag

import (
	"math"
	"time"
)

// row is a group on one partition. Each poll makes new rows from the last, and
// its report shares them, so a row is small and holds no pointer.
type row struct {
	partition, owner int32
	// committed is C. With no commit it is the first offset that we saw arrive.
	committed int64

	// The oldest unread record: when it reached the log, and its own timestamp.
	arrived, stamped instant
	arrivedOrEarlier bool // arrived is only the latest that it can have come
	search           searchState

	change       Change
	uncommitted  bool
	tail         tail
	pollsUnmoved uint8
}

// Change is what a commit did since the last poll that read it.
type Change uint8

// The changes.
const (
	NotRead   Change = iota // by this poll
	FirstSeen               // in this run, or on this topic since it was recreated
	Unchanged
	Advanced // or it is the partition's first commit
	Rewound
)

// ManyPolls is the most that PollsUnmoved counts, and also stands for a commit that we have never seen move.
const ManyPolls = math.MaxUint8

type searchState uint8

const (
	noSearch searchState = iota
	searching
	searched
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

// place is C for every purpose but the raw counts: the offset after any markers.
func (r *row) place() int64 { return r.committed + int64(r.tail.Markers) }

// oldest returns the first offset that the group can still read.
func (r *row) oldest(start int64) int64 { return max(r.place(), start) }

// hasCommit reports whether this poll read one.
func (r *row) hasCommit() bool { return r.change != NotRead && !r.uncommitted }

func (r *row) dated() bool { return r.arrived != never && !r.arrivedOrEarlier }

func (r *row) forgetDates() {
	r.arrived, r.stamped, r.arrivedOrEarlier, r.search = never, never, false, noSearch
}

// recent is the age up to which a record's arrival stands in for its timestamp.
const recent = 2 * time.Minute

// date dates the oldest unread record from our own samples, and opens a search
// if that leaves anything to find.
func (r *row) date(log *logHistory, retention Retention, t *Tracker) {
	if r.search == searched && (r.stamped != never || t.polls%searchAgainAfter != 0) {
		return
	}
	if !r.dated() {
		between := log.arrivals.bracket(r.oldest(log.start))
		if precise := between.precise(t.now, t.options.PollInterval); precise != never {
			r.arrived, r.arrivedOrEarlier = precise, false
		} else if r.arrived == never {
			r.arrived, r.arrivedOrEarlier = between.by, true
		}
	}
	r.search = noSearch
	needsTimestamp := retention.Time.Known && !retention.ByArrival && t.now.since(r.arrived) > recent
	if !r.dated() || needsTimestamp {
		r.search = searching
	}
}
