package verdicts

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/store"
)

// upgradeFrom restarts lagwatch on a state file that an earlier release wrote.
func (w *world) upgradeFrom(fixture string) {
	content, err := os.ReadFile(fixture)
	w.must(err)
	w.stop()
	w.must(os.WriteFile(filepath.Join(w.dir, store.FileName), content, 0o600))
	w.start()
}

// beforeUpgrade is what the release with format 2 watched as it wrote testdata/format-2.db. Pass lets time go by.
func (w *world) beforeUpgrade(pass func(time.Duration)) {
	orders, prices, reports := w.Topic("orders", 2), w.Topic("prices", 1), w.Topic("reports", 1)
	w.traffic(orders, 600)
	w.traffic(reports, 60)
	prices.Produce(0, 100)
	w.Group("cache").Join(prices).CatchUp(prices)
	export := w.Group("export").CatchUp(reports)
	export.Standalone = true
	w.every(15*time.Minute, func() { export.CatchUp(reports) })
	audit, search := w.Group("audit").Join(orders), w.Group("search").Join(orders)
	stopAudit, slowSearch := w.keepUp(audit, orders), w.keepUp(search, orders)
	w.keepUp(w.Group("billing").Join(orders), orders)
	pass(40 * time.Minute)

	prices.Produce(0, 14)
	stopAudit()
	audit.Leave()
	pass(time.Minute)
	orders.DeleteBefore(0, audit.Committed(orders, 0)+60)
	slowSearch()
	w.eachPoll(func() {
		read(search, orders, 0, 30)
		read(search, orders, 1, 30)
	})
	pass(40 * time.Minute)
}

func TestStateOfFormatTwoOpensWholeAndItsAlertsKeepFiring(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeUpgrade(w.unwatched)
		w.upgradeFrom("testdata/format-2.db")
		want := []string{"ConsumerLagging", "ConsumerStalled", "ConsumerStopped", "DataLost"}
		for range 2 {
			w.run(20 * time.Minute)
			if got := slices.Sorted(maps.Keys(w.firing())); !slices.Equal(got, want) {
				w.fatalf("%v fire, want %v", got, want)
			}
			w.restart()
		}
		w.expectQuiet()
		w.expectNoResolve()
		w.expectOnly("cache", "prices", "stalled")
		w.expectOnly("audit", "orders", "losing_data")
		w.expectOnly("export", "reports", "ok")
		w.expectOnly("billing", "orders", "ok")
		w.expectLost("audit", "orders", 60)
		if cause := w.finding("search", "orders").cause; cause != "consumer_slowdown" {
			w.fatalf("the cause is %s, so the input that search kept up with is gone", cause)
		}
	})
}

// stuckBeforeUpgrade is what commit 31ab637 watched as it wrote testdata/format-1.db. A test in that commit's package
// alert played this script to its own tracker, engine and store, on the fake clock, with default settings and the three
// receivers of this package. It then closed the store and copied the file.
func (w *world) stuckBeforeUpgrade() (prices *lagtest.Topic, cache *lagtest.Group) {
	prices = w.Topic("prices", 1)
	prices.Produce(0, 100)
	cache = w.Group("cache").Join(prices).CatchUp(prices)
	w.unwatched(40 * time.Minute)
	prices.Produce(0, 14)
	w.unwatched(40 * time.Minute)
	return prices, cache
}

func TestAlertOfFormatOneOnAShortTailKeepsFiringAsOneIncident(t *testing.T) {
	// This is the startsAt of the message that the earlier release sent.
	firstStart := time.Date(2000, 1, 1, 0, 50, 15, 0, time.UTC)
	forEach(t, map[string]bool{"with Read": true, "without Read": false}, func(w *world, mayRead bool) {
		w.MayRead = mayRead
		prices, cache := w.stuckBeforeUpgrade()
		w.upgradeFrom("testdata/format-1.db")
		for range 2 {
			w.run(settle)
			if got := slices.Collect(maps.Keys(w.firing())); !slices.Equal(got, []string{"ConsumerStalled"}) {
				w.fatalf("%v fire, want ConsumerStalled", got)
			}
			w.expectOneIncidentSince(firstStart)
			w.restart()
		}
		w.expectQuiet()
		w.expectNoResolve()
		w.expectOnly("cache", "prices", "stalled")

		// The pager heard of the alert only from the earlier release, and is still owed its resolve.
		cache.CatchUp(prices)
		w.run(settle)
		w.expectRecovered(true)
		w.expectOneIncidentSince(firstStart)
	})
}

func (w *world) expectOneIncidentSince(began time.Time) {
	w.t.Helper()
	incidents, total, err := w.engine.FindIncidents(w.t.Context(), engine.IncidentQuery{Selects: func(*history.IndexEntry) bool { return true }}, 0, 10)
	w.must(err)
	if total != 1 || !incidents[0].Began.Equal(began) {
		w.fatalf("the incidents are %+v, want one that began at %s", incidents, began)
	}
}
