package lag

import (
	"slices"
	"time"
)

// groupHistory follows one group.
type groupHistory struct {
	name     string
	protocol Protocol
	topics   []*consumptionHistory // sorted by topic

	sample    *GroupSample // during a poll that listed it
	occupied  Maybe[bool]  // it has members
	consuming bool         // it had members and commits when last listed
	missed    int          // complete listings in a row without it
	firstSeen instant      // with a topic
	fetchedAt instant

	wakefulness wakefulness
	rhythm      rhythm
	expiry      expiryClock

	saved   groupRecord
	changed bool // a topic's record has, since the last was given
}

// wakefulness tells groups that died before we came from those that should page.
type wakefulness uint8

const (
	unjudged wakefulness = iota // counts as dormant until its ages are known
	dormant
	awake
)

const dormantAge = 24 * time.Hour

func newGroup(name string, t *Tracker) *groupHistory {
	g := &groupHistory{name: name, changed: true}
	if t.listings > 1 { // it began since the last poll
		g.expiry.occupiedAt, g.expiry.committedAt = t.previous, t.now
	}
	return g
}

func (g *groupHistory) wasConsuming() bool { return g.consuming && g.missed == 0 }

func (g *groupHistory) patience(options Options) time.Duration {
	return max(options.StallWindow, 2*g.rhythm.typical)
}

func (g *groupHistory) fetched() bool { return g.sample != nil && g.sample.Fetched }

// showsOwners reports whether this poll saw who owns what. A classic group hides that while it rebalances.
func (g *groupHistory) showsOwners() bool {
	return g.sample.Described && (g.protocol != Classic || len(g.sample.Members) == 0 || g.sample.State == "Stable")
}

// observe takes in the group's sample, which is nil if it was not listed.
func (g *groupHistory) observe(sample *GroupSample, t *Tracker) {
	g.sample, g.occupied = sample, Maybe[bool]{}
	if sample != nil {
		g.protocol = sample.Protocol
		if sample.Described {
			g.occupied = Some(len(sample.Members) > 0)
		} else if sample.State != "" {
			g.occupied = Some(sample.State != "Empty")
		}
	} else if t.listings > 0 {
		g.consuming = false
	}
	if !g.fetched() {
		for _, c := range g.topics {
			c.observeNothing(t)
		}
		return
	}

	var moves movement
	g.topics = pairUp(g.topics, sample.Topics,
		func(c *consumptionHistory) string { return c.Topic },
		func(s *TopicCommits) string { return s.Topic },
		func(c *consumptionHistory, commits *TopicCommits) *consumptionHistory {
			if c = g.observeTopic(c, commits, t); c != nil {
				moves.include(c.moves)
			}
			return c
		})
	if g.firstSeen == never && len(g.topics) > 0 {
		g.firstSeen = t.now
	}
	if moves.any || g.occupied.Value {
		g.wakefulness = awake
	}
	if moves.advanced > 0 {
		g.rhythm.observe(moves.longestWait, t.now)
	}
	g.expiry.observe(g, moves.any, t)
	g.consuming, g.fetchedAt = g.occupied.Value && len(sample.Topics) > 0, t.now
}

// observeTopic returns the history of the group on a topic, or nil once that is gone.
func (g *groupHistory) observeTopic(c *consumptionHistory, commits *TopicCommits, t *Tracker) *consumptionHistory {
	if c == nil {
		c, g.changed = &consumptionHistory{TopicRecord: TopicRecord{Topic: commits.Topic}}, true
	}
	if commits != nil {
		c.observe(commits, g, t)
		return c
	}
	// Without its members, we cannot see a topic that the group only owns.
	if g.sample.Described || slices.ContainsFunc(c.rows, func(r row) bool { return r.committed != NoCommit }) {
		c.missed++
	}
	if c.missed < goneAfter {
		c.observeNothing(t)
		return c
	}
	g.noteExpiry(c, t)
	g.changed = true
	return nil
}

func (g *groupHistory) report(group *Group, t *Tracker) {
	*group = Group{Name: g.name, Protocol: g.protocol, Status: OK, Patience: g.patience(t.options), Topics: make([]Consumption, len(g.topics))}
	if g.sample != nil {
		group.State, group.members = g.sample.State, g.sample.Members
		group.Members = Maybe[int]{len(g.sample.Members), g.sample.Described}
	}
	for i, c := range g.topics {
		c.report(&group.Topics[i], group, g, t)
	}
	if worst := group.Worst(); worst != nil {
		group.Status = worst.Status
	} else if !g.fetched() {
		group.Status = Unknown
	}
	if g.wakefulness == unjudged && g.fetched() && len(g.topics) > 0 {
		g.judgeWakefulness(group, t)
	}
	group.Dormant, group.Unjudged = g.wakefulness != awake, g.wakefulness == unjudged
	if !group.Dormant {
		for _, c := range g.topics {
			c.keepArrivals()
		}
	}
	g.expiry.report(group, g, t)
	g.save(t)
	g.sample = nil
}

func (g *groupHistory) judgeWakefulness(group *Group, t *Tracker) {
	watchedFor := t.now.since(g.firstSeen)
	certain, pending := true, false
	for i := range group.Topics {
		c := &group.Topics[i]
		if c.holds.has(LosingData) || c.Age.Value >= dormantAge+watchedFor {
			g.wakefulness = dormant
			return
		}
		certain = certain && !c.Age.Partial
		pending = pending || c.Lag.Partial || t.sample.Probing && slices.ContainsFunc(c.rows, func(r row) bool { return r.has(sought) })
	}
	// A group whose age cannot be found must not stay silent for ever.
	if certain || watchedFor >= t.options.StallWindow && !pending {
		g.wakefulness = awake
	}
}
