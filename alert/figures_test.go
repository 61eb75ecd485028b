package alert

import (
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
)

var firstLoss = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// lossAt loses 100 offsets, from 1000 times the hour.
func lossAt(hour int) *health.Event {
	at := firstLoss.Add(time.Duration(hour) * time.Hour)
	e := &health.Event{Kind: health.Loss, Began: at, Updated: at, Ranges: health.Ranges{}}
	e.Miss([]health.Range{{Kind: health.LostRange, From: int64(hour * 1000), To: int64(hour*1000 + 100)}})
	return e
}

func TestManyLossesKeepEveryOffset(t *testing.T) {
	possible := lossAt(0)
	possible.Possible = true
	d := &Incident{}
	for hour := 1; hour <= 20; hour++ {
		d.noteLoss(possible) // every poll brings the latest of each kind
		d.noteLoss(lossAt(hour))
	}
	want := Loss{Lost: 2000, PossiblyLost: 100}
	if len(d.Losses) != maxLosses || d.Loss != want {
		t.Fatalf("%d events lost %+v, want %d and %+v", len(d.Losses), d.Loss, maxLosses, want)
	}
	var ranges []health.Range
	for _, e := range d.Losses {
		ranges = append(ranges, e.Ranges.List()...)
	}
	for hour := range 21 {
		lost := lossAt(hour).Ranges.List()[0]
		if !slices.ContainsFunc(ranges, func(r health.Range) bool { return r.From <= lost.From && lost.To <= r.To }) {
			t.Errorf("no range holds offsets %d to %d", lost.From, lost.To)
		}
	}
}
