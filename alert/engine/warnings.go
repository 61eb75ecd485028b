package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// warningInterval is how often new groups are looked at, since that matches every pattern against every group.
const warningInterval = 10 * time.Minute

// warnings logs, once each, the faults of a configuration that only the live groups show.
type warnings struct {
	config Config
	owners *health.Teams
	log    zerolog.Logger
	due    map[string]time.Time // by cluster
	logged map[string]bool
}

// newWarnings logs the faults that need no report.
func newWarnings(config Config, log zerolog.Logger) *warnings {
	// No error, since one set of rules may serve deployments with different clusters.
	for _, r := range config.Rules {
		if len(r.Clusters) > 0 && !slices.ContainsFunc(config.Clusters, r.Clusters.Match) {
			log.Warn().Str("rule", r.Name).Strs("clusters", config.Clusters).Msg("this rule matches none of the clusters, so it cannot fire")
		}
	}
	for _, t := range config.Teams {
		if t.Fault != "" {
			log.Error().Str("error", text.Line(t.Fault)).Msg("a team file is broken. " + t.Consequence())
		}
	}
	return &warnings{config, config.Teams.Owners(), log, map[string]time.Time{}, map[string]bool{}}
}

func (w *warnings) check(report *health.Report) {
	if report.Shard.Count > 1 && w.isNew("shard") {
		w.checkShard()
	}
	if !report.Listed || report.Time.Before(w.due[report.Cluster]) {
		return
	}
	w.due[report.Cluster] = report.Time.Add(warningInterval)
	if len(w.config.Rules) > 1 {
		w.checkRules(report)
	}
	if w.owners != nil {
		w.checkTeams(report)
	}
}

// checkShard warns of the rules that cannot fire on a shard.
func (w *warnings) checkShard() {
	rules := slices.Clone(w.config.Rules)
	for i := range w.config.Teams {
		rules = append(rules, w.config.Teams[i].Rules...)
	}
	for i := range rules {
		if rules[i].CountsGroups() {
			w.log.Warn().Str("alert", rules[i].Name).Msg("this rule never fires, since a shard cannot count a topic's groups")
		}
	}
}

func (w *warnings) checkRules(report *health.Report) {
	for _, shadow := range alert.Shadows(w.config.Rules, report.Cluster, alert.Subjects(report)) {
		if w.isNew("shadow", report.Cluster, shadow.Earlier, shadow.Later) {
			w.log.Warn().Str("cluster", report.Cluster).Msg(shadow.String())
		}
	}
}

func (w *warnings) checkTeams(report *health.Report) {
	var groups, topics []string
	for i := range report.Groups {
		groups = append(groups, report.Groups[i].Name)
		w.checkMaxDelay(report.Cluster, &report.Groups[i])
	}
	for i := range report.Topics {
		topics = append(topics, report.Topics[i].Name)
	}
	for _, o := range alert.Overlaps(w.owners, report.Cluster, groups, topics) {
		if w.isNew("overlap", report.Cluster, o.Kind, o.Owner, o.Later) {
			w.log.Warn().Str("cluster", report.Cluster).Msg(o.String())
		}
	}
}

func (w *warnings) checkMaxDelay(cluster string, group *health.Group) {
	for i := range group.Topics {
		c := &group.Topics[i]
		if c.AllowanceSource == health.FromCommits && w.isNew("max_delay", cluster, group.Team) {
			w.log.Warn().Str("cluster", cluster).Str("team", group.Team).Str("group", text.Line(group.Name)).
				Msgf("max_delay is %s, less than this group's gap between commits plus two polls, so it is allowed %s", text.Span(c.MaxDelay), text.Span(c.Allowance))
		}
	}
}

func (w *warnings) isNew(about ...any) bool {
	key := fmt.Sprintf("%#v", about)
	logged := w.logged[key]
	w.logged[key] = true
	return !logged
}
