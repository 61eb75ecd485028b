package engine

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/alert/route"
	"lagwatch/collector/logs"
	"lagwatch/internal/store"
)

func everyIncident(*history.IndexEntry) bool { return true }

func (w *world) incidents() []*alert.Incident {
	w.t.Helper()
	all, total, err := w.FindIncidents(w.t.Context(), IncidentQuery{Selects: everyIncident}, 0, 1000)
	if must(w.t, err); total != len(all) {
		w.t.Fatalf("%d incidents are listed, of %d", len(all), total)
	}
	return all
}

func (w *world) onlyIncident() *alert.Incident {
	w.t.Helper()
	all := w.incidents()
	if len(all) != 1 {
		w.t.Fatalf("the incidents are %+v, want one", all)
	}
	record, err := w.Incident(w.t.Context(), all[0].ID)
	must(w.t, err)
	return record
}

func (w *world) expectTimeline(record *alert.Incident, want string) {
	w.t.Helper()
	var kinds []string
	for _, entry := range record.Timeline {
		kinds = append(kinds, string(entry.Kind))
	}
	if strings.Join(kinds, " ") != want {
		w.t.Errorf("the timeline is %s, want %s:\n%+v", kinds, want, record.Timeline)
	}
}

func (w *world) expectNear(what string, got, want time.Time) {
	w.t.Helper()
	if got.Sub(want).Abs() > w.Options.PollInterval {
		w.t.Errorf("%s at %s, want %s", what, got, want)
	}
}

func TestAnIncidentIsRecordedWithItsTrueTimesThroughCrashes(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		inWorld(t, nil, func(w *world) {
			w.recordsLag = true
			crash := func() {
				if crashes {
					w.crash()
				}
			}
			billing := w.healthy("billing")
			w.run(10*time.Minute, w.produce, func() { billing.CatchUp(w.orders) })
			billing.Leave()
			w.poll(w.produce)
			began := time.Now()
			w.run(20*time.Minute, w.produce)
			crash()
			if open := w.onlyIncident(); open.Ended != nil || open.ID != w.last().Annotations["incident"] {
				t.Errorf("while it fires as %s, the record is %+v", w.last().Annotations["incident"], open)
			}
			w.run(2*time.Minute, w.produce)
			billing.Join(w.orders)
			w.poll(func() { billing.CatchUp(w.orders) })
			ended := time.Now()
			w.run(2 * time.Minute)
			crash()
			w.run(10 * time.Minute)
			crash()

			record := w.onlyIncident()
			w.expectNear("it began", record.Began, began)
			w.expectNear("it ended", *record.Ended, ended)
			w.expectTimeline(record, map[bool]string{
				false: "began members_changed fired cause notified cleared members_changed resolved notified",
				true:  "began members_changed fired cause notified not_watched cleared members_changed not_watched resolved notified",
			}[crashes])
			if record.Cause != "no_members" || !record.Recovered || record.PeakLag.Value != 8900 || !slices.Equal(record.Told, []string{"ops"}) {
				t.Errorf("the record is %+v", record.Record)
			}
			if first := record.Curve.Points()[0]; !first.At.Before(began) || first.Lag.Value != 0 || len(record.Curve) > 48 {
				t.Errorf("the curve is %+v", record.Curve)
			}
		})
	}
}

func TestALossIsAStageOfTheSameIncident(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		billing := w.healthy("billing").Leave()
		began := time.Now()
		w.run(20*time.Minute, w.produce)
		w.crash()
		w.poll()
		w.orders.DeleteBefore(0, 500)
		w.run(2 * time.Minute)
		w.crash()
		w.orders.DeleteBefore(0, 700)
		w.run(2 * time.Minute)
		billing.Join(w.orders).CatchUp(w.orders)
		w.run(30 * time.Minute)
		record := w.onlyIncident()
		if record.Loss != (alert.Loss{Lost: 700, Skipped: 7300}) || record.Recovered || len(record.Losses) != 1 ||
			!slices.Equal(record.Alerts, []string{"ConsumerStopped", "DataLost"}) || record.Severity.String() != "critical" {
			t.Fatalf("the record is %+v", record.Record)
		}
		w.contains(w.ended()["DataLost"]["summary"], "0 to 699 lost on partition 0; 700 to 7999 possibly skipped on partition 0.")
		lost, skipped := record.Losses[0].Ranges.List()[0], record.Losses[0].Ranges.List()[1]
		w.expectNear("the first lost record came", lost.FromTime.Value, began.Add(w.Options.PollInterval))
		w.expectNear("the first skipped record came", skipped.FromTime.Value, began.Add(8*w.Options.PollInterval))
	})
}

func TestALossAndItsResetWhileLagwatchIsDownHaveTheirRanges(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		billing := w.healthy("billing").Leave()
		w.run(20*time.Minute, w.produce)
		w.stop()
		w.wait(time.Hour)
		w.orders.DeleteBefore(0, 500)
		billing.Join(w.orders).CatchUp(w.orders)
		w.Restart()
		w.start()
		w.run(30 * time.Minute)
		w.contains(w.ended()["DataLost"]["summary"], "0 to 499 lost on partition 0; 500 to 7999 possibly skipped on partition 0.")
		if record := w.onlyIncident(); record.Loss != (alert.Loss{PossiblyLost: 8000}) {
			t.Errorf("the record is %+v", record.Record)
		}
	})
}

