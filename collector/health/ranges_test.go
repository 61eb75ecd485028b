package health

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/collector/logs"
)

func TestRangesStayFewAndNeverLeaveAnOffsetOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var added []Range
		event := Event{Kind: Loss, Ranges: Ranges{}}
		for range 60 {
			from := random.Int64N(500)
			next := Range{Partition: random.Int32N(2), Kind: []RangeKind{LostRange, SkippedRange}[random.IntN(2)], From: from, To: from + 1 + random.Int64N(9)}
			shared, before := event.Ranges, slices.Clone(event.Ranges)
			event.Miss([]Range{next})
			if added = append(added, next); !slices.Equal(shared, before) {
				t.Fatal("the earlier list was changed")
			}
		}
		kept := event.Ranges.List()
		for i := range kept {
			kept[i].ToTime = logs.Maybe[time.Time]{Value: time.UnixMilli(1 + random.Int64N(1<<41)).UTC(), Known: true}
		}
		var restored Ranges
		stored, err := json.Marshal(PackRanges(kept))
		if err != nil || json.Unmarshal(stored, &restored) != nil || !slices.Equal(restored.List(), kept) {
			t.Fatalf("%v came back as %s (%v)", kept, stored, err)
		}
		if plain, _ := json.Marshal(kept); !bytes.Equal(stored, plain) {
			t.Fatalf("got %s, want %s", stored, plain)
		}
		for _, want := range added {
			holds := func(r Range) bool {
				return r.Partition == want.Partition && r.Kind == want.Kind && r.From <= want.From && want.To <= r.To
			}
			if !slices.ContainsFunc(kept, holds) || len(kept) > 2*2*maxRanges {
				t.Fatalf("%v is not in %v, or those are too many", want, kept)
			}
		}
	}
}
