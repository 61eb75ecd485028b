package engine

import (
	"net/http"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// team owns the groups that start with its name and a dash.
func team(name string, receivers ...notify.Receiver) route.Team {
	return route.Team{Team: alert.Team{Team: health.Team{Name: name, Groups: setting.MustPatterns(name + "-.*")}}, Receivers: receivers}
}

func (w *world) setTeams(teams ...route.Team) {
	w.t.Helper()
	for i := range teams {
		if teams[i].Name != "" {
			must(w.t, teams[i].Validate(w.config.Receivers))
		}
	}
	w.config.Teams = teams
	w.reload()
}

// fallBehind has healthy groups miss a write, and waits for the messages.
func (w *world) fallBehind(groups ...string) {
	for _, name := range groups {
		w.healthy(name)
	}
	w.poll(w.produce)
	w.run(time.Minute)
}

func TestEachReceiverHearsItsOwnTeamsAndNoMessageMixesThem(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		w.receivers(webhook("ops"), webhook("archive"))
		shop := team("shop", webhook("shop"))
		shop.Notify = []string{"archive"}
		w.setTeams(team("pay", webhook("pay")), shop, team("bare"))
		w.fallBehind("pay-1", "pay-2", "shop-1", "bare-1", "stray")
		w.expectAt("pay", "warning Behind +pay-1 +pay-2")
		w.expectAt("shop", "warning Behind +shop-1")
		w.expect("warning Behind +stray", "warning Behind +bare-1")
		w.expectAt("archive", "warning Behind +stray", "warning Behind +bare-1", "warning Behind +shop-1")

		w.crash()
		w.run(time.Minute)
		w.expectAt("pay", "warning Behind +pay-1 +pay-2")
	})
}

func TestARulesOwnSettingsBeatItsTeams(t *testing.T) {
	plain, named, relabelled := behind("lag > 0"), behind("lag > 0"), behind("lag > 0")
	plain.Labels, plain.Annotations = map[string]string{"tier": "0"}, map[string]string{"note": "the rule's"}
	named.Name, named.Notify = "Named", []string{"ops"}
	relabelled.Name, relabelled.Labels = "Relabelled", map[string]string{"team": "dba"}
	inWorld(t, []alert.Rule{plain, named, relabelled}, func(w *world) {
		pay := team("pay", webhook("pay"))
		pay.Labels, pay.RunbookURL = map[string]string{"tier": "1", "site": "eu"}, "https://wiki/pay"
		pay.Annotations = map[string]string{"note": "the team's", "owner": "Ada"}
		w.setTeams(pay, team("dba", webhook("dba")))
		w.fallBehind("pay-1")
		w.expect("warning Named +pay-1")
		w.expectAt("dba", "warning Relabelled +pay-1")
		w.expectAt("pay", "warning Behind +pay-1")
		w.contains(string(w.accepted("pay")[0].body),
			`"team":"pay"`, `"tier":"0"`, `"site":"eu"`, `"note":"the rule's"`, `"owner":"Ada"`, `"runbook_url":"https://wiki/pay"`)
	})
}

func TestAChatMessageShowsTheTeamItsAnnotationsAndItsMention(t *testing.T) {
	critical := behind("lag > 0")
	critical.Severity = notify.Critical
	inWorld(t, []alert.Rule{critical}, func(w *world) {
		pay := team("pay", notify.Receiver{Name: "chat", Slack: &notify.Slack{URL: address("chat"), Mention: notify.Mention{"<!subteam^S01>"}}})
		pay.Annotations = map[string]string{"owner": "Ada"}
		w.setTeams(pay)
		w.fallBehind("pay-1")
		w.contains(string(w.accepted("chat")[0].body), "Team: pay", "*owner:* Ada", "!subteam^S01")
	})
}

func TestATeamsRulesReachOnlyWhatItOwns(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		pay, everything := team("pay", webhook("pay")), behind("lag > 0")
		everything.Groups = setting.MustPatterns(".*")
		pay.Rules = []alert.Rule{everything, {Name: "ConsumerStalled", Enabled: new(false)}}
		w.setTeams(pay)
		w.fallBehind("pay-1", "stray")
		w.run(15*time.Minute, w.produce)
		w.expectAt("pay", "warning Behind +pay-1")
		w.expect("warning ConsumerStalled +stray")
	})
}

func TestATeamsRulePerTopicReachesOnlyItsTopics(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		pay := team("pay", webhook("pay"))
		pay.Topics, pay.Rules = setting.MustPatterns("orders"), perTopic("Silent", ".*", "idle > 15m")
		w.setTeams(pay)
		w.Topic("other", 1).Produce(0, 1)
		w.poll(w.produce)
		w.run(20 * time.Minute)
		w.expect()
		w.expectAt("pay", "warning Silent +")
		w.contains(string(w.accepted("pay")[0].body), `"team":"pay"`, `"topic":"orders"`)
	})
}

func TestAGroupThatChangesTeamsEndsForOneAndFiresForTheOther(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		w.fallBehind("pay-1")
		w.setTeams(team("pay", webhook("pay")))
		w.run(5 * time.Minute)
		w.expect("warning Behind +pay-1", "warning Behind -pay-1")
		w.contains(w.last().Annotations["summary"], "belongs to another team")
		w.expectAt("pay", "warning Behind +pay-1")
	})
}

