package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
	"lagwatch/internal/store"
)

func status(code int) func(*http.Request) int { return func(*http.Request) int { return code } }

func TestARuleWaitsForItsForAndStartsAgainAfterADip(t *testing.T) {
	rule := behind("lag > 50", "members >= 1")
	rule.For = new(5 * time.Minute)
	inWorld(t, []alert.Rule{rule}, func(w *world) {
		billing := w.healthy("billing")
		w.run(4*time.Minute, w.produce)
		w.expectAlerts("pending warning Behind billing")
		w.poll(func() { billing.CatchUp(w.orders) })
		w.run(5*time.Minute, w.produce)
		w.expect()
		w.run(30 * time.Second)
		w.expect("warning Behind +billing")
		w.contains(w.last().Annotations["summary"], "`billing` on `orders`: lag is 2,000 (the rule: > 50).")
	})
}

func TestLagThatHoversAtTheThresholdIsOneAlert(t *testing.T) {
	inWorld(t, []alert.Rule{{Name: "Behind", When: []string{"lag > 50"}}}, func(w *world) {
		billing := w.healthy("billing")
		for range 30 {
			w.run(30*time.Second, w.produce)
			w.run(2*time.Minute, func() { billing.CatchUp(w.orders) })
		}
		w.expect("warning Behind +billing")
		w.run(4 * time.Minute)
		w.expect("warning Behind +billing", "warning Behind -billing")
	})
}

func TestNobodyHearsOfWhatWasUndoneBeforeTheyWereTold(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.config.GroupWait = time.Minute
		w.reload()
		billing := w.healthy("billing")
		blip := func() {
			w.poll(w.produce)
			w.poll(func() { billing.CatchUp(w.orders) })
		}
		blip()
		w.run(5 * time.Minute)
		w.expect()

		w.run(2*time.Minute, w.produce)
		blip()
		w.run(7*time.Minute, w.produce)
		w.expect("warning Behind +billing")
	})
}

func TestThePartitionsThatWereReadCanFireButNotResolve(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		billing := w.healthy("billing")
		w.orders.Partitions[1].Unread = true
		w.run(time.Minute, w.produce)
		w.contains(w.last().Annotations["summary"], "lag is at least 100")
		billing.CatchUp(w.orders)
		w.run(7 * time.Minute)
		w.expect("warning Behind +billing")
		w.orders.Partitions[1].Unread, billing.Unlisted = false, true
		w.run(time.Minute)
		w.expect("warning Behind +billing")
		billing.Unlisted = false
		w.run(time.Minute)
		w.expect("warning Behind +billing", "warning Behind -billing")
	})
}

func TestManyGroupsFailingTogetherAreOneMessageAndOneResolve(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.receivers(webhook("ops"),
			notify.Receiver{Name: "slack", Slack: &notify.Slack{URL: address("slack")}},
			notify.Receiver{Name: "teams", Teams: &notify.Teams{URL: address("teams")}},
			notify.Receiver{Name: "discord", Discord: &notify.Discord{URL: address("discord")}},
			notify.Receiver{Name: "pager", MinSeverity: notify.Warning, PagerDuty: &notify.PagerDuty{URL: address("pager"), RoutingKey: setting.InlineSecret("key")}},
		)
		for i := range 300 {
			w.Group(fmt.Sprint("group-", i)).Join(w.orders).CatchUp(w.orders)
		}
		w.run(time.Minute)
		w.run(20*time.Minute, w.produce)
		for _, group := range w.Groups {
			group.CatchUp(w.orders)
		}
		w.run(10 * time.Minute)
		for _, receiver := range w.config.Receivers.Names() {
			if got := len(w.accepted(receiver)); got != 2 {
				t.Fatalf("%s got %d requests", receiver, got)
			}
		}
		if heard := w.heard("ops"); strings.Count(heard[0], " +") != 300 || strings.Count(heard[1], " -") != 300 {
			t.Errorf("heard %.100q", heard)
		}
	})
}

