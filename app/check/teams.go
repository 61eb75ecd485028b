package check

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/config"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// autoCommitInterval is the Java client's default.
const autoCommitInterval = 5 * time.Second

// addTeams reports what is wrong with the teams, as far as the configuration shows.
func (s *Section) addTeams(c *config.Config) {
	for i, pattern := range c.TeamFiles {
		if paths, _ := config.TeamFilesOf(pattern); len(paths) == 0 { // loading has checked the pattern
			s.addf(markWarn, "team_files[%d]: %s matches no file", i, pattern)
		}
	}
	for _, t := range c.Teams {
		if t.Fault != "" {
			s.addf(markFail, "%s", t.Fault)
			continue
		}
		where := "team " + t.Name + ": "
		s.addIdleSwitches(where, t.Rules, c.Alerting.Rules)
		s.addUnheardWarnings(where, receiversOf(t, c.Receivers))
		s.addShortDelay(where, t.MaxDelay, c.Collector.PollInterval)
	}
	for _, place := range c.UncheckedTeamPaths() {
		s.addf(markWarn, "%s: the path needs a variable that is not set, so it was not compared with team_secrets; set it and check again", place)
	}
	if needed, lacking := c.NeededTeamSecrets(); lacking {
		s.footer = "If the teams may read all that they ask for, put this line in the main file, in place of any team_secrets:"
		s.commands = []string{text.Line(needed.String())}
	}
}

// addShortDelay warns of a max_delay that even a prompt consumer would miss. It takes 0 for none.
func (s *Section) addShortDelay(where string, maxDelay, pollInterval time.Duration) {
	polls := 2 * pollInterval
	if maxDelay > 0 && maxDelay < polls+autoCommitInterval {
		s.addf(markWarn, "%smax_delay: %s is too short, since data may always wait for two polls (%s) and the group's next commit; write %s or more, or lower poll_interval",
			where, text.Span(maxDelay), text.Span(polls), text.Span(polls+autoCommitInterval))
	}
}

// receiversOf returns the receivers that a team has or names. It is empty for a team that uses the top-level ones.
func receiversOf(t route.Team, topLevel notify.Receivers) notify.Receivers {
	named := slices.DeleteFunc(slices.Clone(topLevel), func(r notify.Receiver) bool { return !slices.Contains(t.Notify, r.Name) })
	return append(named, t.Receivers...)
}

// Patterns compares the teams, the rules and the delays with what the clusters have. The section is empty if all is well.
func Patterns(c *config.Config, clusters []Section) Section {
	p := patternCheck{Section{title: "Patterns"}, clusters}
	owners := c.Teams.Owners()
	for _, cluster := range clusters {
		for _, overlap := range alert.Overlaps(owners, cluster.name, cluster.groups, cluster.topics) {
			p.addf(markWarn, "on %s, %s", cluster.name, overlap)
		}
	}
	p.tryRules("alerting.", nil, c.Alerting.Rules)
	for _, t := range c.Teams {
		where := "team " + t.Name + ": "
		p.try(where, p.selected(t.Clusters), t.Groups, t.Topics)
		p.tryRules(where, t.Clusters, t.Rules)
	}
	p.tryDelays(delayEntries(c), owners)
	return p.Section
}

type patternCheck struct {
	Section
	clusters []Section
}

// selected returns the clusters that all the selectors accept. It returns none
// if one of them could not be listed, since the names may be there.
func (p *patternCheck) selected(selectors ...setting.Patterns) (clusters []Section) {
	for _, cluster := range p.clusters {
		switch {
		case slices.ContainsFunc(selectors, func(s setting.Patterns) bool { return !s.Select(cluster.name) }):
		case !cluster.listed:
			return nil
		default:
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

func (p *patternCheck) tryRules(where string, within setting.Patterns, rules []alert.Rule) {
	for i, r := range rules {
		p.try(fmt.Sprintf("%srules[%d].", where, i), p.selected(within, r.Clusters), r.Groups, r.Topics)
	}
}

func (p *patternCheck) try(where string, clusters []Section, groups, topics setting.Patterns) {
	warn := func(kind string, patterns setting.Patterns, names func(Section) []string) {
		for _, pattern := range patterns {
			matches := func(cluster Section) bool {
				return slices.ContainsFunc(names(cluster), setting.Patterns{pattern}.Match)
			}
			if len(clusters) > 0 && !slices.ContainsFunc(clusters, matches) {
				p.addf(markWarn, "%s%ss: %s matches no %[2]s; a pattern must match the whole name", where, kind, pattern)
			}
		}
	}
	warn("group", groups, func(s Section) []string { return s.groups })
	warn("topic", topics, func(s Section) []string { return s.topics })
}
