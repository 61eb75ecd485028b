package health

import (
	"slices"
	"time"

	"lagwatch/collector/health/cadence"
	"lagwatch/collector/health/tail"
	"lagwatch/collector/logs"
)

// consumptionState is what the judge keeps of a group on one topic.
type consumptionState struct {
	topicMemory
	windows []Window // They are sorted by partition. Reports share them, so they are replaced and never changed.

	maxDelay     logs.Maybe[time.Duration] // It is 0 for none, and unknown until it has been looked up.
	firstSeen    time.Duration             // the watched time at which this run first saw it
	readAt       logs.Instant              // the last poll that read its commits
	drainedAt    time.Duration             // the watched time at which a commit last finished an old backlog
	restored     bool                      // It comes from an earlier run.
	inputSeen    bool                      // Records have arrived in this run.
	partlyStored bool                      // That run left out windows that kept up.
	missed       uint8                     // fetches in a row that did not have it
	doubt        logs.Doubt
	rate         consumeRate
	departure    departure
	scaling      scaling
	lateTotal    time.Duration
	saved        *topicMemory // as last stored, or nil
	unsaved      change       // since then

	// These describe the poll under way.
	topic      *logs.TopicHistory // nil if the cluster has no such topic
	limits     Limits
	earlier    []Window        // the windows of the poll before
	withoutLog map[int32]int64 // the commits that were read where the log was not
	shareLag   logs.ShareLag
	cutsAfter  logs.Instant // A truncation that was found after this is new to the group.
	read       bool
	moved      bool // A commit appeared or changed.
	running    bool // Something may be reading.
}

// topicMemory is the part of a consumptionState that outlives a restart. Its JSON is part of the state file's format.
type topicMemory struct {
	Topic   string       `json:"topic"`
	TopicID logs.TopicID `json:"topic_id,omitzero"`
	// Partitions is how many the topic had when we first saw the group on it.
	Partitions int32           `json:"partitions,omitzero"`
	Rewinds    int64           `json:"rewinds,omitzero"`
	Habit      tail.Habit      `json:"habit,omitzero"`
	Cadence    cadence.Cadence `json:"cadence,omitzero"`
	Speed      float64         `json:"speed,omitzero"`  // of one member, in offsets a second
	Purges     uint8           `json:"purges,omitzero"` // how often S was seen to follow its commits

	MovedAt time.Duration `json:"moved_at"`         // the watched time at which a commit last did, or never
	Members int           `json:"members,omitzero"` // how many the group had then

	Consumed     bool              `json:"consumed,omitzero"` // We have seen a subscription or a moving commit.
	Subscription Subscription      `json:"subscription,omitzero"`
	LeftBehind   bool              `json:"left_behind,omitzero"`
	LeftWithLag  logs.Maybe[int64] `json:"left_with_lag,omitzero"`

	// These are of the last poll that could tell.
	WasRunning bool       `json:"running,omitzero"`
	WasAtRisk  bool       `json:"at_risk,omitzero"`
	Diagnosis  *Diagnosis `json:"diagnosis,omitempty"`

	*Losses
}

func newConsumptionState(topic string, j *Judge) *consumptionState {
	c := &consumptionState{firstSeen: j.now.Watched, drainedAt: never, departure: departure{at: never}}
	c.topicMemory = topicMemory{Topic: topic, MovedAt: never, Losses: noLosses}
	if j.everListed {
		c.MovedAt = j.now.Watched // This is its first commit.
	}
	return c
}

// beginPoll sets what holds for the whole of a poll.
func (c *consumptionState) beginPoll(g *groupState, j *Judge) {
	c.topic, c.earlier, c.withoutLog, c.read, c.moved = j.logs.Topic(c.Topic), c.windows, nil, false, false
	if !c.maxDelay.Known {
		c.maxDelay = logs.Some(j.teams.MaxDelay(g.team, g.name, c.Topic))
	}
	c.setLimits(j.options)
}

func (c *consumptionState) setLimits(options logs.Options) {
	var retention logs.Maybe[time.Duration]
	if c.topic != nil && c.topic.Current != nil {
		retention = c.topic.Window
	}
	c.limits = newLimits(options, c.maxDelay.Value, &c.Cadence, retention)
}

