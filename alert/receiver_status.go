package alert

import (
	"time"

	"lagwatch/alert/notify"
)

// ReceiverStatus is how delivery to one receiver is going. It holds no URL or secret.
type ReceiverStatus struct {
	Name        string          `json:"name"`
	Kind        string          `json:"kind"` // slack, webhook, alertmanager, pagerduty, teams, discord or email
	Team        string          `json:"team,omitempty"`
	MinSeverity notify.Severity `json:"min_severity"`
	// Queued counts the messages that are due, and have not been accepted.
	Queued int `json:"queued"`

	// These count from start-up. Failed counts attempts that are tried again, and the others count messages.
	Sent    uint64 `json:"sent"`
	Failed  uint64 `json:"failed"`
	Refused uint64 `json:"refused"`
	Dropped uint64 `json:"dropped"`

	LastSuccess time.Time `json:"last_success,omitzero"` // It outlives a restart.
	LastError   string    `json:"last_error,omitempty"`  // It is empty if the last attempt succeeded.
	// FailingSince is since when messages have been tried with none getting
	// through, at any of its addresses. It outlives a restart.
	FailingSince time.Time `json:"failing_since,omitzero"`
}
