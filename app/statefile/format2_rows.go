package statefile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"lagwatch/internal/store"
)

// In formats 1 and 2 an incident was spread over these tables: a row for each of its
// alerts, a record for the history, and the messages that were queued about it.
const (
	alerts        store.Table = "alerts"
	openIncidents store.Table = "open_incidents"
	queued        store.Table = "outbox"
	messageBodies store.Table = "message_bodies"
	deliveries    store.Table = "deliveries"
)

// oldLabels tell one alert from another.
type oldLabels struct {
	Name     string            `json:"name"`
	Severity string            `json:"severity"`
	Cluster  string            `json:"cluster"`
	Group    string            `json:"group"`
	Topic    string            `json:"topic"`
	PerTopic bool              `json:"per_topic"`
	Labels   map[string]string `json:"labels"`
}

func (l *oldLabels) key() string {
	return fmt.Sprintf("%s %q %q %q", l.subject(), l.Name, l.Severity, l.Labels)
}

func (l *oldLabels) subject() string {
	return fmt.Sprintf("%q %q %q %v", l.Cluster, l.Group, l.Topic, l.PerTopic)
}

// words describe an alert. Format 3 has the same fields.
type words struct {
	Summary       string          `json:"summary,omitempty"`
	Advice        string          `json:"advice,omitempty"`
	At            time.Time       `json:"at,omitzero"`
	Lag           *int64          `json:"lag,omitempty"`
	Age           *int64          `json:"age,omitempty"`
	Headroom      *int64          `json:"headroom,omitempty"`
	Partitions    json.RawMessage `json:"partitions,omitempty"`
	Cause         string          `json:"cause,omitempty"`
	Wait          int64           `json:"wait,omitzero"`
	RetentionNear bool            `json:"retention_near,omitzero"`
	Fine          int             `json:"fine,omitzero"`
	Total         int             `json:"total,omitzero"`
}

// oldAlert is a row of alerts.
type oldAlert struct {
	oldLabels
	words
	IncidentID string   `json:"incident_id"`
	When       string   `json:"when"`
	Notify     []string `json:"notify"`

	Committed  int64           `json:"committed"`
	TopicID    json.RawMessage `json:"topic_id"`
	LostBefore int64           `json:"lost_before"`

	Since      time.Time     `json:"since"`
	FiredAt    time.Time     `json:"fired_at"`
	RenewedAt  time.Time     `json:"renewed_at"`
	ClearedAt  time.Time     `json:"cleared_at"`
	ResolvedAt time.Time     `json:"resolved_at"`
	Deadline   time.Time     `json:"deadline"`
	Watched    time.Duration `json:"watched"`
	Clock      time.Duration `json:"clock"`

	Lapsed    bool   `json:"lapsed"`
	Quiet     bool   `json:"quiet"`
	Dormant   bool   `json:"dormant"`
	Muted     bool   `json:"muted"`
	Outcome   string `json:"outcome"`
	Recovered bool   `json:"recovered"`

	Notices []oldNotice `json:"notices"`
	Parked  []oldNotice `json:"parked"` // of receivers whose team file was broken
}

func (a *oldAlert) hasEnded() bool { return !a.ResolvedAt.IsZero() }

// allNotices has the parked ones first, so that a notice of the receiver as it is now wins.
func (a *oldAlert) allNotices() []oldNotice { return slices.Concat(a.Parked, a.Notices) }

// isStage reports whether it is one of the built-in rules that share an incident.
func (a *oldAlert) isStage() bool {
	stages := []string{
		"DataLost", "RetentionImminent", "OffsetOutOfRange", "RetentionRisk", "OffsetsExpiring",
		"ConsumerStopped", "ConsumerStalled", "TransactionOpen", "ConsumerLagging",
	}
	return a.When == "" && slices.Contains(stages, a.Name)
}

// oldNotice says that a firing was queued for a receiver.
type oldNotice struct {
	Receiver string    `json:"receiver"`
	Owner    *owner    `json:"owner"`
	At       time.Time `json:"at"`
	Message  string    `json:"message"`  // the key of the last message
	Thread   string    `json:"incident"` // the key of the first
	Failure  string    `json:"failure"`  // It is set if the last was given up.
	Owed     bool      `json:"owed"`     // The firing had yet to be queued.
}

// owner is the team of a receiver. Format 3 has the same fields.
type owner struct {
	Team string `json:"team,omitzero"`
	File string `json:"file,omitzero"`
}

