package engine

import (
	"net/http"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/route"
)

// chatTeam has a file, and a receiver named chat at a host with the team's name.
func chatTeam(name string) route.Team {
	chat := webhook("chat")
	chat.Webhook.URL = address(name)
	t := team(name, chat)
	t.File = name + ".yaml"
	return t
}

// besideEachBrokenFile runs a test with each set of teams that a broken pay.yaml can leave.
func besideEachBrokenFile(t *testing.T, rules []alert.Rule, test func(*world, route.Teams)) {
	broken, nameless, duplicate := team("pay"), route.Team{}, chatTeam("bill")
	broken.File, broken.Fault = "pay.yaml", "no secret"
	nameless.File, nameless.Fault = "pay.yaml", "not YAML"
	duplicate.Team.Team = broken.Team.Team
	for name, teams := range map[string]route.Teams{
		"alone": {broken}, "nameless": {nameless}, "receiver name taken": {chatTeam("bill"), broken}, "both names taken": {duplicate, nameless},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, rules, func(w *world) { test(w, teams) })
		})
	}
}

func (w *world) restartWith(teams route.Teams) {
	w.config.Teams = teams
	w.crash()
	w.answer(nil)
	w.run(time.Minute)
}

func unavailable(*http.Request) int { return http.StatusServiceUnavailable }

func TestAnOwedMessageWaitsForItsTeamsFileToBeMended(t *testing.T) {
	besideEachBrokenFile(t, nil, func(w *world, teams route.Teams) {
		w.setTeams(chatTeam("pay"))
		w.answer(unavailable)
		group := w.healthy("pay-1")
		w.poll(w.produce)
		w.run(3*time.Minute, func() { w.orders.DeleteBefore(0, 50) })
		group.CatchUp(w.orders)
		w.run(time.Hour)
		w.restartWith(teams)
		w.restartWith(teams)
		w.expectAt("pay")
		w.setTeams(chatTeam("pay"))
		w.run(time.Minute)
		w.expectAt("pay", "critical DataLost +pay-1", "critical DataLost -pay-1")
	})
}

func TestAResolveWaitsForItsTeamsFileToBeMended(t *testing.T) {
	besideEachBrokenFile(t, []alert.Rule{behind("lag > 0")}, func(w *world, teams route.Teams) {
		w.setTeams(chatTeam("pay"))
		w.fallBehind("pay-1")
		w.restartWith(teams)
		w.Group("pay-1").CatchUp(w.orders)
		w.run(20 * time.Minute)
		w.restartWith(teams)
		w.expectAt("pay", "warning Behind +pay-1")
		w.setTeams(chatTeam("pay"))
		w.run(10 * time.Minute)
		w.expectAt("pay", "warning Behind +pay-1", "warning Behind -pay-1")
	})
}

func TestARemovedTeamsMessagesDoNotPassToAReceiverOfTheSameName(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		w.setTeams(chatTeam("pay"))
		w.answer(unavailable)
		w.fallBehind("pay-1")
		w.restartWith(route.Teams{chatTeam("bill")})
		w.Group("pay-1").CatchUp(w.orders)
		w.run(20 * time.Minute)
		w.expectAt("bill")
		if left := rows[any](w, liveIncidents); len(left) > 0 {
			w.t.Errorf("the message was not dropped: %v", left)
		}
	})
}
