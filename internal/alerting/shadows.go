package alerting

import (
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
)

// shadowInterval is how often new groups are looked at, since that matches every pattern against every group.
const shadowInterval = 10 * time.Minute

// shadowLog warns once for each configuration of each rule that an earlier one shadows.
type shadowLog struct {
	rules  []alert.Rule
	teams  route.Teams
	due    map[string]time.Time // by cluster
	warned map[string]bool
}

func newShadowLog(rules []alert.Rule, teams route.Teams) shadowLog {
	return shadowLog{rules, teams, map[string]time.Time{}, map[string]bool{}}
}

func (l shadowLog) review(report *health.Report, log zerolog.Logger) {
	l.reviewShard(report, log)
	if len(l.rules) < 2 || !report.Listed || report.Time.Before(l.due[report.Cluster]) {
		return
	}
	l.due[report.Cluster] = report.Time.Add(shadowInterval)
	for _, shadow := range alert.Shadows(l.rules, report.Cluster, alert.Subjects(report)) {
		if key := fmt.Sprint(shadow.Earlier, shadow.Later, report.Cluster); !l.warned[key] {
			l.warned[key] = true
			log.Warn().Str("cluster", report.Cluster).Msg(shadow.String())
		}
	}
}

// reviewShard warns of the rules that cannot fire on a shard.
func (l shadowLog) reviewShard(report *health.Report, log zerolog.Logger) {
	const key = "shard"
	if report.Shard.Count < 2 || l.warned[key] {
		return
	}
	l.warned[key] = true
	rules := slices.Clone(l.rules)
	for i := range l.teams {
		rules = append(rules, l.teams[i].Rules...)
	}
	for i := range rules {
		if rules[i].CountsGroups() {
			log.Warn().Str("alert", rules[i].Name).Msg("this rule never fires, since a shard cannot count a topic's groups")
		}
	}
}
