package sim

import (
	"math"
	"slices"
	"time"
)

// The ledger is the model's own record of its past. It has an entry for every poll interval, whether lagwatch ran or not.

// readerEntry is where a group stood on a partition.
type readerEntry struct {
	start, stable, end        int64
	position, committed, done int64
	fetched                   int64
	heldFrom                  int64 // This is where the oldest open transaction began, or none.
	advancedAt                time.Duration
	owner                     *member // It is nil unless a member of the group owned the partition.
}

// groupEntry is what a group's members were doing.
type groupEntry struct {
	state   state
	members int
	epoch   int32
}

func (w *world) writeLedger() {
	if !w.keepsLedger || w.now%pollInterval != 0 {
		return
	}
	for _, g := range w.groups {
		present := map[*member]bool{}
		for _, m := range g.members {
			if g.state != down && !g.client.assigns && !m.evicted {
				present[m] = true
			}
		}
		g.ledger = append(g.ledger, groupEntry{g.state, len(present), g.epoch})
		g.eachReader(func(r *reader) {
			entry := readerEntry{
				start: r.start, stable: r.stable(), end: r.end, position: r.position, committed: r.committed, done: r.done,
				fetched: r.fetched, heldFrom: r.open, advancedAt: r.advancedAt,
			}
			if r.hung != none {
				entry.heldFrom = r.hung
			}
			if present[r.owner] {
				entry.owner = r.owner
			}
			r.ledger = append(r.ledger, entry)
		})
	}
}

func entryAt[T any](ledger []T, t time.Duration) T {
	return ledger[min(max(0, int(t/pollInterval)), len(ledger)-1)]
}

func (r *reader) at(t time.Duration) readerEntry { return entryAt(r.ledger, t) }
func (g *group) at(t time.Duration) groupEntry   { return entryAt(g.ledger, t) }

// arrival returns when the first record from an offset on was written. It returns t if there was none by then.
func (r *reader) arrival(from int64, t time.Duration) time.Duration {
	if offset, at := r.firstRecord(from, r.at(t).end); offset != none {
		return at
	}
	return t
}

// waitingSince returns when the oldest uncommitted record arrived, and when the oldest of those that are still in the log did.
func (r *reader) waitingSince(t time.Duration) span {
	from := r.firstUncommitted(t)
	return span{r.arrival(from, t), r.arrival(max(from, r.at(t).start), t)}
}

// firstUncommitted is below what was once done if the commit has gone back.
func (r *reader) firstUncommitted(t time.Duration) int64 {
	switch entry := r.at(t); {
	case entry.committed == none:
		return entry.done
	case r.on.group.client.commits == lastRecord:
		return entry.committed + 1
	default:
		return entry.committed
	}
}

// lastWithin returns the last time, up to t, at which no record had been left unread for longer than a wait.
func (r *reader) lastWithin(wait, t time.Duration) time.Duration {
	for t > 0 && t-r.arrival(r.at(t).position, t) > wait {
		t -= pollInterval
	}
	return t
}

// uncommitted counts the records that wait in the log, and the offsets past the commit, which include markers and aborted and deleted records.
func (r *reader) uncommitted(t time.Duration) (count, offsets int64) {
	entry := r.at(t)
	from := max(r.firstUncommitted(t), entry.start)
	for i := r.batchAt(from); i < len(r.batches) && r.base(i) < entry.stable; i++ {
		if r.batches[i].kind == records {
			count += max(0, min(entry.stable, r.batches[i].end)-max(from, r.base(i)))
		}
	}
	if entry.committed == none {
		return 0, entry.end - entry.start
	}
	return count, entry.end - entry.committed
}

// bounds are the least and the most that a figure may be.
type bounds struct{ least, most float64 }

var noBounds = bounds{math.Inf(1), math.Inf(-1)}

func (b bounds) with(o bounds) bounds { return bounds{min(b.least, o.least), max(b.most, o.most)} }

// rateWindows are the times over which a rate may fairly be called the present one.
var rateWindows = []time.Duration{trendWindow / 4, trendWindow / 2, trendWindow}

func written(e readerEntry) int64 { return e.end }
func read(e readerEntry) int64    { return e.fetched }

// rates returns the range of the mean offsets a second over the windows that end at any of some times.
func rates(readers []*reader, offset func(readerEntry) int64, ends ...time.Duration) bounds {
	all := noBounds
	for _, end := range ends {
		for _, window := range rateWindows {
			var moved int64
			for _, r := range readers {
				moved += offset(r.at(end)) - offset(r.at(end-window))
			}
			rate := float64(moved) / min(window, max(end, tick)).Seconds()
			all = all.with(bounds{rate, rate})
		}
	}
	return all
}

// byOwner returns each member's partitions at a time.
func byOwner(readers []*reader, t time.Duration) map[*member][]*reader {
	owned := map[*member][]*reader{}
	for _, r := range readers {
		if owner := r.at(t).owner; owner != nil {
			owned[owner] = append(owned[owner], r)
		}
	}
	return owned
}

// unwatched reports whether lagwatch was not running at some time in a span.
func (w *world) unwatched(s span) bool {
	return s.from < w.installed || slices.ContainsFunc(w.outages, s.overlaps)
}
