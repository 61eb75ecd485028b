package health_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"lagwatch/collector/logs"
)

func TestEverySearchEndsWhateverTheBrokerAnswers(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newScene(t)
		s.topic.Retention.Compacted = seed%2 == 0
		s.produce(1000)
		s.topic.DeleteBefore(0, 100)
		s.commit(random.Int64N(1000))
		judge, room := s.Judge(), map[int32]int{0: 200}
		judge.Observe(s.Sample())
		// Records are a second apart, and any answer may be a false "no match".
		first := s.Now.Add(-time.Hour).UnixMilli()
		for round := judge.Logs().Probes(room); len(round) > 0; round = judge.Logs().Probes(room) {
			offset := max(100, (round[0].Timestamp-first+999)/1000)
			if round[0].Timestamp < 0 {
				offset = 999
			}
			if offset >= 1000 || random.IntN(3) == 0 {
				judge.Logs().Answer(round[0], logs.NoMatch, -1)
			} else {
				judge.Logs().Answer(round[0], offset, first+offset*1000)
			}
		}
		if room[0] < 100 {
			t.Fatalf("seed %d: %d probes", seed, 200-room[0])
		}
	}
}