func TestOwnRulesAreRecordedWithTheirSilencesAndUndeliveredMessages(t *testing.T) {
	rule := behind("lag > 50")
	rule.Labels = map[string]string{"team": "payments"}
	inWorld(t, []alert.Rule{rule}, func(w *world) {
		billing := w.healthy("billing")
		w.answer(func(*http.Request) int { return http.StatusUnprocessableEntity })
		w.poll(w.produce)
		w.run(time.Minute)
		w.answer(nil)
		_, err := w.AddSilence(route.Silence{Matchers: []route.Matcher{{Name: "consumergroup", Value: "billing"}}, EndsAt: time.Now().Add(time.Minute), CreatedBy: "ana", Comment: "migration"})
		must(t, err)
		w.poll()
		w.stop()
		time.Sleep(2 * time.Minute)
		w.Restart()
		w.start()
		w.run(time.Minute, func() { billing.CatchUp(w.orders) })
		record := w.onlyIncident()
		timeline := fmt.Sprint(record.Timeline)
		w.contains(timeline, "undelivered ops did not accept the message that Behind is firing: `HTTP 422 Unprocessable Entity`. It was given up.", "by ana", "migration", "silence_ended")
		if record.Team != "payments" || record.Ended == nil {
			t.Errorf("the record is %+v", record.Record)
		}
	})
}

func TestAnAlertThatReturnsBeforeItsEndIsToldStaysOneIncident(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		billing := w.healthy("billing")
		for range 100 {
			w.poll(w.produce)
			w.poll()
			w.poll(func() { billing.CatchUp(w.orders) })
			if len(w.incidents()) > 1 {
				break
			}
		}
		first := w.incidents()[len(w.incidents())-1]
		if told := len(w.heard("ops")); len(w.incidents()) > told || len(first.Timeline) > 60 || first.Timeline[0].Kind != alert.BeganEntry {
			t.Errorf("%d messages tell of %d incidents, and the first is %+v", told, len(w.incidents()), first)
		}
	})
}

// countWrites runs, and counts the polls that changed the state file.
func (w *world) countWrites(span time.Duration, each ...func()) (writes int) {
	last := w.stateFile()
	w.run(span, append(each, func() {
		if file := w.stateFile(); !bytes.Equal(file, last) {
			writes, last = writes+1, file
		}
	})...)
	return writes
}

func TestAnOpenIncidentIsNotWrittenAtEveryPoll(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.healthy("billing").Leave()
		w.run(time.Hour, w.produce)
		if writes := w.countWrites(time.Hour, w.produce); writes == 0 || writes > 24 {
			t.Errorf("%d of 240 polls wrote", writes)
		}
	})
}

func (w *world) expectRow(since time.Time, group string, late, watched time.Duration, incidents int) {
	w.t.Helper()
	rows, err := w.Report(w.t.Context(), history.Period{Since: since, Until: time.Now()}, EveryIncident)
	must(w.t, err)
	row := rows[slices.IndexFunc(rows, func(r history.Row) bool { return r.Group == group })]
	gotWatched := time.Duration((1 - row.NotWatched) * float64(time.Since(since)))
	if (row.Late.Value-late).Abs() > time.Minute || (gotWatched-watched).Abs() > time.Minute || row.Incidents != incidents ||
		math.Abs(row.OnTime.Value-(1-late.Seconds()/watched.Seconds())) > 0.02 {
		w.t.Errorf("%s was watched for %s: %+v, want %s late of %s", group, gotWatched, row, late, watched)
	}
}

func TestTheReportKeepsUnwatchedTimeApartFromTimeOnTime(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		since := time.Now()
		billing := w.healthy("billing").Leave()
		w.run(39*time.Minute, w.produce)
		late := w.poll().Group("billing").Topics[0].LateTotal
		billing.Join(w.orders).CatchUp(w.orders)
		w.run(20 * time.Minute)
		w.expectRow(since, "billing", late, time.Hour, 1)

		w.stop()
		time.Sleep(time.Hour)
		w.Restart()
		w.start()
		w.run(30 * time.Minute)
		w.Group("new").Join(w.orders).CatchUp(w.orders)
		w.run(30 * time.Minute)
		w.wait(time.Hour) // as when the process is paused
		w.poll()
		w.expectRow(since, "billing", late, 2*time.Hour, 1)
		w.expectRow(since, "new", 0, 30*time.Minute, 0)
		w.expectRow(since.Add(30*time.Minute), "billing", 10*time.Minute, 90*time.Minute, 1)
		w.expectRow(since.Add(2*time.Hour), "billing", 0, time.Hour, 0)
	})
}

func TestTheHistoryIsBoundedByAgeAndByNumber(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		now := time.Now()
		watched := history.Span{Kind: history.Watched, Cluster: w.Name, From: now.Add(-100 * 24 * time.Hour), To: now}
		w.store.Write(PutSpans(watched)...)
		for day := range 100 {
			began := now.Add(-time.Duration(day+1) * 24 * time.Hour)
			ended := began.Add(time.Hour)
			w.store.Write(PutIncident(&alert.Incident{Record: alert.Record{ID: fmt.Sprint(day), Severity: 1, Began: began, Ended: &ended}})...)
			w.store.Write(PutSpans(history.Span{Kind: history.Late, Cluster: w.Name, Group: "billing", From: began, To: ended})...)
		}
		w.wait(pruneInterval)
		if all := w.incidents(); len(all) != 90 {
			t.Errorf("%d incidents are left", len(all))
		}
		must(t, prune(t.Context(), w.store, now.Add(-Retention), 5, 9))
		records, err := store.Load[alert.Incident](w.store, pastIncidents, "")
		if all := w.incidents(); len(all) != 5 || all[0].ID != "0" || len(records) != 5 || err != nil {
			t.Errorf("%d records are left, of %+v: %v", len(records), all, err)
		}
		w.expectRow(now.Add(-30*24*time.Hour), "billing", 10*time.Hour, 10*24*time.Hour, 0)
	})
}
