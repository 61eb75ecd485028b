package engine

import (
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

func TestAFailedSinkIsToldAtOnceAndResolvedOnlyWhenItReadsAgain(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.ConnectLists(lagtest.Sink("stock", logs.ConnectRunning, logs.ConnectRunning))
		sink := w.healthy("connect-stock")
		keepUp := func() { sink.CatchUp(w.orders) }
		w.run(30*time.Minute, w.produce, keepUp)

		sink.Leave()
		w.ConnectLists(lagtest.Sink("stock", logs.ConnectRunning, logs.ConnectFailed))
		w.poll(w.produce)
		w.wait(w.config.GroupWait)
		w.expect("warning ConsumerStopped +connect-stock")
		notes := w.last().Annotations
		w.contains(notes["summary"], "Task 0 of the connector `stock` has failed on `connect-0:8083` with `java.lang.IllegalStateException`.")
		w.contains(notes["runbook_url"], "#task_failed")

		w.ConnectIsDown()
		w.crash()
		w.run(time.Minute, w.produce)
		sink.Join(w.orders) // Its task is restarted, and reads nothing.
		w.run(20*time.Minute, w.produce)
		w.expect("warning ConsumerStopped +connect-stock")

		w.run(15*time.Minute, w.produce, keepUp)
		w.expect("warning ConsumerStopped +connect-stock", "warning ConsumerStopped -connect-stock")
		if outcome := w.last().Annotations["summary"]; !strings.HasSuffix(outcome, "The group is on time again.") {
			t.Errorf("no delay would have accepted this wait, and the resolve says %q", outcome)
		}
	})
}
