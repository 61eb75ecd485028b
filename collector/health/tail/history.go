package tail

import "math"

// maxShort is the longest remainder that may be markers with no other sign of an abort.
const maxShort = 20

// remainder is the offsets of a short, idle tail that have yet to be judged.
type remainder struct {
	Facts
	tail  Tail
	count int64
}

// followed reports whether the commit moved after the last arrival, as far as polls saw.
func (r remainder) followed() bool {
	return r.tail.Markers == 0 && r.tail.Unsure == 0 && r.tail.Appended == nothing
}

// inTransaction reports whether it holds a transaction that a poll saw open.
func (r remainder) inTransaction() bool {
	return r.tail.Unsure == 0 && r.tail.unjudged(r.Commit) < r.Log.TransactionEnd
}

// shortRules judge a remainder of up to maxShort offsets. The first row that fits decides.
var shortRules = []struct {
	answer Answer
	when   string
	fits   func(remainder) bool
}{
	{Records, "a record is known to be among them", func(r remainder) bool {
		return r.tail.Appended == aRecord
	}},
	{Records, "they arrived while the group was empty or kept rebalancing", func(r remainder) bool {
		return r.tail.Appended == someOffsets && r.Down
	}},
	{Markers, "one offset is left after a commit that followed the last arrival", func(r remainder) bool {
		return r.followed() && r.count == 1
	}},
	{Markers, "the commit followed the last arrival, and the group always stops short", func(r remainder) bool {
		return r.followed() && r.Habit.StopsShort()
	}},
	{Markers, "they hold the first transaction that was seen open since the commit", func(r remainder) bool {
		return r.inTransaction() && r.tail.Markers == 0
	}},
	{Markers, "they hold a transaction that was seen open, and the group always stops short", func(r remainder) bool {
		return r.inTransaction() && r.Habit.StopsShort()
	}},
}

func (r remainder) answer() Answer {
	for _, rule := range shortRules {
		if rule.fits(r) {
			return rule.answer
		}
	}
	return Unsure
}

// short judges a tail of up to maxShort offsets, once the log is idle.
func (t Tail) short(f *Facts) Tail {
	count := f.end() - t.unjudged(f.Commit)
	stood := !f.First && !f.Moved
	switch {
	case count <= 0:
	case f.First && f.Waiting: // An earlier run had the history to judge them by.
		t.Appended = aRecord
	case f.Habit.wouldReachEnd(f):
		if stood { // A later transaction must not turn them into markers.
			t.Appended = aRecord
		}
	case !f.First && f.end() != f.Log.Before.ReadableEnd(f.Commit):
		if stood {
			t.Appended = max(t.Appended, f.appended())
		}
	default:
		return remainder{*f, t, count}.judged()
	}
	return t
}

// judged returns the tail with the remainder counted as what it is taken for.
func (r remainder) judged() Tail {
	t := r.tail
	switch answer := r.answer(); {
	case answer == Records:
	case r.Habit == oneShort && !r.Uncommitted && r.Commit >= r.Log.TransactionEnd:
		t.Markers = 1 // With no transaction, all past the offset that it processed is records.
	case answer == Markers:
		t.Markers += int32(r.count)
	default:
		t.Unsure += uint16(r.count)
	}
	return t
}

// appended says what has just reached the log. A single offset is a record, since a transaction would have added its marker too.
func (f *Facts) appended() appended {
	log := f.Log
	if log.End == log.Before.End+1 && !log.Before.InTransaction() && !log.InTransaction() {
		return aRecord
	}
	return someOffsets
}

// long judges a tail of over maxShort offsets. It is taken for records, though one
// that arrived all at once may be an aborted transaction.
func (t Tail) long(f *Facts) Tail {
	if !f.Owned && t.Unsure > maxShort {
		t.Unsure = 0 // Its owner was evicted, so it had hung there.
	}
	log, from, end := f.Log, t.unjudged(f.Commit), f.end()
	if f.Moved || t.Appended == aRecord || from >= end {
		return t
	}
	if log.IdleEnd > from && f.Now.Since(log.ResumedAt) < f.Flush {
		end = log.IdleEnd // What came after a pause proves nothing until the group has had time to commit it.
	}
	_, firstBy := log.Arrival(from)
	_, lastBy := log.Arrival(end - 1)
	atOnce := end-from <= math.MaxUint16 && lastBy.Since(firstBy) <= f.AtOnce
	switch {
	case !atOnce, f.Habit == atEndPastMarkers:
		t.Appended = aRecord
	case f.Habit.wouldReachEnd(f):
		t.Appended = oneBatch
	case t.Unsure == 0 && f.stoppedWithItsProducer(from):
		t.Appended, t.Unsure = someOffsets, uint16(end-from)
	default:
		t.Appended = oneTransaction
	}
	return t
}

// stoppedWithItsProducer reports whether the owner had been following a transactional
// producer, and both stopped at the same place. That is what an abort looks like.
func (f *Facts) stoppedWithItsProducer(from int64) bool {
	log := f.Log
	after, _ := log.Arrival(from)
	wasFollowing := f.Owned && from > log.IdleEnd && after >= max(log.ResumedAt, log.FirstSeen)
	transactional := log.TransactionEnd > log.IdleEnd
	bothStopped := f.Now.Since(log.GrewAt) > f.Pause && f.Unmoved >= f.Pause
	return wasFollowing && transactional && bothStopped
}
