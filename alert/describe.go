package alert

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
	"unique"

	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

const (
	worstPartitions = 3

	// Retention is near once half of it is used, or so little time is left.
	nearHeadroom = time.Hour

	noRecovery = "This is not a recovery: auto.offset.reset decides where it starts next."
)

// Describe brings an alert's details up to date with the last report, as far as
// that shows them. Only alerts that someone is about to read are put in words.
func (e *Evaluator) Describe(a *Alert) {
	if t, found := e.cluster(a.Cluster).target(a.Subject()); a.State() != Resolved && !a.At.Equal(t.time()) {
		a.describe(t, found)
	}
}

func (a *Alert) describe(t target, found bool) {
	if a.IncidentID == "" && a.State() == Firing {
		a.IncidentID = a.newIncidentID()
	}
	var summary string
	switch {
	case !found:
		return
	case a.IsLoss():
		summary = a.lossEvidence(t)
	case a.truth == yes:
		summary = a.rule.evidence(t)
	case a.rule.stage && !t.partlyUnread(): // the incident has moved on, and keeps its first name
		summary = wording.Evidence(t.c)
	default:
		return
	}
	if t.partlyUnread() && a.truth != yes {
		return
	}
	a.Details, a.Advice = notify.Details{Summary: summary, At: t.report.Time}, unique.Make(a.rule.adviceOn(t)).Value() // the alerts of a mass incident share it
	if a.PerTopic && len(t.report.Brokers) > 0 {
		a.Steps = []wording.Step{{Purpose: "Learn more", Command: text.Command("lagwatch", "topics", "--topic", a.Topic, "--bootstrap-server", t.report.Brokers[0].Address)}}
	}
	if t.c == nil {
		return
	}
	a.Lag, a.Age, a.Headroom = whole(t.c.Lag), whole(t.c.Age), whole(t.c.Headroom)
	a.RetentionNear = a.Headroom != nil && (t.c.Used.Value > 0.5 || *a.Headroom < nearHeadroom) && !a.saysHeadroom(t)
	if d := t.c.Diagnosis; d != nil && !a.rule.notOfDelay {
		a.explain(t, d)
		if d.Cause != health.UnknownCause {
			return // its words name the partitions and members at fault
		}
	}
	for _, p := range t.c.WorstPartitions(worstPartitions) {
		if t.c.Late > 0 && !t.c.Partition(p.Partition).Late && p.Lost.Value == 0 && !p.OutOfRange() {
			continue // it is not at fault
		}
		partition := notify.Partition{Number: p.Partition, State: partitionState(&p)}
		if p.Owner != nil {
			partition.Client, partition.Host = p.Owner.ClientID, p.Owner.Host
		}
		a.Partitions = append(a.Partitions, partition)
	}
}

// newIncidentID rests on when the incident began, which its stages share. Any other alert is an incident of its own.
func (a *Alert) newIncidentID() string {
	identity := fmt.Sprintf("%q %q %q %d", a.Cluster, a.Group, a.Topic, a.Since.UnixNano())
	if !a.rule.stage {
		identity += fmt.Sprintf("%q", a.LabelSet())
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(identity)))
}

// saysHeadroom reports whether the summary is the retention forecast.
func (a *Alert) saysHeadroom(t target) bool {
	return t.c.Risk != nil && a.Summary == wording.EvidenceOf(t.c, health.AtRisk)
}

// adviceOn puts first what a restart would skip, since any of the rest may lead to one.
func (r *rule) adviceOn(t target) string {
	if t.c == nil {
		return r.advice
	}
	caution := wording.Caution(t.c)
	switch {
	case t.c.Group.Dormant() && (r.builtin || len(r.source.Groups) == 0):
		return text.Sentences(caution, "Nothing has consumed as this group lately. If it is no longer used, delete it; if it is, start it.")
	case r.once:
		return r.advice
	case r.name == dataLost && passedOver(t.c) != nil: // No source needs to replay what the log still has.
		loss := passedOver(t.c)
		return text.Sentences(caution, wording.Action(t.c), wording.PassedOver(loss), wording.Ranges(loss))
	case r.name == dataLost:
		return text.Sentences(caution, wording.Action(t.c), r.advice)
	}
	return text.Sentences(caution, r.advice, wording.Action(t.c))
}

// passedOver returns the latest loss if the group skipped records in it that were written after a truncation, and otherwise nil.
func passedOver(c *health.Consumption) *health.Event {
	latest := c.Loss
	if latest == nil || c.LastPossibleLoss.After(c.LastLoss) {
		latest = c.PossibleLoss
	}
	if latest == nil || !latest.PassedOver {
		return nil
	}
	return latest
}

// explain adds the cause. For a stage about progress, it takes the place of the symptom.
func (a *Alert) explain(t target, d *health.Diagnosis) {
	a.Cause, a.Fine, a.Total = d.Cause.String(), d.Fine, t.c.Partitions()
	if t.c.Late > 0 {
		a.Wait = t.c.Wait
	}
	switch cause := wording.Cause(t.c); {
	case cause == "":
	case a.rule.stage && a.rule.advice == "" && t.c.Status.Faulty():
		a.Summary = cause
	default:
		a.Summary += " " + cause
	}
	if len(t.report.Brokers) > 0 {
		a.Steps = wording.Steps(t.c, "--bootstrap-server", t.report.Brokers[0].Address)
	}
}

