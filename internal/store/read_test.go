package store

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func numberedBlobs(prefix string, count int) (changes []Change) {
	for i := range count {
		changes = append(changes, blobs.Put(fmt.Sprintf("%s%06d", prefix, i), Raw("blob")))
	}
	return changes
}

func TestABlockedReaderDoesNotDelayACommitThatGrowsTheMapping(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	// The usual mapping is too large to outgrow in a quick test.
	must(t, s.file.db.Close())
	s.file.db = openBbolt(t, s.path)
	save(t, s, numberedBlobs("", 3*chunkRows)...)

	blocked, release := make(chan struct{}), make(chan struct{})
	var reader sync.WaitGroup
	defer reader.Wait()
	defer close(release)
	reader.Go(func() {
		err := s.Scan(t.Context(), blobs, "", func(_, value []byte) bool {
			close(blocked)
			<-release
			if string(value) != "blob" {
				t.Errorf("the row became %q under its reader", value)
			}
			return false
		})
		if err != nil {
			t.Error(err)
		}
	})
	<-blocked
	saved := s.Write(blobs.Put("large", make(Raw, 8<<20)))
	select {
	case <-saved.attempt.done:
		must(t, saved.Wait())
	case <-time.After(time.Minute):
		t.Error("the commit waits for the reader")
	}
}

func TestAScanStopsWhenItsContextEndsOrItsVisitorHasEnough(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	save(t, s, numberedBlobs("", 3*chunkRows)...)
	ctx, cancel := context.WithCancel(t.Context())
	visits := 0
	err := s.Scan(ctx, blobs, "", func(_, _ []byte) bool {
		visits++
		cancel()
		return true
	})
	if !errors.Is(err, context.Canceled) || visits != 1 {
		t.Errorf("got %v after %d visits", err, visits)
	}
	visits = 0
	must(t, s.Scan(t.Context(), blobs, "", func(_, _ []byte) bool { visits++; return false }))
	if visits != 1 {
		t.Errorf("%d visits", visits)
	}
}

func TestReadsAgreeWithAMapWhateverIsStagedOrStored(t *testing.T) {
	s, random, want := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	defer s.Close()
	prefixes := []string{"a", "a\xff", "b", "\xff"}
	for round := range 30 {
		for range random.IntN(6 * chunkRows) {
			key := prefixes[random.IntN(len(prefixes))] + fmt.Sprint(random.IntN(2*chunkRows))
			if random.IntN(3) == 0 {
				s.WriteLater(notes.Delete(key))
				delete(want, key)
			} else {
				want[key] = fmt.Sprint(key[len(key)-1], " in round ", round)
				s.WriteLater(notes.Put(key, want[key]), letters.Put(key, "elsewhere"))
			}
		}
		if random.IntN(2) == 0 {
			s.Write(blobs.Delete("none")) // The reads below then race with the commit.
		}
		for _, prefix := range append(prefixes, "", "c") {
			var keys, values []string
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if strings.HasPrefix(key, prefix) {
					keys, values = append(keys, key), append(values, want[key])
				}
			}
			loaded, err := Load[string](s, notes, prefix)
			must(t, err)
			got, err := Get[string](s, notes, append(keys, "absent")...)
			must(t, err)
			if !slices.Equal(loaded, values) || !slices.Equal(got, values) {
				t.Fatalf("round %d, prefix %q: Load gives %d rows and Get %d, want %d", round, prefix, len(loaded), len(got), len(values))
			}
		}
	}
	got, err := s.Prefixes(notes, 1)
	if want := []string{"\xff", "b", "a"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("the prefixes are %q (%v)", got, err)
	}
}

// readOneOf returns a point read and a prefix scan of one row, among so many others stored and as many staged.
func readOneOf(tb testing.TB, others int) func() {
	s, err := Open(tb.TempDir(), testFormat, zerolog.Nop())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Close() })
	<-s.Write(slices.Concat(numberedBlobs("a", others/2), numberedBlobs("z", others/2), []Change{blobs.Put("m", "wanted")})...).attempt.done
	s.WriteLater(slices.Concat(numberedBlobs("b", others/2), numberedBlobs("y", others/2))...)
	return func() {
		got, _ := Get[string](s, blobs, "m")
		loaded, _ := Load[string](s, blobs, "m")
		if len(got) != 1 || len(loaded) != 1 {
			tb.Fatalf("got %q and %q", got, loaded)
		}
	}
}

func TestAReadCostsNoMoreAmongManyOtherRows(t *testing.T) {
	// The quickest of many tries is not moved by a busy machine.
	quickest := func(read func()) time.Duration {
		best := time.Hour
		for range 50 {
			began := time.Now()
			for range 20 {
				read()
			}
			best = min(best, time.Since(began))
		}
		return max(best, time.Microsecond)
	}
	if few, many := quickest(readOneOf(t, 10)), quickest(readOneOf(t, 50_000)); many > 10*few {
		t.Errorf("reads take %v among 10 rows, and %v among 50,000", few, many)
	}
}

func BenchmarkReadOneRow(b *testing.B) {
	for _, others := range []int{10, 100_000} {
		b.Run(fmt.Sprint(others), func(b *testing.B) {
			read := readOneOf(b, others)
			for b.Loop() {
				read()
			}
		})
	}
}

func TestARowThatDoesNotDecodeIsLeftOutAndReported(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	save(t, s, notes.Put("a", "first"), notes.Put("b", Raw("{")), notes.Put("c", Raw("null")), notes.Put("d", 4), notes.Put("e", "last"))
	if damage := s.Damage(); damage != "" {
		t.Errorf("before any read: %s", damage)
	}
	wantRows(t, s, "first", "last")
	if got, err := Get[*string](s, notes, "a", "b", "c", "d"); err != nil || len(got) != 1 {
		t.Errorf("got %v (%v)", got, err)
	}
	wantDamage(t, s, "3 rows", "(in notes)")
}

func TestARowThatIsDamagedWhileTheFileIsOpenIsLeftOut(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	save(t, s, notes.Put("a", "first"), notes.Put("b", "second"))
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte("F"), int64(bytes.Index(readFile(t, s.path), []byte("first"))))
	must(t, errors.Join(err, file.Close()))
	wantRows(t, s, "second")
	wantDamage(t, s, "1 row of")
}

func TestADeflatedTableHasItsPlainNameAndNoMarker(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	save(t, s, reports.Put("a", "short"))
	row, err := s.file.get(rowID{"reports", "a"})
	must(t, err)
	text, err := io.ReadAll(flate.NewReader(bytes.NewReader(valueOf(row))))
	if err != nil || string(text) != "\"short\"\n" {
		t.Errorf("the row holds %q (%v)", text, err)
	}
	if got, err := Get[string](s, reports, "a"); err != nil || !slices.Equal(got, []string{"short"}) {
		t.Errorf("got %q (%v)", got, err)
	}
}
