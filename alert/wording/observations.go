package wording

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Observations says what else was seen of a late group, each with its own time. None of it is claimed as the cause.
// The changes are those since shortly before its onset, oldest first.
func Observations(c *health.Consumption, changes logs.ChangeEvents) (lines []string) {
	if c.Diagnosis == nil {
		return nil
	}
	for _, change := range worthTelling(c, changes) {
		lines = append(lines, describeChange(&change, func(t time.Time) string { return clock(c, t) }))
	}
	lines = append(lines, together(c), afterRecovery(c), notSeenToKeepUp(c))
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// worthTelling picks the first two, which are nearest the onset, and the latest.
func worthTelling(c *health.Consumption, changes logs.ChangeEvents) logs.ChangeEvents {
	onset := c.Onset()
	kept := slices.DeleteFunc(slices.Clone(changes), func(e logs.ChangeEvent) bool {
		saysItAlready := e.Kind == logs.MembersChanged && c.Cause() == health.RebalanceLoop
		// A gap matters only if it may have hidden how the trouble began.
		isBesideOnset := e.Kind == logs.NotWatched && (e.Until.Before(onset) || e.At.After(onset.Add(time.Minute)))
		return saysItAlready || isBesideOnset
	})
	const nearest = 2
	if len(kept) > nearest+1 {
		kept = slices.Delete(kept, nearest, len(kept)-1)
	}
	return kept
}

// Change describes a change for a timeline or a chart.
func Change(e *logs.ChangeEvent) string {
	return describeChange(e, func(t time.Time) string { return t.UTC().Format("15:04:05 UTC") })
}

func describeChange(e *logs.ChangeEvent, clock func(time.Time) string) string {
	from, until := clock(e.At), clock(e.End())
	if e.Kind == logs.NotWatched {
		return fmt.Sprintf("lagwatch has no readings from %s to %s.", strings.TrimSuffix(from, " UTC"), until)
	}
	when := "At " + from
	switch {
	case e.Unwatched:
		when = "At some time before " + until
	case from != until:
		when = fmt.Sprintf("Between %s and %s", strings.TrimSuffix(from, " UTC"), until)
	}
	return when + " " + whatChanged(e) + "."
}

func whatChanged(e *logs.ChangeEvent) string {
	switch {
	case e.Kind == logs.PartitionsAdded:
		return fmt.Sprintf("the topic went from %s to %s", text.Plural(e.From, "partition"), text.Count(e.To))
	case e.Kind == logs.RetentionChanged:
		return fmt.Sprintf("the topic's %s went from %s to %s", e.Setting, retentionValue(e.Setting, e.From), retentionValue(e.Setting, e.To))
	case e.Kind == logs.LogTruncated:
		return fmt.Sprintf("a new leader cut %s off the topic's end", text.Plural(e.From, "offset"))
	case e.From == e.To:
		return fmt.Sprintf("members left and joined the group, which then had %s again", text.Count(e.To))
	case e.From == 0:
		return fmt.Sprintf("the group went from no members to %s", text.Count(e.To))
	case e.To == 0:
		return fmt.Sprintf("the group went from %s to none", text.Plural(e.From, "member"))
	}
	return fmt.Sprintf("the group went from %s to %s", text.Plural(e.From, "member"), text.Count(e.To))
}

func retentionValue(setting string, value int64) string {
	switch {
	case value == logs.NoLimit:
		return "no limit"
	case setting == logs.RetentionBytes:
		return text.Plural(value, "byte")
	}
	return text.Span(time.Duration(value) * time.Millisecond)
}

// together names only groups of the same team, since another team's names are not its to see.
func together(c *health.Consumption) string {
	t := c.Group.Together
	if t == nil {
		return ""
	}
	did := "stopped or slowed"
	if t.AllStopped {
		did = "stopped"
	}
	who := []string{"this one"}
	for _, peer := range t.Peers(c.Group) {
		who = append(who, text.Name(peer))
	}
	if unnamed := t.Groups - len(who); unnamed > 0 {
		who = append(who, text.Plural(unnamed, "other"))
	}
	last := len(who) - 1
	return fmt.Sprintf("%s %s together at about %s: %s and %s.", text.Plural(t.Groups, "group"), did, clock(c, t.At), strings.Join(who[:last], ", "), who[last])
}

func afterRecovery(c *health.Consumption) string {
	r := c.AfterRecovery
	if r == nil {
		return ""
	}
	who := "A group of another team"
	if r.Group != "" {
		who = text.Name(r.Group)
	}
	return fmt.Sprintf("%s recovered from a halt at %s, about when this group fell behind. If it writes to this topic, that may be why the input rose.", who, clock(c, r.At))
}

// firstAllowance is offered to a group whose usual wait is not known yet. It has room for an hourly job.
const firstAllowance = 2 * time.Hour

// notSeenToKeepUp is for a wait that may be part of a schedule, which takes two long waits to learn.
func notSeenToKeepUp(c *health.Consumption) string {
	mayBeMeant := slices.Contains([]health.Cause{health.NoMembers, health.AllStuck, health.StuckMember, health.StuckPartition, health.UnknownCause}, c.Cause())
	isJudgedByDefault := !c.Continuous && c.AllowanceSource == health.FromStallWindow && !c.Group.Dormant()
	peersKeepUp := c.Cause() == health.StuckMember && c.Diagnosis.Fine > 0 && c.Readers() > len(c.Diagnosis.Members)
	isPlainlyAFault := c.Diagnosis.OwnerKeepsUp || peersKeepUp || c.Group.ConnectorCrashed() || c.Risk != nil || c.AwaitsReset()
	if !mayBeMeant || !isJudgedByDefault || isPlainlyAFault || c.Diagnosis.Over || c.Late == 0 {
		return ""
	}
	return "The group has not yet been seen to keep up, so it may be a job or a retry topic that waits like this. If so, accept that " +
		allowanceEntry(c, max(firstAllowance, withRoom(c.Wait))) + "."
}
