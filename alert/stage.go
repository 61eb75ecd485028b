package alert

import (
	"maps"
	"strings"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Stage is one rule holding in an incident. To a receiver it is an alert, with a label set of its own.
// Its JSON is part of the state file's format.
type Stage struct {
	Name     string            `json:"name"`
	Severity notify.Severity   `json:"severity"`
	Labels   map[string]string `json:"labels,omitempty"` // beside those of its name, severity and subject
	// Kind tells apart two of lagwatch's own troubles that have the same labels.
	Kind string `json:"kind,omitempty"`

	// When and Notify are the rule's, so that a reload can tell if they have changed.
	When   string   `json:"when,omitempty"`
	Notify []string `json:"notify,omitempty"`

	// Since is when its condition was first seen to hold, and For counts from then towards the rule's for.
	Since time.Time `json:"since"`
	For   Stopwatch `json:"for,omitzero"`

	FiredAt time.Time `json:"fired_at,omitzero"`
	// Deadline is when a forecast must go out, whatever else it would wait for.
	Deadline time.Time `json:"deadline,omitzero"`
	// LapsedAt is when its own condition stopped holding. It fires on until the incident ends.
	LapsedAt time.Time `json:"lapsed_at,omitzero"`
	// Renewals counts the further losses since it fired, and RenewedAt is when the last was seen. Each is sent.
	Renewals  int       `json:"renewals,omitzero"`
	RenewedAt time.Time `json:"renewed_at,omitzero"`
	End       *End      `json:"end,omitempty"`

	Baseline Baseline `json:"baseline,omitzero"`
	// Words stand in when the last report cannot describe it.
	Words notify.Details `json:"words,omitzero"`

	// SilencedBy is the id of a silence that matches it.
	SilencedBy string `json:"silenced_by,omitempty"`
	// Suppressed says that it was silenced or muted when its condition last held.
	Suppressed bool     `json:"suppressed,omitzero"`
	Receipts   Receipts `json:"receipts,omitempty"`

	// Confirmed says that its condition has been seen to hold since lagwatch started.
	Confirmed bool `json:"-"`

	incident *Incident
	rule     *rule // nil if it had ended when lagwatch started
	truth    truth // of the last report
}

// Baseline is how the group stood when a stage fired. The end is compared with it.
type Baseline struct {
	Committed int64        `json:"committed,omitzero"` // the sum of the commits
	HadLag    bool         `json:"had_lag,omitzero"`
	TopicID   logs.TopicID `json:"topic_id,omitzero"`
	Lost      int64        `json:"lost,omitzero"` // records, in earlier incidents
}

// End is how a stage ended. It ends with its incident, unless a reload takes its rule away.
type End struct {
	At time.Time `json:"at"`
	// Cleared is the recovery, which keep_firing_for puts before At.
	Cleared time.Time `json:"cleared"`
	// ClearedAfter is set if the recovery was not watched, and came at some time between this and Cleared.
	ClearedAfter time.Time `json:"cleared_after,omitzero"`
	Outcome      string    `json:"outcome"`
	Recovered    bool      `json:"recovered,omitzero"`
	// Withdrawn says that its rule or its subject went away, so the fault may well have gone on.
	Withdrawn bool `json:"withdrawn,omitzero"`
}

// State is where a stage is in its life.
type State string

// The states.
const (
	Pending  State = "pending"
	Firing   State = "firing"
	Resolved State = "resolved"
)

// State returns where the stage is in its life.
func (s *Stage) State() State {
	switch {
	case s.End != nil:
		return Resolved
	case !s.FiredAt.IsZero():
		return Firing
	}
	return Pending
}

// Incident returns the one that the stage belongs to.
func (s *Stage) Incident() *Incident { return s.incident }

// Identity returns the stage's labels.
func (s *Stage) Identity() notify.Identity {
	i := s.incident
	return notify.Identity{Name: s.Name, Severity: s.Severity, Cluster: i.Cluster, Group: i.Group, Topic: i.Topic, PerTopic: i.PerTopic, Labels: s.Labels}
}

// Team returns the team that the stage belongs to, if any.
func (s *Stage) Team() string { return s.Labels[notify.TeamLabel] }

// SameLabels reports whether a receiver would take two stages of one subject for the same alert.
func (s *Stage) SameLabels(other *Stage) bool {
	return s.Name == other.Name && s.Severity == other.Severity && maps.Equal(s.Labels, other.Labels)
}

// Lapsed reports whether its own condition was false when that was last known.
func (s *Stage) Lapsed() bool { return !s.LapsedAt.IsZero() }

// IsLoss reports whether it tells of something that has happened, and so is sent even after it has ended.
func (s *Stage) IsLoss() bool { return s.Name == dataLost && s.When == "" }

// IsBuiltInStage reports whether it shares its incident with the other built-in stages.
// A rule of the user's does not, even if it has a built-in's name.
func (s *Stage) IsBuiltInStage() bool { return s.When == "" && builtin(s.Name).stage }

// Rank is higher for a more severe built-in rule, and 0 for any other.
func (s *Stage) Rank() int { return builtin(s.Name).rank }

// Covers reports whether whoever has heard of s needs no word of another alert on
// the same subject. Both must be built in, and a warning never covers a critical.
func (s *Stage) Covers(other *Stage) bool {
	switch {
	case other.Rank() == 0, s.Severity < other.Severity:
		return false
	case s.Rank() == other.Rank():
		// Only a stage's text follows the incident, so only it can speak for another name of its rank.
		return s.IsBuiltInStage() || s.Name == other.Name
	}
	return s.Rank() > other.Rank()
}

// Outranks reports whether s covers another alert that does not cover it.
func (s *Stage) Outranks(other *Stage) bool { return s.Covers(other) && !other.Covers(s) }

// RunbookEntry is the anchor in lagwatch's own runbook: that of the cause, if one is known. A rule of the user's has none.
func (s *Stage) RunbookEntry(cause string) string {
	switch {
	case !builtin(s.Name).builtin:
		return ""
	case cause != "" && cause != health.UnknownCause.String():
		return cause
	}
	return strings.ToLower(s.Name)
}

// RunbookURL returns the runbook_url of the stage's rule or team.
func (s *Stage) RunbookURL() string {
	if s.rule == nil {
		return ""
	}
	return s.rule.source.RunbookURL
}

// Annotations are those of its rule and its team.
func (s *Stage) Annotations() map[string]string {
	if s.rule == nil {
		return nil
	}
	return s.rule.source.Annotations
}
