package recording

import (
	"path/filepath"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func FuzzFile(f *testing.F) {
	content, _ := fileOf(f, randomPolls(1, 4))
	f.Add(content)
	path := filepath.Join(f.TempDir(), "fuzzed.rec")
	f.Fuzz(func(t *testing.T, content []byte) {
		polls, _ := readBytes(t, path, content, Filter{})
		expectToBeJudged(t, polls)
	})
}

// FuzzFrames gets past the checksums, as somebody who makes a file could.
func FuzzFrames(f *testing.F) {
	for seed := range uint64(4) {
		var e encoder
		var frames [3][]byte
		for i, poll := range randomPolls(seed, len(frames)) {
			poll.Cluster, poll.Sample.Err = "east", nil
			frames[i] = e.appendPoll(nil, poll, i == 0)
		}
		f.Add(frames[0], frames[1], frames[2])
	}
	f.Fuzz(func(t *testing.T, first, second, third []byte) {
		r := &Reader{decoders: map[string]*decoder{}}
		var polls []*Poll
		for _, frame := range [][]byte{first, second, third} {
			poll, err := r.decode(frame)
			if err != nil {
				break
			}
			if poll != nil {
				polls = append(polls, poll)
			}
		}
		expectToBeJudged(t, polls)
	})
}

// expectToBeJudged requires the judge to take whatever the reader lets through, and to report each of its groups.
func expectToBeJudged(t *testing.T, polls []*Poll) {
	judge := health.NewJudge("east", logs.Options{PollInterval: 15 * time.Second, StallWindow: time.Minute, TrendWindow: time.Minute}, health.Memory{})
	for _, poll := range polls {
		judge.Observe(poll.Sample)
		for _, answer := range poll.Answers {
			judge.Logs().Learn(answer)
		}
		report := judge.Report(nil)
		for i := range poll.Sample.Groups {
			if name := poll.Sample.Groups[i].Name; report.Group(name) == nil {
				t.Fatalf("%q is not in the report", name)
			}
		}
	}
}
