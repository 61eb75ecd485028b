package notify

import "time"

// Status is how delivery to one receiver is going. It holds no URL or secret.
type Status struct {
	Name        string   `json:"name"`
	Kind        string   `json:"kind"` // slack, webhook, alertmanager, pagerduty, teams or discord
	MinSeverity Severity `json:"min_severity"`
	Queued      int      `json:"queued"`

	// Since start-up. Failed counts attempts that are tried again, the others count messages.
	Sent    uint64 `json:"sent"`
	Failed  uint64 `json:"failed"`
	Refused uint64 `json:"refused"`
	Dropped uint64 `json:"dropped"`

	LastSuccess time.Time `json:"last_success,omitzero"`
	LastError   string    `json:"last_error,omitempty"` // empty if the last attempt succeeded
}

// Delivery is what became of a message.
type Delivery string

// What can become of a message.
const (
	Queued  Delivery = "queued"
	Sent    Delivery = "sent"
	Refused Delivery = "refused"
	Dropped Delivery = "dropped"
)
