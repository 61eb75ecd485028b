package engine

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"

	"lagwatch/alert/route"
	"lagwatch/app/statefile"
	"lagwatch/internal/store"
)

// convertIn opens and closes a folder's state file. A conversion depends on the time, so that is always the same.
func convertIn(t *testing.T, dir string, old *release) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(old.StoppedAt))
		st, err := statefile.Open(dir, zerolog.Nop())
		must(t, err)
		if damage := st.Damage(); damage != "" {
			t.Errorf("the file is taken to be damaged: %s", damage)
		}
		must(t, st.Close())
	})
}

// folderWith takes the content of files by what follows the state file's name.
func folderWith(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for suffix, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, store.FileName+suffix), content, 0o600))
	}
	return dir
}

// everyRow reads a state file that nothing has open.
func everyRow(t *testing.T, dir string) map[string]string {
	db, err := bbolt.Open(filepath.Join(dir, store.FileName), 0, &bbolt.Options{ReadOnly: true})
	must(t, err)
	defer db.Close()
	all := map[string]string{}
	must(t, db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(table []byte, bucket *bbolt.Bucket) error {
			return bucket.ForEach(func(key, row []byte) error {
				all[string(table)+" "+string(key)] = string(row)
				return nil
			})
		})
	}))
	return all
}

func (r *release) copySuffix() string {
	if r.hasHistory() {
		return ".format-2"
	}
	return ".format-1"
}

// expectWholeAfterKill starts again in a folder, which must then be as after a conversion that nothing interrupted.
func expectWholeAfterKill(t *testing.T, when, dir string, old *release, want map[string]string) {
	t.Helper()
	convertIn(t, dir, old)
	if got := everyRow(t, dir); !maps.Equal(got, want) {
		t.Errorf("a kill %s left %d of %d rows, or changed some", when, len(got), len(want))
	}
	backup := filepath.Join(dir, store.FileName+old.copySuffix())
	if files := store.Files(dir); !slices.Equal(files, []string{backup, filepath.Join(dir, store.FileName)}) {
		t.Fatalf("a kill %s left the files %q", when, files)
	}
	content, err := os.ReadFile(backup)
	must(t, err)
	if !maps.Equal(everyRow(t, folderWith(t, map[string][]byte{"": content})), everyRow(t, folderWith(t, map[string][]byte{"": old.file}))) {
		t.Errorf("a kill %s left a copy that is not the earlier release's file", when)
	}
}

func TestEachStateThatAKillCanLeaveAConversionInLosesNothing(t *testing.T) {
	for _, name := range releases {
		t.Run(name, func(t *testing.T) {
			old := loadRelease(t, name)
			dir := folderWith(t, map[string][]byte{"": old.file})
			convertIn(t, dir, old)
			want := everyRow(t, dir)
			converted, err := os.ReadFile(filepath.Join(dir, store.FileName))
			must(t, err)

			// A transaction writes to pages that are free, and then to one of the two headers.
			const pageSize, headers = 4096, 2 * 4096
			writtenUpTo := func(end int) []byte {
				torn := make([]byte, len(converted))
				copy(torn, old.file)
				copy(torn[headers:end], converted[headers:end])
				return torn
			}
			states := map[string]map[string][]byte{
				"during the copy":  {"": old.file, ".partial": old.file[:len(old.file)/3]},
				"after the copy":   {"": old.file, old.copySuffix(): old.file},
				"after the commit": {"": converted, old.copySuffix(): old.file},
			}
			used := len(bytes.TrimRight(converted, "\x00"))
			for eighths := 1; eighths <= 8; eighths++ {
				end := min(len(converted), (used*eighths/8/pageSize+1)*pageSize)
				states[fmt.Sprintf("with %d eighths of the pages written", eighths)] = map[string][]byte{"": writtenUpTo(end), old.copySuffix(): old.file}
			}
			for when, files := range states {
				expectWholeAfterKill(t, when, folderWith(t, files), old, want)
			}
		})
	}
}

// folderToConvert names the variable that has a child process convert a folder.
const folderToConvert = "LAGWATCH_TEST_CONVERT_FOLDER"

// convertInChild returns how long the child ran from its first line, and whether the kill came before it had finished.
func convertInChild(t *testing.T, dir string, killAfter time.Duration) (took time.Duration, wasKilled bool) {
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), folderToConvert+"="+dir)
	output, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	lines := bufio.NewReader(output)
	_, err = lines.ReadString('\n')
	must(t, err)
	began := time.Now()
	defer time.AfterFunc(killAfter, func() { _ = child.Process.Kill() }).Stop()
	last, _ := lines.ReadString('\n') // This returns when the child has finished or died.
	took = time.Since(began)
	_ = child.Wait()
	return took, last != "converted\n"
}

func TestAProcessThatIsKilledDuringAConversionLosesNothing(t *testing.T) {
	for _, name := range releases {
		t.Run(name, func(t *testing.T) {
			old := loadRelease(t, name)
			if dir := os.Getenv(folderToConvert); dir != "" {
				fmt.Println("converting")
				convertIn(t, dir, old)
				fmt.Println("converted")
				return
			}
			dir := folderWith(t, map[string][]byte{"": old.file})
			fullRun, failed := convertInChild(t, dir, time.Minute)
			if failed {
				t.Fatal("the child does not convert the file")
			}
			want := everyRow(t, dir)

			const tries = 20
			interrupted := 0
			for i := range tries {
				dir, after := folderWith(t, map[string][]byte{"": old.file}), fullRun*time.Duration(i)/tries
				if _, wasKilled := convertInChild(t, dir, after); wasKilled {
					interrupted++
				}
				expectWholeAfterKill(t, fmt.Sprint("after ", after), dir, old, want)
			}
			if interrupted == 0 {
				t.Error("every child finished before its kill")
			}
		})
	}
}

// editState changes the state file while the engine is stopped.
func (u *upgrade) editState(edit func(*store.Store)) {
	st, err := statefile.Open(u.dir, zerolog.Nop())
	must(u.t, err)
	edit(st)
	must(u.t, st.Close())
}

// The engine saves its incidents before its outboxes, so a kill can leave only the first.
func TestAKillDuringTheFirstSaveAfterAnUpgradeLosesNothing(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		load := func(st *store.Store) []*route.Outbox {
			all, err := store.Load[*route.Outbox](st, outboxes, "")
			must(u.t, err)
			return all
		}
		var converted []*route.Outbox
		u.editState(func(st *store.Store) { converted = load(st) })
		u.answer(unavailable)
		u.open()
		u.stop()
		u.editState(func(st *store.Store) {
			for _, o := range load(st) {
				st.Write(outboxes.Delete(o.Key))
			}
			for _, o := range converted {
				st.Write(outboxes.Put(o.Key, o))
			}
		})

		u.posts = nil
		u.answer(nil)
		u.open()
		u.run(catchUpTime, u.traffic)
		u.expectUnsentToArrive()
		u.recoverAll()
		u.expectNothingTwice()
		u.expectAllResolved()
	})
}
