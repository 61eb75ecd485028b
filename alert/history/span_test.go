package history

import (
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

func TestAGroupIsNotWatchedBeforeItExistedWhateverBefallsLagwatch(t *testing.T) {
	for name, scene := range map[string]struct{ appearsWhileDown, isTheFirst bool }{
		"killed just after it appears": {}, "it appears while lagwatch is down": {appearsWhileDown: true}, "and is the first group": {true, true},
	} {
		c, recorder := lagtest.New(), NewSpanRecorder()
		orders, began := c.Topic("orders", 1), c.Now
		if !scene.isTheFirst {
			c.Group("old").Join(orders).CatchUp(orders)
		}
		var saved []Span
		run := func(d time.Duration) {
			for end := c.Now.Add(d); c.Now.Before(end); {
				recorder.Observe(c.Poll())
				saved = append(saved, recorder.Changes(false)...)
			}
		}
		run(9*time.Hour + time.Minute)
		c.Group("new").Join(orders).CatchUp(orders)
		if !scene.appearsWhileDown {
			run(30 * time.Second)
		}
		c.Restart()
		recorder = NewSpanRecorder()
		run(time.Hour)

		latest := map[Span]Span{} // A span replaces its shorter form, as in the state file.
		for _, s := range append(saved, recorder.Unsaved()...) {
			latest[Span{Kind: s.Kind, Group: s.Group, From: s.From}] = s
		}
		tally := NewTally(Period{began, c.Now}, began)
		for _, s := range latest {
			tally.AddSpan(&s)
		}
		tally.AddGroup(c.Name, "new", "")
		tally.AddGroup(c.Name, "old", "")
		if rows := tally.Rows(); rows[0].NotWatched < 0.89 || rows[0].NotWatched > 0.91 || rows[1].NotWatched > 0.01 {
			t.Errorf("%s: the rows are %+v", name, rows)
		}
	}
}
