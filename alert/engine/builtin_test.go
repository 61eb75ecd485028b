package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

func TestAHealthyClusterIsQuietAndWritesOnlyThatItWasWatched(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		billing := w.healthy("billing")
		w.run(30*time.Minute, func() { billing.CatchUp(w.orders) }, w.produce) // its schedule is recorded once
		writes := w.countWrites(2*time.Hour, func() { billing.CatchUp(w.orders) }, w.produce)
		w.expect()
		w.expectAlerts()
		if writes > 24 {
			t.Errorf("the state file changed %d times, want once in 5 minutes", writes)
		}
	})
}

func TestASlideIntoLossOnlyGetsGraverUntilTheRecovery(t *testing.T) {
	for name, traffic := range map[string]time.Duration{"traffic goes on": 3 * time.Hour, "everything expires": time.Minute} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				w.orders.Retention.Time = logs.Some(time.Hour)
				billing := w.healthy("billing").Leave()
				w.run(traffic, w.produce, w.orders.ApplyRetention)
				w.run(3*time.Hour-traffic, w.orders.ApplyRetention)
				slide := []string{
					"warning ConsumerStopped +billing", "warning RetentionRisk +billing",
					"critical RetentionImminent +billing", "critical DataLost +billing",
				}
				w.expect(slide...)

				billing.Join(w.orders)
				w.run(30*time.Minute, w.produce, func() { billing.CatchUp(w.orders) })
				for _, fired := range slide {
					if heard := w.heard("ops"); len(heard) != 2*len(slide) || !slices.Contains(heard, strings.Replace(fired, "+", "-", 1)) {
						t.Fatalf("heard %q", heard)
					}
				}
				w.expectAlerts()
			})
		})
	}
}

func TestAMessageSaysWhatWhenWhereAndWhatNext(t *testing.T) {
	inWorld(t, []alert.Rule{{Name: "RetentionRisk", RunbookURL: "https://wiki.example.com/risk", Labels: map[string]string{"team": "pay"}}}, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		w.healthy("billing")
		w.run(40*time.Minute, w.produce)
		w.expect("warning ConsumerStalled +billing", "warning RetentionRisk +billing")
		got := w.last()
		w.contains(got.Annotations["description"], "of the topic's time limit", "As of 2000-01-01 00:3", "can be deleted in 24m", "Partition 0 has been stuck at or after offset 0", "`consumer-1` on `10.0.0.7`")
		w.contains(fmt.Sprint(got.Labels), "map[alertname:RetentionRisk consumergroup:billing kafka_cluster:default severity:warning team:pay topic:orders]")
		w.contains(got.GeneratorURL, "http://lagwatch/group?cluster=default&name=billing&topic=orders")
		w.contains(got.Annotations["runbook_url"]+got.Annotations["advice"], "https://wiki.example.com/risk", "Read the log of `consumer-1`")
	})
}

func TestAForecastBeatsTheLossOnARetentionOfTenPolls(t *testing.T) {
	const polls = 10
	for name, retention := range map[string]logs.Retention{
		"time": {Known: true, Time: logs.Some(polls * 15 * time.Second)},
		"size": {Known: true, Bytes: logs.Some[int64](polls * 100 * 100)},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				w.orders.Retention = retention
				first, second := w.healthy("first"), w.healthy("second")
				keepUp := func() { second.CatchUp(w.orders) }
				w.run(5*time.Minute, w.produce, w.orders.ApplyRetention, keepUp, func() { first.CatchUp(w.orders) })
				first.Leave()
				w.run(time.Minute, w.produce, w.orders.ApplyRetention, keepUp)
				second.Leave() // inside the group_interval of the first one's warning
				for warned := map[string]bool{}; len(warned) < 2; {
					w.poll(w.produce, w.orders.ApplyRetention)
					for _, group := range []string{"first", "second"} {
						if w.orders.Partitions[0].Start <= w.Group(group).Committed(w.orders, 0) || warned[group] {
							continue
						}
						if warned[group] = true; !slices.Contains(w.heard("ops"), "warning RetentionRisk +"+group) {
							t.Fatalf("%s lost data after only %q", group, w.heard("ops"))
						}
					}
				}
			})
		})
	}
}

