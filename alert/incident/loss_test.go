package incident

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

func openWith(topic string, events ...*health.Event) *Open {
	d := &Open{}
	d.Group, d.Topic, d.Began, d.Ended = "billing", topic, firstLoss, new(firstLoss.Add(24*time.Hour))
	for _, e := range events {
		d.noteLoss(e)
	}
	return d
}

// reported returns the group's loss in a report on the stored form of its incidents.
func reported(open ...*Open) Loss {
	tally := NewTally(Period{firstLoss, firstLoss.Add(24 * time.Hour)}, firstLoss)
	for _, d := range open {
		var stored IndexEntry
		stored.Decode(new(d.IndexEntry()).Encode())
		tally.AddIncident(&stored)
	}
	return tally.Rows()[0].Loss
}

func TestAReportCountsEachLossOnce(t *testing.T) {
	grown, possible := lossAt(1), lossAt(1)
	grown.Updated, grown.Records, grown.Skipped = grown.Began.Add(time.Minute), 250, 7
	possible.Possible = true
	for name, test := range map[string]struct {
		open []*Open
		want Loss
	}{
		"two incidents share it":  {[]*Open{openWith("orders", lossAt(1)), openWith("orders", lossAt(1))}, Loss{Lost: 100}},
		"they share one of three": {[]*Open{openWith("orders", lossAt(1), lossAt(2)), openWith("orders", lossAt(2), lossAt(3))}, Loss{Lost: 300}},
		"it grew after one ended": {[]*Open{openWith("orders", lossAt(1)), openWith("orders", grown)}, Loss{Lost: 250, Skipped: 7}},
		"two topics lose at once": {[]*Open{openWith("orders", lossAt(1)), openWith("refunds", lossAt(1))}, Loss{Lost: 200}},
		"one is only possible":    {[]*Open{openWith("orders", lossAt(1), possible), openWith("orders", possible)}, Loss{Lost: 100, PossiblyLost: 100}},
	} {
		if got := reported(test.open...); got != test.want {
			t.Errorf("%s: the loss is %+v, want %+v", name, got, test.want)
		}
	}
}

func TestManyLossesKeepEveryOffset(t *testing.T) {
	possible := lossAt(0)
	possible.Possible = true
	d := openWith("orders")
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
	if got := reported(d, openWith("orders", lossAt(2), lossAt(20))); got != want {
		t.Errorf("the report has %+v, want %+v", got, want)
	}
}
