// Package recordings replays what real brokers and clients have done, and compares the messages with those on file.
//
// Each NAME.rec in testdata is replayed with NAME.yaml, or else with scaled-down.yaml, and must give NAME.txt.
package recordings

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/app/cli"
	"lagwatch/app/config"
)

var update = flag.Bool("update", false, "rewrite the messages on file")

func TestEachRecordingGivesItsMessages(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.rec")
	if err != nil || len(paths) == 0 {
		t.Fatalf("there is no recording: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(path, ".rec")
		t.Run(filepath.Base(name), func(t *testing.T) {
			got := replay(t, name)
			if *update {
				must(t, os.WriteFile(name+".txt", []byte(got), 0o600))
			}
			want, err := os.ReadFile(name + ".txt")
			must(t, err)
			if difference := cmp.Diff(string(want), got); difference != "" {
				t.Errorf("if the new messages are right, run the test with -update:\n%s", difference)
			}
		})
	}
}

func replay(t *testing.T, name string) string {
	settings := name + ".yaml"
	if _, err := os.Stat(settings); err != nil {
		settings = "testdata/scaled-down.yaml"
	}
	cfg, err := config.Load(config.Default(), config.Sources{File: settings, Offline: true}, config.All)
	must(t, err)
	var out strings.Builder
	must(t, cli.Console{Out: &out, Err: io.Discard}.Replay(t.Context(), cli.Recording{Config: cfg, File: name + ".rec"}, time.Time{}, cli.Table))
	return out.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
