package check

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/app/config"
	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// BenchmarkPatterns compares 500 teams or overrides with 10,000 groups.
func BenchmarkPatterns(b *testing.B) {
	cluster := Section{name: "prod", topics: []string{"orders"}, listed: true}
	var teams, teamsWithDelays, overrides config.Config
	for i := range 500 {
		name := fmt.Sprint("team", i)
		for j := range 20 {
			cluster.groups = append(cluster.groups, fmt.Sprint(name, "-", j))
		}
		owner := health.Team{Name: name, Groups: setting.MustPatterns(name + "-.*")}
		teams.Teams = append(teams.Teams, route.Team{Team: alert.Team{Team: owner}})
		owner.Delays = []health.Delay{{Topics: setting.MustPatterns("orders"), MaxDelay: time.Hour}}
		teamsWithDelays.Teams = append(teamsWithDelays.Teams, route.Team{Team: alert.Team{Team: owner}})
		overrides.Alerting.Rules = append(overrides.Alerting.Rules, alert.Rule{Name: "ConsumerStalled", Groups: owner.Groups})
	}
	for name, c := range map[string]*config.Config{"teams": &teams, "teams_with_delays": &teamsWithDelays, "overrides": &overrides} {
		c.Clusters = []collector.Cluster{{Name: cluster.name}}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				clusters := []Section{cluster}
				Overrides(c, clusters)
				if s := Patterns(c, clusters); s.Warnings()+clusters[0].Warnings() > 0 {
					b.Fatal(s, clusters[0])
				}
			}
		})
	}
}
