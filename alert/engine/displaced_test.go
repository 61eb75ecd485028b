package engine

import (
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/internal/setting"
)

// teamInFile has a file and a receiver of its name, and owns what the patterns match.
func teamInFile(name string, groups ...string) route.Team {
	t := team(name, webhook(name))
	t.File, t.Groups = name+".yaml", setting.MustPatterns(groups...)
	return t
}

func TestATeamWhoseGroupsAllGoToAnotherIsToldWithTheTopLevel(t *testing.T) {
	for _, when := range []string{"at a reload", "at start-up"} {
		t.Run(when, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				pay, shop, aaa := teamInFile("pay", "pay-.*"), teamInFile("shop", "shop-.*"), teamInFile("aaa", ".*")
				aaa.Rules = []alert.Rule{{Name: "DataLost", Enabled: new(false)}}
				w.setTeams(pay, shop)
				w.healthy("pay-1")
				w.healthy("pay-2")
				w.run(time.Minute)
				if when == "at a reload" {
					w.setTeams(aaa, pay, shop)
				} else {
					w.config.Teams = route.Teams{aaa, pay, shop}
					w.crash()
				}
				w.run(30 * time.Second)
				w.expect("warning TeamFileBroken +")
				w.expectAt("pay", "warning TeamFileBroken +")
				w.contains(string(w.accepted("pay")[0].body), "pay.yaml matches (pay-1, pay-2) belongs to a team that comes before it: aaa", "Narrow the groups")

				// A restart neither ends it nor tells it again.
				w.crash()
				w.run(10 * time.Minute)
				w.expectAt("pay", "warning TeamFileBroken +")

				w.setTeams(teamInFile("aaa", "aaa-.*"), pay, shop)
				w.run(10 * time.Minute)
				w.expectAt("pay", "warning TeamFileBroken +", "warning TeamFileBroken -")
				w.contains(w.last().Annotations["summary"], "no longer take all of its groups")
				w.expectAt("shop") // it has no live group
				w.expectAt("aaa")
			})
		})
	}
}

func TestATeamThatKeepsAGroupOrCatchesAllIsNotDisplaced(t *testing.T) {
	for name, teams := range map[string]route.Teams{
		"a catch-all that sorts last":  {teamInFile("pay", "pay-.*"), teamInFile("zzz", ".*")},
		"a catch-all after wide teams": {teamInFile("pay", "a.*", ".*-.*", "[a-z]+"), teamInFile("zzz", ".*")},
		"a partial overlap":            {teamInFile("first", "pay-1"), teamInFile("pay", "pay-.*")},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				w.healthy("pay-1")
				w.healthy("pay-2")
				w.setTeams(teams...)
				w.run(10 * time.Minute)
				w.expect()
			})
		})
	}
}

func TestDisplacementFollowsTheLiveGroups(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.setTeams(teamInFile("aaa", "pay-1", "other"), teamInFile("pay", "pay-.*"))
		w.run(5 * time.Minute)
		w.expect()
		w.healthy("pay-1")
		w.run(2 * time.Minute)
		w.expectAt("pay", "warning TeamFileBroken +")
		w.healthy("pay-2")
		w.run(10 * time.Minute)
		w.expectAt("pay", "warning TeamFileBroken +", "warning TeamFileBroken -")
	})
}

func TestATeamIsNotDisplacedBeforeEveryClusterHasBeenPolled(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.config.Clusters = append(w.config.Clusters, "slow")
		w.healthy("pay-1")
		w.setTeams(teamInFile("aaa", ".*"), teamInFile("pay", "pay-.*"))
		w.run(time.Minute)
		w.expect()
	})
}