func TestANewIncidentWaitsAMinuteForTheLastMessageUnlessItIsCritical(t *testing.T) {
	for severity, gap := range map[notify.Severity]time.Duration{notify.Warning: time.Minute, notify.Critical: 30 * time.Second} {
		rule := behind("lag > 50")
		rule.Severity = severity
		inWorld(t, []alert.Rule{rule}, func(w *world) {
			w.healthy("first")
			second := w.healthy("second")
			w.run(30*time.Second, w.produce, func() { second.CatchUp(w.orders) })
			w.run(6*time.Minute, w.produce)
			w.expect(severity.String()+" Behind +first", severity.String()+" Behind +second")
			if posts := w.accepted("ops"); posts[1].at.Sub(posts[0].at) != gap {
				t.Errorf("%s: the messages are %v apart", severity, posts[1].at.Sub(posts[0].at))
			}
		})
	}
}

func TestOnlyTheGravestAlertIsRepeatedAndInfoNever(t *testing.T) {
	note := alert.Rule{Name: "Note", When: []string{"lag > 50"}, Severity: notify.Info}
	inWorld(t, []alert.Rule{note}, func(w *world) {
		w.Options.PollInterval = time.Minute
		w.healthy("billing").Leave()
		w.run(20*time.Minute, w.produce)
		w.orders.DeleteBefore(0, 50)
		w.run(9 * time.Hour)
		const lost = "critical DataLost +billing"
		w.expect("info Note +billing", "warning ConsumerStopped +billing", lost, lost, lost)
		if posts := w.accepted("ops"); posts[3].at.Sub(posts[2].at) != w.config.RepeatInterval {
			t.Errorf("repeated after %v", posts[3].at.Sub(posts[2].at))
		}
	})
}

func TestAResolveGoesToExactlyThoseWhoWereTold(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		grave := webhook("grave")
		grave.MinSeverity = notify.Critical
		w.receivers(webhook("ops"), grave)
		billing := w.healthy("billing")
		w.run(time.Minute, w.produce)

		billing.CatchUp(w.orders)
		w.poll()
		w.config.Rules[0].Notify = []string{"late"}
		w.receivers(webhook("ops"), grave, webhook("late"))
		w.run(6 * time.Minute)
		w.expect("warning Behind +billing", "warning Behind -billing")
		w.expectAt("grave")
		w.expectAt("late")
	})
}

func TestAnAlertWhoseSubjectGoesSaysWhy(t *testing.T) {
	for why, change := range map[string]func(*world){
		"The group was deleted": func(w *world) { delete(w.Groups, "billing") },
		"The topic or":          func(w *world) { delete(w.Topics, "orders") },
		"rule was removed":      func(w *world) { w.config.Rules = nil },
		"another severity": func(w *world) {
			w.config.Rules = []alert.Rule{{Name: "Behind", When: []string{"lost > 0"}, Severity: notify.Info}}
		},
		"The cluster was removed": func(w *world) { w.config.Clusters = nil },
		"another shard": func(w *world) {
			w.Options.Shard = logs.Shard{Count: 2}
			if w.Options.Shard.Owns("billing") {
				w.Options.Shard.Index = 1
			}
			w.Restart()
		},
		"no longer subscribes": func(w *world) { w.Group("billing").Join(w.Topics["quiet"]) },
	} {
		t.Run(why, func(t *testing.T) {
			inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
				w.Group("other").Join(w.Topic("quiet", 1))
				w.healthy("billing")
				w.run(time.Minute, w.produce)
				change(w)
				w.reload()
				w.run(6 * time.Minute)
				w.expect("warning Behind +billing", "warning Behind -billing")
				w.contains(w.last().Annotations["summary"], why)
				w.contains(w.last().Annotations["recovered"], "false")
			})
		})
	}
}

