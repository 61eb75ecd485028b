package engine

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/store"
)

func formatRules() []alert.Rule {
	rule := behind("lag > 50")
	rule.For, rule.Labels = new(time.Hour), map[string]string{"team": "payments"}
	return []alert.Rule{rule, {Name: "DataLost", RunbookURL: "https://wiki.example.com/lost"}}
}

// formatOneCluster is Kafka as it was when testdata/format-1.db was written, by the release with that format.
func (w *world) formatOneCluster() (billing, audit, nightly *lagtest.Group) {
	reports := w.Topic("reports", 1)
	reports.ProduceAt(0, 360, w.Now.Add(-time.Hour))
	w.orders.ProduceAt(0, 4800, w.Now.Add(-19*time.Minute))
	w.orders.DeleteBefore(0, 60)
	nightly = w.Group("nightly").CatchUp(reports)
	nightly.Standalone = true
	w.Group("idle").Commit(reports, 0, 50)
	audit = w.Group("audit").CatchUp(w.orders).Commit(w.orders, 0, 0)
	return w.Group("billing").Join(w.orders).CatchUp(w.orders), audit, nightly
}

func TestAStateFileOfFormatOneOpensWholeAndNothingFiresTwice(t *testing.T) {
	content, err := os.ReadFile("testdata/format-1.db")
	must(t, err)
	inWorld(t, formatRules(), func(w *world) {
		w.wait(113 * time.Minute) // as long as it took to make
		w.stop()
		must(t, os.WriteFile(filepath.Join(w.dir, store.FileName), content, 0o600))
		w.answer(status(http.StatusServiceUnavailable))
		w.start()
		for table, want := range map[store.Table]int{liveIncidents: 5, checkpoints: 1, silences: 1, "events": 3, "records": 0, "verdicts": 4} {
			if rows, err := store.Load[any](w.store, table, ""); err != nil || len(rows) != want {
				t.Errorf("%s has %d rows, want %d (%v)", table, len(rows), want, err)
			}
		}
		stored := []string{
			"firing critical DataLost audit", "firing critical DataLost billing",
			"firing warning ConsumerStopped audit", "firing warning Behind idle", "pending warning Behind audit",
		}
		w.expectAlerts(stored...)
		w.answer(nil)
		w.wait(time.Minute)
		unsent := []string{"warning ConsumerStalled -billing", "critical DataLost +audit +billing"} // Firings wait for a poll, or a minute.
		w.expect(unsent...)

		memory, err := w.state.Memory(w.Name)
		must(t, err)
		w.Resume(memory)
		_, audit, _ := w.formatOneCluster()
		report := w.poll()
		for _, name := range []string{"audit", "billing"} {
			if c := report.Group(name).Topic("orders"); c.LostTotal != 60 || c.Loss.Records != 60 {
				t.Errorf("%s has lost %+v", name, c.Losses)
			}
		}
		if stopped := report.Group("audit").Topic("orders").Is(health.Stopped); !stopped.Value {
			t.Error("the commit that stood is no longer stopped")
		}
		if allowance := report.Group("nightly").Topic("reports").Allowance; allowance < 29*time.Minute || allowance > 31*time.Minute {
			t.Errorf("the job that commits every 15 minutes may wait for %v", allowance)
		}
		if rewinds := report.Group("idle").Topic("reports").Rewinds; rewinds != 1 || len(w.Silences()) != 1 {
			t.Errorf("%d rewinds, and the silences are %v", rewinds, w.Silences())
		}

		w.run(5 * time.Minute)
		w.expect(unsent...)
		audit.Join(w.orders).CatchUp(w.orders)
		w.Group("idle").CatchUp(w.Topics["reports"])
		w.run(30 * time.Minute)
		w.expectAlerts()
		w.contains(w.ended()["DataLost"]["summary"], wording.NoRanges)
		if all := w.incidents(); len(all) != 4 {
			t.Errorf("the alerts that fired are recorded as %+v", all)
		}
		for _, line := range w.heard("ops")[len(unsent):] {
			if strings.Contains(line, "+") {
				t.Errorf("it then heard %q", line)
			}
		}
	})
}
