package verdicts

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"lagwatch/internal/store"
)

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
	content, err := os.ReadFile("testdata/format-2.db")
	if err != nil {
		t.Fatal(err)
	}
	inWorld(t, func(w *world) {
		w.beforeUpgrade(w.unwatched)
		w.stop()
		w.must(os.WriteFile(filepath.Join(w.dir, store.FileName), content, 0o600))
		w.start()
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
