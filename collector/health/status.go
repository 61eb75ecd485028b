package health

import (
	"cmp"
	"slices"
)

// Status is the verdict on a partition, a group on a topic, or a group.
type Status uint8

// The statuses.
const (
	Abandoned     Status = iota // the group has left the topic
	LosingData                  // unread records have been deleted
	OutOfRange                  // C > E
	AtRisk                      // over half the retention is used, and it is not outrunning it
	Stopped                     // late with no progress, and nothing reads the topic
	Stalled                     // late with no progress
	Blocked                     // late at an open transaction
	FallingBehind               // late, and losing ground
	Lagging                     // late, and holding its distance or gaining too slowly
	Unknown                     // a part could not be read, or has not been watched long enough
	CatchingUp                  // late, and it will soon be on time
	Recovering                  // on time, while its incident is still open
	Uncommitted                 // a partition has no commit
	OK
)

var statusNames = [...]string{
	"abandoned", "losing_data", "out_of_range", "at_risk", "stopped", "stalled", "blocked",
	"falling_behind", "lagging", "unknown", "catching_up", "recovering", "uncommitted", "ok",
}

func (s Status) String() string { return statusNames[s] }

// MarshalText writes the status's name.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// worstFirst is the order of precedence: a group on a topic takes the first that holds.
var worstFirst = []Status{
	LosingData, OutOfRange, AtRisk, Stopped, Stalled, Blocked, FallingBehind, Lagging,
	Unknown, CatchingUp, Recovering, Uncommitted, OK,
}

// Statuses lists every status, in order of precedence. Nothing else is judged on an abandoned topic, so that comes first.
func Statuses() []Status { return slices.Concat([]Status{Abandoned}, worstFirst) }

// ranks has the Rank of each status.
var ranks = func() (ranks [len(statusNames)]int) {
	for i, s := range worstFirst {
		ranks[s] = len(worstFirst) - i
	}
	return ranks
}()

// Rank orders statuses: higher is worse. An abandoned topic ranks lowest,
// since the group has moved on from it.
func (s Status) Rank() int { return ranks[s] }

// Faulty reports whether the status is worse than unknown.
func (s Status) Faulty() bool { return s.Rank() > Unknown.Rank() }

type statusSet uint16

func setOf(statuses ...Status) (set statusSet) {
	for _, s := range statuses {
		set |= 1 << s
	}
	return set
}

func (set statusSet) has(s Status) bool { return set&(1<<s) != 0 }

func (set *statusSet) addIf(s Status, holds bool) {
	if holds {
		*set |= 1 << s
	}
}

// worst returns the status that takes precedence, which is OK for an empty set.
func (set statusSet) worst() Status {
	if set.has(Abandoned) {
		return Abandoned
	}
	if i := slices.IndexFunc(worstFirst, set.has); i >= 0 {
		return worstFirst[i]
	}
	return OK
}

// lateStatuses are those that only a late partition can have.
var lateStatuses = setOf(Stopped, Stalled, Blocked, FallingBehind, Lagging, CatchingUp)

// StatusesByRank lists them gravest first.
func StatusesByRank() []Status {
	statuses := Statuses()
	slices.SortFunc(statuses, func(a, b Status) int { return cmp.Compare(b.Rank(), a.Rank()) })
	return statuses
}
