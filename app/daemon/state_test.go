package daemon

import (
	"context"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/engine"
	"lagwatch/collector/state"
	"lagwatch/internal/store"
)

func TestTheAlertRowsOfAClusterThatIsNoLongerWatchedArePruned(t *testing.T) {
	t.Parallel()
	p := &process{t: t, dir: t.TempDir()}
	p.write(watching(startKafka(t)))
	cfg, err := p.load()
	if err != nil {
		t.Fatal(err)
	}
	d, err := New(cfg, "test", cfg.Log.Logger(&p.log))
	if err != nil {
		t.Fatal(err)
	}
	watched := cfg.ClusterNames()[0]
	for _, name := range []string{watched, "removed"} {
		d.store.Write(engine.TablesByCluster()[0].Put(store.Key(name), name))
	}
	d.pruneClusters(time.Now())
	d.pruneClusters(time.Now().Add(state.ClusterRetention))
	if kept, err := store.Load[string](d.store, engine.TablesByCluster()[0], ""); err != nil || strings.Join(kept, " ") != watched {
		t.Errorf("the rows of %q are kept (%v)", kept, err)
	}

	ended, end := context.WithCancel(t.Context())
	end()
	if err := d.Run(ended, nil); err != nil { // This releases what New took.
		t.Error(err)
	}
}
