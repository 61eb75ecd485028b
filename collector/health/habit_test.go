package health

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

const slack = 30 * time.Second

func TestTwoCyclesOfAnyPeriodAreAHabitThatOneOutageDoesNotStretch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		period := time.Duration(rapid.IntRange(6, 7*24*60).Draw(t, "minutes")) * time.Minute
		partitions, now := rapid.Int32Range(1, 50).Draw(t, "partitions"), time.Unix(0, 0)
		var h *habit
		waitEverywhere := func(wait time.Duration) {
			now = now.Add(wait)
			for partition := range partitions {
				h = h.afterWait(wait, partition, now, slack)
			}
		}
		if waitEverywhere(period); h.usual() != 0 {
			t.Fatalf("one wait on %d partitions is a habit of %v", partitions, h.usual())
		}
		waitEverywhere(period)
		learned := h.usual()
		waitEverywhere(period * time.Duration(rapid.IntRange(2, 100).Draw(t, "outage")))
		if learned != period || h.usual() != period {
			t.Fatalf("a period of %v was learned as %v, and is %v after an outage", period, learned, h.usual())
		}
	})
}

func TestPromptReadingForAsLongAsTheWaitsEndsAHabit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		period, now := time.Duration(rapid.IntRange(6, 24*60).Draw(t, "minutes"))*time.Minute, time.Unix(0, 0)
		h := (*habit)(nil).afterWait(period, 0, now.Add(-period), slack).afterWait(period, 0, now, slack)
		var prompt time.Duration
		for ; h != nil && prompt < 2*period; h = h.afterPromptCommit(0, now.Add(prompt)) {
			prompt += 15 * time.Second
		}
		if prompt < period || prompt > period+time.Minute {
			t.Fatalf("a habit of %v was forgotten after %v", period, prompt)
		}
	})
}
