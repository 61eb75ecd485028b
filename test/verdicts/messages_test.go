package verdicts

import (
	"strings"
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

func TestRecordsPassedOverAfterATruncationAreNotCalledGone(t *testing.T) {
	forEach(t, map[string]int64{"passed over": 400, "cut off": 100}, func(w *world, commit int64) {
		orders := w.Topic("orders", 1)
		orders.Produce(0, 400)
		billing := w.Group("billing").Join(orders).Commit(orders, 0, commit)
		w.run(3 * time.Minute)
		orders.Partitions[0].Elect(100)
		orders.Produce(0, 350)
		w.poll()
		w.keepUp(billing, orders)
		w.run(time.Hour)

		firing, resolve := named(w.told(), "DataLost")[0], named(w.resolved(), "DataLost")[0].text()
		advice := firing.Annotations["advice"]
		if commit == 100 {
			w.expectText(advice, "from its source")
			w.expectText(resolve, "stays lost")
			return
		}
		for _, said := range []string{advice, resolve} {
			w.expectText(said, "written after the truncation", "may still be in the log", "first listed offset", "read again what follows", "100 to 399")
			if strings.Contains(said, "stays lost") || strings.Contains(said, "from its source") {
				w.fatalf("records that are still in the log are called gone: %s", said)
			}
		}
		if commands := firing.Annotations["commands"]; strings.Contains(commands, "--reset-offsets") {
			w.fatalf("the message holds a reset: %s", commands)
		}
	})
}
