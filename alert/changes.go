package alert

import (
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// maxChanges bounds an incident's Changes. It keeps the first, which are nearest its onset, and the latest.
const maxChanges = 8

// noteGap records the time before a report in which its cluster was not read.
func (c *cluster) noteGap(p *poll) {
	if c.report.Err != nil {
		return
	}
	followsFailure := p.before.report != nil && p.before.report.Err != nil
	if now := stamp(p.time()); (p.afterGap || followsFailure) && !c.ReadAt.IsZero() && now.After(c.ReadAt) {
		c.Gaps = c.Gaps.With(logs.ChangeEvent{Kind: logs.NotWatched, At: c.ReadAt, Until: now})
	}
	c.ReadAt = stamp(p.time())
}

// noteChanges copies in what has changed since shortly before the group fell behind, and reports whether any of it is new.
// A slow group does so long before it is late, and so before its incident begins.
func (i *Incident) noteChanges(c *health.Consumption, gaps logs.ChangeEvents) (isNews bool) {
	onset := slices.MinFunc([]time.Time{i.Began, c.Onset()}, time.Time.Compare)
	for _, e := range health.ChangesSince(slices.Concat(c.ChangesSince(onset), gaps), onset) {
		if !i.lacks(&e) {
			continue
		}
		i.Changes = append(slices.Clone(i.Changes[:min(len(i.Changes), maxChanges-1)]), e)
		slices.SortStableFunc(i.Changes, func(a, b logs.ChangeEvent) int { return a.At.Compare(b.At) })
		i.Log(e.At, EntryKind(e.Kind), wording.Change(&e))
		isNews = true
	}
	return isNews
}

// lacks is false for a change that has been dropped to make room, and for a gap after the alert, which has an entry of its own.
func (i *Incident) lacks(e *logs.ChangeEvent) bool {
	hasIt := slices.ContainsFunc(i.Changes, func(other logs.ChangeEvent) bool {
		return other.Kind == e.Kind && other.At.Equal(e.At) && other.Setting == e.Setting
	})
	wasDropped := len(i.Changes) == maxChanges && !e.At.After(i.Changes[maxChanges-1].At)
	isLaterGap := e.Kind == logs.NotWatched && !e.At.Before(i.Alerted)
	return !hasIt && !wasDropped && !isLaterGap
}
