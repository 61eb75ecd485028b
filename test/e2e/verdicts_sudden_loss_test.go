//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// A group rests at restingCommit. A burst takes the end to burstEnd, and most of it is deleted at once.
const restingCommit, burstEnd = 12, 4000

// deletion is a way for a log to lose its head.
type deletion struct {
	configs []string
	// start is about where the log starts afterwards.
	start     int64
	onRequest bool
}

func forEachDeletion(t *testing.T, name string, play func(*scene, deletion)) {
	t.Parallel()
	for way, d := range map[string]deletion{
		// A segment holds about 1,000 records, and the broker keeps at least one segment's worth.
		"by-size":    {configs: []string{"segment.bytes=1048576", "retention.bytes=1048576"}, start: 1500},
		"on-request": {start: 3136, onRequest: true},
	} {
		t.Run(way, func(t *testing.T) { play(newScene(t, name+"-"+way, 1, d.configs...), d) })
	}
}

// watchRestingGroup returns the member of a group that has read all that there is.
func (s *scene) watchRestingGroup() *harness.Consumer {
	s.t.Helper()
	s.k.Produce(s.name, 0, restingCommit)
	consumer := s.k.Consume(s.name, s.name)
	s.watch()
	s.awaitCommit(restingCommit, 0)
	s.awaitStatus(s.name, "ok")
	s.AwaitPolls(4)
	return consumer
}

// burstAndDelete fills the log up to burstEnd, and returns its start once the head is gone.
func (s *scene) burstAndDelete(d deletion) (start int64) {
	s.t.Helper()
	const batch = 100 // Small batches fill each segment.
	for _, end := s.k.Offsets(s.name, 0); end < burstEnd; end += batch {
		records := make([]*kgo.Record, min(batch, burstEnd-end))
		for i := range records {
			records[i] = &kgo.Record{Topic: s.name, Value: make([]byte, 1000)}
		}
		s.k.Send(records...)
	}
	if d.onRequest {
		s.k.DeleteRecords(s.name, 0, d.start)
	}
	harness.Eventually(s.t, "the deletion", func() error {
		if start, _ = s.k.Offsets(s.name, 0); start < d.start {
			return fmt.Errorf("the log starts at %d", start)
		}
		return nil
	})
	return start
}

// resetToLatest adds a member that finds its commit deleted and goes to the end. It commits only
// once it has read a record, so some are written until it has. It returns the commit.
func (s *scene) resetToLatest() (commit int64) {
	s.t.Helper()
	consumer := s.k.Consume(s.name, s.name, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	harness.Eventually(s.t, "the member to read a record", func() error {
		if consumer.Read() > 0 {
			return nil
		}
		s.k.Produce(s.name, 0, 1)
		return fmt.Errorf("%s has read none", s.name)
	})
	_, end := s.k.Offsets(s.name, 0)
	if consumer.Read() > end-burstEnd {
		s.t.Fatalf("the member read %d records, so it did not go to the end", consumer.Read())
	}
	harness.Eventually(s.t, "the member to commit the end", func() error {
		if commit = committedOffsets(s.t, s.k, s.name)[s.name][0].At; commit != end {
			return fmt.Errorf("the commit is %d, and the end %d", commit, end)
		}
		return nil
	})
	return commit
}

func TestVerdictStoppedGroupThatResetsPastASuddenDeletionHasAPossibleLoss(t *testing.T) {
	forEachDeletion(t, "sudden-loss", func(s *scene, d deletion) {
		s.watchRestingGroup().Leave()
		s.k.Produce(s.name, 0, 30)
		s.await("firing", "ConsumerStopped")

		s.Stop()
		start := s.burstAndDelete(d)
		commit := s.resetToLatest()
		s.startAgain()

		s.checkSeverity(s.await("firing", "DataLost"), "warning")
		s.checkRecovered(s.await("resolved", "ConsumerStopped"), false)
		resolved := s.await("resolved", "DataLost")
		s.checkRecovered(resolved, false)
		s.checkSays(messageText(resolved),
			fmt.Sprintf("%d to %d lost", restingCommit, start-1), fmt.Sprintf("%d to %d possibly skipped", start, commit-1))
		s.checkLost(s.name, 0, 0)
		want := []watchedLoss{{Possible: true, Ranges: []watchedRange{{"lost", restingCommit, start}, {"skipped", start, commit}}}}
		if diff := cmp.Diff(want, s.losses(s.name)); diff != "" {
			s.t.Errorf("losses (-want +got):\n%s", diff)
		}
	})
}

func TestVerdictSuddenDeletionBehindAGroupThatWasRunningAndOnTimeIsQuiet(t *testing.T) {
	forEachDeletion(t, "sudden-purge", func(s *scene, d deletion) {
		consumer := s.watchRestingGroup()

		// The daemon cannot tell this from a member that stayed, and read the burst in time.
		s.Stop()
		consumer.Leave()
		s.burstAndDelete(d)
		commit := s.resetToLatest()
		s.startAgain()

		s.awaitCommit(commit, 0)
		s.checkStatusHolds("ok", allowancePolls)
		s.checkQuiet()
		s.checkLost(s.name, 0, 0)
	})
}
