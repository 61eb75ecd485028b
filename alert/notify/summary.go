package notify

import (
	"fmt"

	"lagwatch/internal/text"
)

const (
	// SummaryName is the alertname under which programs get a summary.
	SummaryName = "MissedAlerts"

	// MaxMissed is how many alerts a summary lists. It counts the rest.
	MaxMissed = 100
)

func (m *Message) isSummary() bool { return m.Missed > 0 }

func (m *Message) summaryTitle() string {
	if m.Missed == 1 {
		return "1 alert began and ended before it could be delivered"
	}
	return text.Count(int64(m.Missed)) + " alerts began and ended before they could be delivered"
}

// missedLine is an alert's line in a summary.
func (a *Alert) missedLine() line {
	lasted := text.Span(a.EndsAt.Sub(a.StartsAt))
	if !a.EndedAfter.IsZero() {
		lasted = "at most " + lasted
	}
	what := fmt.Sprintf("%s (%s), from %s for %s: ", a.ruleOnCluster(), a.Severity, Moment(a.StartsAt), lasted)
	return append(line{words(clip(what, maxName))}, a.subject()...)
}

// forPrograms turns a summary into one alert that has already ended, so that
// nothing that follows alerts by their labels opens or closes any. It leaves
// other messages as they are.
func (m *Message) forPrograms() *Message {
	if !m.isSummary() {
		return m
	}
	first := &m.Alerts[0]
	summary := Alert{
		Identity: Identity{Name: SummaryName, Severity: Info, Cluster: first.Cluster},
		Details:  Details{Summary: m.summaryTitle() + "."},
		StartsAt: first.StartsAt, EndsAt: first.EndsAt, description: m.plainText(),
	}
	if m.Team != "" {
		summary.Labels = map[string]string{TeamLabel: m.Team}
	}
	for i := range m.Alerts {
		if m.Alerts[i].StartsAt.Before(summary.StartsAt) {
			summary.StartsAt = m.Alerts[i].StartsAt
		}
		summary.EndsAt = latest(summary.EndsAt, m.Alerts[i].EndsAt)
	}
	return &Message{ID: m.ID, Receiver: m.Receiver, ExternalURL: m.ExternalURL, Alerts: []Alert{summary}}
}
