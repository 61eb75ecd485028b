package engine

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/internal/store"
)

func TestDamageThatIsFoundLongAfterTheStartIsTold(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		group := w.healthy("billing")
		w.poll(w.produce)
		w.run(time.Minute)
		group.CatchUp(w.orders)
		w.run(20 * time.Minute)
		content := w.stateFile()
		file, err := os.OpenFile(filepath.Join(w.dir, store.FileName), os.O_WRONLY, 0)
		must(t, err)
		for at := range content {
			if bytes.HasPrefix(content[at:], []byte("behind warning")) {
				_, err = file.WriteAt([]byte("c"), int64(at)) // That is one bit away from the b.
				must(t, err)
			}
		}
		must(t, file.Close())
		_, total, _ := w.FindIncidents(w.t.Context(), IncidentQuery{Selects: func(*history.IndexEntry) bool { return true }}, 0, 10)
		w.run(5 * time.Minute)
		if heard := strings.Join(w.heard("ops"), "; "); !strings.Contains(heard, "StateFileFailing") {
			w.t.Errorf("%d incidents are left; the store says %q; ops heard only %s", total, w.store.Damage(), heard)
		}
	})
}
