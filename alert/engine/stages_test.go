package engine

import (
	"slices"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/logs"
)

func TestSilencingADelayDoesNotHideAStop(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.Options.PollInterval = time.Minute
		billing := w.healthy("billing")
		w.run(time.Hour, w.produce, func() { billing.Commit(w.orders, 0, billing.Committed(w.orders, 0)+50) })
		w.expect("warning ConsumerLagging +billing")
		w.silence(30*24*time.Hour, "alertname=ConsumerLagging", "consumergroup=billing")
		billing.Leave()
		w.run(time.Hour, w.produce)
		w.expect("warning ConsumerLagging +billing", "warning ConsumerStopped +billing")
	})
}

func TestAnOverriddenDelayDoesNotHideAStop(t *testing.T) {
	inWorld(t, []alert.Rule{{Name: "ConsumerLagging", When: []string{"lag > 50"}}}, func(w *world) {
		billing := w.healthy("billing").Leave()
		w.run(time.Hour, w.produce)
		w.expect("warning ConsumerLagging +"+billing.Name, "warning ConsumerStopped +billing")
	})
}

func TestLoweringAStagesSeverityEndsItsWarning(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		w.healthy("billing").Leave()
		w.run(40*time.Minute, w.produce)
		w.config.Rules = []alert.Rule{{Name: "RetentionRisk", Severity: notify.Info}}
		w.reload()
		w.run(6*time.Minute, w.produce)
		if !slices.Contains(w.heard("ops"), "warning RetentionRisk -billing") {
			t.Errorf("the warning did not end: %q", w.heard("ops"))
		}
	})
}

func TestAnAlertThatClearedUnderASilenceIsNotAnnounced(t *testing.T) {
	inWorld(t, []alert.Rule{{Name: "Behind", When: []string{"lag > 50"}}}, func(w *world) {
		billing := w.healthy("billing")
		w.silence(5*time.Minute, "consumergroup=billing")
		w.run(3*time.Minute, w.produce)
		billing.CatchUp(w.orders)
		w.run(20 * time.Minute)
		w.expect()
	})
}
