package history

import (
	"cmp"
	"encoding/binary"
	"slices"

	"lagwatch/alert"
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
	alert.Loss
}

// lossFields is how many varints encodeLosses writes for an event.
const lossFields = 5

func encodeLosses(events []*health.Event) string {
	var numbers []int64
	for _, e := range events {
		loss := alert.LossOf(e)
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
			events = append(events, lossEvent{began: n[0], updated: n[1], possible: n[4] > 0, Loss: alert.Loss{Lost: n[2], Skipped: n[3], PossiblyLost: n[4]}})
		}
	}
	return events
}

// repeated sums the events of one series whose time lies within another's. It sorts them.
func repeated(events []lossEvent) (total alert.Loss) {
	slices.SortFunc(events, func(a, b lossEvent) int {
		return cmp.Or(cmp.Compare(a.began, b.began), cmp.Compare(b.updated, a.updated))
	})
	var countedUntil int64
	for i, e := range events {
		if i > 0 && e.updated <= countedUntil {
			total = total.Plus(e.Loss)
		} else {
			countedUntil = e.updated
		}
	}
	return total
}
