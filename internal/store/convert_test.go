package store

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

// converting is format 3. Each migration adds to every note, so one that ran twice or not at all shows.
var converting = Format{Migrations: []Migration{addToNotes(" two"), addToNotes(" three")}, Tables: testFormat.Tables}

func addToNotes(suffix string) Migration {
	return func(old View) (changes []Change, err error) {
		err = old.Each(notes, func(row Row) {
			var note string
			if row.Decode(&note) {
				changes = append(changes, notes.Put(row.Key, note+suffix))
			}
		})
		return changes, err
	}
}

func openConverting(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, converting, zerolog.Nop())
	must(t, err)
	return s
}

// converted returns what rows of format 1 become.
func converted(rows contents) contents {
	rows = maps.Clone(rows)
	for id, value := range rows {
		if id.table == notes.name() {
			rows[id] = strings.TrimSuffix(value, "\"\n") + " two three\"\n"
		}
	}
	return rows
}

func TestAConversionKeepsOneCopyThatTheEarlierReleaseOpens(t *testing.T) {
	f := newSample(t, Format{})
	dir := folderWith(t, map[string][]byte{"": f.content, ".format-2": []byte("an earlier copy"), ".format-2.mine": nil})
	for range 2 {
		s := openConverting(t, dir)
		if !maps.Equal(contentsOf(t, s), converted(f.rows)) || s.Damage() != "" || s.staged.len() > 0 {
			t.Errorf("the rows are not converted on disk: %s", s.Damage())
		}
		must(t, s.Close())
		wantFiles(t, dir, "", ".format-1", ".format-2.mine")
		if !bytes.Equal(readFile(t, s.path+".format-1"), f.content) {
			t.Error("the copy is not the file as it was")
		}
	}
	if _, err := Open(dir, Format{}, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "has format 3") {
		t.Errorf("the earlier release gave %v", err)
	}
}

func TestAMigrationReadsSingleRowsAndPassesOverThoseThatDoNotDecode(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir, Format{}, zerolog.Nop())
	must(t, err)
	s.Write(blobs.Put("a", Raw("raw")), reports.Put("a", "deflated"), notes.Put("bad", Raw("{")))
	must(t, s.Close())

	join := func(old View) ([]Change, error) {
		blob, _, _ := old.Get(blobs, "a")
		report, _, _ := old.Get(reports, "a")
		var text string
		if _, found, err := old.Get(blobs, "b"); found || err != nil || !report.Decode(&text) {
			return nil, errors.New("the view is wrong")
		}
		return []Change{notes.Put("a", string(blob.Raw())+" "+text)}, nil
	}
	s, err = Open(dir, Format{Migrations: []Migration{join, addToNotes(" three")}}, zerolog.Nop())
	must(t, err)
	defer s.Close()
	wantDamage(t, s, "1 row of")
	wantRows(t, s, "raw deflated three")
}

func TestAMigrationThatFailsLeavesTheFileAsItWas(t *testing.T) {
	f := newSample(t, Format{})
	dir := folderWith(t, map[string][]byte{"": f.content})
	fails := func(View) ([]Change, error) { return nil, errors.New("no way") }
	if _, err := Open(dir, Format{Migrations: []Migration{addToNotes(" two"), fails}}, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "no way") {
		t.Errorf("got %v", err)
	}
	if !bytes.Equal(readFile(t, Files(dir)[0]), f.content) {
		t.Error("the file was changed")
	}
}

func TestWithNoRoomTheConversionIsHeldInMemoryAndTheFileIsLeftAlone(t *testing.T) {
	f := newSample(t, Format{})
	const headerChecksumAt = 72
	for name, content := range map[string][]byte{"sound": f.content, "damaged": flipped(f.content, headerChecksumAt, 0)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir, want := folderWith(t, map[string][]byte{"": content}), converted(f.rows)
				giveBack := takeRoom(t, dir)
				s := openConverting(t, dir)
				if s.Write(letters.Delete("5")).Wait() == nil {
					t.Error("a write counts as saved")
				}
				delete(want, letters.row("5"))
				time.Sleep(3 * retryInterval)
				synctest.Wait()
				if !maps.Equal(contentsOf(t, s), want) || !bytes.Equal(readFile(t, s.path), content) {
					t.Error("the rows are not converted, or the file was changed")
				}

				giveBack()
				time.Sleep(retryInterval)
				synctest.Wait()
				must(t, errors.Join(s.Err(), s.Close()))
				s = openConverting(t, dir)
				defer s.Close()
				earlier, err := Open(folderWith(t, map[string][]byte{"": readFile(t, s.path+".format-1")}), Format{}, zerolog.Nop())
				must(t, err)
				defer earlier.Close()
				if !maps.Equal(contentsOf(t, s), want) || !maps.Equal(contentsOf(t, earlier), f.rows) {
					t.Error("the file or its copy has other rows")
				}
			})
		})
	}
}
