package health

import "slices"

// Cause says why a group is late on a topic.
type Cause uint8

// The causes. The table in causes.go says which counts where two fit.
const (
	NoCause Cause = iota // it is not late
	TaskFailed
	ConnectorPaused
	NoMembers
	TopicDropped
	RebalanceLoop
	Unassigned
	RewindLoop
	OpenTransaction
	Broker
	AllStuck
	StuckMember
	StuckPartition
	HotPartition
	SlowMember
	ProducerSurge
	FewerMembers
	ConsumerSlowdown
	UnderCapacity
	SteadyDelay
	UnknownCause // there is no clear evidence, and a wrong cause is worse than none
)

var causeNames = [...]string{
	"", "task_failed", "connector_paused", "no_members", "topic_dropped", "rebalance_loop", "unassigned", "rewind_loop", "open_transaction",
	"broker", "all_stuck", "stuck_member", "stuck_partition", "hot_partition", "slow_member",
	"producer_surge", "fewer_members", "consumer_slowdown", "under_capacity", "steady_delay", "unknown",
}

func (c Cause) String() string { return causeNames[c] }

// isOfConnector reports whether it rests on what Kafka Connect says.
func (c Cause) isOfConnector() bool { return c == TaskFailed || c == ConnectorPaused }

// MarshalText writes the cause's name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads what MarshalText wrote. A cause that this release does not have is unknown.
func (c *Cause) UnmarshalText(name []byte) error {
	*c = UnknownCause
	if i := slices.Index(causeNames[:], string(name)); i >= 0 {
		*c = Cause(i)
	}
	return nil
}

// Causes lists them all.
func Causes() (all []Cause) {
	for i, name := range causeNames {
		if name != "" {
			all = append(all, Cause(i))
		}
	}
	return all
}
