package sim

import (
	"slices"
	"time"
)

// tailOffsets is the longest remainder that counts as a tail.
const tailOffsets = 20

// readerTruth is what really happened on one partition.
type readerTruth struct {
	done       int64 // every record below it was processed and committed, or skipped
	advancedAt time.Duration
	fetched    int64 // This counts the offsets that were read, and not those that a reset skipped.
	oldest     int   // the batch of the first record from done on

	longWait span // the present one, or zero
	cycles   int
}

// subscriptionTruth is what really happened to a group on a topic.
type subscriptionTruth struct {
	longWaits   []span // of any partition, while over half the stall window
	secondCycle time.Duration
	usualWait   time.Duration // the longest that the group's own schedule caused
	lastOnTime  time.Duration // the last time that no record had waited for the allowance

	delays []*delay
	losses []loss
	losing bool // it has not been on time since its last loss

	restSeen   time.Duration // when lagwatch could first see where it rests on an idle partition; 0 for not yet
	restsShort bool          // it has rested below the log end with nothing to read
}

// delay is a time during which a fault kept records waiting for longer than the allowance.
type delay struct {
	fault *fault
	span
	allowance time.Duration
	lateFrom  time.Duration // when the group was last within its allowance on this topic, whatever the reason
	tail      bool          // at its start, only tails were late
}

// loss is the first deletion of unread records since the group was last on time.
type loss struct {
	arrived, deleted time.Duration
	partition        int
	byTime           bool
	tail             bool
}

// wait returns how long the oldest uncommitted record has waited. Markers and aborted records do not wait.
func (r *reader) wait(now time.Duration) time.Duration {
	for ; r.oldest < len(r.batches); r.oldest++ {
		if b := &r.batches[r.oldest]; b.end > r.done && b.kind == records {
			return now - b.at
		}
	}
	return 0
}

// atTail reports whether a few offsets remain, and none arrived in the last half of the stall window.
func (r *reader) atTail(now time.Duration) bool {
	from := r.committed
	if from == none {
		from = r.done
	}
	return r.end-from <= tailOffsets && now-r.batches[len(r.batches)-1].at >= stallWindow/2
}

// noteDeletion records a loss if the broker deletes a record that the group has not read.
func (r *reader) noteDeletion(now time.Duration, upTo int64, byTime bool) {
	s := r.on
	if now < s.group.created || s.losing {
		return
	}
	if offset, arrived := r.firstRecord(max(r.position, r.done, r.start), upTo); offset != none {
		s.losses = append(s.losses, loss{arrived, now, r.index, byTime, r.atTail(now)})
		s.losing = true
	}
}

// observe brings the truth up to date after a tick.
func (s *subscription) observe(w *world) {
	var longest time.Duration
	for _, r := range s.readers {
		wait := r.wait(w.now)
		longest = max(longest, wait)
		if wait > stallWindow/2 {
			r.extendLongWait(w.now, wait)
		} else if r.longWait.to > 0 {
			r.endLongWait(w)
		}
		if wait == 0 {
			r.noteRest(w)
		}
	}
	if longest < s.allowance() {
		s.lastOnTime = w.now
	}
	if longest <= stallWindow/2 {
		s.losing = false
	}
	for _, f := range s.group.faults {
		if f.contains(w.now) {
			s.observeFault(w, f)
		}
	}
}

func (r *reader) extendLongWait(now, wait time.Duration) {
	if r.longWait.to == 0 {
		r.longWait.from = now - wait
	}
	r.longWait.to = now
	s := r.on
	if n := len(s.longWaits); n > 0 && s.longWaits[n-1].to >= now-tick {
		s.longWaits[n-1].to = now
	} else {
		s.longWaits = append(s.longWaits, span{now, now})
	}
	byFault := slices.ContainsFunc(s.group.faults, func(f *fault) bool { return f.overlaps(r.longWait) })
	if s.group.period > 0 && !byFault {
		s.usualWait = max(s.usualWait, wait)
	}
}

// endLongWait counts a cycle if lagwatch ran at the wait's start and end, and for over half the stall window of it.
func (r *reader) endLongWait(w *world) {
	wait := r.longWait
	r.longWait = span{}
	if !w.up(wait.from) || !w.up(w.now) || w.watched(wait.from, wait.to) <= stallWindow/2 {
		return
	}
	r.cycles++
	if r.cycles == 2 && r.on.secondCycle == 0 {
		r.on.secondCycle = w.now
	}
}

// noteRest notes where a group stands when it has read everything, and nothing has arrived for two polls.
func (r *reader) noteRest(w *world) {
	idleFrom := w.now - 2*pollInterval
	if r.committed == none || len(r.batches) == 0 || r.batches[len(r.batches)-1].at > idleFrom {
		return
	}
	s := r.on
	s.restsShort = s.restsShort || r.committed < r.end
	sawArrival := w.up(r.batches[len(r.batches)-1].at)
	if s.restSeen == 0 && w.up(idleFrom) && w.up(w.now) && (sawArrival || r.committed == r.end) {
		s.restSeen = w.now
	}
}

// allowance is the stall window, or twice the usual wait. Polls measure that wait to within one interval.
func (s *subscription) allowance() time.Duration {
	if s.group.period == 0 {
		return stallWindow
	}
	return max(stallWindow, 2*(max(s.group.period, s.usualWait)+pollInterval))
}

// observeFault starts or extends a delay. One starts when a record has waited for
// the allowance and, unless the fault leaves commits moving, the commit has stood as long.
func (s *subscription) observeFault(w *world, f *fault) {
	allowance := s.allowance()
	var late, overdue, backlog bool
	for _, r := range f.readers {
		wait := r.wait(w.now)
		if r.on != s || wait < allowance {
			continue
		}
		since := w.now - wait
		if !f.kind.moves {
			since = max(since, r.advancedAt)
		}
		late = true
		overdue = overdue || w.watched(since, w.now) >= allowance
		backlog = backlog || !r.atTail(w.now)
	}
	if !late {
		return
	}
	i := slices.IndexFunc(s.delays, func(d *delay) bool { return d.fault == f && d.to == w.now })
	if i < 0 {
		if !overdue {
			return
		}
		i = len(s.delays)
		s.delays = append(s.delays, &delay{fault: f, span: span{from: w.now}, allowance: allowance, lateFrom: s.lastOnTime, tail: !backlog})
	}
	s.delays[i].to = w.now + tick
}
