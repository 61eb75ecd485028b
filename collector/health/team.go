package health

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

// Team is what a team owns, and how long its data may wait.
type Team struct {
	Name     string           `koanf:"name"`
	Clusters setting.Patterns `koanf:"clusters"`  // default: all
	Groups   setting.Patterns `koanf:"groups"`    // default: none
	Topics   setting.Patterns `koanf:"topics"`    // default: none
	MaxDelay time.Duration    `koanf:"max_delay"` // 0 for the usual allowance
	Delays   []Delay          `koanf:"delays"`    // They come before those of the main file.
}

// Delay says how long some groups may let data wait on some topics.
type Delay struct {
	Groups   setting.Patterns `koanf:"groups"` // default: all
	Topics   setting.Patterns `koanf:"topics"` // default: all
	MaxDelay time.Duration    `koanf:"max_delay"`
}

// ValidateDelays reports the first entry that cannot work.
func ValidateDelays(delays []Delay) error {
	for i, d := range delays {
		if d.MaxDelay <= 0 {
			return fmt.Errorf("delays[%d].max_delay: write how long data may wait, such as 4h", i)
		}
	}
	return nil
}

// Teams finds the owner of a group or a topic: the first team that matches it.
// It is never changed. A nil *Teams has no team.
type Teams struct {
	all    []Team
	delays []Delay // those of the main file
}

// NewTeams returns nil for an empty list.
func NewTeams(all []Team) *Teams {
	if len(all) == 0 {
		return nil
	}
	return &Teams{all: all}
}

// WithDelays returns the teams with the delays of the main file.
func (ts *Teams) WithDelays(delays []Delay) *Teams {
	if len(delays) == 0 {
		return ts
	}
	var with Teams
	if ts != nil {
		with = *ts
	}
	with.delays = delays
	return &with
}

// MaxDelay returns that of the first entry under delays that matches, or else that of the group's owner. It is 0 for none.
func (ts *Teams) MaxDelay(owner *Team, group, topic string) time.Duration {
	if ts == nil {
		return 0
	}
	for _, d := range slices.Concat(owner.Delays, ts.delays) {
		if d.Groups.Select(group) && d.Topics.Select(topic) {
			return d.MaxDelay
		}
	}
	return owner.MaxDelay
}

// All returns the teams in the configuration's order.
func (ts *Teams) All() []Team {
	if ts == nil {
		return nil
	}
	return ts.all
}

// MatchingGroup yields the teams that match a group, its owner first.
func (ts *Teams) MatchingGroup(cluster, group string) iter.Seq[*Team] {
	if ts == nil {
		return noTeam
	}
	return ts.matching(cluster, group, func(t *Team) setting.Patterns { return t.Groups })
}

// MatchingTopic yields the teams that match a topic, its owner first.
func (ts *Teams) MatchingTopic(cluster, topic string) iter.Seq[*Team] {
	if ts == nil {
		return noTeam
	}
	return ts.matching(cluster, topic, func(t *Team) setting.Patterns { return t.Topics })
}

func noTeam(func(*Team) bool) {}

func (ts *Teams) matching(cluster, name string, patterns func(*Team) setting.Patterns) iter.Seq[*Team] {
	return func(yield func(*Team) bool) {
		for i := range ts.all {
			if t := &ts.all[i]; patterns(t).Match(name) && t.Clusters.Select(cluster) && !yield(t) {
				return
			}
		}
	}
}

// OfGroup returns a group's owner, which has no name if there is none.
func (ts *Teams) OfGroup(cluster, group string) *Team { return first(ts.MatchingGroup(cluster, group)) }

// OfTopic returns a topic's owner, which has no name if there is none.
func (ts *Teams) OfTopic(cluster, topic string) *Team { return first(ts.MatchingTopic(cluster, topic)) }

var nobody Team

func first(teams iter.Seq[*Team]) *Team {
	for t := range teams {
		return t
	}
	return &nobody
}

// TeamOfTopic names the team that owns a topic, or is empty.
func (r *Report) TeamOfTopic(topic string) string { return r.Teams.OfTopic(r.Cluster, topic).Name }

// SetTeams changes the teams between reports.
func (j *Judge) SetTeams(teams *Teams) {
	j.teams = teams
	for _, g := range j.groups {
		g.team = nil
		for _, c := range g.topics {
			c.maxDelay = logs.Maybe[time.Duration]{}
		}
	}
}
