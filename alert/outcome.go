package alert

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// outcome words the end of an incident whose conditions have cleared, and says whether that is a recovery.
func outcome(i *Incident, t target) (reason string, recovered bool) {
	c, stages := t.c, slices.Collect(i.Firing())
	first := stages[0]
	switch {
	case t.traffic != nil:
		return trafficOutcome(t.traffic), true
	case c == nil:
		return first.rule.cleared, true
	}
	if reason := falseRecovery(stages, c); reason != "" {
		return reason, false
	}
	if reason := lossOutcome(stages, c); reason != "" {
		// A rule of the user's has cleared whatever was lost meanwhile, unless it forecast that loss.
		return reason, !i.IsStaged() && first.rule.timeLeft == nil
	}
	switch {
	case i.IsStaged() && i.Unclaimed > 0 && c.Unclaimed == 0:
		return wording.MayHaveSkipped(i.Unclaimed), false
	case i.IsStaged():
		return onTimeAgain(i, t), true
	case first.rule.test(t) == yes:
		return "The condition holds, and now has another severity.", false
	}
	stuck := c.Progress().Rank() >= health.Stalled.Rank() || c.Status == health.LosingData || c.Status == health.OutOfRange
	return "The condition has cleared. " + wording.Evidence(c), !stuck
}

// falseRecovery says why the lag went away though the group did not read it, or returns "".
func falseRecovery(stages []*Stage, c *health.Consumption) string {
	hadCommits := func(s *Stage) bool { return s.Baseline.Committed > 0 || s.Baseline.HadLag }
	wasOvertaken := func(s *Stage) bool {
		return s.Name == offsetOutOfRange && s.IsBuiltInStage() && s.Baseline.Committed == c.Committed.Value
	}
	hadAnotherTopic := func(s *Stage) bool { return s.Baseline.TopicID != logs.TopicID{} && s.Baseline.TopicID != c.TopicID }
	switch hasNoCommit := !c.Committed.Any && !c.Committed.Partial; {
	case hasNoCommit && slices.ContainsFunc(stages, hadCommits):
		return wording.CommitsGone
	case slices.ContainsFunc(stages, wasOvertaken):
		return wording.LogPassedCommit
	case slices.ContainsFunc(stages, hadAnotherTopic):
		return wording.TopicRecreated
	}
	return ""
}

// lossOutcome says what was lost while the stages fired, or returns "".
func lossOutcome(stages []*Stage, c *health.Consumption) string {
	// DataLost fires after its loss, so that loss is part of the incident however old it is.
	isSureLoss := func(s *Stage) bool { return s.IsLoss() && s.Severity == s.rule.severity }
	cameDuring := func(loss time.Time) bool {
		return !loss.IsZero() && (!loss.Before(stages[0].FiredAt) || slices.ContainsFunc(stages, isSureLoss))
	}
	switch {
	case cameDuring(c.LastLoss):
		earliest := slices.MinFunc(stages, func(a, b *Stage) int { return cmp.Compare(a.Baseline.Lost, b.Baseline.Lost) })
		prospect := cmp.Or(wording.PassedOver(c.Loss), wording.StaysLost)
		return text.Sentences(lossInWords(c, c.LostTotal-earliest.Baseline.Lost), prospect, wording.Ranges(c.Loss))
	case cameDuring(c.LastPossibleLoss), slices.ContainsFunc(stages, (*Stage).IsLoss):
		return text.Sentences(wording.Event(c.PossibleLoss), wording.NoMoreLost, wording.PassedOver(c.PossibleLoss), wording.Ranges(c.PossibleLoss))
	}
	return ""
}

func onTimeAgain(i *Incident, t target) string {
	c := t.c
	neverLearnsTheWait := c.Continuous && c.AllowanceSource == health.FromStallWindow
	// No entry under delays would hold back the alert for a failed task.
	mayBeMeant := i.LongestWait > c.Allowance && !slices.Contains(i.Causes, health.TaskFailed.String())
	switch {
	case t.delayAccepted:
		return wording.BackAtItsDelay
	case c.AllowanceSource == health.FromSchedule:
		return wording.OnTimeAgain + " " + wording.Allowance(c)
	case mayBeMeant && neverLearnsTheWait:
		return wording.OnTimeAgain + " " + wording.AcceptWait(c, i.LongestWait)
	}
	return wording.OnTimeAgain
}

// goneReason words the end of an alert whose commits are gone.
func goneReason(report *health.Report, s Subject, expired *health.Event) string {
	switch {
	case expired != nil:
		return wording.Event(expired) + " " + wording.NoRecovery
	case s.PerTopic && !report.Shard.Owns(s.Topic):
		return "The topic is now watched by another shard."
	case s.PerTopic:
		return "The topic was deleted, or is no longer watched."
	case !report.Shard.Owns(s.Group):
		return wording.GroupOnAnother
	case report.Group(s.Group) == nil:
		return wording.GroupGone
	}
	return wording.TopicOrCommitsGone
}
