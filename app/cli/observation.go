package cli

import (
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// ExplainInterval is the time between the polls with which explain watches a late group.
const ExplainInterval = time.Second

// basisOf says what a late group's cause rests on, or what was seen in place of one.
func basisOf(c *health.Consumption, first *health.Report, watched time.Duration) string {
	switch {
	case c.Status == health.CatchingUp:
		return ""
	case watched < ExplainInterval && c.Cause() != health.UnknownCause:
		return wording.RestsOnOneReading
	case watched < ExplainInterval:
		return wording.WatchedTooBriefly
	case c.Cause() != health.UnknownCause:
		return wording.RestsOnWatching(watched)
	}
	unmoved, owners := unmovedSince(c, first)
	return wording.SeenInPlaceOfCause(watched, unmoved, owners)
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
