package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

func shopWithTeams(t *testing.T) rig {
	r, c := shop(t)
	c.SetTeams(
		health.Team{Name: "store & <b>", Groups: setting.MustPatterns("checkout", "warehouse"), Topics: setting.MustPatterns("orders")},
		health.Team{Name: "data", Groups: setting.MustPatterns("analytics")},
	)
	r.poll(c)
	return r
}

const ofStore = "team=store+%26+%3Cb%3E"

func TestEveryListTakesATeam(t *testing.T) {
	r := shopWithTeams(t)
	r.await("/api/v1/events?"+ofStore, "warehouse")
	for list, totals := range map[string][3]int{
		"groups": {2, 1, 1}, "groups/topics": {3, 1, 1}, "groups/partitions": {5, 2, 1}, "groups/members": {2, 1, 0},
		"topics": {2, 1, 1}, "topics/partitions": {3, 2, 1}, "events": {1, 0, 1},
	} {
		for i, team := range []string{ofStore, "team=data", "team=-"} {
			r.expect("/api/v1/"+list+"?"+team, http.StatusOK, fmt.Sprintf(`"total":%d,`, totals[i]))
		}
		r.expect("/api/v1/"+list+"?team=date", http.StatusNotFound, "you may mean data")
	}
	r.expect("/api/v1/groups?group=analytics", http.StatusOK, `"team":"data"`)
	r.expect("/api/v1/groups/topics?group=ancient", http.StatusOK, `"team":null`)
	r.await("/api/v1/alerts?team=-", "DataLost") // this engine knows no team
	r.expect("/api/v1/receivers?team=data", http.StatusOK, `"total":0,`)
	r.expect("/api/v1/alerts?team=data", http.StatusOK, `"total":0,`)
}

func TestPagesKeepTheTeamAndListWhatNobodyOwns(t *testing.T) {
	r := shopWithTeams(t)
	r.expect("/", http.StatusOK, `id="unowned" href="./?team=-">No team <b>1</b>`, "store &amp; &lt;b&gt;")
	r.expect("/group?name=analytics", http.StatusOK, `<a href="./?team=data">data</a>`)
	r.expect("/topics?team=data", http.StatusOK, "1 topic", ">orders<") // It owns none, and reads that one.
	r.expect("/alerts?team=data", http.StatusOK, "No alert matches.")
	for team, group := range map[string]string{"data": "analytics", "-": "ancient"} {
		body := r.expect("/?team="+team, http.StatusOK, "1 group", ">"+group+"<", `href="./alerts?team=`+team+`"`, `name="team" value="`+team+`"`)
		if strings.Contains(body, "checkout") {
			t.Errorf("team %s is shown another's group", team)
		}
	}
	plain, _ := shop(t)
	if body := plain.expect("/", http.StatusOK); strings.Contains(body, "No team") {
		t.Error("a site with no teams speaks of them")
	}
}

func BenchmarkTeamFilter(b *testing.B) {
	for _, size := range []int{20, 10_000} {
		r, c := newRig(b, nil, "prod"), newCluster("prod", time.Minute)
		var teams []health.Team
		for i := range size {
			name := fmt.Sprintf("team%d-%d", i/20, i)
			c.Group(name).CatchUp(c.Topic(name, 1))
			if i%20 == 0 {
				owned := setting.MustPatterns(fmt.Sprintf("team%d-.*", i/20))
				teams = append(teams, health.Team{Name: fmt.Sprint("team", i/20), Groups: owned, Topics: owned})
			}
		}
		c.SetTeams(teams...)
		r.poll(c)
		for _, path := range []string{"/", "/api/v1/groups", "/api/v1/topics"} {
			b.Run(fmt.Sprint(size, path), func(b *testing.B) {
				for b.Loop() {
					r.expect(path+"?team=team0", http.StatusOK, "team0-19")
				}
			})
		}
	}
}
