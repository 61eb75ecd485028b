package alerting

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/lag"
	"lagwatch/internal/store"
)

func formatFile(format int) string { return fmt.Sprintf("testdata/format-%d.db", format) }

func formatRules() []alert.Rule {
	rule := behind("lag > 50")
	rule.For, rule.Labels = new(time.Hour), map[string]string{"team": "payments"}
	return []alert.Rule{rule, {Name: "DataLost", RunbookURL: "https://wiki.example.com/lost"}}
}

// writeFormatFile makes the file of a new format. That of a released one must never be made again.
func writeFormatFile(t *testing.T) {
	inWorld(t, formatRules(), func(w *world) {
		reports, nightly := w.Topic("reports", 1), w.Group("nightly")
		nightly.Standalone = true
		billing, audit, idle := w.healthy("billing"), w.healthy("audit"), w.Group("idle").Join(reports).CatchUp(reports)
		w.run(time.Minute)
		idle.Leave()
		for range 6 {
			nightly.CatchUp(reports)
			w.run(15*time.Minute, func() { reports.Produce(0, 1) })
		}
		idle.Commit(reports, 0, 100)
		nightly.CatchUp(reports)
		audit.Leave()
		w.run(12*time.Minute, w.produce)
		idle.Commit(reports, 0, 50)
		w.silence(24*time.Hour, "consumergroup=~batch-.*")
		w.answer(status(http.StatusServiceUnavailable))
		w.orders.DeleteBefore(0, 60)
		w.run(time.Minute)
		billing.CatchUp(w.orders)
		w.run(6 * time.Minute)
		w.stop()
		w.stop = func() {}

		db, err := bbolt.Open(filepath.Join(w.dir, store.FileName), 0, &bbolt.Options{ReadOnly: true})
		must(t, err)
		defer db.Close()
		must(t, db.View(func(tx *bbolt.Tx) error { return tx.CopyFile(formatFile(store.Format), 0o644) }))
	})
}

// readsWhole checks that today's type for a table keeps all that its rows hold.
func readsWhole[T any](w *world, table store.Table, count int) {
	stored, err := store.Load[any](w.store, table, "")
	must(w.t, err)
	rows, err := store.Load[T](w.store, table, "")
	must(w.t, err)
	text, err := json.Marshal(rows)
	must(w.t, err)
	var kept []any
	must(w.t, json.Unmarshal(text, &kept))
	if diff := cmp.Diff(stored, kept); diff != "" || len(rows) != count {
		w.t.Errorf("%s has %d rows, want %d\n%s", table, len(rows), count, diff)
	}
}

func TestAStateFileOfFormatOneOpensWhole(t *testing.T) {
	if _, err := os.Stat(formatFile(store.Format)); err != nil {
		writeFormatFile(t)
		t.Fatalf("wrote %s; check it in, with a test of its own", formatFile(store.Format))
	}
	content, err := os.ReadFile(formatFile(1))
	must(t, err)
	inWorld(t, formatRules(), func(w *world) {
		w.wait(113 * time.Minute) // as long as it took to make
		w.stop()
		must(t, os.WriteFile(filepath.Join(w.dir, store.FileName), content, 0o600))
		w.answer(status(http.StatusServiceUnavailable))
		w.start()

		type queued struct {
			Sequence uint64         `json:"sequence"`
			Message  notify.Message `json:"message"`
		}
		readsWhole[route.Entry](w, store.Alerts, 5)
		readsWhole[queued](w, store.Outbox, 2)
		readsWhole[alert.LossMark](w, store.LossMarks, 1)
		readsWhole[route.Silence](w, store.Silences, 1)
		readsWhole[lag.Event](w, "events", 3)
		readsWhole[lag.Record](w, "records", 4)
		w.expectAlerts("firing critical DataLost audit", "firing critical DataLost billing",
			"firing warning Behind idle", "firing warning ConsumerStopped audit", "pending warning Behind audit")
		records, err := w.store.Records(w.Name)
		must(t, err)
		memory, err := w.store.Memory(w.Name)
		must(t, err)
		w.Resume(records, memory)
		w.Down = os.ErrDeadlineExceeded
		if lost := w.PollNow().Group("billing").Topic("orders").LostTotal; lost != 60 || len(w.Silences()) != 1 {
			t.Errorf("%d records were lost, and the silences are %v", lost, w.Silences())
		}

		w.answer(nil)
		w.wait(time.Minute)
		w.expect("critical DataLost +audit +billing", "warning ConsumerStalled -billing")
	})
}
