package lag

// Condition is something that can be true of a group on a topic. Conditions
// are independent of each other, and rules test them.
type Condition uint8

// The conditions up to OK are also the statuses, in order of precedence.
const (
	Abandoned     Condition = iota // the group is stable and no longer subscribes to the topic
	LosingData                     // C < S
	OutOfRange                     // C > E
	AtRisk                         // over half the retention window is used, and it is not escaping
	Stopped                        // no members, and patience has run out
	Stalled                        // members, and patience has run out on a partition
	FallingBehind                  // backlog has grown over the trend window
	Unknown                        // a part could not be read, or has not been watched long enough
	CatchingUp                     // backlog is shrinking
	Uncommitted                    // an owned partition has no commit
	OK                             // no other status holds

	Lagging      // commits move, the age exceeds patience, and it is not catching up
	NeverCommits // E has moved on a partition that is owned and uncommitted
	LeftBehind   // abandoned, we saw it consumed, and records have arrived since
	Behind       // there is unread data, transaction markers aside
)

// Status is the first of the conditions Abandoned to OK that holds.
type Status = Condition

var conditionNames = [...]string{
	"abandoned", "losing_data", "out_of_range", "at_risk", "stopped", "stalled", "falling_behind",
	"unknown", "catching_up", "uncommitted", "ok", "lagging", "never_commits", "left_behind", "behind",
}

func (c Condition) String() string { return conditionNames[c] }

// MarshalText writes the condition's name.
func (c Condition) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Statuses lists every status, in order of precedence.
func Statuses() []Status {
	statuses := make([]Status, OK+1)
	for i := range statuses {
		statuses[i] = Status(i)
	}
	return statuses
}

// Gravity orders statuses: higher is worse. An abandoned topic ranks lowest,
// since the group has moved on from it.
func (c Condition) Gravity() int {
	if c == Abandoned || c > OK {
		return 0
	}
	return int(OK-c) + 1
}

// conditions is a set of them.
type conditions uint16

func (s conditions) has(c Condition) bool { return s&(1<<c) != 0 }

func (s *conditions) addIf(c Condition, holds bool) {
	if holds {
		*s |= 1 << c
	}
}
