package engine

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

func rows[T any](w *world, table store.Table) []T {
	w.t.Helper()
	all, err := store.Load[T](w.store, table, "")
	must(w.t, err)
	return all
}

func TestAMessageReachesEveryReceiverAfterAKill(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		var receivers []notify.Receiver
		for i := range 20 {
			receivers = append(receivers, webhook(fmt.Sprint("hook", i)))
		}
		w.receivers(receivers...)
		w.healthy("audit")
		w.healthy("billing")
		w.answer(status(http.StatusServiceUnavailable))
		w.run(time.Minute, w.produce)
		w.answer(func(r *http.Request) int {
			return map[bool]int{true: http.StatusServiceUnavailable, false: http.StatusOK}[r.URL.Host == "hook7"]
		})
		w.crash()
		w.wait(time.Minute)
		w.answer(nil)
		w.crash()
		w.wait(time.Minute)
		ids := map[string]bool{}
		for _, to := range receivers {
			w.expectAt(to.Name, "warning Behind +audit +billing")
			p := w.accepted(to.Name)[0]
			ids[p.id] = true
			w.contains(string(p.body), `"receiver":"`+to.Name+`"`)
		}
		if len(ids) != 20 {
			t.Errorf("there were %d ids", len(ids))
		}
		record := w.incidents()[0]
		if len(record.Told) != 20 || len(record.Stages[0].Receipts) != 20 || record.Omitted > 0 {
			t.Errorf("%q were told, and the timeline is %v", record.Told, record.Timeline)
		}
	})
}

func TestAnAlertIsNotWrittenWhileItWaitsAndAKillCostsItNoTime(t *testing.T) {
	rule := behind("lag > 50")
	rule.For, rule.KeepFiringFor = new(20*time.Minute), new(20*time.Minute)
	inWorld(t, []alert.Rule{rule}, func(w *world) {
		stored := func() []byte { return fmt.Append(nil, stopwatches(w)) }
		waitThroughAKill := func(heardBefore ...string) {
			w.run(time.Minute)
			before := stored()
			w.run(15 * time.Minute)
			if after := stored(); !bytes.Equal(before, after) {
				t.Errorf("its row went from %s to %s", before, after)
			}
			w.crash()
			w.run(4 * time.Minute)
			w.expect(heardBefore...)
			w.run(time.Minute)
		}
		billing := w.healthy("billing")
		w.config.Rules = append(w.config.Rules, alert.Rule{Name: "ConsumerStalled", Enabled: new(false)})
		w.reload()
		w.produce()
		waitThroughAKill()
		w.expect("warning Behind +billing")
		billing.CatchUp(w.orders)
		waitThroughAKill("warning Behind +billing")
		w.expect("warning Behind +billing", "warning Behind -billing")
	})
}

func TestTimeInWhichNothingWasKnownDoesNotCountAfterAKill(t *testing.T) {
	rule := behind("lag > 50")
	rule.For = new(8 * time.Minute)
	inWorld(t, []alert.Rule{rule, {Name: "ConsumerStalled", Enabled: new(false)}}, func(w *world) {
		other := w.Topic("other", 1)
		w.Group("audit").Join(other).CatchUp(other)
		w.healthy("billing")
		w.produce()
		other.Produce(0, 100)
		w.run(time.Minute)
		w.orders.Partitions[0].Unread = true
		w.run(5 * time.Minute) // audit keeps the clock running
		w.orders.Partitions[0].Unread = false
		w.crash()
		w.run(3 * time.Minute)
		w.expectAlerts("firing warning Behind audit", "pending warning Behind billing")
	})
}

func TestAMassLossIsSavedInTurnsAndCountedOnceThroughAKill(t *testing.T) {
	t.Run("the groups stay", func(t *testing.T) { loseInTurnsAndKill(t, false) })
	t.Run("the groups reset", func(t *testing.T) { loseInTurnsAndKill(t, true) })
}

func loseInTurnsAndKill(t *testing.T, resets bool) {
	const groups, partitions = 30, 300
	inWorld(t, nil, func(w *world) {
		wide := w.Topic("wide", partitions)
		for i := range groups {
			w.Group(fmt.Sprint("group-", i)).Join(wide).CatchUp(wide)
		}
		w.run(time.Minute)
		var start int64
		lose := func() {
			start += 10
			for p := range partitions {
				wide.Produce(p, 11)
				wide.DeleteBefore(p, start)
			}
		}
		w.Options.PollInterval = 3 * time.Minute
		w.run(30*time.Minute, lose)
		saved := map[string]bool{}
		for range 3 {
			records := w.poll(lose).Memory.Groups
			if len(records) > groups/2 {
				t.Errorf("one poll saved %d groups", len(records))
			}
			for _, record := range records {
				saved[record.Group] = true
			}
		}
		if len(saved) != groups {
			t.Errorf("%d groups had their turn", len(saved))
		}

		expectCounters := func(report *health.Report, when string) {
			t.Helper()
			for i := range report.Groups {
				if shown := report.Groups[i].Topic("wide").LostTotal; shown != start*partitions {
					t.Errorf("%s, the counter of %s is at %d, want %d", when, report.Groups[i].Name, shown, start*partitions)
				}
			}
		}
		expectCounters(w.poll(lose), "before the kill")
		w.crash()
		memory, err := w.state.Memory(w.Name)
		must(t, err)
		w.Resume(memory)
		wide.Partitions[0].Unread = true
		expectCounters(w.poll(), "with a partition unread")
		wide.Partitions[0].Unread = false
		if resets {
			for _, group := range w.Groups {
				group.CatchUp(wide)
			}
		}
		w.poll()
		w.poll()
		report := w.poll()
		events := w.state.Events(func(e *health.Event) bool { return e.Kind == health.Loss })
		if len(events) != groups {
			t.Fatalf("there are %d events", len(events))
		}
		expectCounters(report, "in the end")
		for _, event := range events {
			// What a reset hides from the new run is recorded as skipped.
			if event.Records != start*partitions && (!resets || event.Records+event.Skipped != wide.Partitions[0].End*partitions) {
				t.Errorf("the event of %s says %d lost and %d skipped, want %d lost", event.Group, event.Records, event.Skipped, start*partitions)
			}
		}
	})
}

// stopwatches returns those of the stored incidents.
func stopwatches(w *world) (all []alert.Stopwatch) {
	for _, i := range rows[alert.Incident](w, liveIncidents) {
		all = append(all, i.Hold)
		for _, s := range i.Pending {
			all = append(all, s.For)
		}
	}
	return all
}
