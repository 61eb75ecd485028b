package recording

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

// rig is a recorder on a disk that a test can fill or stop.
type rig struct {
	*Recorder
	t      *testing.T
	dir    string
	tracks map[string]*Track
	logged strings.Builder

	free atomic.Uint64
	hang atomic.Pointer[chan struct{}]
}

func withRig(t *testing.T, maxSize int64, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, dir: t.TempDir(), tracks: map[string]*Track{}}
		r.free.Store(math.MaxInt64)
		r.Recorder = start(&folder{path: folderIn(r.dir), maxSize: maxSize, freeSpace: func(string) (uint64, error) {
			if hang := r.hang.Load(); hang != nil {
				<-*hang
			}
			return r.free.Load(), nil
		}}, zerolog.New(zerolog.SyncWriter(&r.logged)))
		defer r.Close()
		test(r)
	})
}

// record returns once the recorder has done what it can.
func (r *rig) record(polls []*Poll) {
	for _, poll := range polls {
		if r.tracks[poll.Cluster] == nil {
			r.tracks[poll.Cluster] = r.NewTrack(poll.Cluster, time.UnixMilli(0))
		}
		track := r.tracks[poll.Cluster]
		track.Begin(poll.Sample, poll.Interval)
		for _, answer := range poll.Answers {
			track.Answer(answer)
		}
		track.End(slices.Values(poll.Dates))
		poll.Run = 0
		synctest.Wait()
	}
}

func (r *rig) read() []*Poll {
	reader, err := OpenDataDir(r.dir, Filter{})
	must(r.t, err)
	polls, err := readAll(reader)
	must(r.t, err)
	return polls
}

func TestTheOldestFilesGoFirstAndTheLimitHoldsAtEveryPoll(t *testing.T) {
	const maxSize = 100_000
	withRig(t, maxSize, func(r *rig) {
		polls := randomPolls(1, 600)
		for i := range polls {
			r.record(polls[i : i+1])
			files, err := listFiles(folderIn(r.dir))
			must(r.t, err)
			if size := totalSize(files); size > maxSize || size != r.size.Load() {
				r.t.Fatalf("the files take %d bytes, and the metric has %d", size, r.size.Load())
			}
		}
		kept := r.read()
		if len(kept) < 50 || len(kept) == len(polls) || r.size.Load() < maxSize*9/10 {
			r.t.Fatalf("%d polls are kept, in %d bytes", len(kept), r.size.Load())
		}
		expectPolls(r.t, kept, polls[len(polls)-len(kept):])
	})
}

func TestAFullDiskPausesTheRecording(t *testing.T) {
	withRig(t, 1<<30, func(r *rig) {
		polls := randomPolls(2, 60)
		r.record(polls[:20])
		r.free.Store(leastFree - 1)
		r.record(polls[20:40])
		expectPolls(r.t, r.read(), polls[:20])
		r.free.Store(leastFree)
		r.record(polls[40:])

		got := r.read() // The first poll after the pause only shows that the disk works.
		expectPolls(r.t, got[20:], polls[41:])
		logged := r.logged.String()
		if r.dropped.Load() != 20 || strings.Count(logged, "less than 256 MiB free") != 1 || strings.Count(logged, "recorded again") != 1 {
			r.t.Errorf("%d polls were dropped, and the log has %s", r.dropped.Load(), logged)
		}
	})
}

// The test would never end if a poll waited for the disk.
func TestADiskThatHangsHoldsUpNoPollAndNoShutdown(t *testing.T) {
	withRig(t, 1<<30, func(r *rig) {
		polls, hang := randomPolls(3, maxQueued+40), make(chan struct{})
		r.hang.Store(&hang)
		r.record(polls[:maxQueued+20])
		close(hang)
		synctest.Wait()
		r.record(polls[maxQueued+20:])
		got := r.read()
		expectPolls(r.t, got[:maxQueued], polls[:maxQueued])
		expectPolls(r.t, got[len(got)-20:], polls[len(polls)-20:])

		again := make(chan struct{})
		r.hang.Store(&again)
		r.record(polls[:1])
		r.t.Cleanup(func() { close(again); synctest.Wait() })
	})
}

func TestAPollThatCouldNeverFitDeletesNothing(t *testing.T) {
	withRig(t, 20_000, func(r *rig) {
		polls := randomPolls(4, 6)
		r.record(polls[:4])
		for i := range 9999 {
			polls[4].Sample.LeftOut = append(polls[4].Sample.LeftOut, fmt.Sprint(i*i*7919))
		}
		r.record(polls[4:5])
		expectPolls(r.t, r.read(), polls[:4])
		if !strings.Contains(r.logged.String(), "over half of recording.max_size") {
			r.t.Errorf("the log has %s", &r.logged)
		}
	})
}

func TestAReaderPassesOverAFileThatWasDeletedMeanwhile(t *testing.T) {
	withRig(t, 100_000, func(r *rig) {
		polls := randomPolls(5, 40)
		r.record(polls)
		reader, err := OpenDataDir(r.dir, Filter{})
		must(r.t, err)
		must(r.t, os.Remove(reader.files[0].path))
		got, err := readAll(reader)
		must(r.t, err)
		if len(got) == 0 || len(got) == len(polls) {
			r.t.Fatalf("%d polls were read", len(got))
		}
		expectPolls(r.t, got, polls[len(polls)-len(got):])
	})
}
