package alert

import (
	"slices"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// maxChanges bounds those of an incident. It keeps the first, which are nearest its onset, and the latest.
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

// noteChanges copies in what has changed since shortly before the incident began, and reports whether any of it is new.
// A gap after it fired is in its timeline already.
func (i *Incident) noteChanges(c *health.Consumption, gaps logs.ChangeEvents) (isNews bool) {
	for _, e := range slices.Concat(c.ChangesSince(i.Began), health.ChangesSince(gaps, i.Began)) {
		isSame := func(other logs.ChangeEvent) bool {
			return other.Kind == e.Kind && other.At.Equal(e.At) && other.Setting == e.Setting
		}
		wasDropped := len(i.Changes) == maxChanges && !e.At.After(i.Changes[maxChanges-1].At)
		if slices.ContainsFunc(i.Changes, isSame) || wasDropped || e.Kind == logs.NotWatched && !e.At.Before(i.Alerted) {
			continue
		}
		i.Changes = health.ChangesSince(append(slices.Clone(i.Changes[:min(len(i.Changes), maxChanges-1)]), e), i.Began)
		i.Log(e.At, EntryKind(e.Kind), wording.Change(&e))
		isNews = true
	}
	return isNews
}