func TestALossHoldsForFifteenMinutesAfterTheReset(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.orders.Produce(0, 40)
		billing := w.healthy("billing")
		w.orders.Produce(0, 460)
		w.run(time.Minute)
		w.orders.DeleteBefore(0, 100)
		seen := w.poll().Time
		w.wait(10 * time.Second)
		w.expect("critical DataLost +billing")
		w.contains(w.last().Annotations["description"], "Up to 60 records deleted", "lag 460, up to 60 lost")
		if waited := w.accepted("ops")[0].at.Sub(seen); waited != w.config.GroupWait {
			t.Errorf("it was sent %v after the poll", waited)
		}

		billing.CatchUp(w.orders)
		w.run(14 * time.Minute)
		w.contains(w.Alerts()[0].Summary, "up to 400 more may have been skipped")
		w.crash()
		w.poll()
		w.expectAlerts("firing critical DataLost billing")
		w.run(2 * time.Minute)
		w.expect("critical DataLost +billing", "critical DataLost -billing")
	})
}

func TestALossIsToldEvenIfItsGroupGoesDuringGroupWait(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.config.GroupWait = 3 * time.Minute
		w.reload()
		w.healthy("billing")
		w.healthy("other").Join(w.Topic("quiet", 1)).DropCommits(w.orders)
		w.run(time.Minute, w.produce)
		w.orders.DeleteBefore(0, 50)
		w.poll()
		delete(w.Groups, "billing")
		w.run(15 * time.Minute)
		w.expect("critical DataLost +billing", "critical DataLost -billing")
	})
}

func TestAPossibleLossIsAWarning(t *testing.T) {
	quiet := []alert.Rule{{Name: "RetentionImminent", Enabled: new(bool)}}
	inWorld(t, quiet, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		billing := w.healthy("billing")
		w.run(59*time.Minute, w.produce)
		w.poll(func() { w.orders.DeleteBefore(0, 500) }, func() { billing.Commit(w.orders, 0, 600) })
		w.poll()
		w.expect("warning ConsumerStalled +billing", "warning RetentionRisk +billing", "warning DataLost +billing")
		w.contains(w.last().Annotations["summary"], "may have been deleted")
	})
}

func TestLongDeadGroupsGetOneWarningBetweenThem(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		pager := notify.Receiver{Name: "pager", PagerDuty: &notify.PagerDuty{URL: address("pager"), RoutingKey: setting.InlineSecret("key")}}
		w.receivers(webhook("ops"), pager)
		w.Options.PollInterval = 5 * time.Minute
		w.orders.ProduceAt(0, 1000, w.Now.Add(-6*24*time.Hour))
		w.orders.DeleteBefore(0, 500)
		for i := range 500 {
			w.Group(fmt.Sprint("dead-", i)).Commit(w.orders, 0, int64(400+i)) // most have lost nothing yet
		}
		w.run(9*time.Hour, w.produce)
		if heard := w.heard("ops"); len(heard) != 1 || !strings.HasPrefix(heard[0], "warning DormantGroup +") || strings.Count(heard[0], "+") != 500 {
			t.Fatalf("heard %.100q, of %d groups", heard, strings.Count(fmt.Sprint(heard), "+"))
		}
		w.crash()
		w.run(time.Hour)
		if ops, paged := len(w.accepted("ops")), len(w.accepted("pager")); ops != 1 || paged != 0 {
			t.Errorf("%d messages and %d pages", ops, paged)
		}
	})
}

func TestOwnRulesPageForADormantGroupOnlyByName(t *testing.T) {
	named := alert.Rule{Name: "Named", Groups: setting.MustPatterns("dead"), When: []string{"lag > 1"}}
	inWorld(t, []alert.Rule{behind("lag > 1"), named}, func(w *world) {
		w.orders.ProduceAt(0, 1000, w.Now.Add(-48*time.Hour))
		w.Group("dead").Commit(w.orders, 0, 5)
		w.run(5 * time.Hour)
		w.expect("warning Named +dead", "info Behind +dead", "warning DormantGroup +dead")
	})
}

