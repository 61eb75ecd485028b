package health

import (
	"time"

	"lagwatch/collector/logs"
)

// expiryOverdue is how long past its time a group's commits may last before we conclude
// that it has committed again unseen. Brokers check every ten minutes by default.
const expiryOverdue = time.Hour

// expiryClock works out when an inactive group's commits can be dropped. No API gives
// that clock, so it rests on what we saw. Its JSON is part of the state file's format.
type expiryClock struct {
	Since   logs.Instant `json:"since"`            // when it started, or Never while the group has members
	Exact   bool         `json:"exact,omitzero"`   // We saw it start.
	Commits int64        `json:"commits,omitzero"` // Their sum shows after a restart whether they have moved.

	occupiedAt, committedAt logs.Instant // the last polls that showed a member, and a new commit
	limit                   logs.Maybe[time.Duration]
}

func (e *expiryClock) observe(g *groupState, now *Clock) {
	if g.moved() {
		// Even a classic group's clock may have restarted: a job can join, commit and leave between two polls.
		e.Since, e.committedAt = logs.Never, logs.Never
		if g.fetchedLastPoll(now) {
			e.committedAt = now.Now
		}
	}
	if g.occupied.Value {
		e.occupiedAt, e.Since = now.Now, logs.Never
	}
	if g.occupied != logs.Some(false) || len(g.sample.Topics) == 0 {
		return
	}
	commits := sumCommits(g.sample)
	if g.fetchedAt == logs.Never && commits != e.Commits {
		e.Since = logs.Never // It was active while we were away.
	}
	e.Commits = commits

	switch byCommit := g.expiresByCommit(); {
	case e.Since != logs.Never:
	case byCommit && e.committedAt != logs.Never:
		e.Since, e.Exact = e.committedAt, true
	default:
		sawItEmpty := e.occupiedAt != logs.Never && e.occupiedAt == now.Previous
		e.Since, e.Exact = now.Now, !byCommit && sawItEmpty
	}
	if e.limit.Known && now.Now.Since(e.Since) > e.limit.Value+expiryOverdue {
		e.Since, e.Exact = now.Now, false
	}
}

// expiresByCommit reports whether each partition's clock starts at its last
// commit. A classic group has one clock, which starts when it goes empty.
func (g *groupState) expiresByCommit() bool { return g.protocol != logs.Classic || g.sample.Standalone }

func sumCommits(sample *logs.GroupSample) (sum int64) {
	for _, topic := range sample.Topics {
		for _, commit := range topic.Commits {
			sum += commit.Offset
		}
	}
	return sum
}

func (e *expiryClock) report(out *Group, g *groupState, now *Clock) {
	out.OffsetsRetention = e.limit
	switch {
	case g.protocol == logs.Share || g.occupied.Value || len(g.topics) == 0:
	case !g.fetched() || !g.occupied.Known || !e.limit.Known || e.Since == logs.Never:
		out.OffsetExpiry.Partial = true
	default:
		out.OffsetExpiry.Add(e.Since.Add(e.limit.Value).Since(now.Now))
		out.ExpiryAtMost = !e.Exact
	}
}

// noteExpiry records an event if a topic's commits went because they expired, or may have.
// Deleting a topic or a group also removes them, and those on a topic that the group had left are not missed.
func (g *groupState) noteExpiry(c *consumptionState, j *Judge) {
	e, topic := &g.Expiry, j.logs.Topic(c.Topic)
	sameTopic := topic != nil && topic.Current != nil && topic.ID == c.TopicID
	if e.Since == logs.Never || g.protocol == logs.Share || !sameTopic || c.Subscription.abandoned() {
		return
	}
	event := j.newEvent(OffsetsExpired, g.name, c.Topic)
	for i := range c.windows.bookmarks {
		if w := &c.windows.bookmarks[i]; w.HasCommit() {
			event.Add(w.Partition, w.readable(topic.Log(w.Partition)))
		}
	}
	due := e.limit.Known && j.now.Now.Since(e.Since) >= e.limit.Value
	mayBeDue := !e.Exact || !e.limit.Known
	event.Possible = !due
	if event.Partitions != nil && (due || mayBeDue && event.Records > 0) {
		j.events = append(j.events, event)
	}
}

// readable counts the offsets that the group has yet to read, and still can.
func (w *bookmark) readable(log *logs.LogHistory) int64 {
	return max(0, log.End-max(w.Place(), log.Start))
}

// notePartialExpiry records an event if the commits that had an inactive group's
// whole backlog on a topic went before the rest, which would look like a recovery.
// Our clock is that of its last commit, so we cannot tell that they were due.
func (g *groupState) notePartialExpiry(c *consumptionState, sample *logs.TopicCommits, j *Judge) {
	someWent := len(sample.Commits) < len(c.windows.bookmarks)
	canExpire := g.Expiry.Since != logs.Never && g.expiresByCommit() && g.protocol != logs.Share
	if !someWent || !canExpire || c.Subscription.abandoned() {
		return
	}
	gone, left := j.newEvent(OffsetsExpired, g.name, c.Topic), sample.Commits
	for i := range c.windows.bookmarks {
		w := &c.windows.bookmarks[i]
		for len(left) > 0 && left[0].Partition < w.Partition {
			left = left[1:]
		}
		switch log := c.topic.Log(w.Partition); {
		case !w.HasCommit() || !log.Read || log.Replaced || w.readable(log) == 0:
		case len(left) > 0 && left[0].Partition == w.Partition:
			return // It is still behind, and the event would end its alerts.
		default:
			gone.Add(w.Partition, w.readable(log))
		}
	}
	if gone.Records > 0 {
		gone.Possible = true
		j.events = append(j.events, gone)
	}
}
