package health

import (
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// groupState is what the judge keeps of a group.
type groupState struct {
	groupMemory
	name     string
	baseName string // the name without its random part, if it has one
	protocol logs.Protocol
	team     *Team               // nil until it is looked up
	topics   []*consumptionState // sorted by topic

	isNew       bool // An earlier run watched the cluster, and did not know it.
	missed      int  // polls in a row in which it seemed gone
	unlisted    bool // The last poll did not list it, so the next asks for it by name.
	coordinator int32
	fetchedAt   logs.Instant
	firstSeen   time.Duration // the watched time at which it first had a topic
	haltedAt    time.Duration // the watched time until which its connector was crashed or paused, or never
	commits     bool          // It has a commit on some partition.
	saved       *groupMemory  // as last stored, or nil
	lostATopic  bool          // since then

	// These describe the poll under way.
	sample           *logs.GroupSample // nil if it was not listed
	occupied         logs.Maybe[bool]  // It has members.
	restarted        bool              // Members have just joined after a long absence.
	coordinatorMoved bool
}

// groupMemory is the part of a groupState that outlives a restart. Its JSON is part of the state file's format.
type groupMemory struct {
	Activity Activity `json:"activity,omitzero"`
	Dormancy Dormancy `json:"dormancy,omitzero"`
	// Appeared is when the group was first listed, if we saw that and its name has a random token.
	Appeared time.Time `json:"appeared,omitzero"`
	// ActiveAt is the watched time at which it last had a member or a commit that moved, or never.
	ActiveAt time.Duration `json:"active_at"`
	Members  memberHistory `json:"members"`
	Expiry   expiryClock   `json:"expiry,omitzero"`

	Connector *Connector `json:"connector,omitempty"`
	// ResumedAt is when it last committed after a halt that had made it late.
	ResumedAt time.Time `json:"resumed_at,omitzero"`
}

func (j *Judge) blankGroup(name string) *groupState {
	g := &groupState{name: name, baseName: baseName(name), firstSeen: never, haltedAt: never}
	g.ActiveAt, g.Members = never, newMemberHistory(j.now)
	return g
}

func (j *Judge) newGroup(name string) *groupState {
	g := j.blankGroup(name)
	g.isNew = j.hasRunBefore
	if j.everListed && g.baseName != "" {
		g.Appeared = j.sample.Time
	}
	if beganSinceLastPoll := j.listings > 1; beganSinceLastPoll {
		g.Expiry.occupiedAt, g.Expiry.committedAt = j.now.Previous, j.now.Now
	}
	return g
}

func (g *groupState) fetched() bool { return g.sample != nil && g.sample.Fetched }

func (g *groupState) fetchedLastPoll(now *Clock) bool {
	return g.fetchedAt != logs.Never && g.fetchedAt == now.Previous
}

// needsCommits reports whether records wait on it where it has no commit. They do not on a group that commits nowhere.
func (g *groupState) needsCommits() bool { return g.commits && g.protocol != logs.Share }

// empty reports whether it has no members, and should have. Clients that use assign are never members.
func (g *groupState) empty() bool { return g.occupied == logs.Some(false) && !g.sample.Standalone }

// showsOwners reports whether this poll saw who owns what. A classic group hides that while it rebalances.
func (g *groupState) showsOwners() bool {
	if g.sample == nil || !g.sample.Described {
		return false
	}
	return g.protocol != logs.Classic || len(g.sample.Members) == 0 || g.sample.State == "Stable"
}

// subscribes is unknown unless the group is stable.
func (g *groupState) subscribes(topic string) logs.Maybe[bool] {
	if g.sample == nil || g.sample.Subscribed == nil {
		return logs.Maybe[bool]{}
	}
	_, found := slices.BinarySearch(g.sample.Subscribed, topic)
	return logs.Some(found)
}

// observe takes in the group's sample, which is nil if it was not listed.
func (g *groupState) observe(sample *logs.GroupSample, j *Judge) {
	g.sample, g.occupied = sample, occupancy(sample)
	if g.team == nil {
		g.team = j.teams.OfGroup(j.cluster, g.name)
	}
	if g.Connector.isHalted() {
		g.haltedAt = j.now.Watched
	}
	g.restarted = g.occupied.Value && g.Members.emptyFor() >= j.options.StallWindow
	g.Members.observe(sample, g.occupied, j.now, j.options)
	if sample != nil {
		g.protocol = sample.Protocol
	}
	if g.fetched() {
		g.observeCommits(j)
	} else {
		for _, c := range g.topics {
			c.observeNothing(g, j)
		}
	}
	if g.occupied.Value || g.moved() {
		g.noteActive(j.now)
	}
}

func (g *groupState) noteActive(now *Clock) {
	g.Activity, g.Dormancy, g.ActiveAt = Active, Dormancy{}, now.Watched
}

func occupancy(sample *logs.GroupSample) logs.Maybe[bool] {
	switch {
	case sample == nil:
		return logs.Maybe[bool]{}
	case sample.Described:
		return logs.Some(len(sample.Members) > 0)
	case sample.State != "":
		return logs.Some(sample.State != "Empty")
	}
	return logs.Maybe[bool]{}
}

func (g *groupState) moved() bool {
	return slices.ContainsFunc(g.topics, func(c *consumptionState) bool { return c.moved })
}

func (g *groupState) observeCommits(j *Judge) {
	g.coordinatorMoved = g.fetchedAt != logs.Never && g.sample.Coordinator != g.coordinator
	g.coordinator = g.sample.Coordinator
	g.commits = slices.ContainsFunc(g.sample.Topics, func(topic logs.TopicCommits) bool {
		return slices.ContainsFunc(topic.Commits, func(c logs.Commit) bool { return c.Offset != logs.NoCommit })
	})
	hadTopics := len(g.topics) > 0
	g.topics = logs.Merge(g.topics, g.sample.Topics,
		func(c *consumptionState) string { return c.Topic },
		func(s *logs.TopicCommits) string { return s.Topic },
		func(c *consumptionState, commits *logs.TopicCommits) *consumptionState {
			if commits == nil && g.stillOwes(c, j) {
				commits = &logs.TopicCommits{Topic: c.Topic}
			}
			if commits == nil {
				return g.observeMissingTopic(c, j)
			}
			isNew := c == nil || c.Subscription != Subscribed
			if hadTopics && isNew && g.subscribes(commits.Topic).Value {
				g.Members.newTopicAt = j.now.Watched
			}
			if c == nil {
				c = newConsumptionState(commits.Topic, j)
			}
			c.observe(commits, g, j)
			return c
		})
	g.Expiry.observe(g, j.now)
	g.fetchedAt = j.now.Now
	g.sample.Topics = nil // The windows have it all, and this is when memory peaks.
}

// stillOwes reports whether records wait on a topic that the group has never committed on, and was last seen to subscribe to.
// Kafka shows nothing of such a topic while the group is empty or rebalances, and stopping the group is no cure.
func (g *groupState) stillOwes(c *consumptionState, j *Judge) bool {
	if g.subscribes(c.Topic).Known || c.Subscription != Subscribed || !g.needsCommits() || j.logs.Topic(c.Topic) == nil {
		return false
	}
	windows := c.windows.bookmarks
	hasCommit := slices.ContainsFunc(windows, func(w bookmark) bool { return !w.Uncommitted })
	return !hasCommit && slices.ContainsFunc(windows, func(w bookmark) bool { return w.Waiting() })
}

// observeMissingTopic returns nil once the group's commits on the topic are gone.
func (g *groupState) observeMissingTopic(c *consumptionState, j *Judge) *consumptionState {
	// Without the owners, we cannot see a topic that the group has no commit on.
	if g.showsOwners() || slices.ContainsFunc(c.windows.bookmarks, func(w bookmark) bool { return !w.Uncommitted }) {
		c.missed++
	}
	if c.missed < logs.GoneAfter {
		c.observeNothing(g, j)
		return c
	}
	g.noteExpiry(c, j)
	g.lostATopic = true
	return nil
}

// report measures and judges the group, once the searches of this poll have ended. Topics has room for its own.
func (g *groupState) report(out *Group, topics []Consumption, j *Judge) {
	*out = Group{
		Name: g.name, Protocol: g.protocol, Occupied: g.occupied, Fetched: g.fetched(), Commits: g.commits,
		Rebalances: g.Members.count, Team: g.team.Name, RandomName: g.baseName != "", Connector: g.Connector,
		MemberChanges: g.Members.Roster.Changes,
		Status:        OK, Topics: topics, now: j.now.Moment, showsOwners: g.showsOwners(), NewToThisRun: g.isNew,
	}
	if g.sample != nil {
		out.State, out.Standalone, out.MemberList = g.sample.State, g.sample.Standalone, g.sample.Members
		out.Members = logs.Maybe[int]{Value: len(g.sample.Members), Known: g.sample.Described}
	}
	g.Expiry.report(out, g, j.now)
	for i, c := range g.topics {
		out.Topics[i].Group = out
		c.report(&out.Topics[i], g, j)
	}
	out.IdleFor = g.idleFor(out, j)
	if worst := out.Worst(); worst != nil {
		out.Status = worst.Status
	} else if !out.Fetched {
		out.Status = Unknown
	}
	if g.Activity == Unjudged && out.Fetched && len(g.topics) > 0 {
		g.judgeActivity(out, j)
	}
	g.sample = nil
}
