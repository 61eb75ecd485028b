package view

import "lagwatch/collector/health"

// NoTeam is the value of a team filter that selects what nobody owns.
const NoTeam = "-"

// OwnedBy reports whether a team filter, which may be empty, selects what has that owner, or none.
func OwnedBy(filter, owner string) bool {
	return filter == "" || filter == owner || filter == NoTeam && owner == ""
}

// TopicsOf returns a team filter's test of topics. A team has those that it owns, and those that its groups read.
func TopicsOf(filter string, report *health.Report) func(topic string) bool {
	if filter == "" {
		return func(string) bool { return true }
	}
	isRead := map[string]bool{}
	for i := range report.Groups {
		if g := &report.Groups[i]; g.Team == filter {
			for j := range g.Topics {
				isRead[g.Topics[j].Topic] = true
			}
		}
	}
	return func(topic string) bool { return isRead[topic] || OwnedBy(filter, report.TeamOfTopic(topic)) }
}