// observeNothing carries the windows through a poll that did not read them.
func (c *consumptionState) observeNothing(g *groupState, j *Judge) {
	c.beginPoll(g, j)
	c.windows = make([]Window, 0, len(c.earlier))
	for _, w := range c.earlier {
		if !c.topic.Log(w.Partition).Replaced {
			c.windows = append(c.windows, w.paused(logs.NoOwner, j.now))
		}
	}
	c.offerToLogs(g, false)
}

// observe takes in the group's commits on the topic.
func (c *consumptionState) observe(sample *logs.TopicCommits, g *groupState, j *Judge) {
	readLastPoll := c.read
	c.beginPoll(g, j)
	c.missed = 0
	c.checkTopicID()
	if c.doubt = c.doubt.After(c.looksStale(sample, readLastPoll, g)); c.doubt.Rejects() {
		c.observeNothing(g, j)
		return
	}
	// On a topic that the group has just taken up, a poll ago we would have seen a commit.
	sawNoCommit := readLastPoll || c.readAt == logs.Never && !c.restored && g.fetchedLastPoll(j.now)
	c.read, c.shareLag, c.cutsAfter, c.readAt = true, sample.ShareLag, c.readAt, j.now.Now
	g.notePartialExpiry(c, sample, j)

	commits := c.withUncommitted(sample.Commits, g)
	c.running = c.mayBeRunning(commits, g, j.now)
	shared := c.topicReading(g, j.now)
	next, rest := j.scratch[:0], c.earlier
	var poll lessons
	for _, commit := range commits {
		reading := Reading{Commit: commit, Log: c.topic.Log(commit.Partition), topicReading: &shared}
		before := c.windowBefore(seek(&rest, commit.Partition), &reading, sawNoCommit, j.now)
		if reading.Log.Truncated.At > c.cutsAfter {
			reading.Cut = reading.Log.Truncated
		}
		if len(j.sample.Tails) > 0 {
			reading.Fetched = j.fetchedTail(c.Topic, &before, &reading)
		}
		next = append(next, before.Next(&reading, j.now))
		c.learn(&poll, &before, &next[len(next)-1], &reading, j)
	}
	j.scratch = next
	// A search writes to the dates, so it needs windows that no report has.
	if poll.searching || !slices.Equal(next, c.windows) {
		c.windows = slices.Clone(next)
	}
	c.conclude(&poll, g, j)
	c.offerToLogs(g, poll.searching)
}

// seek drops the windows before a partition, and returns that partition's or nil.
func seek(windows *[]Window, partition int32) *Window {
	for len(*windows) > 0 && (*windows)[0].Partition < partition {
		*windows = (*windows)[1:]
	}
	if len(*windows) == 0 || (*windows)[0].Partition != partition {
		return nil
	}
	return &(*windows)[0]
}

// windowBefore returns the window that a reading is to be compared with. Found may be nil.
func (c *consumptionState) windowBefore(found *Window, r *Reading, sawNoCommit bool, now *Clock) Window {
	if found != nil && !r.Log.Replaced {
		return *found
	}
	blank := blankWindow(r.Partition)
	blank.Uncommitted = sawNoCommit && r.Log.WasReadAt(now.Previous)
	return blank
}

// mayBeRunning is also true of an empty group that commits, as one that uses assign does.
func (c *consumptionState) mayBeRunning(commits []logs.Commit, g *groupState, now *Clock) bool {
	if c.Subscription != Subscribed {
		return false
	}
	if !g.empty() || now.ago(c.MovedAt) <= c.limits.Prompt+min(c.limits.Commits, c.limits.LongWait()) {
		return true
	}
	rest := c.earlier
	return slices.ContainsFunc(commits, func(commit logs.Commit) bool {
		before := seek(&rest, commit.Partition)
		return before != nil && before.HasCommit() && commit.Offset > before.Commit && now.Previous != logs.Never
	})
}

