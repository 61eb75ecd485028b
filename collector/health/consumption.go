package health

import (
	"slices"
	"time"

	"lagwatch/collector/lag"
)

// consumption is what the judge keeps of a group on one topic.
type consumption struct {
	topic string
	topicRecord
	partitions []partition // sorted

	pace      time.Duration // the longest of the recent short waits for a commit
	movedAt   time.Duration
	readAt    time.Time
	departure departure
	diagnosis *Diagnosis
	speed     float64 // of one member, in offsets a second
	scaling   scaling
	lateTotal time.Duration
	restored  bool // from an earlier run
	changed   bool // a stored partition has
}

func newConsumption(topic string, j *Judge) *consumption {
	c := &consumption{topic: topic, movedAt: never, departure: departure{firstSeen: j.now, at: never}}
	if c.Losses = noLosses; j.listed {
		c.movedAt = j.now // its first commit
	}
	return c
}

// terms are what all of a topic's partitions are judged by in one poll.
type terms struct {
	*lag.Consumption
	allowance    time.Duration
	overdueAfter time.Duration
	// Waiting may not eat into the time that is left to act, so retention caps these.
	grace, trendWindow time.Duration

	running    bool          // something may be reading
	unattended bool          // nothing is, as far as one look shows
	emptyAt    time.Duration // the last poll that showed no members, in a group that has them at times
	keptUp     bool          // we have watched it for long enough to know its input
}

func (c *consumption) terms(out *Consumption, g *group, j *Judge) terms {
	t := terms{Consumption: out.Consumption, allowance: c.allowance(j), overdueAfter: c.overdueAfter(j), trendWindow: j.options.TrendWindow}
	if t.grace = t.allowance; out.Window.Known {
		t.grace, t.trendWindow = min(t.grace, out.Window.Value/10), min(t.trendWindow, out.Window.Value/4)
	}
	empty := out.Group.Occupied == lag.Some(false)
	t.running = c.Subscription == Reading && (!empty || out.Group.Standalone || j.now-c.movedAt <= t.overdueAfter)
	t.unattended = !t.running || empty && g.Activity != Awake
	if t.emptyAt = g.emptyAt; out.Group.Standalone {
		t.emptyAt = never
	}
	t.keptUp = j.now-c.departure.firstSeen >= t.trendWindow
	return t
}

func (c *consumption) judge(out *Consumption, g *group, j *Judge) {
	before := c.topicRecord
	c.checkTopicID(out.TopicID)
	c.observeSubscription(out.Consumption, g, j)
	if hidden := out.HiddenWait; hidden.Lasted >= j.long() {
		c.Habit = c.Habit.afterWait(hidden.Lasted, hidden.Partition, j.report.Time, j.brief())
	}
	if out.Moved {
		c.movedAt = j.now
		c.pace -= time.Duration(float64(c.pace) * min(1, j.step.Seconds()/(2*j.options.StallWindow).Seconds()))
	}
	switch {
	case c.Subscription.abandoned():
		c.changed, c.partitions = c.changed || len(c.partitions) > 0, nil
	case out.Waiting > 0 || out.Moved || len(c.partitions) > 0:
		c.judgePartitions(out, g, j)
	}
	if !out.Lag.Partial {
		c.readAt = j.report.Time
	}
	if out.Subscribed.Value {
		c.departure.overdue = out.Stood > c.overdueAfter(j)
	}
	out.Allowance, out.Subscription, out.LeftBehind, out.Losses = c.allowance(j), c.Subscription, c.LeftBehind, c.Losses
	out.InIncident = j.incidents[Subject{g.name, c.topic}]
	out.conclude()
	c.explain(out, g, j)
	if out.Late > 0 {
		c.lateTotal += j.step
	}
	out.LateTotal = c.lateTotal

	c.notePace(j)
	g.changed, c.changed = g.changed || c.changed || c.topicRecord != before, false
}

// checkTopicID drops offsets that belong to an earlier topic of the same name.
func (c *consumption) checkTopicID(id lag.TopicID) {
	if id != c.TopicID && c.TopicID != (lag.TopicID{}) {
		losses := *c.Losses
		losses.Counted = nil
		c.Losses, c.partitions = &losses, nil
	}
	c.TopicID = id
}

func (c *consumption) judgePartitions(out *Consumption, g *group, j *Judge) {
	t, earlier := c.terms(out, g, j), c.partitions
	kept, late, losses := j.scratch[:0], j.late[:0], lossTally{}
	catchUp := lag.Total[time.Duration]{}
	for measured := range out.Positions() {
		var before *partition
		for len(earlier) > 0 && earlier[0].number <= measured.Partition {
			if before, earlier = &earlier[0], earlier[1:]; before.number < measured.Partition {
				c.changed, before = c.changed || before.stored, nil
			}
		}
		if measured.Change == lag.NotRead || measured.Log == nil {
			if before != nil {
				kept = append(kept, before.paused(j))
			}
			continue
		}
		p := position{Position: &measured, waiting: measured.Behind && measured.Place+measured.InDoubt < measured.End.Value}
		state := c.follow(before, &p, &t, j)
		losing := c.countLoss(&losses, before, &p, &t, j)
		atRisk := p.atRisk(&state, &t, j)
		state.noteRisk(&p, atRisk)
		out.include(&p, losing, atRisk, &catchUp, &t)
		// An old tail is no fault of a group that runs, but we have never seen this one do so.
		out.holds.addIf(Unknown, !c.Consumed && !p.waiting && p.Waited >= t.allowance)

		index := -1
		if state.needed(&p) {
			index, kept = len(kept), append(kept, state)
			c.noteStored(&kept[index], before, g, j)
		} else {
			c.changed = c.changed || state.stored
		}
		if verdict := p.verdict(&t, j); verdict.Status != OK || verdict.Stood > 0 || p.trend != nil {
			late = append(late, behindPartition{verdict, index, p.Owner, p.Unread, p.wait, p.trend})
		}
	}
	for i := range earlier {
		if out.Lag.Partial {
			kept = append(kept, earlier[i].paused(j))
		} else {
			c.changed = c.changed || earlier[i].stored
		}
	}
	if c.partitions = append(c.partitions[:0], kept...); len(kept) == 0 {
		c.partitions = nil
	}
	c.recordLosses(&losses, g, j)
	c.judgeLate(out, late, &t, j)
	out.CatchUp = catchUp.Whole()
	clear(late)
	j.scratch, j.late = kept, late
}