func TestABrokenTeamFileIsToldOnceAndResolved(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		broken, other := team("pay"), team("shop", webhook("shop"))
		broken.File, broken.Fault = "pay.yaml", "pay.yaml: receiver: unknown key"
		w.setTeams(broken, other)
		w.fallBehind("pay-1")
		w.crash()
		w.reload()
		w.run(time.Minute)
		w.expect("warning TeamFileBroken +", "warning Behind +pay-1")
		w.contains(string(w.accepted("ops")[0].body), "team file", "receiver: unknown key", "go to the top-level receivers")

		w.setTeams(team("pay", webhook("pay")), other)
		w.run(5 * time.Minute)
		w.expect("warning TeamFileBroken +", "warning Behind +pay-1", "warning TeamFileBroken -")
		w.expectAt("pay", "warning Behind +pay-1")
		w.expectAt("shop")
	})
}

func TestATeamsFailingReceiverIsToldToItAndTheTopLevel(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		w.config.Heartbeat = &notify.HeartbeatOptions{URL: address("heartbeat")}
		w.setTeams(team("pay", webhook("dead"), webhook("pay")), team("shop", webhook("shop")))
		w.answer(func(r *http.Request) int {
			if r.URL.Host == "dead" {
				return http.StatusBadGateway
			}
			return http.StatusOK
		})
		w.fallBehind("pay-1")
		w.run(6 * time.Minute)
		w.expect("warning ReceiverFailing +")
		w.expectAt("pay", "warning Behind +pay-1", "warning ReceiverFailing +")
		w.expectAt("shop")
		if beats := w.accepted("heartbeat"); time.Since(beats[len(beats)-1].at) > time.Minute {
			t.Error("a team's receiver stopped the heartbeat")
		}
	})
}

func TestAnOutageSummaryKeepsTeamsApart(t *testing.T) {
	off := alert.Rule{Name: "ReceiverFailing", Enabled: new(false)}
	inWorld(t, []alert.Rule{behind("lag > 0"), off}, func(w *world) {
		w.setTeams(team("pay"), team("shop"))
		w.answer(func(*http.Request) int { return http.StatusServiceUnavailable })
		w.fallBehind("pay-1", "shop-1")
		w.run(10*time.Minute, func() {
			w.Group("pay-1").CatchUp(w.orders)
			w.Group("shop-1").CatchUp(w.orders)
		})
		w.answer(nil)
		w.run(10 * time.Minute)
		w.expect("info MissedAlerts -", "info MissedAlerts -")
		for _, p := range w.accepted("ops") {
			summary := w.alertsIn(p)[0]
			w.contains(summary.Annotations["summary"], "1 alert began")
			w.contains(summary.Annotations["description"], summary.Labels["team"]+"-1")
		}
	})
}

func TestATeamCanBeSilenced(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		w.setTeams(team("pay"), team("shop"))
		silence := func(name string) error {
			_, err := w.AddSilence(route.Silence{Matchers: []route.Matcher{{Name: "team", Value: name}}, EndsAt: time.Now().Add(time.Hour)})
			return err
		}
		must(t, silence("pay"))
		w.fallBehind("pay-1", "shop-1")
		w.expect("warning Behind +shop-1")
	})
}

func TestTheLogNamesOverlapsAndAShortMaxDelay(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		pay, wide := team("pay"), team("wide")
		pay.MaxDelay, wide.Groups = 10*time.Second, setting.MustPatterns(".*-1")
		w.Group("pay-1").Join(w.orders).CatchUp(w.orders)
		w.SetTeams(pay.Team.Team)
		w.setTeams(pay, wide)
		w.run(time.Minute)
		w.contains(w.logs.String(), "the teams pay and wide both match the groups pay-1", "max_delay is 10s", "allowed 30s")
	})
}

// mutedUntil returns a team that is muted from midnight UTC, which is when a world begins.
func mutedUntil(end string) route.Team {
	pay := team("pay", webhook("pay"))
	pay.Mute = []route.Mute{{Times: []route.Times{{Start: "00:00", End: end}}}}
	return pay
}

func TestWhatStillFiresWhenAMuteEndsIsSentThen(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0"), {Name: "ConsumerStalled", Enabled: new(false)}}, func(w *world) {
		end := time.Now().Add(time.Hour)
		w.setTeams(mutedUntil("01:00"))
		w.fallBehind("pay-1", "pay-2", "stray")
		w.Group("pay-2").CatchUp(w.orders)
		w.run(time.Minute)
		if all := w.Alerts(); !all[0].Muted || all[1].Muted {
			t.Errorf("the alerts are %+v", all)
		}
		w.wait(2 * time.Hour)
		w.expect("warning Behind +stray")
		w.expectAt("pay", "warning Behind +pay-1")
		if at := w.accepted("pay")[0].at; !at.Equal(end) {
			t.Errorf("it was sent at %s", at)
		}
	})
}

func TestALossDuringAMuteIsSentWhenItEnds(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.setTeams(mutedUntil("02:00"))
		group := w.healthy("pay-1")
		w.poll(w.produce)
		w.run(3*time.Minute, func() { w.orders.DeleteBefore(0, 50) })
		group.CatchUp(w.orders)
		w.run(time.Hour)
		w.expectAlerts()
		w.crash()
		w.run(30 * time.Minute)
		w.expectAt("pay")
		w.run(time.Hour)
		w.expectAt("pay", "critical DataLost +pay-1", "critical DataLost -pay-1")
	})
}

func TestWhatClearedDuringAMuteIsNotSentAfterARestart(t *testing.T) {
	inWorld(t, []alert.Rule{{Name: "Behind", When: []string{"lag > 0"}}}, func(w *world) {
		w.setTeams(mutedUntil("00:05"))
		w.fallBehind("pay-1")
		w.run(time.Minute)
		w.Group("pay-1").CatchUp(w.orders)
		w.run(time.Minute)
		w.crash()
		w.run(20 * time.Minute)
		if heard := w.heard("pay"); len(heard) > 0 {
			t.Errorf("the team heard %v", heard)
		}
	})
}
