package replay

import (
	"time"

	"lagwatch/alert/notify"
)

// Message is one alert in one message to one receiver. Its JSON is what the command prints.
type Message struct {
	Time     time.Time       `json:"time"`
	Receiver string          `json:"receiver"`
	Status   Status          `json:"status"`
	Name     string          `json:"alertname"`
	Group    string          `json:"group"`
	Topic    string          `json:"topic"`
	Cause    string          `json:"cause"`
	Cluster  string          `json:"cluster"`
	Team     string          `json:"team"`
	Severity notify.Severity `json:"severity"`
	Summary  string          `json:"summary"`

	aboutGroup bool // A group's name can be empty too.
}

// Status says what a message tells of an alert.
type Status string

// The statuses.
const (
	Firing   Status = "firing"
	Reminder Status = "reminder"
	Resolved Status = "resolved"
	// Missed is for an alert that ended before its message was due. It is only listed, in a summary.
	Missed Status = "missed"
)

func appendRows(rows []Message, m *notify.Message, now time.Time) []Message {
	for i := range m.Alerts {
		a, status := &m.Alerts[i], Firing
		switch {
		case m.Missed > 0:
			status = Missed
		case !a.EndsAt.IsZero():
			status = Resolved
		case m.Repeat:
			status = Reminder
		}
		rows = append(rows, Message{
			Time: now.UTC().Truncate(time.Second), Receiver: m.Receiver, Status: status, Name: a.Name, Group: a.Group, Topic: a.Topic, Cause: a.Cause,
			Cluster: a.Cluster, Team: a.Team(), Severity: a.Severity, Summary: a.Summary, aboutGroup: a.Topic != "" && !a.PerTopic,
		})
	}
	return rows
}
