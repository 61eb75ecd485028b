package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"
)

var damageTries = flag.Int("damage-tries", 150, "how many damaged files each random test opens")

func TestAFileThatIsNewerOrAnotherProgramsIsRefusedUntouched(t *testing.T) {
	sound := newSample(t, testFormat).content
	newer := newSample(t, Format{Migrations: slices.Repeat([]Migration{noChange}, 6)}).content
	foreign := edited(t, nil, func(tx *bbolt.Tx) error {
		outer, _ := tx.CreateBucket([]byte(metaTable))
		inner, _ := outer.CreateBucket([]byte("users"))
		return errors.Join(outer.Put([]byte(formatKey), []byte("1")), inner.Put([]byte("ada"), []byte("lovelace")))
	})
	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"text":                    {[]byte("clusters: []\n"), "another program's"},
		"SQLite":                  {append([]byte("SQLite format 3\x00"), make([]byte, 1<<16)...), "another program's"},
		"another program's bbolt": {foreign, "another program's"},
		"no version":              {edited(t, sound, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte(metaTable)) }), "another program's"},
		"newer by one bit":        {newer, "has format 7"},
		"newer and damaged":       {bytes.ReplaceAll(newer, []byte("round 5"), []byte("round 4")), "has format 7"},
		"newer": {edited(t, sound, func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte(metaTable)).Put([]byte(formatKey), []byte("99"))
		}), "has format 99"},
	} {
		dir := folderWith(t, map[string][]byte{"": test.content})
		path := filepath.Join(dir, FileName)
		_, err := Open(dir, testFormat, zerolog.Nop())
		if err == nil || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
		if !bytes.Equal(readFile(t, path), test.content) {
			t.Errorf("%s: the file was changed", name)
		}
		wantFiles(t, dir, "")
	}
}

