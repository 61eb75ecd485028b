package lag

import "time"

// riskyUsed is the retention_used above which a group must be escaping.
const riskyUsed = 0.5

// judge sets the conditions and the status.
func (c *consumptionHistory) judge(out *Consumption, found *findings, g *groupHistory, t *Tracker) {
	window := t.options.TrendWindow
	if out.Window.Known {
		window = min(window, out.Window.Value/4) // a verdict must come before the loss
	}
	if !found.partial && found.committed > 0 {
		c.followTrend(out, found, g, window, t)
	}
	atRisk, riskUnread := c.atRisk(out, found, g, window)
	switch {
	case c.riskBySize && found.unsized && !atRisk.Value: // the time limit alone cannot clear it
		atRisk.Known = false
	case atRisk.Known && !found.partial:
		c.riskBySize = atRisk.Value && found.bySize
	}
	behind, stuck, catchingUp := found.behind > 0, found.stuck > 0, out.CatchUp.Known

	out.decide(Abandoned, c.Abandoned, false)
	out.decide(LeftBehind, c.LeftBehind, false)
	out.decide(Behind, behind, false)
	out.decide(LosingData, found.losing, false)
	out.decide(OutOfRange, found.outOfRange > 0, false)
	// Once data goes, the oldest that is left may be young: that is no recovery.
	out.decide(AtRisk, atRisk.Value, !atRisk.Known || found.losing)
	unsure := found.mayBeStuck || stuck && !g.occupied.Known
	out.decide(Stopped, stuck && g.occupied == Some(false), unsure && !g.occupied.Value)
	out.decide(Stalled, stuck && g.occupied.Value, unsure && g.occupied != Some(false))
	out.decide(FallingBehind, found.growth > 0, behind && (found.idle || !c.trend.covers(window)))
	out.decide(CatchingUp, catchingUp, behind && !stuck && len(c.trend.marks) < 2)
	trendKnown := !found.partial && c.trend.covers(window/2)
	out.decide(Lagging, found.lagging && trendKnown && !catchingUp, stuck || unsure || out.Age.Partial || found.lagging && !trendKnown)
	out.decide(Uncommitted, found.uncommitted > 0, !out.Uncommitted.Known)
	out.decide(NeverCommits, found.neverCommits, !out.Uncommitted.Known)
	out.decide(Unknown, found.partial || unsure || riskUnread, false)

	for out.Status < OK && !out.holds.has(out.Status) {
		out.Status++
	}
	out.decide(OK, out.Status == OK, out.Status == Unknown)
	if found.partial {
		out.undecided = ^conditions(1 << Abandoned)
	}
	out.reasons = found.reasons
}

func (c *Consumption) decide(condition Condition, holds, undecided bool) {
	c.holds.addIf(condition, holds)
	c.undecided.addIf(condition, undecided)
}

// followTrend sets the consume rate, the growth and the time to catch up.
func (c *consumptionHistory) followTrend(out *Consumption, found *findings, g *groupHistory, window time.Duration, t *Tracker) {
	trend, moved := &c.trend, c.moves.advanced > 0
	if trend.partitions != found.committed {
		trend.restart(found.committed)
	}
	if moved && c.moves.longestWait > out.Group.Patience {
		trend.marks = nil // the time it stood still says nothing of its speed
	}
	if moved || len(trend.marks) == 0 {
		trend.mark(t.now, found.unread, window)
	}
	if !out.Used.Partial {
		trend.followUsed(out.Used.Value)
	}

	noise := out.ProduceRate.Value * t.options.PollInterval.Seconds()
	idle := t.now.since(trend.last().at)
	switch found.idle = idle > 2*(g.rhythm.typical+t.options.PollInterval); {
	case !found.idle:
		out.ConsumeRate = trend.consumeRate(trend.last().at)
		if found.unread > 0 {
			found.growth = trend.growth(window, noise)
			out.CatchUp = timeToCover(float64(found.unread), trend.gain(noise))
		}
	case idle < window:
		out.ConsumeRate = trend.consumeRate(t.now)
	default:
		out.ConsumeRate = Some(0.0)
	}
}

// atRisk says whether retention is catching the group. Where it cannot say,
// unread tells a gap that the status must own up to from a forecast that is off.
func (c *consumptionHistory) atRisk(out *Consumption, found *findings, g *groupHistory, window time.Duration) (atRisk Maybe[bool], unread bool) {
	if out.Used.Value <= riskyUsed {
		forecast := found.unread == 0 || out.topic != nil && out.topic.Retention.Known
		return Maybe[bool]{Known: forecast && !out.Used.Partial}, out.Used.Partial
	}
	// Patience may not eat into the time that is left to act.
	grace := out.Group.Patience
	if out.Window.Known {
		grace = min(grace, out.Window.Value/10)
	}
	switch worst := found.atRisk; {
	case worst.has(held) || worst.waited() > grace || worst.has(unseen) && !g.occupied.Value:
		return Some(true), false
	case worst.has(unseen): // its members may be about to commit
		return Maybe[bool]{}, true
	case out.CatchUp.Known && out.Headroom.Any && out.CatchUp.Value <= out.Headroom.Value:
		return Some(false), false
	case c.trend.rising:
		return Some(true), false
	case !c.trend.covers(window/2) || !out.ConsumeRate.Known:
		return Maybe[bool]{}, false // a moving commit with no trend yet counts as escaping
	}
	return Some(!escapes(out, found)), false
}

// escapes reports whether today's speed takes retention_used under the line
// within one window. In that time the window moves on by one, and the group by
// its speed: the log's seconds, or bytes, that it reads as one is written.
func escapes(c *Consumption, found *findings) bool {
	written := c.ProduceRate.Value
	if !found.bySize && c.Window.Known {
		written = float64(found.unread) / (c.Used.Value * c.topic.Retention.Time.Value.Seconds())
	}
	return c.ConsumeRate.Value > written*(c.Used.Value+1-riskyUsed)
}
