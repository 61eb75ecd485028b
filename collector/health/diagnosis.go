package health

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// Diagnosis is a cause with its evidence. Much of it is set only for the causes that need it.
// It is replaced, never changed, and its JSON is part of the state file's format.
type Diagnosis struct {
	Cause Cause `json:"cause"`
	// Since is when the first of the partitions at fault fell behind, or halted. Latest is when the last did,
	// and is zero if they had all halted before we looked.
	Since  time.Time `json:"since,omitzero"`
	Latest time.Time `json:"latest,omitzero"`
	// HaltUnseen says that the first had halted before we looked, so Since is only the time from which its records have waited.
	HaltUnseen bool `json:"halt_unseen,omitzero"`

	Partitions []int32 `json:"partitions,omitempty"` // at fault, sorted
	Places     []int64 `json:"places,omitempty"`     // of those partitions, when the cause was found
	Longest    int     `json:"longest,omitzero"`     // the index of the one that has been at fault since Since
	Fine       int     `json:"fine,omitzero"`        // partitions that are not behind

	Members      []logs.Member `json:"members,omitempty"`       // at fault, with the owner of the longest first
	Owners       int           `json:"owners,omitzero"`         // of the partitions at fault, where they are too many to name
	OwnerKeepsUp bool          `json:"owner_keeps_up,omitzero"` // The owner of the longest keeps up on its other partitions.
	Offset       int64         `json:"offset,omitzero"`         // where the longest is stuck
	Leader       int32         `json:"leader,omitzero"`         // of the partitions at fault
	Unread       int64         `json:"unread,omitzero"`         // offsets that wait on them

	// Offsets a second on the partitions at fault, and what they are compared with:
	// their earlier input, the mean input of the other partitions, or a peer's speed.
	Written  float64 `json:"written,omitzero"`
	Read     float64 `json:"read,omitzero"`
	Compared float64 `json:"compared,omitzero"`
	// EachKeptUpWith is the mean input that a member kept up with before the onset.
	EachKeptUpWith float64 `json:"each_kept_up_with,omitzero"`

	// Halted says that the cause left commits with no progress.
	Halted bool `json:"halted,omitzero"`
	// Over says that the cause no longer holds the group back. The backlog remains.
	Over bool `json:"over,omitzero"`
}

// LongestPartition returns the one that has been at fault for longest. There must be one.
func (d *Diagnosis) LongestPartition() int32 { return d.Partitions[d.Longest] }

// explain finds the cause and the members needed.
func (c *consumptionState) explain(out *Consumption, all partitions, topic *topicEvidence) {
	troubled := out.Late > 0 || out.holds.has(AtRisk) || out.holds.has(LosingData)
	if !troubled && !out.Lag.Partial {
		c.Diagnosis = nil
	}
	// A backlog that is not late yet matters only to members_needed, which a client that uses assign has none of.
	// The first figure can wait until the backlog is old enough to raise it.
	hasSpeed := slices.ContainsFunc(out.Verdicts, func(p Partition) bool { return p.Read > 0 })
	scalable := hasSpeed && !out.Group.Standalone && (c.Speed > 0 || out.Wait >= topic.limits.Deploy())
	var s *symptoms
	rule := &noClearCause
	if troubled || scalable {
		var atFault partitions
		s = newSymptoms(all, topic)
		rule, atFault = s.causeRule()
		if atFullSpeed := rule.remedy == moreMembers; atFullSpeed {
			measured := c.measureFullSpeed(s)
			out.Outlook = c.outlook(s, measured)
		}
		if troubled {
			c.Diagnosis = s.nextDiagnosis(c.Diagnosis, rule, atFault)
			out.Diagnosis = cmp.Or(c.Diagnosis, &Diagnosis{Cause: UnknownCause})
		}
	}
	out.MembersNeeded = c.membersNeeded(out, s, rule, topic)
	if out.Outlook != nil && out.MembersNeeded.Value > 0 {
		out.Outlook.NeededCatchUp = s.wouldCatchUp(out.MembersNeeded.Value, c.Speed)
	}
}