// recovered opens a file that may be damaged, and returns its rows and what was said of it. It checks
// that a damaged file is kept, and that the file which the store then has is sound and takes a write.
func recovered(t *testing.T, content []byte) (rows contents, damage string) {
	t.Helper()
	s := openContent(t, content)
	dir := filepath.Dir(s.path)
	defer os.RemoveAll(dir)
	rows, damage = contentsOf(t, s), s.Damage()
	save(t, s, notes.Delete("none"))
	must(t, s.Close())
	if damage != "" && len(content) > 0 {
		wantFiles(t, dir, "", damagedSuffix)
		if !bytes.Equal(readFile(t, s.path+damagedSuffix), content) || !strings.Contains(damage, s.path+damagedSuffix) {
			t.Errorf("the damaged file was changed, or is not named in %q", damage)
		}
	}

	s = open(t, dir)
	defer s.Close()
	if s.Damage() != "" || !maps.Equal(contentsOf(t, s), rows) {
		t.Errorf("the next start has other rows, or finds damage: %s", s.Damage())
	}
	must(t, s.file.db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
	return rows, damage
}

// lostOf returns the rows that are missing, and fails on any that is not as it last was.
func (f sample) lostOf(t *testing.T, rows contents, what string) (lost []rowID) {
	t.Helper()
	for id, value := range rows {
		if f.rows[id] != value {
			t.Fatalf("%s: row %v is %.40q, want %.40q", what, id, value, f.rows[id])
		}
	}
	for id := range f.rows {
		if _, kept := rows[id]; !kept {
			lost = append(lost, id)
		}
	}
	return lost
}

func TestKnownKindsOfDamageAreFoundAndCounted(t *testing.T) {
	const countAt, overflowAt, commitAt = 10, 12, 64 // These are places in a page.
	f, pageSize := newSample(t, testFormat), os.Getpagesize()
	row := bytes.Index(f.content, []byte(" of round 5 "))
	page := row / pageSize * pageSize
	hiding := bytes.Clone(f.content)
	binary.NativeEndian.PutUint16(hiding[page+countAt:], binary.NativeEndian.Uint16(hiding[page+countAt:])-1)
	everywhere := func(from, to string) []byte { return bytes.ReplaceAll(f.content, []byte(from), []byte(to)) }

	for name, test := range map[string]struct {
		content []byte
		lost    int
		want    string
	}{
		"a changed letter":        {flipped(f.content, row, 0), 1, `a row of "notes" fails its checksum`},
		"a page that hides a row": {hiding, 0, "out of place"},
		"a page of 8 TiB":         {flipped(f.content, page+overflowAt+3, 7), 0, "runs past its end"},
		"the first header":        {flipped(f.content, commitAt, 0), 0, "header"},
		"the second header":       {flipped(f.content, pageSize+commitAt, 0), 0, "header"},
		"a table's name":          {everywhere("letters", "letterr"), 0, "checksum"},
		"the store's own table":   {everywhere("meta", "mete"), 0, "checksum"},
		"a newer format by a bit": {everywhere("format3", "format7"), 0, "format number"},
		"an older one by a bit":   {everywhere("format3", "format2"), 0, "format number"},
	} {
		rows, damage := recovered(t, test.content)
		count := fmt.Sprintf("kept %d rows and lost %s.", len(f.rows)-test.lost, []string{"none", "1"}[test.lost])
		if lost := f.lostOf(t, rows, name); len(lost) != test.lost || !strings.Contains(damage, test.want) || !strings.Contains(damage, count) {
			t.Errorf("%s lost %v: %s", name, lost, damage)
		}
	}
}

func TestAHeaderThatIsWipedIsNotSaidToHaveLostNothing(t *testing.T) {
	f, page := newSample(t, testFormat), os.Getpagesize()
	for header := range 2 {
		content := bytes.Clone(f.content)
		clear(content[header*page:][:page])
		if rows, damage := recovered(t, content); len(rows) < len(f.rows)/2 || !strings.Contains(damage, "lost an unknown number") {
			t.Errorf("%d rows are left: %s", len(rows), damage)
		}
	}
}

func TestABranchThatPointsToTheListOfFreePagesLosesNothing(t *testing.T) {
	const kindAt, branch, childAt = 8, 1, 24 // These are places in a page, and the kind of a branch.
	const freeListAt, commitAt = 48, 64      // These are places in a header's page.
	f, pageSize := newSample(t, testFormat), os.Getpagesize()
	header := f.content
	if binary.NativeEndian.Uint64(header[pageSize+commitAt:]) > binary.NativeEndian.Uint64(header[commitAt:]) {
		header = header[pageSize:]
	}
	content := bytes.Clone(f.content)
	for page := range slices.Chunk(content, pageSize) {
		if binary.NativeEndian.Uint16(page[kindAt:]) == branch {
			copy(page[childAt:], header[freeListAt:][:8])
		}
	}
	if rows, damage := recovered(t, content); !maps.Equal(rows, f.rows) || !strings.Contains(damage, "lost none") {
		t.Errorf("it has %d of %d rows: %s", len(rows), len(f.rows), damage)
	}
}

func TestAFileWithNothingLeftStartsEmpty(t *testing.T) {
	sound, page := newSample(t, testFormat).content, os.Getpagesize()
	for name, content := range map[string][]byte{
		"empty":         nil,
		"half a header": sound[:18],
		"zeros":         make([]byte, len(sound)),
		"zeroed pages":  append(bytes.Clone(sound[:2*page]), make([]byte, len(sound)-2*page)...),
	} {
		if rows, damage := recovered(t, content); len(rows) > 0 || damage == "" || strings.Contains(damage, "lost none") {
			t.Errorf("%s has %d rows: %s", name, len(rows), damage)
		}
	}
}

func TestAFlippedBitAnywhereLosesAtMostOneRowAndSaysSo(t *testing.T) {
	f, random, page, noticed := newSample(t, testFormat), rand.New(rand.NewPCG(1, 2)), os.Getpagesize(), 0
	for range *damageTries {
		// Most of the hits go to the start of a page, where its structure is.
		at := random.IntN(len(f.content)/page)*page + random.IntN([]int{16, 80, 512, page}[random.IntN(4)])
		bit := random.IntN(8)
		what := fmt.Sprintf("bit %d of byte %d", bit, at)
		rows, damage := recovered(t, flipped(f.content, at, bit))
		lost := f.lostOf(t, rows, what)
		if len(lost) > 1 || strings.Contains(damage, "lost 1.") != (len(lost) == 1) {
			t.Errorf("%s lost %v: %s", what, lost, damage)
		}
		if damage != "" {
			noticed++
		}
	}
	if noticed == 0 {
		t.Error("no damage was noticed")
	}
}

func TestADamagedDistanceDoesNotLeadToAnEarlierFormOfItsRow(t *testing.T) {
	const distanceAt = 52 // This is in the third element of a leaf.
	f, pageSize := newSample(t, testFormat), os.Getpagesize()
	for page := 2 * pageSize; page < len(f.content); page += pageSize {
		for pages := 1; pages <= 4; pages *= 2 {
			content, at := bytes.Clone(f.content), page+distanceAt
			binary.NativeEndian.PutUint32(content[at:], binary.NativeEndian.Uint32(content[at:])^uint32(pages*pageSize))
			s := openContent(t, content)
			f.lostOf(t, contentsOf(t, s), fmt.Sprint("byte ", at))
			must(t, s.Close())
		}
	}
}

func TestAFlippedBitInARowLosesOnlyThatRow(t *testing.T) {
	f, random := newSample(t, testFormat), rand.New(rand.NewPCG(3, 4))
	ids := slices.SortedFunc(maps.Keys(f.rows), func(a, b rowID) int { return strings.Compare(a.table+a.key, b.table+b.key) })
	for i, id := range ids {
		if id.table == notes.name() && i%10 != 0 {
			continue // There are many of these, and they are all alike.
		}
		stored := append([]byte(id.key), Table(id.table).Put(id.key, Raw(f.rows[id])).row...)
		// Free pages may hold the same bytes, and only one of the places is in use.
		content := bytes.ReplaceAll(f.content, stored, flipped(stored, random.IntN(len(stored)), random.IntN(8)))
		rows, damage := recovered(t, content)
		if lost := f.lostOf(t, rows, fmt.Sprint(id)); !slices.Equal(lost, []rowID{id}) || !strings.Contains(damage, "lost 1.") {
			t.Errorf("a flip in %v lost %v: %s", id, lost, damage)
		}
	}
}

func TestAFileThatIsCutShortKeepsEveryRowBeforeTheCut(t *testing.T) {
	f, random := newSample(t, testFormat), rand.New(rand.NewPCG(5, 6))
	for range *damageTries / 3 {
		content := f.content[:random.IntN(len(f.content))]
		rows, damage := recovered(t, content)
		if damage == "" {
			t.Errorf("a cut at %d was not noticed", len(content))
		}
		for id, value := range rows {
			if !slices.Contains(f.written[id], value) {
				t.Fatalf("after a cut at %d, row %v has a value that was never written", len(content), id)
			}
			if f.rows[id] != value && !strings.Contains(damage, "out of date") {
				t.Fatalf("after a cut at %d, row %v is out of date: %s", len(content), id, damage)
			}
		}
		for id, value := range f.rows {
			stored := append([]byte(id.key), Table(id.table).Put(id.key, Raw(value)).row...)
			// A copy on a free page need not be found, so this is asked only if the cut took no copy.
			before := bytes.LastIndex(f.content, stored)+len(stored) <= len(content)
			if _, kept := rows[id]; before && !kept {
				t.Fatalf("a cut at %d lost row %v: %s", len(content), id, damage)
			}
		}
	}
}

func TestAFileThatWasOnlyUsedIsNeverTakenForDamaged(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(7, 8))
	for round := range *damageTries / 5 {
		s := open(t, dir)
		if damage := s.Damage(); damage != "" {
			t.Fatalf("round %d: %s", round, damage)
		}
		// Runs of keys come and go, so that pages split and merge, and tables move in and out of the root.
		for range 20 {
			table, first, remove := Table(fmt.Sprint("table ", random.IntN(12))), random.IntN(300), random.IntN(2) == 0
			size := []int{0, 20, 200, 5000}[random.IntN(4)]
			for i := range 1 + random.IntN([]int{3, 300}[random.IntN(2)]) {
				if key := fmt.Sprintf("%0100d", (first+i)%300); remove {
					s.WriteLater(table.Delete(key))
				} else {
					s.WriteLater(table.Put(key, make(Raw, random.IntN(size+1))))
				}
			}
		}
		must(t, s.Close())
	}
}