func TestAReloadKeepsTheStateOfUnchangedRules(t *testing.T) {
	slow := alert.Rule{Name: "Slow", When: []string{"lag > 50"}, For: new(5 * time.Minute)}
	edited := alert.Rule{Name: "Edited", When: []string{"lag > 50"}, For: new(5 * time.Minute)}
	inWorld(t, []alert.Rule{behind("lag > 50"), slow, edited}, func(w *world) {
		w.healthy("billing")
		w.run(4*time.Minute, w.produce)
		edited.When = []string{"lag > 60"}
		w.config.Rules = []alert.Rule{edited, slow, behind("lag > 70")}
		w.reload()
		if err := w.Configure(Config{Options: route.Options{RepeatInterval: 1, Rules: []alert.Rule{behind("nonsense")}}}); err == nil {
			t.Error("a bad rule was accepted")
		}
		w.run(2 * time.Minute)
		w.expect("warning Behind +billing", "warning Slow +billing")
		w.expectAlerts("firing warning Behind billing", "firing warning Slow billing", "pending warning Edited billing")
	})
}

func TestACrashAtAnyStageLosesNothing(t *testing.T) {
	rule := behind("lag > 50")
	rule.For = new(2 * time.Minute)
	inWorld(t, []alert.Rule{rule, off("ConsumerStalled")}, func(w *world) {
		billing := w.healthy("billing")
		w.run(2*time.Minute, w.produce)
		w.crash() // pending
		w.poll()
		w.poll()
		w.expectAlerts("firing warning Behind billing")
		w.crash() // firing, and not yet told

		sendAndCrash := func() {
			w.answer(func(r *http.Request) int { <-r.Context().Done(); return http.StatusOK })
			w.poll()
			w.answer(nil)
			w.crash()
		}
		sendAndCrash()
		w.run(10 * time.Minute)
		w.poll(func() { billing.CatchUp(w.orders) })
		w.crash() // resolved, and not yet told
		sendAndCrash()
		w.run(10 * time.Minute)

		w.expect("warning Behind +billing", "warning Behind +billing", "warning Behind -billing", "warning Behind -billing")
		if p := w.accepted("ops"); p[0].id != p[1].id || p[2].id != p[3].id || p[1].id == p[2].id {
			t.Errorf("the ids are %s, %s, %s and %s", p[0].id, p[1].id, p[2].id, p[3].id)
		}
		// A retry has the newest figures, but is about the same alert.
		first, retry := w.alertsIn(w.accepted("ops")[0])[0], w.alertsIn(w.accepted("ops")[1])[0]
		if !maps.Equal(first.Labels, retry.Labels) || !first.StartsAt.Equal(retry.StartsAt) || first.Annotations["incident"] != retry.Annotations["incident"] {
			t.Errorf("the retry is %+v, after %+v", retry, first)
		}
	})
}

func TestARefusedMessageIsNotShownAsSentAndAReloadTellsAgain(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.healthy("billing")
		delivery := func(want route.Delivery) {
			t.Helper()
			alerts := w.Alerts() // after the critical ReceiverFailing, once that fires
			if got := alerts[len(alerts)-1].Notified; len(got) != 1 || got[0].Delivery != want {
				t.Fatalf("got %v, want %s", got, want)
			}
		}
		w.answer(status(http.StatusServiceUnavailable))
		w.run(time.Minute, w.produce)
		delivery(route.Queued)
		w.answer(status(http.StatusUnprocessableEntity))
		w.run(6 * time.Minute)
		delivery(route.Refused)
		w.answer(nil)
		w.reload()
		delivery(route.Sent)
		w.expect("warning Behind +billing")
	})
}

func TestNoSecretIsLoggedShownOrStored(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.receivers(notify.Receiver{Name: "ops", Webhook: &notify.Webhook{
			URL: setting.InlineSecret("http://s3cr3t-host/s3cr3t-path"), Secret: setting.InlineSecret("s3cr3t-key"),
			Headers: notify.Headers{"Authorization": setting.InlineSecret("s3cr3t-token")},
		}})
		w.answer(func(r *http.Request) int { <-r.Context().Done(); return http.StatusBadGateway })
		w.healthy("billing")
		w.run(2*time.Minute, w.produce)
		everything := fmt.Sprint(string(w.stateFile()), &w.logs, w.Alerts(), w.Receivers())
		if w.contains(everything, "no answer within 15s"); strings.Contains(everything, "s3cr3t") {
			t.Error("a secret is out")
		}
	})
}