// nextDiagnosis keeps the last one for a group that is catching up, or whose evidence is
// hidden for now, since it is late for the reason that it was. Last may be nil.
func (s *symptoms) nextDiagnosis(last *Diagnosis, rule *causeRule, atFault partitions) *Diagnosis {
	if last == nil && s.out.Status == CatchingUp {
		return nil
	}
	next := last
	if last == nil || s.replaces(last, rule.cause) {
		next = s.diagnose(rule, atFault)
		next.shareLists(last)
	}
	if over := s.showsOver(next); over != next.Over {
		next = new(*next)
		next.Over = over
	}
	return next
}

// replaces reports whether the cause that the table has just given takes the place of the last one.
func (s *symptoms) replaces(last *Diagnosis, found Cause) bool {
	switch {
	case len(s.unseenSinceRestart()) > 0 && !found.isOfConnector():
		return false
	case s.out.Status.Faulty(): // A known cause always does, and unknown only once the last is out of date.
		lostSightOfConnector := last.Cause.isOfConnector() && !s.out.Group.Connector.IsKnown()
		return found != UnknownCause || last.Cause == UnknownCause || s.movesAgain(last) || lostSightOfConnector
	case s.out.Status == Unknown: // So far there is only a first impression, or the group was halted and may be recovering.
		return !last.Halted && !s.out.Lag.Partial && !s.out.InIncident
	}
	return false // It is catching up.
}

// movesAgain reports whether a group that was halted is now late only because it is slow.
func (s *symptoms) movesAgain(last *Diagnosis) bool {
	progress := s.out.Progress()
	return last.Halted && (progress == Lagging || progress == FallingBehind)
}

// diagnose gives a row its evidence. An unknown cause is about all the partitions in trouble.
func (s *symptoms) diagnose(rule *causeRule, atFault partitions) *Diagnosis {
	if rule.cause == UnknownCause {
		atFault = s.all.where((*Evidence).inTrouble)
	}
	atFault = slices.SortedFunc(slices.Values(atFault), func(a, b *Evidence) int { return cmp.Compare(a.Partition, b.Partition) })
	d := &Diagnosis{Cause: rule.cause, Halted: rule.halts, Written: atFault.written(), Read: atFault.read()}
	began := (*Evidence).Began
	if rule.halts {
		began = (*Evidence).HaltedAt
	}
	for i, e := range atFault {
		d.Partitions, d.Places, d.Unread = append(d.Partitions, e.Partition), append(d.Places, e.Place), d.Unread+e.Unread
		if began(e) < began(atFault[d.Longest]) {
			d.Longest = i
		}
	}
	if len(atFault) > 0 {
		longest := atFault[d.Longest]
		d.Offset, d.Leader = longest.Place, longest.Log.Leader
		d.Since, d.HaltUnseen = s.now.WallTime(began(longest)), rule.halts && longest.haltUnseen()
	}
	if seen := atFault.where(func(e *Evidence) bool { return !e.haltUnseen() }); rule.halts && len(seen) > 0 {
		d.Latest = s.now.WallTime(max(began(atFault[d.Longest]), seen.last((*Evidence).lastProgress)))
	}
	d.Fine = s.all.count(func(e *Evidence) bool {
		_, blamed := slices.BinarySearch(d.Partitions, e.Partition)
		undated := e.Waiting() && !e.Age.Known
		return !e.inTrouble() && !s.isStuck(e) && !blamed && !undated
	})
	if rule.details != nil {
		rule.details(s, atFault, d)
	}
	return d
}

// nameOwners names none of a share group, any member of which may read any partition.
func nameOwners(s *symptoms, atFault partitions, d *Diagnosis) {
	if s.isShareGroup() {
		return
	}
	for _, owned := range atFault.byOwner() {
		place := len(d.Members)
		if owned[0].Owner == atFault[d.Longest].Owner {
			place = 0
		}
		d.Members = slices.Insert(d.Members, place, *owned[0].Owner)
	}
}

