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
	windows windowList

	maxDelay      logs.Maybe[time.Duration] // It is 0 for none, and unknown until it has been looked up.
	firstSeen     time.Duration             // the watched time at which this run first saw it
	readAt        logs.Instant              // the last poll that read its commits
	movedOn       logs.Instant              // the last poll of this run that saw a commit move
	drainedAt     map[int32]time.Duration   // by Window.Owner, the watched time at which it last finished an old backlog
	restored      bool                      // It comes from an earlier run.
	askedForTails bool                      // The last report had a question about one of its tails.
	inputSeen     bool                      // Records have arrived in this run.
	partlyStored  bool                      // That run left out windows that kept up.
	missed        uint8                     // fetches in a row that did not have it
	doubt         logs.Doubt
	rate          consumeRate
	departure     departure
	scaling       scaling
	lateTotal     time.Duration
	keptUpFor     time.Duration // with records arriving, since it was outpaced
	saved         savedTopic
	// shownLost is the counter of lost records as the last run showed it, if its record held less.
	shownLost int64

	// These describe the poll under way.
	topic        *logs.TopicHistory // nil if the cluster has no such topic
	nearLoss     []lossSuspect
	withoutLog   map[int32]int64 // the commits that were read where the log was not
	shareLag     logs.ShareLag
	unsubscribed []int32 // the members that own a partition and do not subscribe
	setback      setback
	hasMetadata  bool
	readsOld     bool // A first commit has left most of what waited to be read.
	read         bool
	moved        bool // A commit appeared or changed.
	running      bool // Something may be reading.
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
	Speed      float64         `json:"speed,omitzero"` // of one member, in offsets a second
	Trial      trial           `json:"trial,omitzero"`
	Purges     uint8           `json:"purges,omitzero"` // how often S was seen to follow its commits
	// Outpaced says that it skipped its last backlog, or needed a pause in the input to work it off, and has not kept up since.
	Outpaced bool `json:"outpaced,omitzero"`

	MovedAt time.Duration `json:"moved_at"` // the watched time at which a commit last moved, or never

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
	c := &consumptionState{firstSeen: j.now.Watched, departure: departure{at: never}, saved: savedTopic{memory: changed}}
	c.topicMemory = topicMemory{Topic: topic, MovedAt: never, Losses: noLosses}
	if j.everListed {
		c.MovedAt = j.now.Watched // This is its first commit.
	}
	return c
}

// beginPoll sets what holds for the whole of a poll.
func (c *consumptionState) beginPoll(g *groupState, j *Judge) {
	c.topic, c.withoutLog, c.read, c.moved, c.readsOld = j.logs.Topic(c.Topic), nil, false, false, false
	if !c.maxDelay.Known {
		c.maxDelay = logs.Some(j.teams.MaxDelay(g.team, g.name, c.Topic))
	}
}

// limits follow from the settings, the topic's retention and what has been learned so far.
func (c *consumptionState) limits(options logs.Options) Limits {
	var retention logs.Maybe[time.Duration]
	if c.topic != nil && c.topic.Current != nil {
		retention = c.topic.Current.Window
	}
	return newLimits(options, c.maxDelay.Value, &c.Cadence, retention)
}

// observeNothing carries the windows through a poll that did not read them.
func (c *consumptionState) observeNothing(g *groupState, j *Judge) {
	c.beginPoll(g, j)
	kept := make([]Window, 0, len(c.windows.bookmarks))
	for w := range c.windows.all() {
		if !c.topic.Log(w.Partition).Replaced {
			kept = append(kept, w.paused(logs.NoOwner, j.now))
		}
	}
	c.windows = newWindowList(kept)
}

// observe takes in the group's commits on the topic.
func (c *consumptionState) observe(sample *logs.TopicCommits, g *groupState, j *Judge) {
	defer c.noteChangeFrom(c.topicMemory)
	readLastPoll := c.read
	c.beginPoll(g, j)
	c.missed = 0
	c.checkTopicID()
	justTakenUp := c.readAt == logs.Never && !c.restored && g.fetchedLastPoll(j.now)
	readings := c.pair(c.withUncommitted(sample.Commits, g), readLastPoll || justTakenUp, j)
	if c.doubt = c.doubt.After(c.looksStale(readings, g, readLastPoll)); c.doubt.Rejects() {
		c.observeNothing(g, j)
		return
	}
	g.notePartialExpiry(c, sample, j)

	limits := c.limits(j.options)
	c.running, c.shareLag = c.mayBeRunning(readings, g, &limits, j.now), sample.ShareLag
	c.unsubscribed, c.hasMetadata = sample.Unsubscribed, sample.HasMetadata
	j.topicReading = c.topicReading(g, limits, j.now)
	c.read, c.readAt = true, j.now.Now

	poll := c.advanceWindows(readings, j)
	c.conclude(&poll, &limits, g, j)
	if poll.searching {
		c.topic.Search(c.unreadRecords(j), c.moved)
	}
}

// advanceWindows makes the next window of each reading, and returns what they teach.
func (c *consumptionState) advanceWindows(readings []Reading, j *Judge) (poll lessons) {
	j.windows = slices.Grow(j.windows[:0], len(readings))[:len(readings)]
	for i := range readings {
		r, before, w := &readings[i], &readings[i].Before, &j.windows[i]
		if c.askedForTails {
			r.Fetched = j.fetchedTail(c.Topic, before, r)
		}
		*w = before.Next(r, j.now)
		c.learn(&poll, before, w, r, j.now)
		if c.mayHaveLost(before, w, r) {
			c.nearLoss = append(c.nearLoss, lossSuspect{index: i, before: *before, cut: r.newCut()})
		}
	}
	// A search writes to the dates, so it needs windows that no report has.
	if poll.searching || !c.windows.holds(j.windows) {
		c.windows = newWindowList(j.windows)
	}
	return poll
}

func (c *consumptionState) topicReading(g *groupState, limits Limits, now *Clock) topicReading {
	return topicReading{
		Topic: c.topic, ShareLag: c.shareLag, Limits: limits, Habit: c.Habit, ReadBefore: c.readAt, HaltedAt: g.haltedAt,
		Share:        g.protocol == logs.Share,
		Down:         g.empty() || g.Members.keepsChanging(now, limits.StallWindow),
		Running:      c.running,
		Purges:       c.purgesWhatItReads(),
		Abandoned:    c.Subscription.abandoned(),
		Restarted:    g.restarted,
		NeedsCommits: g.needsCommits(),
		LongWatched:  now.ago(c.firstSeen) >= limits.Trend,
		Continuous:   c.Cadence.Continuous,
		Outpaced:     c.Outpaced,
		Members:      g.Members.Roster.mostSince(now.WallTime(now.Now.Add(-limits.Trend - limits.Commits))),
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
		c.Losses, c.windows, c.Partitions = &losses, windowList{}, 0
	}
	c.TopicID = c.topic.ID
}

// unreadRecords returns the windows as the topic's history needs them, to date them and to keep what dates them again.
func (c *consumptionState) unreadRecords(j *Judge) logs.Reader {
	return &unreadRecords{bookmarks: c.windows.bookmarks, movingSince: j.now.Watched - movingPolls*j.options.PollInterval}
}
