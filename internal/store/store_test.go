package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, zerolog.Nop())
	must(t, err)
	return s
}

func wantRows(t *testing.T, s *Store, want ...string) {
	t.Helper()
	got, err := Load[string](s, Alerts, "")
	must(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("rows are %q, want %q", got, want)
	}
}

func TestRowsOutliveARestartInKeyOrder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	s := open(t, dir)
	s.Write(Alerts.Put("b", "second"), Alerts.Put("a", "old"), Alerts.Put("c", "gone"), Outbox.Put("a", "elsewhere")).Wait()
	s.Write(Alerts.Put("a", "first"), Alerts.Delete("c"))
	wantRows(t, s, "first", "second")
	must(t, s.Close())

	s = open(t, dir)
	defer s.Close()
	wantRows(t, s, "first", "second")
	if info, _ := os.Stat(s.path); info.Mode().Perm()&0o077 != 0 {
		t.Errorf("others can read the file: %v", info.Mode())
	}
}

func TestASecondProcessIsRefused(t *testing.T) {
	dir := t.TempDir()
	defer open(t, dir).Close()
	if _, err := Open(dir, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "in use by another lagwatch") {
		t.Fatalf("got %v", err)
	}
}

func TestAFolderThatCannotBeMadeIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	if _, err := Open(file, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "--data-dir") {
		t.Fatalf("got %v", err)
	}
}

// soundFile returns a state file of many pages, and its rows.
func soundFile(t *testing.T) (content []byte, rows []string) {
	s := open(t, t.TempDir())
	var changes []Change
	for i := range 300 {
		rows = append(rows, fmt.Sprintf("row %d %s", i, strings.Repeat("x", 100)))
		changes = append(changes, Alerts.Put(fmt.Sprintf("%04d", i), rows[i]))
	}
	s.Write(changes...)
	must(t, s.Close())
	content, err := os.ReadFile(s.path)
	must(t, err)
	return content, rows
}

// openContent opens a file with the given content, and checks that a refusal leaves it alone.
func openContent(t *testing.T, content []byte) (*Store, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	must(t, os.WriteFile(path, content, 0o600))
	s, err := Open(filepath.Dir(path), zerolog.Nop())
	if after, _ := os.ReadFile(path); err != nil && (!bytes.Equal(after, content) || !strings.Contains(err.Error(), path)) {
		t.Fatalf("the refused file was changed, or is not named: %v", err)
	}
	return s, err
}

func edited(t *testing.T, content []byte, edit func(*bbolt.Tx) error) []byte {
	path := filepath.Join(t.TempDir(), FileName)
	must(t, os.WriteFile(path, content, 0o600))
	db, err := bbolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, db.Update(edit))
	must(t, db.Close())
	content, err = os.ReadFile(path)
	must(t, err)
	return content
}

