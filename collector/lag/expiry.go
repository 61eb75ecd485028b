package lag

import (
	"time"
)

// overdue is how long past its time a group's commits may last before we conclude
// that it has committed again unseen. Brokers check every ten minutes by default.
const overdue = time.Hour

// expiryClock works out when an inactive group's commits can be dropped. No API
// gives that clock, so it rests on what we saw.
type expiryClock struct {
	occupiedAt, committedAt instant // the last polls that showed a member, and a new commit

	since   instant // when it started, or never while the group has members
	exact   bool    // we saw it start
	commits int64   // their sum, which shows after a restart whether they have moved
	limit   Maybe[time.Duration]
}

func (e *expiryClock) observe(g *groupHistory, committed bool, t *Tracker) {
	if committed {
		// Even a classic group's clock may have restarted: a job can join, commit and leave between two polls.
		e.since, e.committedAt = never, never
		if g.fetchedAt == t.previous {
			e.committedAt = t.now
		}
	}
	if g.occupied.Value {
		e.occupiedAt, e.since = t.now, never
	}
	if g.occupied != Some(false) || len(g.sample.Topics) == 0 {
		return
	}
	commits := sumCommits(g.sample)
	if g.fetchedAt == never && commits != e.commits {
		e.since = never // it was active while we were away
	}
	e.commits = commits

	fromCommit := g.expiresByCommit()
	switch {
	case e.since != never:
	case fromCommit && e.committedAt != never:
		e.since, e.exact = e.committedAt, true
	default:
		e.since, e.exact = t.now, !fromCommit && e.occupiedAt != never && e.occupiedAt == t.previous
	}
	if e.limit.Known && t.now.since(e.since) > e.limit.Value+overdue {
		e.since, e.exact = t.now, false
	}
}

// expiresByCommit reports whether each partition's clock starts at its last
// commit. A classic group has one clock, which starts when it goes empty.
func (g *groupHistory) expiresByCommit() bool { return g.protocol != Classic || g.sample.Standalone }

func sumCommits(sample *GroupSample) (sum int64) {
	for _, topic := range sample.Topics {
		for _, commit := range topic.Commits {
			sum += commit.Offset
		}
	}
	return sum
}

func (e *expiryClock) report(group *Group, g *groupHistory, t *Tracker) {
	group.OffsetsRetention = e.limit
	switch {
	case g.protocol == Share || g.occupied.Value || len(g.topics) == 0:
	case !g.fetched() || !g.occupied.Known || !e.limit.Known || e.since == never:
		group.OffsetExpiry.Partial = true
	default:
		group.OffsetExpiry.add(e.since.add(e.limit.Value).since(t.now))
		group.ExpiryAtMost = !e.exact
	}
}

// noteExpiry records an event if a topic's commits went because they expired,
// or may have. Deleting a topic or a group also removes them.
func (g *groupHistory) noteExpiry(c *consumptionHistory, t *Tracker) {
	e, topic := &g.expiry, t.topics[c.Topic]
	if e.since == never || g.protocol == Share || topic == nil || topic.current == nil || topic.id != c.TopicID {
		return
	}
	due := e.limit.Known && t.now.since(e.since) >= e.limit.Value
	event := t.newEvent(OffsetsExpired, g, c)
	for i := range c.rows {
		if r, log := &c.rows[i], topic.log(c.rows[i].partition); !r.uncommitted {
			event.Add(r.partition, max(0, log.end-r.oldest(log.start)))
		}
	}
	// With no rows they went while we were down, and only package health has the commits.
	mayBeUnread := event.Records > 0 || len(c.rows) == 0
	if event.Possible = !due; due || mayBeUnread && (!e.exact || !e.limit.Known) {
		t.events = append(t.events, event)
	}
}

// notePartialExpiry records an event if the commits that had an inactive group's
// whole backlog on a topic went before the rest, which would look like a recovery.
// Our clock is that of its last commit, so we cannot tell that they were due.
func (g *groupHistory) notePartialExpiry(c *consumptionHistory, commits *TopicCommits, t *Tracker) {
	if len(commits.Commits) >= len(c.rows) || g.expiry.since == never || !g.expiresByCommit() || g.protocol == Share {
		return
	}
	gone := t.newEvent(OffsetsExpired, g, c)
	left := commits.Commits
	for i := range c.rows {
		r := &c.rows[i]
		for len(left) > 0 && left[0].Partition < r.partition {
			left = left[1:]
		}
		log := c.topic.log(r.partition)
		switch unread := log.end - r.oldest(log.start); {
		case unread <= 0 || r.uncommitted || !log.read || log.replaced:
		case len(left) > 0 && left[0].Partition == r.partition:
			return // it is still behind, and the event would end its alerts
		default:
			gone.Add(r.partition, unread)
		}
	}
	if gone.Possible = true; gone.Records > 0 {
		t.events = append(t.events, gone)
	}
}
