package verdicts

import (
	"testing"
	"time"
)

func TestLineThatAcceptsAWaitLeavesOutTheTimeToCatchUp(t *testing.T) {
	forEach(t, map[string]bool{"lagwatch keeps running": false, "lagwatch restarts": true}, func(w *world, restarts bool) {
		orders, billing, hang := w.healthy(1)
		w.run(30 * time.Minute)
		hang()
		w.run(30 * time.Minute)
		w.eachPoll(func() { read(billing, orders, 0, 165) })
		w.run(2 * time.Hour)
		if restarts {
			w.restart()
		}
		w.run(5 * time.Hour)
		w.expectText(named(w.resolved(), "ConsumerStalled")[0].text(), "max_delay: 45m}")
	})
}