// countOwners also looks at their partitions on which nothing waits, since a commit there is progress too.
func countOwners(s *symptoms, atFault partitions, d *Diagnosis) {
	d.Owners = len(atFault.byOwner())
	for _, e := range s.all.where(func(e *Evidence) bool { return !e.Waiting() }) {
		if moved := s.now.WallTime(s.now.Now.Add(-e.Unmoved())); !d.Latest.IsZero() && moved.After(d.Latest) {
			d.Latest = moved
		}
	}
}

func nameStuckOwners(s *symptoms, atFault partitions, d *Diagnosis) {
	nameOwners(s, atFault, d)
	d.OwnerKeepsUp = s.ownerKeepsUp(atFault[d.Longest])
}

func nameTransaction(_ *symptoms, atFault partitions, d *Diagnosis) {
	d.Offset = atFault[d.Longest].Log.Stable.Value
}

func compareWithOtherPartitions(s *symptoms, atFault partitions, d *Diagnosis) {
	d.Compared = s.meanOfOthers(atFault)
}

func compareWithFastestMember(s *symptoms, atFault partitions, d *Diagnosis) {
	nameOwners(s, atFault, d)
	named := atFault[d.Longest].Owner
	d.Read, d.Compared = s.all.where(func(e *Evidence) bool { return e.Owner == named }).read(), s.fastest()
}

func compareWithOnset(s *symptoms, atFault partitions, d *Diagnosis) {
	d.Compared = atFault.sum((*Evidence).EarlierInput)
	if members := s.membersAtOnset(); members > 0 {
		d.EachKeptUpWith = s.keptUpWith() / float64(members)
	}
}

// shareLists takes the last diagnosis's where they are the same, as they are all through a stall.
func (d *Diagnosis) shareLists(last *Diagnosis) {
	if last != nil && slices.Equal(d.Partitions, last.Partitions) && slices.Equal(d.Places, last.Places) {
		d.Partitions, d.Places = last.Partitions, last.Places
	}
}

// resembles reports whether two tell the same story, whatever their rates. Either may be nil.
func (d *Diagnosis) resembles(other *Diagnosis) bool {
	if d == nil || other == nil {
		return d == other
	}
	return d.Cause == other.Cause && d.Halted == other.Halted && d.Over == other.Over && (d.Cause == UnknownCause || d.Since.Equal(other.Since))
}

// showsOver reports whether a cause has stopped holding the group back.
func (s *symptoms) showsOver(d *Diagnosis) bool {
	if !d.Halted {
		return s.out.Progress() == CatchingUp
	}
	moved := s.all.count(func(e *Evidence) bool {
		i, atFault := slices.BinarySearch(d.Partitions, e.Partition)
		return atFault && e.hasGotGoingFrom(d.Places[i])
	})
	switch connector := s.out.Group.Connector; d.Cause {
	case TaskFailed:
		return !connector.IsKnown() || !connector.AnyFailed()
	case ConnectorPaused:
		return !connector.IsKnown() || !connector.Paused()
	case NoMembers:
		return moved > 0 || s.out.Group.Occupied.Value
	case TopicDropped:
		return s.out.Subscription == Subscribed
	case AllStuck, StuckMember:
		return moved > 0
	default:
		return moved > 0 && moved == len(d.Partitions)
	}
}

// hasGotGoingFrom reports whether a commit that was stuck at a place moves again. It
// takes more than a few offsets, since someone may only have skipped a record by hand.
func (e *Evidence) hasGotGoingFrom(place int64) bool {
	if e.Place == place || e.isRewinding() || e.Overdue() {
		return false
	}
	return !e.Late() || float64(e.Place-place) > e.Written()*e.limits.Poll.Seconds()
}
