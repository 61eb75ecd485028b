package replay

import (
	"slices"

	"lagwatch/app/config"
	"lagwatch/app/view"
	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/recording"
)

// Selection is the part of a recording that is asked about. The zero value is all of it.
type Selection struct {
	Cluster string
	Team    string   // view.NoTeam for what nobody owns
	Groups  []string // exact names
}

// Filter lets through what is selected and what its verdicts depend on, less what the configuration does not watch.
func (s Selection) Filter(cfg *config.Config) (filter recording.Filter) {
	watched, teams := map[string]collector.Cluster{}, cfg.Owners()
	for _, c := range cfg.Clusters {
		watched[c.Name] = c
	}
	if s.Cluster != "" {
		filter.Cluster = func(name string) bool { return name == s.Cluster }
	}
	filter.Topic = func(cluster, topic string) bool { return watched[cluster].Topics.Allows(topic) }
	filter.Group = func(cluster, group string) bool {
		// A group that a deploy has left behind is known by its successor.
		isNeeded := func(name string) bool { return name == group || health.AreSiblings(name, group) }
		isNamed := len(s.Groups) == 0 || slices.ContainsFunc(s.Groups, isNeeded)
		return isNamed && watched[cluster].Groups.Allows(group) && (s.Team == "" || view.OwnedBy(s.Team, teams.OfGroup(cluster, group).Name))
	}
	switch {
	case len(s.Groups) > 0:
		filter.UnreadTopic = func(string, string) bool { return false }
	case s.Team != "":
		filter.UnreadTopic = func(cluster, topic string) bool { return view.OwnedBy(s.Team, teams.OfTopic(cluster, topic).Name) }
	}
	return filter
}

func (s Selection) shows(m *Message) bool {
	isNamed := len(s.Groups) == 0 || m.aboutGroup && slices.Contains(s.Groups, m.Group)
	return isNamed && view.OwnedBy(s.Team, m.Team)
}
