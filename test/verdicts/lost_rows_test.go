package verdicts

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/app/statefile"
	"lagwatch/internal/store"
)

// judgesTables hold rows that depend on each other, and of which damage may take any one.
var judgesTables = map[string]store.Table{"the clock": "clocks", "the group": "verdicts", "the topic": "records", "the cluster's id": "cluster_ids"}

// restartWithout restarts lagwatch on a state file that has lost the rows of a table.
func (w *world) restartWithout(table store.Table) {
	w.stop()
	file, err := statefile.Open(w.dir, zerolog.Nop())
	w.must(err)
	w.must(file.Scan(w.t.Context(), table, "", func(key, _ []byte) bool {
		file.Write(table.Delete(string(key)))
		return true
	}))
	w.must(file.Close())
	w.start()
}

func TestAHealthyGroupStaysQuietAfterARowIsLostAndItsNextHangIsTold(t *testing.T) {
	forEach(t, judgesTables, func(w *world, table store.Table) {
		_, _, hang := w.healthy(2)
		w.run(3 * time.Hour)
		w.restartWithout(table)
		w.forget()
		w.run(5 * time.Minute)
		w.expectQuiet()
		w.expectOnly("billing", "orders", "ok", "unknown")
		hang()
		w.await("ConsumerStalled", 10*time.Minute)
	})
}

func TestAStalledGroupIsNotTakenToHaveRecoveredAfterARowIsLost(t *testing.T) {
	forEach(t, judgesTables, func(w *world, table store.Table) {
		_, _, hang := w.healthy(2)
		w.run(3 * time.Hour)
		hang()
		w.await("ConsumerStalled", 10*time.Minute)
		w.run(30 * time.Minute)
		w.restartWithout(table)
		w.run(12 * time.Minute)
		w.expectStatus("billing", "orders", "stalled")
		w.expectNoResolve()
	})
}
