package store

import (
	"bytes"
	"errors"
	"fmt"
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
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	notes   Table = "notes"
	letters Table = "letters"
	blobs   Table = "blobs"
	reports       = Deflated + "reports"
)

// testFormat is format 3. Its migrations do nothing.
var testFormat = Format{Migrations: []Migration{noChange, noChange}, Tables: []Table{notes, letters, blobs, reports}}

func noChange(View) ([]Change, error) { return nil, nil }

// save waits for as long as a busy machine takes.
func save(t *testing.T, s *Store, changes ...Change) {
	t.Helper()
	saved := s.Write(changes...)
	must(t, saved.err)
	<-saved.attempt.done
	must(t, saved.Wait())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, testFormat, zerolog.Nop())
	must(t, err)
	return s
}

func wantRows(t *testing.T, s *Store, want ...string) {
	t.Helper()
	got, err := Load[string](s, notes, "")
	must(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("rows are %q, want %q", got, want)
	}
}

func TestRowsOutliveARestartInKeyOrder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	s := open(t, dir)
	save(t, s, notes.Put("b", "second"), notes.Put("a", "old"), notes.Put("c", "gone"), letters.Put("a", "elsewhere"))
	s.Write(notes.Put("a", "first"), notes.Delete("c"))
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
	if _, err := Open(dir, testFormat, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "in use by another lagwatch") {
		t.Fatalf("got %v", err)
	}
}

func TestAFolderThatCannotBeMadeIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	if _, err := Open(file, testFormat, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "--data-dir") {
		t.Fatalf("got %v", err)
	}
}

func TestWhileWritesFailStateStaysInMemoryAndThenCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		var log bytes.Buffer
		s, err := Open(dir, testFormat, zerolog.New(zerolog.SyncWriter(&log)))
		must(t, err)
		limit := func(size int) {
			_ = s.file.db.Update(func(*bbolt.Tx) error { // This keeps the store's own commits out.
				s.file.db.MaxSize = size
				return errors.New("nothing to commit")
			})
		}
		must(t, s.Write(notes.Put("a", "before"), notes.Put("b", "doomed")).Wait())
		limit(1)
		large := strings.Repeat("x", 1<<20)
		if err := s.Write(notes.Put("c", large), notes.Delete("b")).Wait(); !errors.Is(err, bolterrors.ErrMaxSizeReached) {
			t.Errorf("the write that failed gave %v", err)
		}
		for i := range 100 {
			if err := s.Write(letters.Put(fmt.Sprint(i), "message")).Wait(); !errors.Is(err, bolterrors.ErrMaxSizeReached) {
				t.Errorf("a write while the disk fails gave %v", err)
			}
			s.Write(letters.Delete(fmt.Sprint(i)))
		}
		time.Sleep(3 * retryInterval)
		synctest.Wait()
		if healthy := testutil.ToFloat64(s.Collectors()[0]); s.Err() == nil || healthy != 0 || s.staged.len() != 2 {
			t.Fatalf("error %v, healthy %v, %d changes held", s.Err(), healthy, s.staged.len())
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

func TestAFileThatIsCutShortWhileOpenFailsEveryUseAndBlocksNone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to cut a mapped file short")
	}
	s := open(t, t.TempDir())
	<-s.Write(notes.Put("a", "x")).attempt.done
	must(t, os.Truncate(s.path, 0))
	<-s.Write(notes.Put("b", "x")).attempt.done
	if err := s.Err(); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
	if _, err := Load[string](s, notes, ""); !errors.Is(err, errCutShort) {
		t.Errorf("a read gave %v", err)
	}
	if err := s.Close(); !errors.Is(err, errCutShort) {
		t.Errorf("closing gave %v", err)
	}
}

func TestThrottleWaitsOnlyOnceForADiskThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newStore("", 1, zerolog.Nop()), time.Now() // nothing commits
		for i := range 5 {
			s.Write(blobs.Put(fmt.Sprint(i), make(Raw, transactionBytes)))
			s.Throttle()
		}
		if waited := time.Since(began); waited != diskTimeout {
			t.Errorf("it waited for %v", waited)
		}
	})
}

func TestWaitSaysThatTheDiskHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newStore("", 1, zerolog.Nop()), time.Now() // Nothing commits.
		if err := s.Write(notes.Put("a", "x")).Wait(); !errors.Is(err, errDiskHangs) || time.Since(began) != diskTimeout {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
		must(t, s.Write().Wait())
	})
}

func TestWhatWaitCallsSavedOutlivesAKill(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	s.WriteLater(notes.Put("a", "taken along"))
	save(t, s, notes.Put("b", "saved"))
	s.WriteLater(notes.Put("c", "not yet"))

	killed := openContent(t, readFile(t, s.path))
	defer killed.Close()
	wantRows(t, killed, "taken along", "saved")
}

func TestAFileThatAnEarlierReleaseHoldsIsRefused(t *testing.T) {
	dir := t.TempDir()
	db, err := bbolt.Open(filepath.Join(dir, FileName), fileMode, nil)
	must(t, err)
	defer db.Close()
	if _, err := Open(dir, testFormat, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "in use by another lagwatch") {
		t.Fatalf("got %v", err)
	}
}
