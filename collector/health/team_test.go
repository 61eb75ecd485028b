package health_test

import (
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
)

func TestTheFirstTeamThatMatchesIsTheOwner(t *testing.T) {
	c := lagtest.New()
	orders := c.Topic("orders", 1)
	for _, name := range []string{"pay-eu", "pay-us", "audit"} {
		c.Group(name).CatchUp(orders)
	}
	c.SetTeams(
		health.Team{Name: "elsewhere", Clusters: setting.MustPatterns("staging"), Groups: setting.MustPatterns(".*")},
		health.Team{Name: "producers", Topics: setting.MustPatterns("ord.*")},
		health.Team{Name: "europe", Groups: setting.MustPatterns(".*-eu")},
		health.Team{Name: "payments", Groups: setting.MustPatterns("pay-.*")},
	)
	report := c.Poll()
	for group, want := range map[string]string{"pay-eu": "europe", "pay-us": "payments", "audit": ""} {
		if got := report.Group(group).Team; got != want {
			t.Errorf("%s belongs to %q, want %q", group, got, want)
		}
	}
	if got := report.TeamOfTopic("orders"); got != "producers" {
		t.Errorf("orders belongs to %q", got)
	}
	c.SetTeams()
	if report = c.Poll(); report.Group("pay-eu").Team != "" || report.TeamOfTopic("orders") != "" {
		t.Error("a team outlived the reload that removed it")
	}
}

// ownedGroup returns a function that runs a group for one gap between commits, and says whether it was late.
func ownedGroup(maxDelay time.Duration) func(gap time.Duration) bool {
	c := lagtest.New()
	orders := c.Topic("orders", 3)
	group := c.Group("billing").Join(orders).CatchUp(orders)
	c.SetTeams(health.Team{Name: "payments", Groups: setting.MustPatterns("billing"), MaxDelay: maxDelay})
	c.Poll()
	return func(gap time.Duration) (late bool) {
		for left := gap / c.Options.PollInterval; left > 0; left-- {
			for partition := range orders.Partitions {
				orders.Produce(partition, 100)
			}
			if left == 1 {
				group.CatchUp(orders)
			}
			late = c.Poll().Group("billing").Topics[0].Late > 0 || late
		}
		return late
	}
}

func TestMaxDelayReplacesTheAllowance(t *testing.T) {
	for _, maxDelay := range []time.Duration{2 * time.Minute, time.Hour} {
		if ownedGroup(maxDelay)(maxDelay-30*time.Second) || !ownedGroup(maxDelay)(maxDelay+time.Minute) {
			t.Errorf("the group is not late after just %s", maxDelay)
		}
	}
}

func TestMaxDelayIsNeverLessThanTheGapBetweenCommits(t *testing.T) {
	for _, gap := range []time.Duration{3 * time.Minute, 15 * time.Minute} {
		run := ownedGroup(time.Minute)
		run(gap)
		run(gap)
		for range 100 {
			if run(gap) {
				t.Fatalf("a group that commits every %s is late", gap)
			}
		}
		if !run(gap + 90*time.Second) {
			t.Errorf("a group that commits every %s is not late when it misses a commit", gap)
		}
	}
}

func TestOneOutageDoesNotLengthenMaxDelay(t *testing.T) {
	run := ownedGroup(time.Minute)
	for range 2 {
		for range 4 {
			run(15 * time.Second)
		}
		if !run(3 * time.Minute) {
			t.Error("it is not late")
		}
	}
}
