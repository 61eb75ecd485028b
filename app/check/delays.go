package check

import (
	"fmt"
	"maps"
	"slices"

	"lagwatch/app/config"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// delayEntry is an entry under delays, with its place in the configuration.
type delayEntry struct {
	health.Delay
	team  *health.Team // It is nil for an entry of the main file.
	index int
}

func (e delayEntry) String() string {
	if e.team == nil {
		return fmt.Sprintf("delays[%d]", e.index)
	}
	return fmt.Sprintf("team %s: delays[%d]", e.team.Name, e.index)
}

// reaches reports whether the entry is tried for a group that has this owner.
func (e delayEntry) reaches(group, owner string) bool {
	return (e.team == nil || e.team.Name == owner) && e.Groups.Select(group)
}

// delayEntries returns every entry, in the order in which they are tried.
func delayEntries(c *config.Config) (entries []delayEntry) {
	teams := c.Teams.Owners().All()
	for t := range teams {
		for i, delay := range teams[t].Delays {
			entries = append(entries, delayEntry{delay, &teams[t], i})
		}
	}
	for i, delay := range c.Delays {
		entries = append(entries, delayEntry{delay, nil, i})
	}
	return entries
}

// groupOwners names the team of each group, by cluster and then by group.
type groupOwners map[string]map[string]string

// findOwners matches each group against the teams once, since every entry asks about every group.
func findOwners(teams *health.Teams, clusters []Section) groupOwners {
	owners := groupOwners{}
	for _, cluster := range clusters {
		owners[cluster.name] = map[string]string{futureName: teams.OfGroup(cluster.name, futureName).Name}
		for _, group := range cluster.groups {
			owners[cluster.name][group] = teams.OfGroup(cluster.name, group).Name
		}
	}
	return owners
}

// tryDelays names the entries that set no allowance on any cluster.
func (p *patternCheck) tryDelays(entries []delayEntry, teams *health.Teams) {
	if len(entries) == 0 {
		return
	}
	owners := findOwners(teams, p.clusters)
	for i, entry := range entries {
		var within setting.Patterns
		if entry.team != nil {
			within = entry.team.Clusters
		}
		clusters, warnings := p.selected(within), p.Warnings()
		p.try(entry.String()+".", clusters, entry.Groups, entry.Topics)
		if len(clusters) == 0 {
			continue
		}
		winners, applies := entry.losesTo(entries[:i], clusters, owners)
		switch hasIdlePattern := p.Warnings() > warnings; {
		case applies:
		case len(winners) > 0:
			p.addf(markWarn, "%s never applies, since all that it matches is matched first by %s; put the narrower entry first", entry, text.Few(winners, maxNamed))
		case hasIdlePattern: // That warning has given the reason.
		case entry.team != nil:
			p.addf(markWarn, "%s never applies, since no cluster has both a group of this team and a topic that it matches", entry)
		default:
			p.addf(markWarn, "%s never applies, since no cluster has both a group and a topic that it matches", entry)
		}
	}
}

// losesTo reports whether the entry applies to some group on some topic. If not, it names the earlier entries that do in its place.
// A cluster's listing does not say which group reads which topic, so any group is taken to read any topic.
func (e delayEntry) losesTo(earlier []delayEntry, clusters []Section, owners groupOwners) (winners []string, applies bool) {
	won := map[string]bool{}
	for _, cluster := range clusters {
		topics := matching(e.Topics, cluster.topics)
		tried := map[string]bool{} // Most groups have the same rivals, and a cluster may have thousands of groups and of topics.
		for _, group := range matching(e.Groups, cluster.groups) {
			owner := owners[cluster.name][group]
			if group == futureName && e.team != nil {
				owner = e.team.Name
			}
			if !e.reaches(group, owner) {
				continue
			}
			rivals := slices.DeleteFunc(slices.Clone(earlier), func(rival delayEntry) bool { return !rival.reaches(group, owner) })
			key := fmt.Sprint(rivals)
			if tried[key] {
				continue
			}
			tried[key] = true
			for _, topic := range topics {
				first := slices.IndexFunc(rivals, func(rival delayEntry) bool { return rival.Topics.Select(topic) })
				if first < 0 {
					return nil, true
				}
				won[rivals[first].String()] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(won)), false
}

// futureName stands for a group or topic that does not exist yet. Only a pattern that takes any name matches it.
const futureName = "\x00"

// matching returns the names that an entry's patterns select. One that takes any name is also
// for names that are yet to come, so it is not a mistake while earlier entries take all of today's.
func matching(patterns setting.Patterns, names []string) []string {
	return slices.DeleteFunc(append(slices.Clone(names), futureName), func(name string) bool { return !patterns.Select(name) })
}
