package health

import (
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// roster turns a group's rebalances into events that say how its members changed. A deploy takes several
// rebalances, so an event is recorded only once the group has settled. Its JSON is part of the state file's format.
type roster struct {
	// Known says that Count and IDs have been seen. They are those of the group when it was last settled.
	Known bool   `json:"known,omitzero"`
	Count int    `json:"count,omitzero"`
	IDs   uint64 `json:"ids,omitzero"`

	// Pending is the change that is under way, or nil. It is replaced, never changed.
	Pending *logs.ChangeEvent `json:"pending,omitempty"`
	Changes logs.ChangeEvents `json:"changes,omitempty"`
}

// settlePolls is for how many polls a group must have had the same members to count as settled.
const settlePolls = 4

// observeRoster takes a poll that described the group. IDsChanged compares it with the last that did.
func (m *memberHistory) observeRoster(count int, idsChanged bool, now *Clock, options logs.Options) {
	r := &m.Roster
	switch at := now.WallTime(now.Now); {
	case !r.Known:
		r.Known, r.Count, r.IDs = true, count, m.IDs
	case idsChanged && r.Pending == nil:
		unwatched := m.describedAt != now.Previous || now.FollowsAPause(options.PollInterval)
		r.Pending = &logs.ChangeEvent{Kind: logs.MembersChanged, At: at, Unwatched: unwatched, From: int64(r.Count)}
	case idsChanged:
		r.Pending = new(*r.Pending)
		r.Pending.Until = at
	case r.Pending != nil && !m.assigning && now.ago(m.lastRebalance()) >= settlePolls*options.PollInterval:
		if change := *r.Pending; m.IDs != r.IDs {
			change.To = int64(count)
			r.Changes = r.Changes.With(change)
		}
		r.Count, r.IDs, r.Pending = count, m.IDs, nil
	}
	m.describedAt = now.Now
}

// mostSince returns the most members that the settled group has had since a time.
func (r *roster) mostSince(since time.Time) int {
	most := r.Count
	for i := range r.Changes {
		if change := &r.Changes[i]; !change.End().Before(since) {
			most = max(most, int(change.From))
		}
	}
	return most
}

// countThrough returns how many members the group had all through a span of time. It is
// known only if a change came before the span, and none within it.
func (r *roster) countThrough(from, to time.Time) (count logs.Maybe[int]) {
	for i := range r.Changes {
		switch change := &r.Changes[i]; {
		case change.End().Before(from):
			count = logs.Some(int(change.To))
		case !change.At.After(to):
			return logs.Maybe[int]{}
		}
	}
	return count
}

// nearOnset is how long before a group fell behind a change can still be the reason.
const nearOnset = 10 * time.Minute

// ChangesSince returns those of its group's members and of its topic from shortly before a time on, oldest first.
func (c *Consumption) ChangesSince(onset time.Time) logs.ChangeEvents {
	changes := c.Group.MemberChanges
	if c.Logs != nil {
		changes = slices.Concat(changes, c.Logs.Changes)
	}
	return ChangesSince(changes, onset)
}

// ChangesSince returns those of some changes from shortly before a time on, oldest first.
func ChangesSince(all logs.ChangeEvents, onset time.Time) (near logs.ChangeEvents) {
	for i := range all {
		if !all[i].End().Before(onset.Add(-nearOnset)) {
			near = append(near, all[i])
		}
	}
	slices.SortStableFunc(near, func(a, b logs.ChangeEvent) int { return a.At.Compare(b.At) })
	return near
}

// Onset returns when it fell behind: the time of its diagnosis, or else when its oldest unread record began to wait.
func (c *Consumption) Onset() time.Time {
	if c.Diagnosis != nil && !c.Diagnosis.Since.IsZero() {
		return c.Diagnosis.Since
	}
	return c.Group.Now().Add(-c.Wait)
}
