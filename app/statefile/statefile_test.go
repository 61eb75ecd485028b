package statefile

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/internal/store"
)

const repository = "../.."

// released has files that earlier releases wrote. The tests beside them check what the converted rows mean.
var released = map[string]int{
	"alert/engine/testdata/format-1.db":  1,
	"test/verdicts/testdata/format-1.db": 1,
	"test/verdicts/testdata/format-2.db": 2,
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return content
}

// opened is what came of opening a file.
type opened struct {
	dir, damage string
	rows        map[string]string
}

func openContent(t *testing.T, content []byte) opened {
	t.Helper()
	o := opened{dir: t.TempDir(), rows: map[string]string{}}
	must(t, os.WriteFile(filepath.Join(o.dir, store.FileName), content, 0o600))
	s, err := store.Open(o.dir, format(time.Unix(1e9, 0)), zerolog.Nop())
	must(t, err)
	for _, table := range tables {
		must(t, s.Scan(t.Context(), table, "", func(key, value []byte) bool {
			o.rows[string(table)+" "+string(key)] = string(value)
			return true
		}))
	}
	o.damage = s.Damage()
	must(t, s.Close())
	return o
}

func TestTheFormatIsThatOfTheLastMigration(t *testing.T) {
	if got := format(time.Now()).Current(); got != Format {
		t.Errorf("the migrations lead to format %d, and Format is %d", got, Format)
	}
}

func TestEveryTableThatAPackageDeclaresIsListed(t *testing.T) {
	declaration := regexp.MustCompile(`(?:\bTable = |Deflated \+ )"(\w+)"`)
	found := 0
	must(t, filepath.WalkDir(repository, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		for line := range strings.Lines(string(readFile(t, path))) {
			match := declaration.FindStringSubmatch(line)
			if match == nil || strings.HasPrefix(line, "//") {
				continue
			}
			found++
			if table := store.Table(match[1]); !slices.Contains(tables, table) && !slices.Contains(tables, store.Deflated+table) {
				t.Errorf("%s declares the table %s; add it to tables, or a recovery may lose its rows", path, table)
			}
		}
		return nil
	}))
	if found == 0 {
		t.Error("no declaration was found")
	}
}

func TestAReleasedFileIsSoundAndIsCopiedBeforeItsConversion(t *testing.T) {
	for path, number := range released {
		content := readFile(t, repository, path)
		o := openContent(t, content)
		if o.damage != "" || !bytes.Equal(readFile(t, o.dir, store.FileName+".format-"+strconv.Itoa(number)), content) {
			t.Errorf("%s has another copy, or damage: %s", path, o.damage)
		}
		if again := openContent(t, readFile(t, o.dir, store.FileName)); again.damage != "" || !maps.Equal(again.rows, o.rows) {
			t.Errorf("%s changes at the second start: %s", path, again.damage)
		}
	}
}

func TestAReleasedFileWhoseFormatNumberIsDamagedIsConvertedAsIfItWereNot(t *testing.T) {
	for path, number := range released {
		content := readFile(t, repository, path)
		want, stated := openContent(t, content), []byte("format"+strconv.Itoa(number))
		// The last letter of the key is damaged too, so that the number is not found at all.
		for _, at := range []int{len(stated) - 1, len(stated) - 2} {
			for bit := range 8 {
				flipped := bytes.Clone(stated)
				flipped[at] ^= 1 << bit
				got := openContent(t, bytes.ReplaceAll(content, stated, flipped))
				if !maps.Equal(got.rows, want.rows) || !strings.Contains(got.damage, "lost none") {
					t.Errorf("%s with %q has other rows: %s", path, flipped, got.damage)
				}
			}
		}
	}
}

func TestAReleasedFileWithADamagedRowIsSalvagedAndThenConverted(t *testing.T) {
	for path := range released {
		content := readFile(t, repository, path)
		want := openContent(t, content)
		// Alerts and queued messages have their numbers as keys. The row's checksum follows, and a key may be found on free pages too.
		key := regexp.MustCompile(`0{15}[1-9a-f]`)
		damaged := false
		for _, found := range key.FindAllIndex(content, -1) {
			flipped := bytes.Clone(content)
			flipped[found[1]] ^= 1
			got := openContent(t, flipped)
			damaged = damaged || strings.Contains(got.damage, "lost at least 1.")
			// Only the incidents that the lost row was about can differ, and their outboxes.
			var differing []string
			for key, value := range want.rows {
				if got.rows[key] != value {
					differing = append(differing, key)
				}
			}
			isOfAlerts := func(key string) bool {
				return strings.HasPrefix(key, string(liveIncidents)) || strings.HasPrefix(key, string(outboxes))
			}
			if len(slices.DeleteFunc(slices.Clone(differing), isOfAlerts)) > 0 {
				t.Errorf("%s: %q are not converted as in the sound file", path, differing)
			}
		}
		if !damaged {
			t.Errorf("%s: no damage was reported", path)
		}
	}
}

func TestAReleasedFileThatIsCutShortStarts(t *testing.T) {
	const step = 3000 // This is no multiple of a page, so the cuts fall at all places in one.
	for path := range released {
		content := bytes.TrimRight(readFile(t, repository, path), "\x00")
		for size := step; size < len(content); size += step {
			if o := openContent(t, content[:size]); !strings.Contains(o.damage, "cut short") {
				t.Errorf("%s at %d bytes: %q", path, size, o.damage)
			}
		}
	}
}
