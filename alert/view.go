package alert

import (
	"time"

	"lagwatch/alert/notify"
)

// State is where an alert is in its life.
type State string

// The states.
const (
	Pending  State = "pending" // the condition holds, but not yet for long enough
	Firing   State = "firing"
	Resolved State = "resolved" // only OnChange sees this one
)

// Alert is one rule holding for a group on a topic, or for a cluster. Its JSON is the API's.
type Alert struct {
	Name     string            `json:"name"`
	Severity notify.Severity   `json:"severity"`
	Cluster  string            `json:"cluster"`
	Group    string            `json:"group,omitempty"`
	Topic    string            `json:"topic,omitempty"`  // empty for an alert about the cluster
	Labels   map[string]string `json:"labels,omitempty"` // beside those above: the rule's own, and shard

	State   State     `json:"state"`
	Since   time.Time `json:"since"` // when the condition began to hold
	FiredAt time.Time `json:"fired_at,omitzero"`
	// Clearing says that the condition no longer holds, and keep_firing_for is running out.
	Clearing bool `json:"clearing"`
	// Summary says what is wrong, or why the alert was resolved.
	Summary    string `json:"summary"`
	RunbookURL string `json:"runbook_url,omitempty"`

	HeldBackBy string   `json:"held_back_by,omitempty"` // the name of a graver alert
	SilencedBy string   `json:"silenced_by,omitempty"`  // the id of a silence
	Notified   []Notice `json:"notified,omitempty"`
}

// Notice is the last message that told one receiver of an alert.
type Notice struct {
	Receiver string          `json:"receiver"`
	At       time.Time       `json:"at"` // when it was queued
	Delivery notify.Delivery `json:"delivery"`
}
