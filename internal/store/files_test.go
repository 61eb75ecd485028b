package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"
)

// contents has the value of each row.
type contents map[rowID]string

func contentsOf(t *testing.T, s *Store) contents {
	t.Helper()
	all := contents{}
	for _, table := range testFormat.Tables {
		must(t, s.Scan(t.Context(), table, "", func(key, value []byte) bool {
			all[table.row(string(key))] = string(value)
			return true
		}))
	}
	return all
}

// sample is a state file with a history. It has branches, rows longer than a page,
// tables small enough to lie in the root, and free pages with rows that were deleted or replaced.
type sample struct {
	content []byte
	rows    contents
	written map[rowID][]string // These are all the values that each row ever had.
}

func newSample(t *testing.T, format Format) sample {
	s, err := Open(t.TempDir(), format, zerolog.Nop())
	must(t, err)
	random, written := rand.New(rand.NewPCG(1, 2)), map[rowID][]string{}
	for round := range 6 {
		var changes []Change
		for range 100 {
			key := fmt.Sprintf("%04d", random.IntN(300))
			if random.IntN(4) == 0 {
				changes = append(changes, notes.Delete(key))
			} else {
				changes = append(changes, notes.Put(key, fmt.Sprintf("row %s of round %d %s", key, round, strings.Repeat("x", 100))))
			}
		}
		changes = append(changes,
			blobs.Put(fmt.Sprint(round%3), Raw(strings.Repeat(fmt.Sprint("blob ", round), 800))),
			letters.Put(fmt.Sprint(round), "letter"), letters.Delete(fmt.Sprint(round-3)), reports.Put("report", round))
		for _, c := range changes {
			if c.row != nil {
				written[c.rowID] = append(written[c.rowID], string(valueOf(c.row)))
			}
		}
		save(t, s, changes...)
	}
	var used int64
	must(t, s.file.db.View(func(tx *bbolt.Tx) error { used = tx.Size(); return nil }))
	rows := contentsOf(t, s)
	must(t, s.Close())
	return sample{readFile(t, s.path)[:used], rows, written}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// folderWith returns a folder whose files are named by what follows FileName.
func folderWith(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for suffix, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, FileName+suffix), content, fileMode))
	}
	return dir
}

func openContent(t *testing.T, content []byte) *Store {
	t.Helper()
	return open(t, folderWith(t, map[string][]byte{"": content}))
}

func wantFiles(t *testing.T, dir string, suffixes ...string) {
	t.Helper()
	var got []string
	for _, path := range startingWith(filepath.Join(dir, FileName)) {
		got = append(got, strings.TrimPrefix(filepath.Base(path), FileName))
	}
	if !slices.Equal(got, suffixes) {
		t.Errorf("the files end in %q, want %q", got, suffixes)
	}
}

func wantDamage(t *testing.T, s *Store, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(s.Damage(), part) {
			t.Errorf("the damage is %q, want %q", s.Damage(), part)
		}
	}
}

func openBbolt(t *testing.T, path string) *bbolt.DB {
	t.Helper()
	db, err := bbolt.Open(path, fileMode, nil)
	must(t, err)
	return db
}

func edited(t *testing.T, content []byte, edit func(*bbolt.Tx) error) []byte {
	t.Helper()
	path := filepath.Join(folderWith(t, map[string][]byte{"": content}), FileName)
	db := openBbolt(t, path)
	must(t, errors.Join(db.Update(edit), db.Close()))
	return readFile(t, path)
}

func flipped(content []byte, at, bit int) []byte {
	content = slices.Clone(content)
	content[at] ^= 1 << bit
	return content
}

// takeRoom keeps a new file from being written beside the state file, as a full disk does.
func takeRoom(t *testing.T, dir string) (giveBack func()) {
	obstacle := filepath.Join(dir, FileName+partialSuffix)
	must(t, os.MkdirAll(filepath.Join(obstacle, "in the way"), folderMode))
	return func() { must(t, os.RemoveAll(obstacle)) }
}
