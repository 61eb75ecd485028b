package health

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// topicEvidence is what a group's partitions of one topic have in common at this poll.
type topicEvidence struct {
	out     *Consumption
	limits  Limits
	now     *Clock
	members *memberHistory

	running          bool // Something may be reading.
	nobodyReads      bool // No member is on the topic, and no commit has moved for half an allowance.
	neverSeenReading bool // Nothing is reading as far as one poll shows, and we have not seen otherwise.
	stopsAtAborts    bool // It has members, and has shown that it would not commit past aborted records.
	connectorCrashed bool // It has read nothing since every task of its connector failed.
	wasAtRisk        bool // at the last poll that could tell
	// justRestarted says that the last run left out the windows that kept up, and ended only a brief wait ago.
	justRestarted bool

	unsubscribed []int32 // the members, by Window.Owner, that own a partition and do not subscribe to the topic

	draining  map[*logs.Member]draining
	drainedAt map[int32]time.Duration // by Window.Owner
}

// report measures and judges a group on one topic, once the searches of this poll have ended.
func (c *consumptionState) report(out *Consumption, g *groupState, j *Judge) {
	defer c.noteChangeFrom(c.topicMemory)
	limits := c.limits(j.options)
	*out = Consumption{
		Group: out.Group, Topic: c.Topic, TopicID: c.TopicID, Rewinds: c.Rewinds, Moved: c.moved,
		Subscribed: g.subscribes(c.Topic), Allowance: limits.Late, AllowanceSource: limits.LateSource,
		MaxDelay: c.maxDelay.Value, LongestWait: c.Cadence.Longest(), Continuous: c.Cadence.Continuous,
		Watched: j.now.ago(c.firstSeen), movedOn: c.movedOn,
		HasMetadata: c.hasMetadata, ReadsOld: c.readsOld, bookmarks: c.windows.bookmarks, withoutLog: c.withoutLog, shareLag: c.shareLag,
	}
	if c.topic != nil {
		out.Logs = c.topic.Current
		c.topic.Keep(c.unreadRecords(j), g.ActiveAt != never)
	}
	topic := c.topicEvidence(out, limits, g, j)
	all := j.measure(&c.windows, topic)
	c.sumUp(out, all, j.now, j.options)
	c.observeSubscription(out, &limits, g, j)
	topic.nobodyReads = c.Subscription == Dropped || g.occupied == logs.Some(false) && j.now.ago(c.MovedAt) > limits.Lasting()

	if !c.Subscription.abandoned() {
		all = slices.DeleteFunc(all, func(e *Evidence) bool { return e.Change == NotRead || !e.concernsGroup() })
		topic.draining = drainingByOwner(all)
		out.judge(all)
		c.countLosses(out, g, j)
		c.askAboutTails(out, all, g, j)
	}
	out.Subscription, out.LeftBehind, out.Losses = c.Subscription, c.LeftBehind, c.lossesToShow(out.Lag.Partial)
	// A possible loss has no status of its own, and its incident shows only from the next poll.
	opensIncident := g.Activity == Active && c.LastPossibleLoss.Equal(j.sample.Time)
	out.InIncident = opensIncident || j.incidents[Subject{Group: g.name, Topic: c.Topic}]
	out.conclude()
	if out.Late > 0 { // The mean of the last minutes would disagree with its partitions, whose speeds are from commit to commit.
		out.ConsumeRate = cmp.Or(out.readRateOfPartitions(all), out.ConsumeRate)
	}
	c.explain(out, all, topic)
	out.MemberSpeed = c.Speed
	c.setback = c.setbackOn(all, topic)
	c.rememberVerdict(out, &limits, j.now)
}

func (c *consumptionState) topicEvidence(out *Consumption, limits Limits, g *groupState, j *Judge) *topicEvidence {
	empty := g.occupied == logs.Some(false)
	hasMembers := c.Subscription == Subscribed && j.now.ago(g.Members.OccupiedAt) < j.options.StallWindow
	restsOnMarker := func() bool {
		return slices.ContainsFunc(c.windows.bookmarks, func(w bookmark) bool { return w.Tail.Markers > 0 && !w.Waiting() })
	}
	j.topic = topicEvidence{
		out: out, limits: limits, now: j.now, members: &g.Members,
		running:          c.running,
		neverSeenReading: !c.running || empty && g.Activity != Active,
		stopsAtAborts:    hasMembers && (c.Habit.StopsShort() || restsOnMarker()),
		connectorCrashed: out.Group.ConnectorCrashed(),
		wasAtRisk:        c.WasAtRisk,
		justRestarted:    c.partlyStored && j.now.ago(c.firstSeen) < limits.Brief(),
		drainedAt:        c.drainedAt,
		unsubscribed:     c.unsubscribed,
	}
	return &j.topic
}

// measure returns evidence that is valid until its next call.
func (j *Judge) measure(windows *windowList, topic *topicEvidence) partitions {
	count := len(windows.bookmarks)
	j.evidence, j.partitions = slices.Grow(j.evidence[:0], count)[:count], j.partitions[:0]
	clear(j.evidence)
	for i := range count {
		j.evidence[i].measure(&windows.bookmarks[i], windows.backlog(i), topic)
		j.partitions = append(j.partitions, &j.evidence[i])
	}
	return j.partitions
}