func TestMetricsCountAlertsAndMessages(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.healthy("billing")
		w.run(time.Minute, w.produce)
		text, err := testutil.CollectAndFormat(w.Collectors()[0], expfmt.TypeTextPlain, "lagwatch_alerts", "lagwatch_notifications_total", "lagwatch_outbox_messages")
		must(t, err)
		w.contains(string(text),
			`lagwatch_alerts{alertname="Behind",severity="warning",state="firing"} 1`,
			`lagwatch_alerts{alertname="DataLost",severity="critical",state="firing"} 0`,
			`lagwatch_notifications_total{receiver="ops",result="sent"} 1`,
			`lagwatch_notifications_total{receiver="ops",result="dropped"} 0`,
			`lagwatch_outbox_messages{receiver="ops"} 0`)
		if problems, err := testutil.CollectAndLint(w.Collectors()[0]); err != nil || len(problems) > 0 {
			t.Error(problems, err)
		}
	})
}

func TestObserveNeverWaitsAndKeepsTheEventsOfASkippedReport(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.stop()
		w.stop = func() {}
		w.mu.Lock() // as during a long evaluation
		defer w.mu.Unlock()
		w.Observe(&health.Report{Cluster: "c", Report: &logs.Report{}, Events: []health.Event{{Group: "first"}}})
		w.Observe(&health.Report{Cluster: "c", Report: &logs.Report{}, Settled: true, Events: []health.Event{{Group: "second"}}})
		if got := w.inbox["c"]; !got.Settled || len(got.Events) != 2 {
			t.Errorf("got %+v", got)
		}
	})
}

// Whatever happens, a receiver hears firing and resolved in turn, and ends up with the truth.
func TestEveryHistoryLeavesTheReceiverInStep(t *testing.T) {
	for seed := range uint64(12) {
		inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
			random, groups := rand.New(rand.NewPCG(seed, 0)), []string{"a", "b", "c"}
			w.config.GroupInterval, w.config.RepeatInterval = time.Duration(seed%3)*time.Minute, 1000*time.Hour
			w.config.Rules = append(w.config.Rules, alert.Rule{Name: "ConsumerStalled", Enabled: new(bool)}, alert.Rule{Name: "ConsumerLagging", Enabled: new(bool)})
			w.reload()
			for _, name := range groups {
				w.healthy(name)
			}
			for range 60 {
				group := w.Group(groups[random.IntN(len(groups))])
				[]func(){
					w.produce, w.produce, w.crash, w.reload,
					func() { group.CatchUp(w.orders) }, func() { group.CatchUp(w.orders) },
					func() { w.answer(status([]int{200, 429, 503}[random.IntN(3)])) },
					func() { w.silence(time.Minute, "consumergroup="+group.Name) },
					func() { group.Unread = true; w.poll(); group.Unread = false },
				}[random.IntN(9)]()
				w.poll()
			}
			w.answer(nil)
			w.run(5 * time.Minute)
			firing := map[string]bool{}
			for _, p := range slices.CompactFunc(w.accepted("ops"), func(a, b post) bool { return a.id == b.id }) {
				for _, a := range w.alertsIn(p) {
					group := a.Labels["consumergroup"]
					if a.Labels["alertname"] == notify.SummaryName {
						continue
					}
					if firing[group] = !firing[group]; firing[group] != (a.Status == "firing") {
						t.Fatalf("seed %d: %s is %s twice in %q", seed, group, a.Status, w.heard("ops"))
					}
				}
			}
			for _, name := range groups {
				if want := w.Group(name).Committed(w.orders, 0) < w.orders.Partitions[0].End; firing[name] != want {
					t.Errorf("seed %d: %s is firing: %v", seed, name, firing[name])
				}
				w.Group(name).CatchUp(w.orders)
			}
			w.run(5 * time.Minute)
			for _, table := range []store.Table{liveIncidents, silences} {
				if rows, err := store.Load[any](w.store, table, ""); err != nil || len(rows) > 0 {
					t.Errorf("seed %d: %s still has %v (%v)", seed, table, rows, err)
				}
			}
		})
	}
}
