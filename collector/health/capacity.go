package health

import (
	"math"
	"slices"
	"time"

	"lagwatch/collector/lag"
)

const (
	// clearIn is how soon members_needed is to clear a backlog, unless half the headroom is less.
	clearIn = 30 * time.Minute
	// capacityMargin allows for uneven assignments, and the pause of the rebalance itself.
	capacityMargin = 1.15
)

// scaling keeps members_needed to one deadline, since a horizon that moved on
// with every poll would never be reached.
type scaling struct {
	clearBy time.Duration
	asked   int
}

// measureSpeed learns what one member can read. Only a member with a backlog
// shows that, and only over a time in which its partitions were its own.
func (c *consumption) measureSpeed(e *evidence) {
	members, since := e.all.byOwner(), e.group.lastRebalance()+e.judge.brief()
	if e.out.Group.Protocol == lag.Share {
		members = []facts{e.all}
	}
	var speeds []float64
	for _, owned := range members {
		speed, busy, measured := 0.0, false, true
		for _, f := range owned {
			if f.trend == nil {
				speed, measured = speed+f.read, measured && f.wait <= e.overdueAfter
				continue
			}
			rate := f.trend.readRateSince(since, e.trendWindow/4)
			speed, busy, measured = speed+rate.Value, busy || f.wait > e.overdueAfter, measured && rate.Known
		}
		if busy && measured && speed > 0 {
			speeds = append(speeds, speed)
		}
	}
	if len(speeds) == 0 {
		return
	}
	slices.Sort(speeds)
	if c.speed = speeds[len(speeds)/2]; e.out.Group.Protocol == lag.Share {
		c.speed /= float64(max(1, e.out.Group.Members.Value))
	}
	if math.Abs(c.speed-c.Speed) > c.Speed/4 {
		c.Speed = c.speed
	}
}

// membersNeeded is how many would keep pace and clear the backlog in time. The
// evidence is nil if no partition has a backlog that moves.
func (c *consumption) membersNeeded(out *Consumption, e *evidence, cause Cause, t *terms, j *Judge) lag.Maybe[int] {
	members := out.Group.Members
	switch {
	case !members.Known || out.Group.Standalone || out.Lag.Partial || out.Logs == nil || !out.ProduceRate.Known:
		return lag.Maybe[int]{}
	case cause > NoMembers && cause <= SlowMember, cause == SteadyDelay, members.Value > 0 && out.Stood > t.overdueAfter && cause > SteadyDelay:
		return members // more would not help
	case c.speed == 0:
		return lag.Maybe[int]{}
	}
	horizon := c.horizon(out, members.Value, t, j).Seconds()
	total, most := 0.0, 0.0
	if e == nil {
		for i := range out.Logs.Partitions {
			total, most = total+out.Logs.Partitions[i].Rate.Value, max(most, out.Logs.Partitions[i].Rate.Value)
		}
	} else {
		for _, f := range e.all {
			demand := max(f.written, out.Logs.Partitions[f.partition].Rate.Value) + float64(f.unread)/horizon
			total, most = total+demand, max(most, demand)
		}
	}
	speed, partitions := c.speed/capacityMargin, float64(len(out.Logs.Partitions))
	needed := total / speed
	if out.Group.Protocol != lag.Share && total > 0 {
		// Assignors count partitions, so the member with the busiest also gets its share of average ones.
		each := 1 + math.Floor(max(0, speed-most)/(total/partitions))
		needed = min(partitions, max(needed, partitions/each))
	}
	c.scaling.asked = int(max(1, math.Ceil(min(needed, math.MaxInt32))))
	return lag.Some(c.scaling.asked)
}

// horizon is the time left to clear the backlog in. It starts to run once the group has the members that we asked for.
func (c *consumption) horizon(out *Consumption, members int, t *terms, j *Judge) time.Duration {
	limit := clearIn
	if out.Headroom.Any {
		limit = min(limit, out.Headroom.Value/2)
	}
	if out.Wait <= t.overdueAfter || members < c.scaling.asked && j.now+limit/2 < c.scaling.clearBy || j.now >= c.scaling.clearBy {
		c.scaling.clearBy = j.now + limit
	}
	return max(min(limit, c.scaling.clearBy-j.now), limit/6, j.options.PollInterval)
}
