package engine

import (
	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/internal/text"
)

// maxLogged bounds the log lines of one step.
const maxLogged = 20

// logChanges logs the stages that have fired or ended.
func (e *Engine) logChanges(changes []alert.Change) {
	count := 0
	for _, change := range changes {
		if change.Kind != alert.Fired && change.Kind != alert.Ended {
			continue
		}
		if count++; count <= maxLogged {
			e.logChange(change)
		}
	}
	if more := count - maxLogged; more > 0 {
		e.log.Info().Int("count", more).Msg("more alerts fired or resolved; /api/v1/alerts lists those that fire")
	}
}

func (e *Engine) logChange(change alert.Change) {
	s, i := change.Stage, change.Stage.Incident()
	level, state, summary := zerolog.InfoLevel, alert.Firing, s.Words.Summary
	switch {
	case change.Kind == alert.Ended:
		state, summary = alert.Resolved, s.End.Outcome
	case s.Severity > notify.Info:
		level = zerolog.WarnLevel
	}
	fields := map[string]any{"alert": s.Name, "severity": s.Severity.String(), "cluster": i.Cluster, "summary": text.Line(summary)}
	if i.Topic != "" {
		fields["topic"] = text.Line(i.Topic)
	}
	if i.Topic != "" && !i.PerTopic {
		fields["group"] = text.Line(i.Group)
	}
	e.log.WithLevel(level).Fields(fields).Msgf("alert %s", state)
}

func (e *Engine) logAttempt(m *notify.Message, outcome notify.Outcome, verdict route.Verdict) {
	if verdict.EditsFail {
		e.log.Warn().Str("receiver", m.Receiver).Str("reason", outcome.Edit.Reason).Msg("an earlier message could not be edited")
	}
	isPowerOfTwo := verdict.Failures > 0 && verdict.Failures&(verdict.Failures-1) == 0
	switch {
	case verdict.WorksAgain:
		e.log.Info().Str("receiver", m.Receiver).Msg("delivery works again")
	case verdict.GivenUp:
		e.log.Error().Str("receiver", m.Receiver).Str("id", m.ID).Str("title", m.Title()).Str("reason", outcome.Reason).
			Msg("a message was refused and will not be sent again")
	case isPowerOfTwo: // An outage of a day is then a dozen lines.
		e.log.Warn().Str("receiver", m.Receiver).Str("reason", outcome.Reason).Int("attempt", verdict.Failures).
			Msg("delivery failed and will be tried again")
	}
}

func (e *Engine) logDropped(changes *route.Changes) {
	for _, name := range changes.DroppedFor {
		e.log.Error().Str("receiver", name).Msg("messages were dropped, since their receiver is no longer in the configuration or they are older than the history")
	}
	for _, err := range changes.Invalid {
		e.log.Error().Err(err).Msg("a stored silence cannot be used, and was removed")
	}
}