// judge takes each partition through the table of statuses, and judges its retention.
func (c *Consumption) judge(all partitions) {
	var catchUp logs.Total[time.Duration]
	for _, e := range all {
		if !e.Behind && e.Rewinds == nil {
			continue
		}
		e.status, e.atRisk = e.statusRule().status, e.AtRisk()
		c.includeWait(e)
		c.includeRisk(e)
		c.includeTail(e)
		if e.HasSpeed() {
			takes := e.TimeToClear()
			catchUp.Max(logs.Total[time.Duration]{Value: takes.Value, Any: true, Partial: !takes.Known})
		}
		catchUp.Partial = catchUp.Partial || !e.CommitsOnTime()
	}
	c.CatchUp = catchUp.Whole()
	if c.Group.Occupied.Value && c.Subscription != Dropped {
		c.undecided &^= setOf(Stopped)
	}
}

func (c *Consumption) includeWait(e *Evidence) {
	c.Wait, c.StuckFor = max(c.Wait, e.Wait), max(c.StuckFor, e.Stood)
	c.holds.addIf(e.status, e.status != OK)
	if e.Uncommitted && e.Waiting() {
		c.Unclaimed += e.Unread
	}
	if e.status == Unknown {
		c.undecided |= lateStatuses
	}
	verdict := Partition{Number: e.Partition, Status: e.status, Late: e.Late(), Looping: e.Looping(), StuckFor: e.StuckFor()}
	if e.HasSpeed() {
		verdict.Written, verdict.Read = float32(e.Trend.writeRate()), float32(e.Trend.readRate())
	}
	if verdict.Late {
		c.Late++
	}
	if verdict.Late || verdict.StuckFor > 0 || e.Trend != nil {
		if c.Verdicts == nil {
			c.Verdicts = make([]Partition, 0, c.Behind)
		}
		c.Verdicts = append(c.Verdicts, verdict)
	}
}

func (c *Consumption) includeRisk(e *Evidence) {
	c.holds.addIf(AtRisk, e.atRisk.Value)
	c.holds.addIf(Unknown, !e.atRisk.Known)
	c.undecided.addIf(AtRisk, !e.atRisk.Known || e.Waiting() && !c.Logs.Retention.Known)
	if e.atRisk.Value && (c.Risk == nil || worseRisk(&e.Position, c.Risk)) {
		c.Risk = new(e.Position)
	}
}

func (c *Consumption) includeTail(e *Evidence) {
	c.recordsDeleted = c.recordsDeleted || e.Behind && e.window.pastUnsure() < e.Start.Value
	switch {
	case e.Held:
		c.Held++
	case e.Behind && !e.Waiting():
		c.Unsure++
		deleted := e.Place < e.Start.Value
		c.UnsureLate = c.UnsureLate || e.Waited >= e.limits.Late || deleted
	case e.window.Tail.ArrivedAtOnce() && e.Overdue() && c.Group.Occupied.Value:
		c.MayBeAborted++
	}
}

// conclude adds what does not come from one partition, and picks the status.
func (c *Consumption) conclude() {
	c.holds.addIf(Abandoned, c.Subscription.abandoned())
	c.holds.addIf(OutOfRange, c.OutOfRange > 0)
	c.holds.addIf(Unknown, c.Lag.Partial)
	c.holds.addIf(Uncommitted, c.Uncommitted.Value > 0 || c.NeverRead > 0)
	c.undecided.addIf(Uncommitted, !c.Uncommitted.Known)

	// An unsure tail makes the status unknown, but it never holds an incident open, so this comes first.
	inTrouble := c.Late > 0 || c.holds&setOf(LosingData, OutOfRange, AtRisk) != 0
	if inTrouble || !c.holds.has(Unknown) {
		c.onTime = logs.Some(!inTrouble)
	}
	c.holds.addIf(Recovering, c.InIncident && c.onTime.Value)
	c.holds.addIf(Unknown, c.UnsureLate)

	c.Status = c.holds.worst()
	c.holds.addIf(OK, c.Status == OK)
	c.undecided.addIf(OK, c.Status == Unknown)
	if c.Lag.Partial {
		c.undecided = ^setOf(Abandoned)
	}
}

// rememberVerdict keeps the little that the next poll needs of this one's.
func (c *consumptionState) rememberVerdict(out *Consumption, limits *Limits, now *Clock) {
	if out.Late > 0 {
		c.lateTotal += now.Step
	}
	out.LateTotal = c.lateTotal
	if atRisk := out.Is(AtRisk); atRisk.Known {
		c.WasAtRisk = atRisk.Value
	}
	if out.Subscribed.Value {
		c.departure.overdue = out.StuckFor > limits.Overdue
	}
	if !out.Lag.Partial {
		c.WasRunning = c.running || c.Subscription.abandoned() // Nothing can be lost on a topic that it has left.
	}
	c.nearLoss = nil
}