// paused returns the state of a partition that could not be read, for which time does not count.
func (s *partition) paused(j *Judge) partition {
	next := *s
	next.since += j.step
	next.stored = next.stored && j.step == 0 // it is stored again once it is read
	return next
}

func (p *position) verdict(t *terms, j *Judge) Partition {
	verdict := Partition{Number: p.Partition}
	verdict.Status, verdict.Late = p.progress(t, j)
	switch {
	case p.rewinds.looping(j.now, p.wait, t.allowance):
		verdict.Looping, verdict.Stood = true, j.now-p.rewinds.First
	case p.stood > min(max(t.overdueAfter, j.options.StallWindow/10), t.grace):
		verdict.Stood = p.stood
	}
	if p.trend.span() > 0 {
		verdict.Written, verdict.Read = float32(p.trend.writeRate()), float32(p.trend.readRate(0))
	}
	return verdict
}

// include takes in one partition's figures, and its verdict on retention.
func (c *Consumption) include(p *position, losing bool, atRisk lag.Maybe[bool], catchUp *lag.Total[time.Duration], t *terms) {
	c.Wait, c.Stood = max(c.Wait, p.wait), max(c.Stood, p.stood)
	c.holds.addIf(LosingData, losing)
	c.holds.addIf(AtRisk, atRisk.Value)
	c.holds.addIf(Unknown, !atRisk.Known)
	// Once data goes, the oldest that is left may be young: that is no recovery.
	c.undecided.addIf(AtRisk, !atRisk.Known || losing || p.waiting && !t.Logs.Retention.Known)
	if atRisk.Value && (c.Risk == nil || p.Used.Value > c.Risk.Used.Value) {
		c.Risk = new(*p.Position)
	}
	switch {
	case p.Held:
		c.Held++
	case p.Behind && !p.waiting:
		c.InDoubt++
	}
	if p.trend.span() > 0 {
		takes := lag.TimeToCover(float64(p.Unread), p.trend.gain())
		catchUp.Max(lag.Total[time.Duration]{Value: takes.Value, Any: true, Partial: !takes.Known || p.stood > t.overdueAfter})
	} else if p.stood > t.overdueAfter {
		catchUp.Partial = true
	}
}

// judgeLate settles the partitions that make no progress, which takes the whole topic.
func (c *consumption) judgeLate(out *Consumption, late []behindPartition, t *terms, j *Judge) {
	stalled := slices.ContainsFunc(late, func(p behindPartition) bool { return p.Status == Stalled })
	if stalled && t.running && out.Group.Protocol != lag.Share {
		c.takeTurns(late, t, j)
	}
	noProgress := Stalled
	switch occupied := out.Group.Occupied; {
	case c.Subscription == Dropped, occupied == lag.Some(false) && j.now-c.movedAt > t.allowance/2:
		noProgress = Stopped
	case !occupied.Known:
		noProgress = Unknown
	}
	out.Behind = slices.Grow(out.Behind, len(late))
	for _, p := range late {
		if p.Status == Stalled {
			p.Status = noProgress
		}
		if out.holds.addIf(p.Status, p.Status != OK); p.Status == Unknown {
			out.undecided |= lateStatuses
		}
		if out.Behind = append(out.Behind, p.Partition); p.Late {
			out.Late++
		}
	}
	if out.Group.Occupied.Value && noProgress == Stalled {
		out.undecided &^= 1 << Stopped
	}
}

// restartStopped gives members that have just joined a stopped group an allowance to commit in.
func (c *consumption) restartStopped(j *Judge) {
	for i := range c.partitions {
		if s := &c.partitions[i]; j.now-s.since >= c.allowance(j) {
			s.since, s.standsFromStart, s.stored = j.now, true, false
		}
	}
}

func (c *consumption) longestStand(j *Judge) (longest time.Duration) {
	for i := range c.partitions {
		if s := &c.partitions[i]; s.waited > 0 {
			longest = max(longest, j.now-s.since)
		}
	}
	return longest
}

// conclude adds what does not come from one partition, and picks the status.
func (c *Consumption) conclude() {
	c.holds.addIf(Abandoned, c.Subscription.abandoned())
	c.holds.addIf(OutOfRange, c.OutOfRange > 0)
	c.holds.addIf(Unknown, c.Lag.Partial)
	c.holds.addIf(Uncommitted, c.Uncommitted.Value > 0 || c.NeverRead > 0)
	c.undecided.addIf(Uncommitted, !c.Uncommitted.Known)
	c.holds.addIf(Recovering, c.InIncident && c.OnTime().Value)
	for c.Status < OK && !c.holds.has(c.Status) {
		c.Status++
	}
	c.holds.addIf(OK, c.Status == OK)
	c.undecided.addIf(OK, c.Status == Unknown)
	if c.Lag.Partial {
		c.undecided = ^statusSet(1 << Abandoned)
	}
}
