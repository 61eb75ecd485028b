// Package alert turns health.Reports into the transitions of alerts. It holds no
// store and reads no clock, and leaves who hears of them to package route.
//
// A group on a topic has at most one open incident, whose stages are the built-in
// alerts: they fire one by one, and resolve together. Any other alert follows its
// own condition.
package alert

import (
	"strings"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// State is where an alert is in its life.
type State string

// The states.
const (
	Pending  State = "pending" // the condition holds, but not yet for long enough
	Firing   State = "firing"
	Resolved State = "resolved" // or it ended while it was pending
)

// Alert is one rule holding for a group on a topic, a topic or a cluster. Its JSON is
// part of the state file's format.
type Alert struct {
	Sequence uint64 `json:"sequence"`
	notify.Identity
	notify.Details
	// IncidentID is set once it fires, and is the same for the stages of one incident.
	IncidentID string `json:"incident_id,omitempty"`

	Advice string   `json:"advice,omitempty"`
	When   string   `json:"when,omitempty"`   // the rule's, so that a reload can tell if it changed
	Notify []string `json:"notify,omitempty"` // the rule's

	// As of when it fired.
	Committed  int64        `json:"committed,omitzero"` // the sum of the commits
	TopicID    logs.TopicID `json:"topic_id,omitzero"`
	LostBefore int64        `json:"lost_before,omitzero"` // in earlier incidents

	Since      time.Time `json:"since"` // for a stage, when the data began to wait
	FiredAt    time.Time `json:"fired_at,omitzero"`
	RenewedAt  time.Time `json:"renewed_at,omitzero"` // when a further loss began, which is notified again
	ClearedAt  time.Time `json:"cleared_at,omitzero"` // the recovery, while keep_firing_for runs
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	// Watched is the time that counts towards for, or once it fires, towards keep_firing_for.
	Watched time.Duration `json:"watched,omitzero"`
	// Clock is the cluster's Checkpoint.Clock as of Watched while that is growing, and otherwise zero.
	// A restart adds the difference, so the alert need not be saved at every poll.
	Clock time.Duration `json:"clock,omitzero"`
	// Deadline is when a forecast must go out, whatever else it would wait for.
	Deadline time.Time `json:"deadline,omitzero"`
	// LongestWait is the most that data has waited since it fired, for a rule whose wait may be meant.
	// Its growth causes no save of its own. It is saved with the next change, such as the end of the stall.
	LongestWait time.Duration `json:"longest_wait,omitzero"`

	Lapsed  bool `json:"lapsed,omitzero"`  // its own condition was false when last known
	Quiet   bool `json:"quiet,omitzero"`   // it needs no reminders at present
	Dormant bool `json:"dormant,omitzero"` // its group is
	// Displaced marks a TeamFileBroken whose file is valid, but loses all its groups to other teams.
	Displaced bool `json:"displaced,omitzero"`

	Outcome   string `json:"outcome,omitempty"` // why it ended
	Recovered bool   `json:"recovered,omitzero"`

	changed bool  // in the step under way
	truth   truth // of the last report
	rule    *rule
}

// Transition is all that one step changed in an alert. One that stays in its state only needs saving.
type Transition struct {
	*Alert
	From State // empty for a new alert
}

// State returns where the alert is in its life.
func (a *Alert) State() State {
	switch {
	case !a.ResolvedAt.IsZero():
		return Resolved
	case !a.FiredAt.IsZero():
		return Firing
	}
	return Pending
}

// Subject is what the alert is about, within its cluster. The zero value is the cluster itself.
func (a *Alert) Subject() health.Subject {
	return health.Subject{Group: a.Group, Topic: a.Topic, PerTopic: a.PerTopic}
}

// IsLoss reports whether it tells of something that happened, and so must be sent before it can resolve.
func (a *Alert) IsLoss() bool { return a.Name == dataLost && a.When == "" }

// ShouldNotify reports whether a firing alert is worth announcing. A stage that the incident has left is not.
func (a *Alert) ShouldNotify() bool { return !a.Lapsed || !a.rule.stage || a.IsLoss() }

// Covers reports whether whoever has heard of a needs no word of another alert on
// the same subject. Both must be built in, and a warning never covers a critical.
func (a *Alert) Covers(other *Alert) bool {
	if other.Rank() == 0 || a.Severity < other.Severity {
		return false
	}
	// Only a stage's text follows the incident, so only it can speak for another name of its rank.
	return a.Rank() > other.Rank() || a.Rank() == other.Rank() && (a.rule.stage || a.Name == other.Name)
}

// Rank is higher for a more severe built-in rule, and 0 for any other.
func (a *Alert) Rank() int {
	if a.rule == nil {
		return 0
	}
	return a.rule.rank
}

// RunbookEntry is the anchor of a built-in alert's entry in lagwatch's own runbook: that of its cause, if it has one.
func (a *Alert) RunbookEntry() string {
	switch {
	case a.rule == nil || !a.rule.builtin:
		return ""
	case a.Cause != "" && a.Cause != health.UnknownCause.String():
		return a.Cause
	}
	return strings.ToLower(a.Name)
}

// RunbookURL is that of its rule.
func (a *Alert) RunbookURL() string {
	if a.rule == nil {
		return ""
	}
	return a.rule.source.RunbookURL
}

// Annotations are those of its rule and its team.
func (a *Alert) Annotations() map[string]string {
	if a.rule == nil {
		return nil
	}
	return a.rule.source.Annotations
}