func TestARuleForNoClusterGetsAWarning(t *testing.T) {
	mistyped := alert.Rule{Name: "Mistyped", Clusters: setting.MustPatterns("prdo"), When: []string{"lag > 1"}}
	inWorld(t, []alert.Rule{behind("lag > 1"), mistyped}, func(w *world) {
		if logs := w.logs.String(); strings.Count(logs, "cannot fire") != 1 || !strings.Contains(logs, "Mistyped") {
			t.Errorf("the log is %s", logs)
		}
	})
}

func TestOwnRulesWaitUntilAGroupIsKnownToBeDormantOrNot(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 1")}, func(w *world) {
		w.ProbeBudget = 1
		for minutes := range 5 {
			w.orders.ProduceAt(0, 100, w.Now.Add(time.Duration(minutes-5)*time.Minute))
		}
		w.Group("paused").Commit(w.orders, 0, 250)
		w.run(5 * time.Minute)
		w.expect("warning Behind +paused")
	})
}

func TestAnAbandonedTopicGetsOneInfoMessageAndNoPage(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 1000")}, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		next := w.Topic("orders-v2", 1)
		w.healthy("billing").Join(next).CatchUp(next)
		w.run(5*time.Hour, w.produce, w.orders.ApplyRetention)
		w.expect("info TopicAbandoned +billing")
	})
}

func TestEachBuiltInRuleFiresOnItsCondition(t *testing.T) {
	for want, script := range map[string]func(w *world){
		"warning OffsetOutOfRange +billing": func(w *world) {
			w.healthy("billing").Commit(w.orders, 0, 1_000_000)
			w.run(6 * time.Minute)
		},
		"warning ConsumerLagging +billing": func(w *world) {
			billing := w.healthy("billing")
			w.run(40*time.Minute, w.produce, func() { billing.Commit(w.orders, 0, billing.Committed(w.orders, 0)+50) })
		},
		"info NeverCommits +billing": func(w *world) {
			w.Group("billing").Join(w.orders)
			w.run(35*time.Minute, w.produce)
		},
		"warning PartitionsUnknown +": func(w *world) {
			w.healthy("billing")
			w.orders.Partitions[1].Unread = true
			w.run(11 * time.Minute)
		},
		"critical ClusterUnreadable +": func(w *world) {
			w.healthy("billing")
			w.healthy("audit")
			w.GroupsHidden = true
			w.run(4 * time.Minute)
		},
	} {
		t.Run(want, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				script(w)
				w.expect(want)
			})
		})
	}
}

func TestAnAlertStaysFiringWhileKafkaIsUnreachable(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		billing := w.healthy("billing")
		w.run(time.Minute, w.produce)
		w.Down = errors.New("kafka-1:9092: connection refused")
		w.run(30 * time.Minute)
		w.crash()
		w.run(30 * time.Minute)
		w.expect("warning Behind +billing", "critical ClusterUnreadable +")
		w.contains(w.last().Annotations["summary"], "connection refused")

		w.Down = nil
		billing.CatchUp(w.orders)
		w.run(time.Minute)
		w.expect("warning Behind +billing", "critical ClusterUnreadable +", "critical ClusterUnreadable -", "warning Behind -billing")
	})
}

func TestOnlyAlertsAboutAShardsHealthCarryItsLabel(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.Options.Shard, w.Down = logs.Shard{Index: 1, Count: 3}, errors.New("down")
		w.run(3 * time.Minute)
		w.crash()
		w.run(10 * time.Minute)
		w.expect("critical ClusterUnreadable +")
		w.contains(w.last().Labels["shard"], "1/3")
	})
}

