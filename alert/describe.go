package alert

import (
	"fmt"
	"net/url"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/lag"
	"lagwatch/internal/text"
)

const (
	worstPartitions = 3

	noRecovery = "This is not a recovery: auto.offset.reset decides where it starts next."
)

// summary says what is wrong, as of a report in which the alert holds.
func (a *instance) summary(t target) string {
	if a.rule.loss && a.Summary != "" {
		return a.Summary // from the event, which outlives the evidence
	}
	return a.rule.evidence(t)
}

// describe takes the details from a report in which the alert holds.
func (a *instance) describe(t target) {
	a.Details = notify.Details{Summary: a.summary(t), At: t.report.Time}
	if t.c == nil {
		return
	}
	a.Lag, a.Age, a.Headroom = whole(t.c.Lag), whole(t.c.Age), whole(t.c.Headroom)
	for _, p := range t.c.WorstPartitions(worstPartitions) {
		partition := notify.Partition{Number: p.Partition, State: partitionState(&p)}
		if p.Owner != nil {
			partition.Client, partition.Host = p.Owner.ClientID, p.Owner.Host
		}
		a.Partitions = append(a.Partitions, partition)
	}
}

func whole[T lag.Number](total lag.Total[T]) *T {
	if figure := total.Whole(); figure.Known {
		return &figure.Value
	}
	return nil
}

func partitionState(p *lag.Position) string {
	if p.Committed.Value > p.End.Value {
		return fmt.Sprintf("commit %s is past the end at %s", text.Count(p.Committed.Value), text.Count(p.End.Value))
	}
	state := "lag " + text.Count(p.Lag.Value)
	if p.Lost.Value > 0 {
		state += ", up to " + text.Count(p.Lost.Value) + " lost"
	}
	if p.Age.Value >= time.Second {
		state += ", waiting for " + text.Span(p.Age.Value)
	}
	return state
}

// noteLoss gives an event's words to the alerts that tell of it.
func noteLoss(alerts []*instance, event *lag.Event) {
	for _, a := range alerts {
		if r := a.rule; r != nil && (r.tellsSure && !event.Possible || r.tellsPossible && event.Possible) {
			a.Summary = event.Summary()
		}
	}
}

// outcome words the end of an alert whose condition has cleared, and says whether that is a recovery.
func outcome(a *instance, t target) (reason string, recovered bool) {
	switch {
	case t.c == nil:
		return "The cluster can be read again.", true
	case a.rule.loss:
		return "The loss has stopped. What was deleted stays lost.", true
	case (a.Committed > 0 || valueOr(a.Lag, 0) > 0) && !t.c.Committed.Any && !t.c.Committed.Partial:
		return "The group's commits on this topic are gone. " + noRecovery, false
	case a.Name == offsetOutOfRange && a.When == "" && a.Committed == t.c.Committed.Value:
		return "The log has grown past the commit, which has not moved. Unless it is reset, the records before it will be skipped.", false
	}
	var loss string
	switch {
	case t.c.LastLoss.After(a.Since):
		loss = "records were deleted unread"
	case t.c.LastPossibleLoss.After(a.Since):
		loss = "records may have been deleted unread"
	default:
		return "The condition has cleared. " + t.c.Evidence(), true
	}
	// A forecast that came true is over, but was not averted.
	return fmt.Sprintf("The condition has cleared, but %s while it held. %s", loss, t.c.Evidence()), !a.rule.retention
}

// absence words the end of an alert whose commits are gone.
func absence(report *lag.Report, s subject, expired *lag.Event) string {
	switch {
	case expired != nil:
		return expired.Summary() + " " + noRecovery
	case !report.Shard.Owns(s.group):
		return "The group is now watched by another shard."
	case report.Group(s.group) == nil:
		return "The group was deleted, or is no longer watched."
	}
	return "The topic or the group's commits on it were deleted, or it is no longer watched."
}

// told returns the alert as a message tells it, with the newest details there are.
func (e *Engine) told(a *instance, incident string) notify.Alert {
	if t, holds := e.holding(a); holds && !a.At.Equal(t.report.Time) {
		a.describe(t)
	}
	told := notify.Alert{
		Identity: a.Identity, Details: a.Details, StartsAt: a.Since, EndsAt: a.ResolvedAt,
		Recovered: a.Recovered, Incident: incident, Link: e.link(a),
	}
	if a.rule != nil {
		told.Advice, told.RunbookURL = a.rule.advice, a.rule.source.RunbookURL
	}
	return told
}

// holding finds an alert's subject in the last report, if the alert holds there.
func (e *Engine) holding(a *instance) (target, bool) {
	if a.rule == nil || a.verdict != yes {
		return target{}, false
	}
	return e.clusters[a.Cluster].target(a.subject())
}

func (e *Engine) link(a *instance) string {
	base := e.config.ExternalURL
	if base == "" {
		return ""
	}
	query := url.Values{"cluster": {a.Cluster}, "name": {a.Group}, "topic": {a.Topic}}
	if page := base + "/group?" + query.Encode(); a.Topic != "" && len(page) <= notify.MaxLink {
		return page
	}
	return base + "/alerts"
}
