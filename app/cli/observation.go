package cli

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// ExplainInterval is the time between the polls with which explain watches a late group.
const ExplainInterval = time.Second

// basisOf says what a late group's cause rests on, or what was seen in place of one.
func basisOf(c *health.Consumption, first *health.Report, watched time.Duration) string {
	switch {
	case c.Status == health.CatchingUp:
		return ""
	case watched < ExplainInterval && c.Cause() != health.UnknownCause:
		return "This rests on one reading."
	case watched < ExplainInterval:
		return "The group was not watched for long enough to show a cause."
	case c.Cause() != health.UnknownCause:
		return "This rests on " + text.Span(watched) + " of watching."
	}
	unmoved, owners := unmovedSince(c, first)
	if len(unmoved) == 0 {
		return fmt.Sprintf("In %s of watching, its commits showed no clear cause.", text.Span(watched))
	}
	where := wording.PartitionList(unmoved)
	if len(owners) > 0 {
		where += ", owned by " + wording.Members(owners)
	}
	return fmt.Sprintf("In %s of watching, no commit moved on %s. So short a time cannot tell a stuck consumer from a slow one.", text.Span(watched), where)
}

// unmovedSince returns the partitions in trouble whose commit is as an earlier report read it, and their owners.
func unmovedSince(c *health.Consumption, earlier *health.Report) (unmoved []int32, owners []logs.Member) {
	group := earlier.Group(c.Group.Name)
	if group == nil || group.Topic(c.Topic) == nil {
		return nil, nil
	}
	commits := map[int32]logs.Maybe[int64]{}
	for offsets := range group.Topic(c.Topic).Offsets() {
		commits[offsets.Partition] = offsets.Committed
	}
	for p := range c.Positions() {
		_, inTrouble := slices.BinarySearch(c.Diagnosis.Partitions, p.Partition)
		if !inTrouble || !p.Committed.Known || p.Committed != commits[p.Partition] {
			continue
		}
		unmoved = append(unmoved, p.Partition)
		if p.Owner != nil && !slices.Contains(owners, *p.Owner) {
			owners = append(owners, *p.Owner)
		}
	}
	return unmoved, owners
}