func TestOnlyTheLastDamagedFileIsKeptAndTheDamageIsLogged(t *testing.T) {
	f := newSample(t, testFormat)
	damaged := flipped(f.content, bytes.Index(f.content, []byte(" of round 5 ")), 0)
	dir := folderWith(t, map[string][]byte{"": damaged, damagedSuffix: []byte("an earlier one")})
	var log bytes.Buffer
	s, err := Open(dir, testFormat, zerolog.New(&log))
	must(t, err)
	must(t, s.Close())
	wantFiles(t, dir, "", damagedSuffix)
	if !bytes.Equal(readFile(t, s.path+damagedSuffix), damaged) || !strings.Contains(log.String(), "lost 1.") {
		t.Errorf("the earlier file was kept, or the log lacks the damage: %s", &log)
	}
}

func TestWithNoRoomADamagedFileIsLeftAloneAndItsRowsAreHeldInMemory(t *testing.T) {
	f := newSample(t, testFormat)
	damaged := flipped(f.content, bytes.Index(f.content, []byte(" of round 5 ")), 0)
	for name, deleted := range map[string]bool{"room is made": false, "the damaged file is deleted to make room": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := folderWith(t, map[string][]byte{"": damaged, damagedSuffix: []byte("an earlier one")})
				giveBack := takeRoom(t, dir)
				s := open(t, dir)
				if lost := f.lostOf(t, contentsOf(t, s), "in memory"); len(lost) != 1 {
					t.Errorf("lost %v", lost)
				}
				if s.Write(letters.Delete("5"), letters.Put("new", "letter")).Wait() == nil || s.Err() == nil {
					t.Error("a write counts as saved")
				}
				time.Sleep(3 * retryInterval)
				synctest.Wait()
				wantDamage(t, s, "lost 1.", "held in memory")
				if !bytes.Equal(readFile(t, s.path), damaged) || string(readFile(t, s.path+damagedSuffix)) != "an earlier one" {
					t.Error("something on disk was changed")
				}
				if _, err := Open(dir, testFormat, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "in use") {
					t.Errorf("a second store gave %v", err)
				}

				want := contentsOf(t, s)
				if deleted {
					must(t, errors.Join(os.Remove(s.path), os.Remove(s.path+damagedSuffix)))
				}
				giveBack()
				time.Sleep(retryInterval)
				synctest.Wait()
				must(t, s.Err())
				if named := strings.Contains(s.Damage(), s.path+damagedSuffix); named == deleted {
					t.Errorf("the damage is %q", s.Damage())
				}
				must(t, s.Close())

				s = open(t, dir)
				defer s.Close()
				got := contentsOf(t, s)
				if _, back := got[letters.row("5")]; back || !maps.Equal(got, want) || s.Damage() != "" {
					t.Errorf("the new file has %d of %d rows: %s", len(got), len(want), s.Damage())
				}
			})
		})
	}
}