// oldQueue is a row of deliveries, for one address of a receiver. Format 1 has none.
type oldQueue struct {
	Receiver     string          `json:"receiver"`
	Replica      int             `json:"replica"`
	Owner        *owner          `json:"owner"`
	Address      string          `json:"address"`
	Position     int             `json:"position"`
	FailingSince time.Time       `json:"failing_since"`
	LastSuccess  time.Time       `json:"last_success"`
	InDoubt      map[uint64]bool `json:"in_doubt"` // by the sequence of an entry
	// Unheard has the threads whose first message was given up.
	Unheard map[string]bool `json:"unheard"`

	entries []*oldEntry     // oldest first
	waiting map[string]bool // the keys of their messages
}

// oldEntry is a row of outbox: a message in one queue.
type oldEntry struct {
	Sequence uint64    `json:"sequence"`
	Replica  int       `json:"replica"`
	Body     string    `json:"body"` // starts the keys of its alerts in message_bodies, unless it holds them itself
	QueuedAt time.Time `json:"queued_at"`
	Message  struct {
		ID       string        `json:"id"`
		CopyOf   string        `json:"copy_of"`
		Receiver string        `json:"receiver"`
		Repeat   bool          `json:"repeat"`
		Missed   int           `json:"missed"`
		Alerts   []queuedAlert `json:"alerts"`
		Closed   []string      `json:"closed"` // the threads whose last alert it resolves
	} `json:"message"`
}

// key is the same for every receiver's copy of a message, and names the thread that the message begins.
func (e *oldEntry) key() string { return cmp.Or(e.Message.CopyOf, e.Message.ID) }

// queuedAlert is an alert as a queued message told it.
type queuedAlert struct {
	oldLabels
	words
	StartsAt   time.Time `json:"starts_at"`
	EndsAt     time.Time `json:"ends_at"`
	Recovered  bool      `json:"recovered"`
	Thread     string    `json:"incident"`
	IncidentID string    `json:"incident_id"`
}

// oldRecord is a row of open_incidents, or of the history. Its fields stay as text until one is needed, since
// the curves and timelines of a mass incident would take most of a conversion's memory as objects.
type oldRecord map[string]json.RawMessage

// recordField returns the zero value for a field that is missing, or of another type.
func recordField[T any](record oldRecord, key string) (value T) {
	_ = json.Unmarshal(record[key], &value)
	return value
}

// loadAll returns the rows of a table that decode, in the order of their keys.
func loadAll[T any](old store.View, table store.Table) (all []*T, err error) {
	err = old.Each(table, func(row store.Row) {
		if value := new(T); row.Decode(value) {
			all = append(all, value)
		}
	})
	slices.Reverse(all)
	return all, err
}

// loadBodies returns the alerts of the queued messages, by the start of their rows' keys.
func loadBodies(old store.View) (map[string][]queuedAlert, error) {
	const bodyKeyLength = 26 // The number of the row's first alert follows it.
	parts := map[string][][]queuedAlert{}
	err := old.Each(messageBodies, func(row store.Row) {
		var part []queuedAlert
		if key := row.Key[:min(bodyKeyLength, len(row.Key))]; row.Decode(&part) {
			parts[key] = append(parts[key], part)
		}
	})
	bodies := map[string][]queuedAlert{}
	for key, lastFirst := range parts {
		slices.Reverse(lastFirst)
		bodies[key] = slices.Concat(lastFirst...)
	}
	return bodies, err
}

// loadQueues returns every queue with its entries, and every entry with its alerts.
func loadQueues(old store.View) ([]*oldQueue, error) {
	bodies, err := loadBodies(old)
	if err != nil {
		return nil, err
	}
	queues, err := loadAll[oldQueue](old, deliveries)
	if err != nil {
		return nil, err
	}
	byKey := map[string]*oldQueue{}
	for _, q := range queues {
		q.waiting, byKey[q.key()] = map[string]bool{}, q
	}
	entries, err := loadAll[oldEntry](old, queued)
	for _, e := range entries {
		if e.Body != "" {
			e.Message.Alerts = bodies[e.Body]
		}
		q := &oldQueue{Receiver: e.Message.Receiver, Replica: e.Replica, waiting: map[string]bool{}}
		if listed := byKey[q.key()]; listed != nil {
			q = listed
		} else {
			queues, byKey[q.key()] = append(queues, q), q
		}
		q.entries, q.waiting[e.key()] = append(q.entries, e), true
	}
	return queues, err
}
