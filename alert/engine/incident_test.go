package engine

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/logs"
)

func off(name string) alert.Rule { return alert.Rule{Name: name, Enabled: new(bool)} }

func TestAConsumerThatStartsAgainIsNotStalledBeforeItsFirstCommit(t *testing.T) {
	for name, test := range map[string]struct {
		rules []alert.Rule
		want  []string
	}{
		"after an alert":   {nil, []string{"warning ConsumerStopped +billing", "warning ConsumerStopped -billing"}},
		"as a nightly job": {[]alert.Rule{off("ConsumerStopped")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, test.rules, func(w *world) {
				billing := w.healthy("billing").Leave()
				w.run(time.Hour, w.produce)
				billing.Join(w.orders)
				w.run(time.Minute)
				w.crash()
				w.run(time.Minute)
				w.run(20*time.Minute, func() { billing.CatchUp(w.orders) })
				w.expect(test.want...)
			})
		})
	}
}

func TestADormantGroupThatWakesAndCatchesUpOpensNoIncident(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.orders.ProduceAt(0, 1000, w.Now.Add(-48*time.Hour))
		old := w.Group("old").Commit(w.orders, 0, 5)
		w.run(time.Hour)
		old.Join(w.orders)
		w.poll()
		w.run(20*time.Minute, func() { old.CatchUp(w.orders) })
		w.expect("warning DormantGroup +old", "warning DormantGroup -old")
	})
}

func TestAStuckCommitResolvesNothingWhateverTheOtherRules(t *testing.T) {
	critical := alert.Rule{Name: "ConsumerStalled", Severity: notify.Critical}
	for name, rules := range map[string][]alert.Rule{
		"ConsumerStopped is off":        {off("ConsumerStopped")},
		"ConsumerStalled is the graver": {critical},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, rules, func(w *world) {
				billing := w.healthy("billing")
				w.run(15*time.Minute, w.produce)
				billing.Leave()
				w.run(30 * time.Minute)
				if ended := w.ended(); len(ended) > 0 {
					t.Fatalf("heard %q", w.heard("ops"))
				}
				w.run(10*time.Minute, func() { billing.CatchUp(w.orders) })
				if len(w.ended()) == 0 {
					t.Errorf("heard %q", w.heard("ops"))
				}
				w.expectAlerts()
			})
		})
	}
}

func TestACommitPastTheEndIsNoRecovery(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50"), off("RetentionImminent")}, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		w.orders.Produce(0, 1000)
		w.healthy("billing").Leave()
		w.run(55*time.Minute, w.produce)
		w.orders = w.Topic("orders", 3)
		w.run(30 * time.Minute)
		if ended := w.ended(); len(ended) != 1 || ended["Behind"]["recovered"] != "false" || !slices.Contains(w.heard("ops"), "warning OffsetOutOfRange +billing") {
			t.Errorf("heard %q", w.heard("ops"))
		}
	})
}

func TestALogThatGrowsPastAWrongCommitIsNoRecovery(t *testing.T) {
	for commit, want := range map[int64]string{1000: "will be skipped.false", 0: "on time again.true"} {
		inWorld(t, []alert.Rule{off("ConsumerStopped")}, func(w *world) {
			billing := w.healthy("billing").Leave().Commit(w.orders, 0, 1000)
			w.run(6 * time.Minute)
			billing.Commit(w.orders, 0, commit)
			w.run(10*time.Minute, w.produce)
			notes := w.ended()["OffsetOutOfRange"]
			w.contains(notes["summary"]+notes["recovered"], want)
		})
	}
}

