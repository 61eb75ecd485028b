package health

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"time"

	"lagwatch/collector/logs"
)

// maxRanges bounds those of one kind on one partition of an event.
const maxRanges = 4

// RangeKind says how a group came to miss offsets.
type RangeKind string

// The kinds of range.
const (
	LostRange    RangeKind = "lost"    // they were deleted
	SkippedRange RangeKind = "skipped" // the commit jumped over them after a loss
)

var rangeKinds = [...]RangeKind{LostRange, SkippedRange}

// Range is the offsets of a partition from From up to, but not including, To.
// Its JSON is the API's and the state file's.
type Range struct {
	Partition int32     `json:"partition"`
	Kind      RangeKind `json:"kind"`
	From      int64     `json:"from"`
	To        int64     `json:"to"`
	// When the records at From and To reached the log. For one that had yet to, it is the time of the poll.
	FromTime logs.Maybe[time.Time] `json:"from_time"`
	ToTime   logs.Maybe[time.Time] `json:"to_time"`
}

// Ranges is a list of them packed as varints, in a fifth of the memory, since a mass
// loss has one for every committed offset. Its JSON is that of a []Range.
type Ranges []byte

// PackRanges keeps times to the millisecond. Its result is never nil.
func PackRanges(list []Range) Ranges {
	packed := make([]byte, 0, 1024) // on the stack
	for _, r := range list {
		kind := int64(slices.Index(rangeKinds[:], r.Kind))
		for _, n := range [...]int64{int64(r.Partition), kind, r.From, r.To - r.From, packTime(r.FromTime), packTime(r.ToTime)} {
			packed = binary.AppendVarint(packed, n)
		}
	}
	return append(Ranges{}, packed...)
}

// All unpacks them one by one.
func (rs Ranges) All() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		rest := rs
		next := func() int64 {
			n, size := binary.Varint(rest)
			rest = rest[size:]
			return n
		}
		for len(rest) > 0 {
			r := Range{Partition: int32(next()), Kind: rangeKinds[max(0, next())], From: next()}
			r.To, r.FromTime, r.ToTime = r.From+next(), unpackTime(next()), unpackTime(next())
			if !yield(r) {
				return
			}
		}
	}
}

// List unpacks them all.
func (rs Ranges) List() []Range {
	const usualLength = 16 // of one that is packed
	return slices.AppendSeq(make([]Range, 0, len(rs)/usualLength), rs.All())
}

// MarshalJSON writes what encoding/json would for their List, with a tenth of the garbage.
func (rs Ranges) MarshalJSON() ([]byte, error) {
	if rs == nil {
		return []byte("null"), nil
	}
	const expansion = 8
	text := append(make([]byte, 0, expansion*len(rs)), '[')
	for r := range rs.All() {
		text = strconv.AppendInt(append(text, `{"partition":`...), int64(r.Partition), 10)
		text = append(append(text, `,"kind":"`...), r.Kind...)
		text = strconv.AppendInt(append(text, `","from":`...), r.From, 10)
		text = strconv.AppendInt(append(text, `,"to":`...), r.To, 10)
		text = appendTime(append(text, `,"from_time":`...), r.FromTime)
		text = append(appendTime(append(text, `,"to_time":`...), r.ToTime), "},"...)
	}
	return append(bytes.TrimSuffix(text, []byte(",")), ']'), nil
}

func appendTime(text []byte, t logs.Maybe[time.Time]) []byte {
	if !t.Known {
		return append(text, "null"...)
	}
	return append(t.Value.AppendFormat(append(text, '"'), time.RFC3339Nano), '"')
}

// UnmarshalJSON reads what MarshalJSON writes.
func (rs *Ranges) UnmarshalJSON(encoded []byte) error {
	var list []Range
	err := json.Unmarshal(encoded, &list)
	if list != nil {
		*rs = PackRanges(list)
	}
	return err
}

func packTime(t logs.Maybe[time.Time]) int64 {
	if !t.Known {
		return 0
	}
	return t.Value.UnixMilli()
}

func unpackTime(ms int64) logs.Maybe[time.Time] {
	if ms == 0 {
		return logs.Maybe[time.Time]{}
	}
	return logs.Some(time.UnixMilli(ms).UTC())
}

// Miss counts more ranges. An event that lacks its first ones gets none, since a part would pass for the whole.
func (e *Event) Miss(ranges []Range) {
	for _, r := range ranges {
		if r.Kind == SkippedRange {
			e.Skipped += r.To - r.From
		} else {
			e.Add(r.Partition, r.To-r.From)
		}
	}
	if !e.LacksRanges() && len(ranges) > 0 {
		var room [64]Range // so that a mass loss makes little garbage
		all := slices.AppendSeq(room[:0], e.Ranges.All())
		e.Ranges = PackRanges(joinRanges(append(all, ranges...)))
	}
}

// joinRanges sorts and shortens a list in place. Ranges that
// touch are joined, and so are the last of too many: no offset is ever left out.
func joinRanges(all []Range) []Range {
	slices.SortStableFunc(all, func(a, b Range) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.From, b.From))
	})
	joined := all[:0]
	counts := map[RangeKind]int{} // on this partition
	latest := map[RangeKind]int{} // indexes in joined
	for _, next := range all {
		if n := len(joined); n == 0 || joined[n-1].Partition != next.Partition {
			clear(counts)
		} else if joined[n-1].To == next.From && !next.FromTime.Known {
			next.FromTime = joined[n-1].ToTime
		}
		count := counts[next.Kind]
		if count == 0 || count < maxRanges && joined[latest[next.Kind]].To < next.From {
			counts[next.Kind], latest[next.Kind], joined = count+1, len(joined), append(joined, next)
		} else if last := &joined[latest[next.Kind]]; next.To > last.To {
			last.To, last.ToTime = next.To, next.ToTime
		}
	}
	return joined
}

// LacksRanges reports whether it is a loss from a release that recorded none.
func (e *Event) LacksRanges() bool { return e.Kind == Loss && e.Ranges == nil }
