package incident

import (
	"cmp"
	"encoding/binary"
	"slices"

	"lagwatch/collector/health"
)

// lossKey names a series of a group's events, in which no two overlap in time.
type lossKey struct {
	topic    string
	possible bool
}

// lossEvent is what a report needs of a loss.
type lossEvent struct {
	began, updated int64 // in Unix milliseconds
	possible       bool
	Loss
}

// lossFields is how many varints encodeLosses writes for an event.
const lossFields = 5

func encodeLosses(events []*health.Event) string {
	var numbers []int64
	for _, e := range events {
		loss := Loss{Lost: e.Records, Skipped: e.Skipped}
		if e.Possible {
			loss = Loss{PossiblyLost: e.Records + e.Skipped}
		}
		numbers = append(numbers, e.Began.UnixMilli(), e.Updated.UnixMilli(), loss.Lost, loss.Skipped, loss.PossiblyLost)
	}
	return string(encode(numbers))
}

func decodeLosses(encoded string) (events []lossEvent) {
	var numbers []int64
	for row := []byte(encoded); len(row) > 0; {
		n, size := binary.Varint(row)
		if size <= 0 {
			break
		}
		numbers, row = append(numbers, n), row[size:]
	}
	for n := range slices.Chunk(numbers, lossFields) {
		if len(n) == lossFields {
			events = append(events, lossEvent{began: n[0], updated: n[1], possible: n[4] > 0, Loss: Loss{n[2], n[3], n[4]}})
		}
	}
	return events
}

// repeated sums the events of one series whose time lies within another's. It sorts them.
func repeated(events []lossEvent) (total Loss) {
	slices.SortFunc(events, func(a, b lossEvent) int {
		return cmp.Or(cmp.Compare(a.began, b.began), cmp.Compare(b.updated, a.updated))
	})
	var countedUntil int64
	for i, e := range events {
		if i > 0 && e.updated <= countedUntil {
			total.add(e.Loss)
		} else {
			countedUntil = e.updated
		}
	}
	return total
}

// limitLosses merges the two oldest events of one kind if there are too many. It
// leaves the latest of each kind, which may go on, and any that lacks ranges.
func limitLosses(events []*health.Event) []*health.Event {
	if len(events) <= maxLosses {
		return events
	}
	seen := map[bool][]int{} // indexes, by Possible
	for i, e := range events {
		if e.LacksRanges() {
			continue
		}
		if earlier := seen[e.Possible]; len(earlier) == 2 {
			first, second := earlier[0], earlier[1]
			events[first] = mergeLosses(events[first], events[second])
			return slices.Delete(events, second, second+1)
		}
		seen[e.Possible] = append(seen[e.Possible], i)
	}
	return events
}

// mergeLosses returns one event that covers both, and changes neither.
func mergeLosses(older, newer *health.Event) *health.Event {
	merged := *older
	merged.Partitions = slices.Clone(older.Partitions)
	merged.Miss(newer.Ranges.List())
	// Ranges may hold more than was lost, so the counts come from the events.
	merged.Records, merged.Skipped, merged.Updated = older.Records+newer.Records, older.Skipped+newer.Skipped, newer.Updated
	return &merged
}
