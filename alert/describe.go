package alert

import (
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

	// Retention is near once this share of it is used, or so little time is left.
	nearShare    = 0.5
	nearHeadroom = time.Hour
)

// Describe puts a stage in words, from the last report if that shows it. Only
// those that someone is about to read are described, so a mass incident costs little.
func (e *Evaluator) Describe(s *Stage) notify.Details {
	t, found := e.cluster(s.incident.Cluster).target(s.incident.Subject)
	if found && s.End == nil && !s.rule.isTrouble() {
		if details, shown := s.describe(t); shown {
			return details
		}
	}
	return s.Words
}

// keepWords keeps a stage's description for the time when no report shows it. It
// leaves out the commands, partitions and observations, which are most of the bytes and soon out of date.
func (s *Stage) keepWords(t target, found bool) {
	if !found {
		return
	}
	if details, shown := s.describe(t); shown {
		details.Steps, details.Partitions, details.Observations = nil, nil, nil
		details.Advice = unique.Make(details.Advice).Value() // The stages of a mass incident share it.
		s.Words = details
	}
}

// summary returns what is wrong, or "" if the target does not show it.
func (s *Stage) summary(t target) string {
	switch {
	case t.partlyUnread() && s.truth != yes:
		return ""
	case s.IsLoss():
		return s.lossEvidence(t)
	case s.truth == yes:
		return s.rule.evidence(t)
	case s.IsBuiltInStage(): // The incident has moved on, and keeps its first name.
		return wording.Evidence(t.c)
	}
	return ""
}

func (s *Stage) describe(t target) (d notify.Details, shown bool) {
	if d.Summary = s.summary(t); d.Summary == "" {
		return d, false
	}
	d.At, d.Advice = t.report.Time, s.rule.adviceOn(t)
	if t.traffic != nil && len(t.report.Brokers) > 0 {
		command := text.Command("lagwatch", "topics", "--topic", t.traffic.Topic, "--bootstrap-server", t.report.Brokers[0].Address)
		d.Steps = []wording.Step{{Purpose: "Learn more", Command: command}}
	}
	if t.c == nil {
		return d, true
	}
	d.Lag, d.Age, d.Headroom = whole(t.c.Lag), whole(t.c.Age), whole(t.c.Headroom)
	d.Unclaimed = t.c.Unclaimed
	if d.Headroom != nil {
		isNear := t.c.Used.Value > nearShare || *d.Headroom < nearHeadroom
		isSaid := t.c.Risk != nil && d.Summary == wording.EvidenceOf(t.c, health.AtRisk)
		d.RetentionNear = isNear && !isSaid
	}
	hasDiagnosis := t.c.Diagnosis != nil && !s.rule.notOfDelay
	if hasDiagnosis {
		s.explain(&d, t)
	}
	// The words of a known cause name the partitions and members at fault.
	if !hasDiagnosis || t.c.Diagnosis.Cause == health.UnknownCause {
		d.Partitions = partitionsAtFault(t.c)
	}
	return d, true
}

// explain adds the cause. For a stage about progress, it takes the place of the symptom.
func (s *Stage) explain(d *notify.Details, t target) {
	d.Cause, d.Fine, d.Total = t.c.Diagnosis.Cause.String(), t.c.Diagnosis.Fine, t.c.Partitions()
	if t.c.Late > 0 {
		d.Wait, d.WaitMayBeLonger = t.c.Wait, t.c.WaitMayBeLonger()
	}
	d.Observations = wording.Observations(t.c, s.incident.Changes)
	if together := t.c.Group.Together; together != nil {
		d.Together = together.Groups
	}
	isAboutProgress := s.IsBuiltInStage() && s.rule.advice == ""
	switch cause := wording.Cause(t.c); {
	case cause == "":
	case isAboutProgress && t.c.Status.Faulty():
		d.Summary = cause
	default:
		d.Summary += " " + cause
	}
	if len(t.report.Brokers) > 0 {
		d.Steps = wording.Steps(t.c, "--bootstrap-server", t.report.Brokers[0].Address)
	}
}

func partitionsAtFault(c *health.Consumption) (partitions []notify.Partition) {
	for _, p := range c.WorstPartitions(worstPartitions) {
		isFine := !c.Partition(p.Partition).Late && p.Lost.Value == 0 && !p.OutOfRange()
		if c.Late > 0 && isFine {
			continue
		}
		partition := notify.Partition{Number: p.Partition, State: wording.PartitionState(&p)}
		if p.Owner != nil {
			partition.Client, partition.Host = wording.MemberName(p.Owner), p.Owner.Host
		}
		partitions = append(partitions, partition)
	}
	return partitions
}

// adviceOn puts first what a restart would skip, since any of the rest may lead to one.
func (r *rule) adviceOn(t target) string {
	if t.c == nil {
		return r.advice
	}
	caution := wording.Caution(t.c)
	switch {
	case t.c.Group.Dormant() && (r.builtin || len(r.source.Groups) == 0):
		return text.Sentences(caution, wording.AdviceOnDormantGroup)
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

func whole[T logs.Number](total logs.Total[T]) *T {
	if figure := total.Whole(); figure.Known {
		return &figure.Value
	}
	return nil
}

// lossEvidence words the losses since the stage fired, or else the newest one that is possible.
func (s *Stage) lossEvidence(t target) string {
	if lost := t.c.LostTotal - s.Baseline.Lost; lost > 0 || t.c.PossibleLoss == nil {
		return lossInWords(t.c, lost)
	}
	return wording.Event(t.c.PossibleLoss)
}

// lossInWords words the latest loss with a total that may span several.
func lossInWords(c *health.Consumption, records int64) string {
	if c.Loss == nil {
		return wording.Event(nil)
	}
	whole := *c.Loss
	whole.Records = max(records, whole.Records)
	return wording.Event(&whole)
}
