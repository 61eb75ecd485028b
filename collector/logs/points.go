package logs

import (
	"math"
	"slices"
	"sort"
)

// point is what a probe taught us. The broker answers a time with the first
// record stamped at or after it, so all before that record are stamped earlier.
type point struct {
	offset  int64
	stamp   Instant // Never if no record matched, and offset is then E
	ceiling Instant // no earlier offset is stamped later than this
	blind   bool    // no record: the broker cannot see the log at stamp, which is before its start
	inexact bool    // not an answer but a reader's Date, so the record may be stamped later
	used    bool    // a reader needs it after this poll
}

// points are a partition's answers, sorted by offset and shared by its groups.
type points []point

func (ps points) firstAfter(offset int64) int {
	return sort.Search(len(ps), func(i int) bool { return ps[i].offset > offset })
}

// learn takes in an answer. Until it deletes the segments below the log's start,
// a broker answers "no match" for every time that they cover. A record stamped
// later shows such an answer up, and it then means "too early".
func (ps *points) learn(answer point, start int64) {
	disproves := func(record, miss point) bool {
		return miss.stamp == Never && !record.blind && record.offset < miss.offset && record.stamp > max(0, miss.ceiling)
	}
	tooEarly := Never
	if slices.ContainsFunc(*ps, func(record point) bool { return disproves(record, answer) }) {
		tooEarly = max(1, answer.ceiling+1)
	} else {
		*ps = slices.DeleteFunc(*ps, func(miss point) bool {
			if disproves(answer, miss) {
				tooEarly = max(1, tooEarly, miss.ceiling+1)
			}
			return disproves(answer, miss)
		})
		ps.add(answer)
	}
	if tooEarly != Never {
		ps.add(point{offset: start - 1, stamp: tooEarly, ceiling: tooEarly, blind: true})
	}
}

func (ps *points) add(p point) {
	*ps = slices.DeleteFunc(*ps, func(old point) bool { return old.inexact && old.offset >= p.offset && old.stamp <= p.stamp })
	i := ps.firstAfter(p.offset)
	if i > 0 && (*ps)[i-1].offset == p.offset {
		same := &(*ps)[i-1]
		same.stamp, same.blind, same.inexact = max(same.stamp, p.stamp), p.blind, p.inexact
	} else {
		*ps = slices.Insert(*ps, i, p)
	}
	for i--; i >= 0 && (*ps)[i].ceiling > p.ceiling; i-- {
		(*ps)[i].ceiling = p.ceiling
	}
}

// addDate lets the date of an earlier offset serve as a lower point.
func (ps *points) addDate(d datedOffset, start int64) {
	if d.stamped == Never || d.offset < start {
		return
	}
	if lower, _ := ps.around(start, d.offset); lower == nil || lower.stamp < d.stamped {
		ps.add(point{offset: d.offset, stamp: d.stamped, ceiling: math.MaxInt64, inexact: true})
	}
}

// around returns the last point from start to offset that has a stamp, and the
// first answer after offset. Either may be nil.
func (ps points) around(start, offset int64) (lower, upper *point) {
	i := ps.firstAfter(offset)
	for j := i; j < len(ps) && upper == nil; j++ {
		if !ps[j].inexact {
			upper = &ps[j]
		}
	}
	for i--; i >= 0; i-- {
		if ps[i].blind || ps[i].stamp != Never && ps[i].offset >= start {
			return &ps[i], upper
		}
	}
	return nil, upper
}

// keep holds on to the points around an offset until the next poll.
func (ps points) keep(start, offset int64) {
	lower, upper := ps.around(start, offset)
	if lower != nil {
		lower.used = true
	}
	if upper != nil {
		upper.used = true
	}
}

func (ps *points) dropUnused() {
	*ps = slices.DeleteFunc(*ps, func(p point) bool { return !p.used })
	for i := range *ps {
		(*ps)[i].used = false
	}
	if cap(*ps) > 2*len(*ps) {
		*ps = append(points(nil), *ps...)
	}
}