func (c *consumptionState) topicReading(g *groupState, now *Clock) topicReading {
	return topicReading{
		Topic: c.topic, ShareLag: c.shareLag, Limits: c.limits, Habit: c.Habit,
		Share:        g.protocol == logs.Share,
		Down:         g.empty() || g.Members.keepsChanging(now, c.limits.StallWindow),
		Running:      c.running,
		Purges:       c.purgesWhatItReads(),
		Abandoned:    c.Subscription.abandoned(),
		Restarted:    g.restarted,
		NeedsCommits: g.needsCommits(),
		KnowsInput:   c.Cadence.Continuous || now.ago(c.firstSeen) >= c.limits.Trend,
		Members:      c.Members,
		Partitions:   c.Partitions,
	}
}

// checkTopicID drops offsets that belong to an earlier topic of the same name.
func (c *consumptionState) checkTopicID() {
	if c.topic == nil || c.topic.ID == c.TopicID || c.topic.ID == (logs.TopicID{}) {
		return
	}
	if c.TopicID != (logs.TopicID{}) {
		losses := *c.Losses
		losses.Counted = nil
		c.Losses, c.earlier, c.Partitions = &losses, nil, 0
	}
	c.TopicID = c.topic.ID
}

// looksStale reports whether the commits, or the logs beside them, may be old state.
func (c *consumptionState) looksStale(sample *logs.TopicCommits, readLastPoll bool, g *groupState) bool {
	if c.topic == nil || c.topic.Current == nil {
		return false
	}
	retention := c.topic.Current.Retention
	onlyPurged := retention.Known && !retention.Time.Known && !retention.Bytes.Known
	// A coordinator that stands in for a frozen one can be behind it, with no poll failing in between.
	afterGap := !readLastPoll || g.coordinatorMoved
	rest := c.earlier
	return slices.ContainsFunc(sample.Commits, func(commit logs.Commit) bool {
		before, log := seek(&rest, commit.Partition), c.topic.Log(commit.Partition)
		if before == nil || log.Replaced || commit.Offset == logs.NoCommit {
			return false
		}
		newlyPastEnd := g.occupied.Value && log.Read && before.Commit <= log.End && commit.Offset > log.End
		wentBack := before.HasCommit() && commit.Offset < before.Commit
		belowPurge := onlyPurged && commit.Offset < log.Start-1 && commit.Offset != before.Commit
		return newlyPastEnd || afterGap && (wentBack || belowPurge)
	})
}

// withUncommitted adds the partitions that the group should read, and neither owns
// nor has committed on. A client that uses assign may skip some on purpose, so
// for it these are only the ones added since it read them all.
func (c *consumptionState) withUncommitted(commits []logs.Commit, g *groupState) []logs.Commit {
	if c.topic == nil || g.protocol == logs.Share {
		return commits
	}
	total, from := c.topic.Partitions(), int32(0)
	if c.Partitions == 0 {
		c.Partitions = total
	}
	if g.sample.Standalone {
		from = c.Partitions
	}
	if int32(len(commits)) >= total || from >= total {
		return commits
	}
	all, rest := make([]logs.Commit, 0, total), commits
	for partition := range total {
		switch log := c.topic.Log(partition); {
		case len(rest) > 0 && rest[0].Partition == partition:
			all, rest = append(all, rest[0]), rest[1:]
		case partition >= from:
			all = append(all, logs.Commit{Partition: partition, Owner: logs.NoOwner, Offset: logs.NoCommit})
		case log.End > log.Start:
			return commits
		}
	}
	return all
}

// offerToLogs has the topic's history date the windows, and keep what it will need to date them again.
func (c *consumptionState) offerToLogs(g *groupState, search bool) {
	if c.topic != nil {
		c.topic.AddReader(&unreadRecords{c.windows, g.now.Watched - movingPolls*c.limits.Poll}, logs.Needs{Search: search, Moved: c.moved, Samples: g.ActiveAt != never})
	}
}

// movingPolls is for how many polls a commit that has moved is expected to move again.
const movingPolls = 8

// unreadRecords is a logs.Reader.
type unreadRecords struct {
	windows     []Window
	movingSince time.Duration
}

func (u *unreadRecords) Partitions() int { return len(u.windows) }

func (u *unreadRecords) Unread(i int) logs.Unread {
	w := &u.windows[i]
	return logs.Unread{Partition: w.Partition, Offset: w.Place(), Date: &w.Oldest, Moving: w.MovedAt > u.movingSince}
}
