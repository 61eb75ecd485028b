//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"

	"lagwatch/app/statefile"
	"lagwatch/internal/store"
	"lagwatch/test/harness"
)

// flipABitOfTheOldestIncident returns the file as it is afterwards.
func flipABitOfTheOldestIncident(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	harness.Must(t, err)
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true})
	harness.Must(t, err)
	defer db.Close()
	tx, err := db.Begin(false)
	harness.Must(t, err)
	defer func() { harness.Must(t, tx.Rollback()) }()

	_, row := tx.Bucket([]byte("incidents")).Cursor().First()
	// Free pages may hold earlier copies of the row, in which a flipped bit harms nothing.
	for at := range content {
		if !bytes.HasPrefix(content[at:], row) {
			continue
		}
		page, err := tx.Page(at / db.Info().PageSize)
		harness.Must(t, err)
		if page != nil && page.Type != "free" {
			content[at+len(row)/2] ^= 1
			harness.Must(t, os.WriteFile(path, content, 0o600))
			return content
		}
	}
	t.Fatal("no page in use holds the oldest incident")
	return nil
}

func fileNames(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	harness.Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAFlippedBitInOldHistoryCostsOneRowAndIsTold(t *testing.T) {
	t.Parallel()
	const stored = 200
	cluster, receiver := alertCluster(t, "billing"), harness.StartReceiver(t)
	daemon := harness.StartLagwatch(t, alertConfig(cluster, "100ms", alertWebhook(receiver), alertBehind), adminTokenFlag(t)).AwaitReady()
	data := filepath.Join(daemon.Dir, "data")
	path := filepath.Join(data, store.FileName)
	awaitHeard := func(rule string, messages int) {
		daemon.Await("word of "+rule, func() error {
			if heard := alertsNamed(receiver, rule); len(heard) < messages {
				return fmt.Errorf("the receiver heard only %q", heard)
			}
			return nil
		})
		daemon.AwaitPolls(2) // A stop would otherwise cut off the answer, and the message would be sent again.
	}
	silence := addSilence(t, daemon, "consumergroup", "audit")
	cluster.Commit("billing", "orders", 4)
	awaitHeard("Behind", 1)
	daemon.Stop()
	fillRecord(t, data, stored)

	// The second time shows that a damaged file takes the place of the one before.
	for flips := range 2 {
		damaged := flipABitOfTheOldestIncident(t, path)
		daemon.Start()
		daemon.AwaitReady().AwaitMetrics("a healthy store", func(m harness.Metrics) error { return m.Is(1, "lagwatch_store_healthy") })
		awaitHeard("StateFileFailing", 2*flips+1)
		alerts := receiver.Alerts()
		told := alerts[len(alerts)-1]
		for _, want := range []string{"was damaged", "and lost 1.", path + ".damaged"} {
			if told.String() != "firing StateFileFailing" || !strings.Contains(told.Annotations["summary"], want) {
				t.Errorf("the last message is %s and says %q, want %q", told, told.Annotations["summary"], want)
			}
		}
		if kept, _ := os.ReadFile(path + ".damaged"); !bytes.Equal(kept, damaged) {
			t.Error("the damaged file was not kept as it was")
		}
		if names := fileNames(t, data); !slices.Equal(names, []string{store.FileName, store.FileName + ".damaged"}) {
			t.Errorf("the folder holds %q", names)
		}
		expectSilence(t, daemon, silence.ID)
		var history struct{ Items []struct{ ID string } }
		daemon.JSON("/api/v1/incidents?limit=1000&topic="+recordTopic, &history)
		if want := stored - flips - 1; len(history.Items) != want {
			t.Errorf("%d old incidents are listed, want %d", len(history.Items), want)
		}

		daemon.Stop()
		daemon.Start()
		awaitHeard("StateFileFailing", 2*flips+2)
		daemon.Stop()
	}

	daemon.Start()
	cluster.Commit("billing", "orders", 10)
	awaitHeard("Behind", 2)
	if got := fmt.Sprint(alertsNamed(receiver, "Behind")); got != "[firing Behind billing resolved Behind billing]" {
		t.Errorf("of the incident that was open all along, the receiver heard %s", got)
	}
}

func TestALockedOrNewerStateFileIsLeftAsItIsAndTheDaemonExits(t *testing.T) {
	t.Parallel()
	cluster := alertCluster(t, "billing")
	expectRefusal := func(t *testing.T, data, want string) {
		path := filepath.Join(data, store.FileName)
		before, err := os.ReadFile(path)
		harness.Must(t, err)
		result := harness.RunLagwatch(t, "run", "--bootstrap-server", cluster.Brokers(), "--data-dir", data, "--web.listen-address", harness.FreeAddress(t))
		if result.Code != 1 || !strings.Contains(result.Stderr, want) || !strings.Contains(result.Stderr, path) {
			t.Errorf("got %+v, want exit code 1 and %q", result, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, before) {
			t.Error("the file was changed")
		}
		if names := fileNames(t, data); len(names) != 1 {
			t.Errorf("the folder holds %q", names)
		}
	}

	// An earlier release locks only the file. While that writes, the file can look damaged.
	t.Run("locked, and looking damaged", func(t *testing.T) {
		data := t.TempDir()
		path := filepath.Join(data, store.FileName)
		fillRecord(t, data, 20)
		flipABitOfTheOldestIncident(t, path)
		holder, err := bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true})
		harness.Must(t, err)
		defer holder.Close()
		expectRefusal(t, data, "in use by another lagwatch")
	})

	t.Run("newer, whole or damaged", func(t *testing.T) {
		data := t.TempDir()
		nextFormat := store.Format{Migrations: make([]store.Migration, statefile.Format)}
		st, err := store.Open(data, nextFormat, zerolog.Nop())
		harness.Must(t, err)
		harness.Must(t, st.Write(store.Table("incidents").Put("first", "a row that only a later release can read")).Wait())
		harness.Must(t, st.Close())
		want := fmt.Sprintf("has format %d, and this lagwatch reads up to format %d", statefile.Format+1, statefile.Format)
		expectRefusal(t, data, want)
		flipABitOfTheOldestIncident(t, filepath.Join(data, store.FileName))
		expectRefusal(t, data, want)
	})
}