func TestAFileThatCannotBeTrustedIsRefusedUntouched(t *testing.T) {
	sound, _ := soundFile(t)
	page := os.Getpagesize()
	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"text":            {[]byte("clusters: []\n"), "is damaged"},
		"zeros":           {make([]byte, len(sound)), "is damaged"},
		"cut short":       {sound[:5*page], "is damaged"},
		"zeroed pages":    {append(bytes.Clone(sound[:2*page]), make([]byte, len(sound)-2*page)...), "is damaged"},
		"a changed digit": {bytes.ReplaceAll(sound, []byte("row 17 "), []byte("row 71 ")), "checksum"},
		"no version":      {edited(t, sound, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte(metaBucket)) }), "another program's"},
		"newer": {edited(t, sound, func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte(metaBucket)).Put([]byte(formatKey), []byte("99"))
		}), "has format 99"},
	} {
		if _, err := openContent(t, test.content); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

// The total of the checksums and the walk of the pages are there for these.
func TestDamageThatNeitherBboltNorARowsChecksumCatchesIsRefused(t *testing.T) {
	const countAt, overflowAt = 10, 12 // in a page's header
	sound, _ := soundFile(t)
	page := bytes.Index(sound, []byte("row 150 ")) / os.Getpagesize() * os.Getpagesize()

	shorter := bytes.Clone(sound)
	binary.NativeEndian.PutUint16(shorter[page+countAt:], binary.NativeEndian.Uint16(sound[page+countAt:])-1)
	edited(t, shorter, func(tx *bbolt.Tx) error { return <-tx.Check() }) // it finds nothing
	if _, err := openContent(t, shorter); err == nil || !strings.Contains(err.Error(), "rows are missing") {
		t.Errorf("a page that hides a row: %v", err)
	}

	endless := bytes.Clone(sound)
	binary.NativeEndian.PutUint32(endless[page+overflowAt:], 1<<31) // tx.Check would put every such page in a map
	if _, err := openContent(t, endless); err == nil || !strings.Contains(err.Error(), "runs past its end") {
		t.Errorf("a page of 8 TiB: %v", err)
	}
}

func TestRandomDamageIsRefusedOrHarmless(t *testing.T) {
	sound, rows := soundFile(t)
	random, page, refused := rand.New(rand.NewPCG(1, 2)), os.Getpagesize(), 0
	for range 200 {
		content := bytes.Clone(sound)
		// Half of the hits go to the start of a page, where its structure is.
		at := (2+random.IntN(len(sound)/page-2))*page + random.IntN([]int{64, page}[random.IntN(2)])
		content[at] ^= 1 << random.IntN(8)
		s, err := openContent(t, content)
		if err != nil {
			refused++
			continue
		}
		if got, _ := Load[string](s, Alerts, ""); !slices.Equal(got, rows) {
			t.Errorf("a flipped bit at %d left %d of %d rows, and no error", at, len(got), len(rows))
		}
		must(t, s.Close())
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestWhileWritesFailStateStaysInMemoryAndThenCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		var log bytes.Buffer
		s, err := Open(dir, zerolog.New(zerolog.SyncWriter(&log)))
		must(t, err)
		limit := func(size int) {
			s.disk.Lock()
			defer s.disk.Unlock()
			s.db.MaxSize = size
		}
		s.Write(Alerts.Put("a", "before"), Alerts.Put("b", "doomed")).Wait()
		limit(1)
		large := strings.Repeat("x", 1<<20)
		s.Write(Alerts.Put("c", large), Alerts.Delete("b")).Wait()
		for i := range 100 {
			s.Write(Outbox.Put(fmt.Sprint(i), "message")).Wait()
			s.Write(Outbox.Delete(fmt.Sprint(i)))
		}
		time.Sleep(3 * retryInterval)
		synctest.Wait()
		if healthy := testutil.ToFloat64(s.Collectors()[0]); s.Err() == nil || healthy != 0 || len(s.staged) != 2 {
			t.Fatalf("error %v, healthy %v, %d changes held", s.Err(), healthy, len(s.staged))
		}
		wantRows(t, s, "before", large)

		limit(0)
		time.Sleep(retryInterval)
		synctest.Wait()
		must(t, s.Err())
		if strings.Count(log.String(), "only in memory") != 1 || !strings.Contains(log.String(), "caught up") {
			t.Errorf("the log is %s", &log)
		}
		must(t, s.Close())
		s = open(t, dir)
		defer s.Close()
		wantRows(t, s, "before", large)
	})
}

func TestAFileThatIsCutShortWhileOpenIsAFailedWrite(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to cut a mapped file short")
	}
	s := open(t, t.TempDir()) // never closed, since bbolt keeps its locks after the fault
	<-s.Write(Alerts.Put("a", "x")).tried
	must(t, os.Truncate(s.path, 0))
	<-s.Write(Alerts.Put("b", "x")).tried
	if err := s.Err(); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}

func TestThrottleWaitsOnlyOnceForADiskThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := &Store{staged: map[rowID]*stagedChange{}, tried: make(chan struct{})}, time.Now() // nothing commits
		for i := range 5 {
			s.Write(Spans.Put(fmt.Sprint(i), make(Raw, transactionBytes)))
			s.Throttle()
		}
		if waited := time.Since(began); waited != diskTimeout {
			t.Errorf("it waited for %v", waited)
		}
	})
}
