package history

import (
	"testing"
	"time"

	"lagwatch/alert"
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

func openWith(topic string, events ...*health.Event) *alert.Incident {
	d := &alert.Incident{}
	d.Group, d.Topic, d.Began, d.Ended = "billing", topic, firstLoss, new(firstLoss.Add(24*time.Hour))
	for _, e := range events {
		d.Losses, d.Loss = append(d.Losses, e), d.Plus(alert.LossOf(e))
	}
	return d
}

// reported returns the group's loss in a report on the stored form of its incidents.
func reported(open ...*alert.Incident) alert.Loss {
	tally := NewTally(Period{firstLoss, firstLoss.Add(24 * time.Hour)}, firstLoss)
	for _, d := range open {
		var stored IndexEntry
		stored.Decode(new(EntryOf(d)).Encode())
		tally.AddIncident(&stored)
	}
	return tally.Rows()[0].Loss
}

func TestAReportCountsEachLossOnce(t *testing.T) {
	grown, possible := lossAt(1), lossAt(1)
	grown.Updated, grown.Records, grown.Skipped = grown.Began.Add(time.Minute), 250, 7
	possible.Possible = true
	merged := lossAt(1)
	merged.Updated, merged.Records = lossAt(3).Updated, 300
	for name, test := range map[string]struct {
		open []*alert.Incident
		want alert.Loss
	}{
		"two incidents share it":       {[]*alert.Incident{openWith("orders", lossAt(1)), openWith("orders", lossAt(1))}, alert.Loss{Lost: 100}},
		"they share one of three":      {[]*alert.Incident{openWith("orders", lossAt(1), lossAt(2)), openWith("orders", lossAt(2), lossAt(3))}, alert.Loss{Lost: 300}},
		"it grew after one ended":      {[]*alert.Incident{openWith("orders", lossAt(1)), openWith("orders", grown)}, alert.Loss{Lost: 250, Skipped: 7}},
		"two topics lose at once":      {[]*alert.Incident{openWith("orders", lossAt(1)), openWith("refunds", lossAt(1))}, alert.Loss{Lost: 200}},
		"one has it among merged ones": {[]*alert.Incident{openWith("orders", merged, lossAt(4)), openWith("orders", lossAt(2), lossAt(4))}, alert.Loss{Lost: 400}},
		"one is only possible":         {[]*alert.Incident{openWith("orders", lossAt(1), possible), openWith("orders", possible)}, alert.Loss{Lost: 100, PossiblyLost: 100}},
	} {
		if got := reported(test.open...); got != test.want {
			t.Errorf("%s: the loss is %+v, want %+v", name, got, test.want)
		}
	}
}
