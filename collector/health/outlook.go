package health

import "lagwatch/collector/logs"

// Outlook says what more members would do for a group that reads as fast as it can.
type Outlook struct {
	// Speed is what one member has been measured to read, in offsets a second.
	Speed float64
	// IsCurrent says that this was measured since the last rebalance.
	IsCurrent bool
	// NeededCatchUp says that at this speed, MembersNeeded would read more than arrives.
	NeededCatchUp bool
	// OutOfReach says that some partition alone gets clearly more than that.
	OutOfReach bool
	// Going from InVainFrom members to InVainTo did not raise the rate. Both are 0 if no such step was seen.
	InVainFrom, InVainTo int

	untried bool // Members have been added, and their rate has yet to show.
}

// trial remembers how fast a group read with its backlog, to tell whether members that are added
// later help. They do not where all share a bottleneck. Its JSON is part of the state file's format.
type trial struct {
	Members int     `json:"members"`
	Read    float64 `json:"read"` // offsets a second
	// InVain is the most members that have been seen to read no faster, or 0.
	InVain int `json:"in_vain,omitzero"`
}

// clearlyMore is the factor by which members must have been added, for their effect to stand out from the noise.
const clearlyMore = 1.25

// after takes in a rate that was measured wholly since the last rebalance.
func (t trial) after(members int, read float64) trial {
	added := float64(max(members, t.InVain)) / float64(max(1, t.Members))
	expected := min(risen, 1+(added-1)/3) // A third of their share will do, since partitions do not divide evenly.
	switch {
	case added <= 1, read >= risen*t.Read:
		return trial{Members: members, Read: read}
	case added < clearlyMore: // The next step may add up with this one.
	case read >= expected*t.Read:
		return trial{Members: members, Read: read}
	default: // It stands when they are taken away again.
		t.InVain = max(members, t.InVain)
	}
	return t
}

// measureFullSpeed takes in a poll at which the group is behind for want of speed. It reports whether that showed a member's speed.
func (c *consumptionState) measureFullSpeed(s *symptoms) bool {
	speed := s.memberSpeed()
	if speed > 0 {
		c.Speed = speed
	}
	if read, measured := speedOf(s.all, s.sinceLastRebalance()); measured && s.readers() > 0 {
		c.Trial = c.Trial.after(s.readers(), read)
	}
	return speed > 0
}

// readers counts the members that own a partition of the topic. Any member of a share group may read any.
func (s *symptoms) readers() int {
	if s.isShareGroup() {
		return s.out.Group.Members.Value
	}
	return len(s.byMember)
}

// outlook returns nil until a member's speed has been measured. It leaves NeededCatchUp to its caller.
func (c *consumptionState) outlook(s *symptoms, isCurrent bool) *Outlook {
	if c.Speed == 0 || s.out.Logs == nil {
		return nil
	}
	o := &Outlook{Speed: c.Speed, IsCurrent: isCurrent}
	o.OutOfReach = !s.isShareGroup() && s.all.any(func(e *Evidence) bool { return min(e.Written(), e.Log.Rate.Value) > fallen*c.Speed })
	o.untried = !isCurrent && s.readers() > c.Trial.Members && c.Trial.Members > 0
	if c.Trial.InVain > 0 {
		o.InVainFrom, o.InVainTo = c.Trial.Members, c.Trial.InVain
	}
	return o
}

// rulesOutMoreMembers reports whether members_needed must hold. Members that have slowed so much that none could
// keep up with a partition of its own are waiting on something, and more would only add to its load. The outlook may be nil.
func (o *Outlook) rulesOutMoreMembers(cause Cause) bool {
	return o != nil && (o.untried || o.InVainTo > 0 || o.OutOfReach && cause == ConsumerSlowdown)
}

// wouldCatchUp reports whether so many members of a speed would each read clearly more than arrives on its partitions.
func (s *symptoms) wouldCatchUp(members int, speed float64) bool {
	w := workToShare{logs: s.out.Logs.Partitions}
	w.addBacklog(s.all, logs.Forever)
	if s.isShareGroup() {
		return fallen*s.all.written() < float64(members)*speed
	}
	return fallen*w.busiestOf(min(members, len(w.logs))) < speed
}
