package lag

import (
	"slices"
	"time"
)

// consumptionHistory follows a group on one topic.
type consumptionHistory struct {
	TopicRecord // what outlives a restart

	topic    *topicHistory // nil if the cluster has no such topic
	rows     []row         // sorted by partition; never changed once reported
	shareLag ShareLag
	read     bool // by this poll
	doubt    doubt
	missed   int      // fetches in a row without it
	moves    movement // in this poll
	trend    trend

	stillLosing bool         // a loss is open, so the next continues its event
	riskBySize  bool         // the last verdict was at_risk, by the size limit
	unread      int64        // backlog when last known
	lagWhenLeft Maybe[int64] // lag when it was first seen abandoned
}

// movement is what commits did between two polls.
type movement struct {
	any         bool // a commit appeared or changed
	advanced    int64
	longestWait time.Duration // before one that advanced
}

func (m *movement) include(other movement) {
	m.any = m.any || other.any
	m.advanced += other.advanced
	m.longestWait = max(m.longestWait, other.longestWait)
}

// observeNothing carries the rows through a poll that did not read them.
func (c *consumptionHistory) observeNothing(t *Tracker) {
	c.topic, c.read, c.moves = t.topics[c.Topic], false, movement{}
	c.rows = slices.Clone(c.rows)
	for i := range c.rows {
		r := &c.rows[i]
		if c.topic.log(r.partition).replaced {
			*r = firstSight(r.partition, r.committed)
		}
		r.owner = NoOwner
		r.flags |= stale
	}
}

func firstSight(partition int32, committed int64) row {
	return row{partition: partition, committed: committed, flags: fresh | unseen}
}

func (c *consumptionHistory) observe(commits *TopicCommits, g *groupHistory, t *Tracker) {
	c.topic, c.missed = t.topics[c.Topic], 0
	c.checkTopicID()
	if c.doubt.holdsBack(c.looksOld(commits, g)) {
		c.observeNothing(t)
		return
	}
	c.read, c.moves, c.shareLag = true, movement{}, commits.ShareLag
	c.observeSubscription(g)
	g.notePartialExpiry(c, commits, t)

	var changes tally
	earlier, seeking := c.rows, false
	c.rows = make([]row, len(commits.Commits))
	for i, commit := range commits.Commits {
		log := c.topic.log(commit.Partition)
		var before row
		switch last := seek(&earlier, commit.Partition); {
		case last != nil && !log.replaced:
			before = *last
		case g.fetchedAt == t.previous && log.wasReadAt(t.previous): // a poll ago we would have seen a commit
			before = row{partition: commit.Partition, committed: NoCommit}
		default:
			before = c.resume(commit, g.patience(t.options))
		}
		r := &c.rows[i]
		*r = c.move(before, commit, log, t, &changes)
		if log.read {
			c.compare(r, &before, log, t)
			c.countLoss(r, &before, log, &changes)
			seeking = seeking || r.has(sought)
		}
	}
	if seeking {
		t.seeking = append(t.seeking, c)
	}
	if c.Abandoned && g.sample.Subscribed == nil && c.moves.advanced > 0 { // a client that uses assign reads it now
		c.setAbandoned(false, g)
	}
	if !c.Consumed && !c.Abandoned && (c.moves.any || slices.ContainsFunc(c.rows, func(r row) bool { return r.owner != NoOwner })) {
		c.Consumed, g.changed = true, true
	}
	c.trend.consumed += c.moves.advanced
	c.recordEvents(&changes, g, t)
}

// observeSubscription keeps its verdict through rebalances and an empty group,
// when no subscription shows.
func (c *consumptionHistory) observeSubscription(g *groupHistory) {
	if g.sample.Subscribed == nil {
		return
	}
	if _, subscribed := slices.BinarySearch(g.sample.Subscribed, c.Topic); subscribed == c.Abandoned {
		c.setAbandoned(!subscribed, g)
	}
}

func (c *consumptionHistory) setAbandoned(abandoned bool, g *groupHistory) {
	c.Abandoned, c.LeftBehind, c.lagWhenLeft, g.changed = abandoned, false, Maybe[int64]{}, true
}

// move returns the row for this poll's commit. A commit that moves starts afresh.
func (c *consumptionHistory) move(before row, commit Commit, log *logHistory, t *Tracker, changes *tally) row {
	if commit.Offset == before.committed {
		before.owner = commit.Owner
		before.flags &^= stale | sought
		return before
	}
	r := row{partition: commit.Partition, owner: commit.Owner, committed: commit.Offset}
	c.moves.any = c.moves.any || commit.Offset != NoCommit
	switch {
	case commit.Offset == NoCommit || before.committed == NoCommit:
		r.flags |= fresh
	case log.read && commit.Offset > log.end: // nobody read its way out of range
	case commit.Offset > before.committed:
		c.moves.advanced += commit.Offset - before.committed
		if before.has(waiting) {
			c.moves.longestWait = max(c.moves.longestWait, before.waited()+t.step)
		}
	case before.committed <= log.end: // coming back into range is no rewind
		changes.rewound.add(r.partition, before.committed-commit.Offset)
	}
	return r
}

// compare sets a row against its log.
func (c *consumptionHistory) compare(r, before *row, log *logHistory, t *Tracker) {
	if r.committed == NoCommit {
		r.set(endMoved, r.has(endMoved) || log.grew())
		return
	}
	if c.shareLag == nil { // the broker's own count leaves markers out
		r.judgeMarker(log)
	}
	r.flags &^= fresh
	unread := r.place() < log.end && c.shareLag.or(r.partition, 1) > 0
	r.runClock(log, unread, t.step)

	readable := unread && log.start < log.end
	if !readable || r.place() < log.start && (log.start != log.before.start || before.has(stale)) {
		r.forgetDates()
	}
	if r.stamped == never && t.polls%searchAgainAfter == 0 {
		r.flags &^= searched
	}
	r.set(sought, readable && r.date(log, c.topic.current.Retention, t.now, t.options.PollInterval))
}

// keepArrivals holds on to the samples that will date this group's unread records.
func (c *consumptionHistory) keepArrivals() {
	for i := range c.rows {
		log := c.topic.log(c.rows[i].partition)
		log.needed = min(log.needed, c.rows[i].place())
	}
}
