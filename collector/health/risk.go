package health

import (
	"cmp"

	"lagwatch/collector/logs"
)

// NearLoss is the retention_used above which a loss is imminent.
const NearLoss = 0.8

// AtRisk judges a partition on its own headroom and its own speed. No allowance and no turn shields it.
func (e *Evidence) AtRisk() logs.Maybe[bool] {
	yes, no, unknown := logs.Some(true), logs.Some(false), logs.Maybe[bool]{}
	if !e.Waiting() || e.Unread == 0 {
		return no
	}
	retention := e.out.Logs.Retention
	oldestMayBeMarkers := e.Unsure > 0 && e.Used.Known && !e.BySize && e.Stood < retention.Time.Value/2
	lostSightOfSize := e.wasAtRisk && retention.Bytes.Known && !e.Log.Size.Known
	switch {
	case oldestMayBeMarkers:
		return no
	case e.Used.Value <= logs.RiskyUsed && (e.UsedPartial || lostSightOfSize):
		return unknown
	case e.Used.Value <= logs.RiskyUsed:
		return no
	case e.Stood > e.limits.Grace, e.window.StartUnseen && e.neverSeenReading:
		return yes
	case !e.HasSpeed() && e.Wait <= e.limits.Overdue: // The next commit takes it all.
		return no
	case !e.HasSpeed(), e.UsedAtMost:
		return unknown
	}
	return logs.Some(!e.outrunsRetention(retention))
}

// outrunsRetention reports whether the partition will catch up before its headroom ends,
// or its speed takes retention_used under the line within one retention window.
func (e *Evidence) outrunsRetention(retention logs.Retention) bool {
	takes := e.TimeToClear()
	if takes.Known && (!e.Headroom.Known || takes.Value <= e.Headroom.Value) {
		return true
	}
	// Inside an old burst the records get no younger, however fast they are read.
	if origin := e.Trend.Origin; !e.BySize && origin != nil && e.waitAtCommit() > origin.Waited+e.limits.Prompt {
		return false
	}
	// In one window retention deletes a window's worth of offsets. The group must read those, and what is over the line.
	deleted := e.Trend.writeRate()
	if !e.BySize {
		deleted = float64(e.Unread) / (e.Used.Value * retention.Time.Value.Seconds())
	}
	return e.Trend.readRate() > deleted*(1+e.Used.Value-logs.RiskyUsed)
}

// worseRisk puts what is surely records first, and then what has used more of its retention.
func worseRisk(a, b *Position) bool {
	return cmp.Or(logs.FalseFirst(b.MayBeAborted, a.MayBeAborted), cmp.Compare(a.Used.Value, b.Used.Value)) > 0
}
