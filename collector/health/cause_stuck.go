package health

import (
	"slices"

	"lagwatch/collector/lag"
)

// The causes of a commit that makes no progress.

// stands reports whether some commit has stood for long enough to be the trouble.
func (e *evidence) stands() bool {
	return len(e.standing) > 0 && e.standing.longestStand() >= e.grace/2
}

// moves reports whether a partition has committed well after the others stopped. An idle one shows nothing.
func (e *evidence) moves(f *fact) bool { return !f.standing && f.unmoved < e.standing.longestStand()/2 }

func (e *evidence) anyMoves(among facts) bool {
	return slices.ContainsFunc(among, func(f fact) bool { return e.moves(&f) })
}

func noReader(e *evidence) *Diagnosis {
	waiting := e.all.where(func(f *fact) bool { return f.wait > 0 })
	empty := e.out.Group.Occupied == lag.Some(false)
	switch {
	case e.out.Subscription == Dropped && !empty:
		return e.blame(TopicDropped, waiting)
	case !empty || e.anyMoves(e.all) || len(e.behind) > 0:
		return nil
	case e.group.occupiedAt == never && e.unattended, e.stands() && e.judge.now-e.group.occupiedAt >= e.standing.longestStand()/2:
		return e.blame(NoMembers, waiting)
	}
	return nil
}

// rebalanceLoop wants changes all through the stand, since a crash or a deploy brings a few together.
func rebalanceLoop(e *evidence) *Diagnosis {
	if !e.stands() || 2*len(e.all.where(e.moves)) > len(e.standing) {
		return nil
	}
	span, now := min(e.standing.longestStand(), 2*e.judge.options.StallWindow), e.judge.now
	changes := e.group.rebalancesSince(now - span)
	if len(changes) < 2 || changes[len(changes)-1]-changes[0] < span/3 || now-changes[len(changes)-1] > span*3/5 {
		return nil
	}
	return e.blame(RebalanceLoop, e.standing)
}

func rewindLoop(e *evidence) *Diagnosis {
	if looping := e.all.where(func(f *fact) bool { return f.rewinding }); len(looping) > 0 {
		return e.naming(e.blame(RewindLoop, looping), looping)
	}
	return nil
}

func openTransaction(e *evidence) *Diagnosis {
	held := e.standing.where(func(f *fact) bool { return f.held })
	if len(held) == 0 || held.longestStand() < e.grace/2 {
		return nil
	}
	d := e.blame(OpenTransaction, held)
	d.Offset = e.Logs.Partitions[held[0].partition].Stable.Value
	return d
}

// oneBroker looks for a leader all of whose partitions are in trouble, whoever owns them, while no other's are.
func oneBroker(e *evidence) *Diagnosis {
	troubled := func(f *fact) bool { return f.standing || f.trend != nil && f.wait > e.overdueAfter }
	suspects := e.all.where(troubled)
	if len(suspects) < 3 || len(suspects.byOwner()) == 1 {
		return nil
	}
	keepsUp := func(f *fact) bool { return !troubled(f) && f.unmoved < e.out.Wait/2 }
	leader := suspects[0].leader
	elsewhere := slices.ContainsFunc(suspects, func(f fact) bool { return f.leader != leader })
	fine := e.all.where(keepsUp)
	if elsewhere || len(fine) == 0 || slices.ContainsFunc(fine, func(f fact) bool { return f.leader == leader }) {
		return nil
	}
	return e.blame(Broker, suspects)
}

// stuck tells by what still moves whether the fault is shared, a member's or a partition's.
func stuck(e *evidence) *Diagnosis {
	if !e.stands() {
		return nil
	}
	share := e.out.Group.Protocol == lag.Share
	if !e.anyMoves(e.all) && (len(e.standing.byOwner()) > 1 || share && len(e.standing) > 1) {
		return e.blame(AllStuck, e.standing)
	}
	var ofStuckMembers facts
	ownerKeepsUp := false
	for _, owned := range e.all.byOwner() {
		standing := owned.where(func(f *fact) bool { return f.standing })
		if moves := e.anyMoves(owned); len(standing) > 1 && !moves && !share {
			ofStuckMembers = append(ofStuckMembers, standing...)
		} else if len(standing) > 0 && moves {
			ownerKeepsUp = true
		}
	}
	if len(ofStuckMembers) > 0 {
		slices.SortFunc(ofStuckMembers, func(a, b fact) int { return int(a.partition - b.partition) })
		return e.naming(e.blame(StuckMember, ofStuckMembers), ofStuckMembers)
	}
	const few = 3
	noOwners := e.out.Group.Occupied.Value && len(e.all.byOwner()) == 0 // as during a rebalance
	if len(e.standing) > max(few, len(e.all)/2) || len(e.standing) > 1 && (noOwners || len(e.standing) == len(e.all)) {
		return e.blame(UnknownCause, e.standing)
	}
	d := e.naming(e.blame(StuckPartition, e.standing), e.standing)
	d.OwnerKeepsUp = ownerKeepsUp
	return d
}
