//go:build long

package e2e

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// Flink commits only when a checkpoint succeeds, so a job can read on while its group looks dead.
func TestLongFlinkJobWhoseCheckpointsFailIsNotTakenForDead(t *testing.T) {
	s := newScene(t, "flink", 2)
	storage := t.TempDir()
	checkpoints, away := filepath.Join(storage, "checkpoints"), filepath.Join(storage, "away")
	job := harness.StartFlink(t, "testdata/PrintingJob.java", s.k.Bootstrap(), s.name, checkpoints)
	s.k.Traffic(s.name, 2, 100*time.Millisecond)
	s.watch()
	s.awaitGroup(s.name, func(g groupMetrics) []error {
		return []error{g.between(1, math.MaxInt32, "current_offset", "partition=1")}
	})
	s.awaitStatus(s.name, "ok")
	s.AwaitPolls(2 * allowancePolls)
	s.checkQuiet()

	// A file in the place of the folder fails each checkpoint, even for root.
	harness.Must(t, os.Rename(checkpoints, away))
	harness.WriteFile(t, storage, "checkpoints", "")
	told := s.expect("no_members", "commits without joining it", "may still be running", "whether its checkpoints succeed")
	s.checkOmits(messageText(told)+told.Annotations["advice"], "Start the consumer", "The group has no members", "evicted")
	s.k.Send(&kgo.Record{Topic: s.name, Value: []byte("sent after the alert")})
	job.AwaitLog("sent after the alert")

	// Flink restores its own offsets, so explain can predict neither a restart nor a reset.
	explained := harness.RunLagwatch(t, "explain", "--resets", "--url", s.URL, "--group", s.name)
	harness.Must(t, explained.Err())
	s.checkSays(explained.Stdout, "whether its checkpoints succeed", "Nothing is predicted for a restart or a reset")
	s.checkOmits(explained.Stdout, "--reset-offsets")

	harness.Must(t, os.Remove(checkpoints))
	harness.Must(t, os.Rename(away, checkpoints))
	s.checkRecovered(s.await("resolved", told.Labels["alertname"]), true)
}