func whole[T logs.Number](total logs.Total[T]) *T {
	if figure := total.Whole(); figure.Known {
		return &figure.Value
	}
	return nil
}

func partitionState(p *health.Position) string {
	state := "lag " + text.Count(p.Lag.Value)
	switch {
	case p.OutOfRange():
		return fmt.Sprintf("commit %s is past the end at %s", text.Count(p.Committed.Value), text.Count(p.End.Value))
	case p.Uncommitted:
		state = "no commit, and at least " + text.Records(p.Unread) + " unread"
	case p.Lost.Value > 0:
		state += ", up to " + text.Count(p.Lost.Value) + " lost"
	}
	if p.Age.Value >= time.Second {
		state += ", waiting for " + text.Span(p.Age.Value)
	}
	return state
}

// lossEvidence words the losses since the alert began, or else the newest one that is possible.
func (a *Alert) lossEvidence(t target) string {
	if lost := t.c.LostTotal - a.LostBefore; lost > 0 || t.c.PossibleLoss == nil {
		return lossOf(t.c, lost)
	}
	return wording.Event(t.c.PossibleLoss)
}

// lossOf words the latest loss with a total that may span several.
func lossOf(c *health.Consumption, records int64) string {
	if c.Loss == nil {
		return wording.Event(nil)
	}
	whole := *c.Loss
	whole.Records = max(records, whole.Records)
	return wording.Event(&whole)
}

// outcome words the end of an alert whose condition has cleared, and says whether that is a recovery.
func outcome(a *Alert, t target, siblings []*Alert) (reason string, recovered bool) {
	c := t.c
	// What happened during any stage happened during them all.
	during := func(loss time.Time) bool {
		return slices.ContainsFunc(siblings, func(other *Alert) bool {
			together := other == a || a.rule.stage && other.rule.stage && !other.FiredAt.IsZero()
			return together && !loss.IsZero() && (!loss.Before(other.FiredAt) || other.IsLoss() && other.Severity == other.rule.severity)
		})
	}
	// A rule of the user's has cleared whatever was lost meanwhile, unless it forecast that loss.
	despiteLoss := !a.rule.stage && a.rule.timeLeft == nil
	switch {
	case t.traffic != nil:
		return trafficOutcome(t.traffic), true
	case c == nil:
		return a.rule.cleared, true
	case (a.Committed > 0 || a.Lag != nil && *a.Lag > 0) && !c.Committed.Any && !c.Committed.Partial:
		return "The group's commits on this topic are gone. " + noRecovery, false
	case a.Name == offsetOutOfRange && a.When == "" && a.Committed == c.Committed.Value:
		return "The log has grown past the commit, which has not moved. Unless it is reset, the records before it will be skipped.", false
	case a.TopicID != (logs.TopicID{}) && a.TopicID != c.TopicID:
		return "The topic was recreated, and what was unread went with the old one.", false
	case during(c.LastLoss):
		before := slices.MinFunc(siblings, func(a, b *Alert) int {
			return cmp.Or(logs.FalseFirst(a.FiredAt.IsZero(), b.FiredAt.IsZero()), cmp.Compare(a.LostBefore, b.LostBefore))
		})
		prospect := cmp.Or(wording.PassedOver(c.Loss), "What was deleted stays lost.")
		return text.Sentences(lossOf(c, c.LostTotal-before.LostBefore), prospect, wording.Ranges(c.Loss)), despiteLoss
	case during(c.LastPossibleLoss), a.IsLoss():
		return text.Sentences(wording.Event(c.PossibleLoss), "No more is being lost.", wording.PassedOver(c.PossibleLoss), wording.Ranges(c.PossibleLoss)), despiteLoss
	case a.rule.stage && t.delayAccepted:
		return "The group is back at the delay that its rules accept.", true
	case a.rule.stage && c.AllowanceSource == health.FromSchedule:
		return "The group is on time again. " + wording.Allowance(c), true
	case a.LongestWait > c.Allowance && c.Continuous && c.AllowanceSource == health.FromStallWindow: // It will never learn such a wait.
		return "The group is on time again. " + wording.AcceptWait(c, a.LongestWait), true
	case a.rule.stage:
		return "The group is on time again.", true
	case a.rule.test(t) == yes:
		return "The condition holds, and now has another severity.", false
	}
	stuck := c.Progress().Rank() >= health.Stalled.Rank() || c.Status == health.LosingData || c.Status == health.OutOfRange
	return "The condition has cleared. " + wording.Evidence(c), !stuck
}

// goneReason words the end of an alert whose commits are gone.
func goneReason(report *health.Report, s health.Subject, expired *health.Event) string {
	switch {
	case expired != nil:
		return wording.Event(expired) + " " + noRecovery
	case s.PerTopic && !report.Shard.Owns(s.Topic):
		return "The topic is now watched by another shard."
	case s.PerTopic:
		return "The topic was deleted, or is no longer watched."
	case !report.Shard.Owns(s.Group):
		return "The group is now watched by another shard."
	case report.Group(s.Group) == nil:
		return "The group was deleted, or is no longer watched."
	}
	return "The topic or the group's commits on it were deleted, or it is no longer watched."
}
