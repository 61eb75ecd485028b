package logs

import (
	"cmp"
	"time"
)

// recent is the age up to which a record's arrival stands in for its timestamp.
const recent = 2 * time.Minute

// Date is what is known of a group's oldest unread record. The zero value knows nothing.
type Date struct {
	// Arrived is when it reached the log. Unless the date is Known, it is only the latest that this can be.
	Arrived Instant
	// found has Stamped above its lowest byte, and the state in that. There may be a million
	// dates, and a field for the state would add half to each. No stamp that we keep needs 56 bits.
	found int64
}

func newDate(arrived, stamped Instant, state dateState) Date {
	return Date{Arrived: arrived, found: int64(stamped)<<8 | int64(state)}
}

// Stamped is the record's own timestamp, or Never. While the date is Bounded, it is only the earliest that this can be.
func (d *Date) Stamped() Instant { return Instant(d.found >> 8) }

func (d *Date) state() dateState { return dateState(d.found) }

type dateState uint8

const (
	sampled    dateState = iota // Our own samples of E gave the arrival.
	needsStamp                  // The samples gave the arrival, and the forecast needs a search for the timestamp.
	bounded                     // A search is open.
	searched                    // A search has ended.
	undatable                   // A search has ended and found nothing.
)

// Known reports whether Arrived is precise.
func (d *Date) Known() bool {
	return d.Arrived != Never && d.state() != bounded && d.state() != undatable
}

// Bounded reports whether an open search has the record between Stamped and Arrived.
func (d *Date) Bounded() bool { return d.state() == bounded }

// Searching reports whether probes have something left to find.
func (d *Date) Searching() bool { return d.state() == needsStamp || d.state() == bounded }

// datedOffset is what was known of one offset. With no arrival, stamped is only a lower bound.
type datedOffset struct {
	offset           int64
	arrived, stamped Instant
}

func (d *Date) at(offset int64) datedOffset {
	if !d.Known() {
		return datedOffset{offset, Never, d.Stamped()}
	}
	return datedOffset{offset, d.Arrived, d.Stamped()}
}

// Date dates an offset of a log that this poll read, and opens a search if our own samples
// leave anything to find. Known is what the last poll returned for the same offset, if anything.
func (h *TopicHistory) Date(partition int32, offset int64, known Date) Date {
	t, log := h.tracker, &h.logs[partition]
	var restored datedOffset
	if known == (Date{}) {
		restored = h.restoredDate(partition, offset)
		known = restored.dateOf(offset)
	}
	ended := known.state() == searched || known.state() == undatable
	tryAgain := known.Stamped() == Never && t.polls%searchAgainAfter == 0
	if ended && !tryAgain {
		return known
	}
	d := log.dateFromSamples(offset, known, &h.Current.Retention, t)
	if d.Searching() {
		log.points.addDate(restored, log.Start)
	}
	return d
}

// dateOf returns the zero Date unless d is the precise date of that very offset.
func (d datedOffset) dateOf(offset int64) Date {
	switch {
	case d.offset != offset || d.arrived == Never:
		return Date{}
	case d.stamped == Never:
		return Date{Arrived: d.arrived}
	}
	return newDate(d.arrived, d.stamped, searched)
}

func (h *LogHistory) dateFromSamples(offset int64, d Date, retention *Retention, t *Tracker) Date {
	if !d.Known() {
		between := h.arrivals.bracket(offset)
		precise := between.precise(t.Now, t.options.PollInterval)
		if precise == Never {
			return newDate(cmp.Or(d.Arrived, between.by), d.Stamped(), bounded)
		}
		d = Date{Arrived: precise}
	}
	goesByTimestamps := retention.Time.Known && !retention.ByArrival
	if goesByTimestamps && t.Now.Since(d.Arrived) > recent {
		return newDate(d.Arrived, d.Stamped(), needsStamp)
	}
	return newDate(d.Arrived, d.Stamped(), sampled)
}

// SearchFrom lets the searches for later offsets start from the date of one that a group has just passed.
func (h *LogHistory) SearchFrom(offset int64, d Date) { h.points.addDate(d.at(offset), h.Start) }
