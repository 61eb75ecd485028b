package alert

import (
	"cmp"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert/notify"
	"lagwatch/internal/text"
)

// maxLogged bounds the log lines of one evaluation.
const maxLogged = 20

// State is where an alert is in its life.
type State string

// The states.
const (
	Pending  State = "pending" // the condition holds, but not yet for long enough
	Firing   State = "firing"
	Resolved State = "resolved" // it is no longer listed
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
	// Clearing says that the condition no longer holds: the alert waits for
	// keep_firing_for, or for a worse condition to clear too.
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

// Receivers says how delivery is going, in the configuration's order.
func (e *Engine) Receivers() []notify.Status { return e.outbox.Statuses() }

func (e *Engine) view(a *instance) Alert {
	view := Alert{
		Name: a.Name, Severity: a.Severity, Cluster: a.Cluster, Group: a.Group, Topic: a.Topic, Labels: a.Labels,
		State: a.state(), Since: a.Since, FiredAt: a.FiredAt, Summary: a.Summary,
	}
	if a.rule == nil {
		return view
	}
	view.Clearing, view.RunbookURL, view.SilencedBy = a.lapsed(), a.rule.source.RunbookURL, e.silencing(a)
	if t, holds := e.holding(a); holds {
		view.Summary = a.summary(t)
	}
	if graver := e.holdingBack(a, e.clusters[a.Cluster].alerts[a.subject()], nil); graver != nil {
		view.HeldBackBy = graver.Name
	}
	for _, told := range a.Notices {
		delivery := cmp.Or(told.Failure, notify.Sent)
		if e.outbox.Waiting(told.Message) {
			delivery = notify.Queued
		}
		view.Notified = append(view.Notified, Notice{told.Receiver, told.At, delivery})
	}
	return view
}

// logChanges logs the alerts that fired or resolved.
func (e *Engine) logChanges() {
	for _, a := range e.changed[:min(maxLogged, len(e.changed))] {
		e.logChange(e.view(a))
	}
	if more := len(e.changed) - maxLogged; more > 0 {
		e.log.Info().Int("count", more).Msg("more alerts fired or resolved; /api/v1/alerts lists those that fire")
	}
	e.changed = nil
}

func (e *Engine) logChange(a Alert) {
	level := zerolog.InfoLevel
	if a.State == Firing && a.Severity > notify.Info && a.HeldBackBy == "" {
		level = zerolog.WarnLevel
	}
	fields := map[string]any{"alert": a.Name, "severity": a.Severity.String(), "cluster": a.Cluster, "summary": text.Line(a.Summary)}
	if a.Topic != "" {
		fields["group"], fields["topic"] = text.Line(a.Group), text.Line(a.Topic)
	}
	e.log.WithLevel(level).Fields(fields).Msgf("alert %s", a.State)
}