func TestStoppedTurningStalledKeepsItsFirstName(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		billing := w.healthy("billing").Leave()
		w.run(15*time.Minute, w.produce)
		billing.Join(w.orders)
		w.run(time.Hour, w.produce)
		w.expect("warning ConsumerStopped +billing")
		w.contains(w.Alerts()[1].Summary, "has been stuck")
		w.contains(w.Alerts()[0].HeldBackBy, "ConsumerStopped")
		w.run(10*time.Minute, func() { billing.CatchUp(w.orders) })
		w.expect("warning ConsumerStopped +billing", "warning ConsumerStopped -billing")
	})
}

func TestAnAlertThatWasHeldBackIsNotAnnouncedAsItClears(t *testing.T) {
	prompt := alert.Rule{Name: "RetentionImminent", For: new(time.Duration), KeepFiringFor: new(time.Duration)}
	inWorld(t, []alert.Rule{prompt}, func(w *world) {
		w.orders.Retention.Time = logs.Some(10 * time.Hour)
		billing := w.healthy("billing").Leave()
		w.run(time.Minute, w.produce)
		w.wait(9 * time.Hour)
		w.run(20 * time.Minute)
		w.expectAlerts("firing critical RetentionImminent billing", "firing warning RetentionRisk billing", "firing warning ConsumerStopped billing")
		w.contains(w.Alerts()[1].HeldBackBy, "RetentionImminent")
		billing.CatchUp(w.orders)
		w.run(20 * time.Minute)
		w.expect("critical RetentionImminent +billing", "critical RetentionImminent -billing")
	})
}

func TestAGraverAlertHoldsBackOnlyWhereItIsHeard(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.config.Rules = []alert.Rule{{Name: "DataLost", Notify: []string{"pager"}}}
		w.receivers(webhook("ops"), webhook("pager"))
		w.healthy("billing").Leave()
		w.run(time.Minute, w.produce)
		w.orders.DeleteBefore(0, 50)
		w.run(15 * time.Minute)
		w.expectAt("pager", "critical DataLost +billing")
		w.expect("warning ConsumerStopped +billing")
	})
}

func TestAnOverrideReplacesABuiltInForItsGroupsOnly(t *testing.T) {
	inWorld(t, []alert.Rule{
		{Name: "ConsumerStopped", Groups: setting.MustPatterns("nightly-.*"), Enabled: new(bool)},
		{Name: "ConsumerStopped", Groups: setting.MustPatterns("pay.*", "nightly-pay"), Severity: notify.Critical},
	}, func(w *world) {
		for _, name := range []string{"nightly-pay", "payments", "billing", "console-consumer-41"} {
			w.healthy(name).Leave()
		}
		w.run(15*time.Minute, w.produce)
		w.expect("critical ConsumerStopped +payments", "warning ConsumerStopped +billing")
	})
}

func TestOffsetsThatExpireUnreadDoNotReadAsARecovery(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.OffsetsRetention = logs.Some(time.Hour)
		w.Group("other").Join(w.Topic("quiet", 1))
		w.healthy("billing").Leave()
		w.run(time.Minute, w.produce)
		w.run(time.Hour)
		w.expect("warning ConsumerStopped +billing", "warning OffsetsExpiring +billing")
		delete(w.Groups, "billing")
		w.run(2 * time.Minute)
		w.expectAlerts()
		for _, p := range w.accepted("ops")[2:] {
			notes := w.alertsIn(p)[0].Annotations
			w.contains(notes["summary"]+notes["recovered"], "commits expired with 400 records unread", "not a recovery", "false")
		}
		if got := len(w.accepted("ops")); got != 4 {
			t.Errorf("heard %q", w.heard("ops"))
		}
	})
}

func TestTheDocsCoverEveryBuiltInRule(t *testing.T) {
	for page, form := range map[string]string{"runbook.md": "\n## %s\n", "alerts.md": "| [`%s`]("} {
		text, err := os.ReadFile("../../docs/" + page)
		must(t, err)
		for _, name := range alert.Builtins() {
			if !strings.Contains(string(text), fmt.Sprintf(form, name)) {
				t.Errorf("docs/%s lacks %s", page, name)
			}
		}
	}
}