func TestAForecastThatCameTrueDoesNotEndAsARecovery(t *testing.T) {
	for name, pollsBeforeReset := range map[string]int{"a loss": 1, "a possible loss": 0} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				w.orders.Retention.Time = logs.Some(time.Hour)
				billing := w.healthy("billing")
				w.run(59*time.Minute, w.produce)
				w.orders.DeleteBefore(0, 500)
				for range pollsBeforeReset {
					w.poll()
				}
				billing.CatchUp(w.orders)
				w.run(30 * time.Minute)
				ended := w.ended()
				for _, name := range []string{"ConsumerStalled", "RetentionRisk", "RetentionImminent", "DataLost"} {
					w.contains(ended[name]["summary"]+ended[name]["recovered"], "p to 500 records", "deleted", "false")
				}
			})
		})
	}
}

func TestCommitsThatVanishUnderAMemberAreNoRecovery(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		billing := w.healthy("billing")
		w.run(time.Minute, w.produce)
		billing.DropCommits(w.orders)
		w.run(6 * time.Minute)
		notes := w.ended()["Behind"]
		w.contains(notes["summary"]+notes["recovered"], "commits on this topic are gone", "false")
	})
}

func TestALossThatWasSavedAndNeverEvaluatedIsToldHoweverLate(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		billing := w.healthy("billing")
		for round := range 2 {
			w.produce()
			w.run(6 * time.Minute)
			w.orders.DeleteBefore(0, w.orders.Partitions[0].End-40)
			w.state.Save(w.Poll())
			billing.CatchUp(w.orders)
			w.state.Save(w.Poll()) // and the process dies before the engine has either report
			w.wait(time.Hour)
			for range 2 {
				w.crash()
				w.run(20 * time.Minute)
			}
			w.expect(slices.Repeat([]string{"critical DataLost +billing", "critical DataLost -billing"}, round+1)...)
		}
		w.contains(w.alertsIn(w.accepted("ops")[0])[0].Annotations["summary"], "Up to 60 records deleted")
	})
}

// Whatever else happens to it or to us, a group that never commits has not recovered.
func TestNothingResolvesUntilTheCommitMoves(t *testing.T) {
	for seed := range uint64(3) {
		inWorld(t, nil, func(w *world) {
			w.Options.PollInterval, w.orders.Retention.Time = time.Minute, logs.Some(time.Hour)
			random, billing := rand.New(rand.NewPCG(seed, 1)), w.healthy("billing")
			for range 30 {
				[]func(){
					w.crash, w.reload, func() { billing.Leave() }, func() { billing.Join(w.orders) },
					func() { billing.Rebalancing = !billing.Rebalancing },
					func() { billing.Unread = true; w.poll(); billing.Unread = false },
					func() { w.Down = errors.New("down"); w.poll(); w.Down = nil },
					func() { w.silence(5*time.Minute, "consumergroup=billing") },
				}[random.IntN(8)]()
				w.run(3*time.Minute, w.produce, w.orders.ApplyRetention)
			}
			w.run(6 * time.Minute)
			sick := w.heard("ops")
			if len(w.ended()) > 0 || !slices.Contains(sick, "critical DataLost +billing") {
				t.Errorf("seed %d: heard %q", seed, sick)
			}
			w.run(25*time.Minute, func() { billing.Join(w.orders).CatchUp(w.orders) })
			if len(w.ended()) != len(sick) || len(w.heard("ops")) != 2*len(sick) {
				t.Errorf("seed %d: heard %q", seed, w.heard("ops"))
			}
		})
	}
}

// A handler written for Alertmanager closes the whole groupKey on a resolved status.
func TestAWebhooksGroupIsResolvedOnlyWithItsLastAlert(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		first, second := w.healthy("first"), w.healthy("second")
		w.run(time.Minute, w.produce)
		first.CatchUp(w.orders)
		w.run(6 * time.Minute)
		second.CatchUp(w.orders)
		w.run(6 * time.Minute)
		w.expect("warning Behind +first +second", "warning Behind -first", "warning Behind -second")
		for i, want := range []string{"firing", "firing", "resolved"} {
			var payload struct{ Status string }
			if must(t, json.Unmarshal(w.accepted("ops")[i].body, &payload)); payload.Status != want {
				t.Errorf("message %d is %s", i, payload.Status)
			}
		}
	})
}
