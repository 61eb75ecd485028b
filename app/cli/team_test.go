package cli

import (
	"testing"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
)

func TestADaemonIsAskedForOneTeamsGroups(t *testing.T) {
	c := lagtest.New()
	orders := c.Topic("orders", 1)
	c.Group("pay-eu").CatchUp(orders)
	c.Group("audit").CatchUp(orders)
	c.SetTeams(health.Team{Name: "payments", Groups: setting.MustPatterns("pay-.*")})
	daemon := daemonWith(c.Poll())
	for team, want := range map[string]string{"payments": "pay-eu", "-": "audit"} {
		daemon.Team = team
		clusters, failures := daemon.reread(t.Context(), 0)
		if len(failures) > 0 || len(clusters[0].groups) != 1 || clusters[0].groups[0].Group.Group != want {
			t.Errorf("team %s: got %+v, %v", team, clusters, failures)
		}
	}
	daemon.Team = "payment"
	if _, failures := daemon.read(t.Context(), Console{Err: t.Output()}, false); len(failures) != 1 {
		t.Errorf("a misspelt team gives %v", failures)
	}
}
