package health_test

import (
	"slices"
	"testing"

	"lagwatch/collector/health"
)

// rowScene leads up to a poll that one row of a table decides.
type rowScene[Verdict any] struct {
	want  Verdict
	build func() *pipeline
}

// forEachRow builds each row's scene, polls once more, and shows check that poll alone.
// Scenes are keyed by their row's sentence, so it fails when a row is added, removed or reworded and its scene is not.
func forEachRow[Verdict any](t *testing.T, sentences []string, scenes map[string]rowScene[Verdict], check func(*testing.T, rowResult[Verdict])) {
	for sentence := range scenes {
		if !slices.Contains(sentences, sentence) {
			t.Errorf("there is a scene for %q, but no such row", sentence)
		}
	}
	for _, sentence := range sentences {
		t.Run(sentence, func(t *testing.T) {
			scene, found := scenes[sentence]
			if !found {
				t.Fatal("this row has no scene")
			}
			p := scene.build()
			decided := health.RecordDecisions(t)
			check(t, rowResult[Verdict]{sentence: sentence, want: scene.want, decided: decided, got: p.run(p.Options.PollInterval)})
		})
	}
}

// rowResult is what the last poll of a row's scene gave.
type rowResult[Verdict any] struct {
	sentence string
	want     Verdict
	decided  *health.Decisions
	got      *health.Consumption
}
