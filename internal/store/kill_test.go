package store

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func TestEveryStateThatAKillCanLeaveTheFolderInLosesNothingMore(t *testing.T) {
	f := newSample(t, Format{})
	damaged, earlier := flipped(f.content, bytes.Index(f.content, []byte(" of round 5 ")), 0), []byte("an earlier one")
	s, err := Open(folderWith(t, map[string][]byte{"": damaged}), Format{}, zerolog.Nop())
	must(t, err)
	want := converted(contentsOf(t, s))
	must(t, s.Close())
	whole := readFile(t, s.path)
	half := whole[:3*os.Getpagesize()]

	for name, state := range map[string]struct {
		files    map[string][]byte
		reported bool
	}{
		"the new file is half written":  {map[string][]byte{"": damaged, damagedSuffix: earlier, partialSuffix: half}, true},
		"the new file is written":       {map[string][]byte{"": damaged, damagedSuffix: earlier, partialSuffix: whole}, true},
		"the new file is complete":      {map[string][]byte{"": damaged, damagedSuffix: earlier, recoveredSuffix: whole}, true},
		"the damaged file is set aside": {map[string][]byte{damagedSuffix: damaged, recoveredSuffix: whole}, true},
		"the new file is in place":      {map[string][]byte{"": whole, damagedSuffix: damaged}, false},
		"the copy is half written":      {map[string][]byte{"": whole, damagedSuffix: damaged, partialSuffix: half}, false},
		"the copy is in place":          {map[string][]byte{"": whole, damagedSuffix: damaged, ".format-1": whole}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, state.files)
			s := openConverting(t, dir)
			defer s.Close()
			if got := contentsOf(t, s); !maps.Equal(got, want) || (s.Damage() != "") != state.reported {
				t.Errorf("it has %d of %d rows, and the damage is %q", len(got), len(want), s.Damage())
			}
			wantFiles(t, dir, "", damagedSuffix, ".format-1")
			if !bytes.Equal(readFile(t, s.path+damagedSuffix), damaged) {
				t.Error("the damaged file is lost")
			}
		})
	}
}

// childFolder names the folder that a child process is to open.
const childFolder = "LAGWATCH_TEST_STORE_FOLDER"

func TestKillsDuringARecoveryAndAConversionLoseNothingMore(t *testing.T) {
	if dir := os.Getenv(childFolder); dir != "" {
		fmt.Println("opening")
		must(t, openConverting(t, dir).Close())
		return
	}
	// The conversion has more rows than one transaction usually takes.
	s, err := Open(t.TempDir(), Format{}, zerolog.Nop())
	must(t, err)
	for i := range 6 * transactionRows {
		s.WriteLater(notes.Put(fmt.Sprint(i), fmt.Sprintf("note %d %s", i, strings.Repeat("x", 400))))
	}
	want := converted(contentsOf(t, s))
	must(t, s.Close())
	damaged := bytes.ReplaceAll(readFile(t, s.path), []byte("note 17 "), []byte("note 16 "))
	delete(want, notes.row("17"))

	// openInChild returns how long the child ran from its first line.
	openInChild := func(dir string, killAfter time.Duration) time.Duration {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childFolder+"="+dir)
		output, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		lines := bufio.NewReader(output)
		_, err = lines.ReadString('\n')
		must(t, err)
		began := time.Now()
		defer time.AfterFunc(killAfter, func() { _ = child.Process.Kill() }).Stop()
		_, _ = lines.ReadString('\n') // This returns when the child has passed or died.
		took := time.Since(began)
		_ = child.Wait()
		return took
	}
	fullRun := openInChild(folderWith(t, map[string][]byte{"": damaged}), time.Minute)
	kills := *damageTries / 10
	for i := range kills {
		dir, after := folderWith(t, map[string][]byte{"": damaged}), fullRun*time.Duration(i)/time.Duration(kills)
		openInChild(dir, after)
		s := openConverting(t, dir)
		if got := contentsOf(t, s); !maps.Equal(got, want) || !bytes.Equal(readFile(t, s.path+damagedSuffix), damaged) {
			t.Errorf("a kill after %v left %d of %d rows, or changed some, or lost the damaged file", after, len(got), len(want))
		}
		must(t, s.Close())
		wantFiles(t, dir, "", damagedSuffix, ".format-1")
		must(t, os.RemoveAll(dir))
	}
}
