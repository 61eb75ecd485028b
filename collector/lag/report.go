package lag

import (
	"cmp"
	"strings"
	"time"
)

// Report is all that is known of a cluster after one poll. It is never changed,
// so any number of readers may share it. Every name in it is valid UTF-8 but
// otherwise untrusted.
type Report struct {
	Cluster string
	Time    time.Time
	Shard   Shard // Groups has only its share; Topics has them all

	// Err says why the poll read nothing. Brokers and Topics are then empty, and
	// the groups of earlier polls are present and unknown.
	Err error
	// Problems has one sentence for each part that could not be read.
	Problems []string
	// UnknownPartitions counts partitions whose start or end could not be read.
	UnknownPartitions int
	// Vanished says that every group went missing at once, as when an ACL is
	// withdrawn. They stay in Groups, unknown.
	Vanished bool
	// Settled says that every coordinator has listed its groups three polls in a
	// row since start-up. From then on, what is not in Groups is truly gone.
	Settled bool

	Brokers []Broker // sorted by id
	Topics  []Topic  // sorted by name
	Groups  []Group  // sorted by name

	// Events lists those that this poll began or updated.
	Events []Event
	// Records lists what changed in the memory that must outlive a restart.
	Records []Record
}

// Topic returns the named topic, or nil.
func (r *Report) Topic(name string) *Topic {
	return findByName(r.Topics, name, func(t *Topic) string { return t.Name })
}

// Group returns the named group, or nil.
func (r *Report) Group(name string) *Group {
	return findByName(r.Groups, name, func(g *Group) string { return g.Name })
}

// findByName searches a sorted slice without copying its large elements.
func findByName[T any](sorted []T, name string, nameOf func(*T) string) *T {
	for low, high := 0, len(sorted); low < high; {
		middle := (low + high) / 2
		switch strings.Compare(nameOf(&sorted[middle]), name) {
		case 0:
			return &sorted[middle]
		case -1:
			low = middle + 1
		default:
			high = middle
		}
	}
	return nil
}

// Group is a consumer group.
type Group struct {
	Name     string
	Protocol Protocol
	State    string     // as the broker words it; empty if the group was not listed
	Members  Maybe[int] // how many
	Status   Status     // its topics' worst
	// Dormant says that we have never seen it with a member or a moving commit,
	// and that it was a day behind, or below S, when we first saw it.
	Dormant bool
	// Unjudged says that it only counts as dormant until its ages are known.
	Unjudged bool

	// OffsetExpiry is the time until an inactive group's commits can be dropped.
	// It is Partial when that could not be read.
	OffsetExpiry     Total[time.Duration]
	ExpiryAtMost     bool                 // we did not see the clock start, so it may be sooner
	OffsetsRetention Maybe[time.Duration] // where that countdown starts

	// Patience is how long unread data may wait on a commit that does not move.
	Patience time.Duration

	Topics []Consumption // sorted by topic

	members []Member
}

// Topic returns the group's consumption of the named topic, or nil.
func (g *Group) Topic(name string) *Consumption {
	return findByName(g.Topics, name, func(c *Consumption) string { return c.Topic })
}

// Worst returns the topic that gives the group its status, or nil if it has none.
func (g *Group) Worst() *Consumption {
	var worst *Consumption
	for i := range g.Topics {
		if c := &g.Topics[i]; worst == nil || WorstFirst(c, worst) < 0 {
			worst = c
		}
	}
	return worst
}

// Totals are a group's figures over its topics: sums, or the worst.
type Totals struct {
	Lag, Lost, Backlog Total[int64]
	Age, Headroom      Total[time.Duration]
	Used               Total[float64]
}

// Totals leaves out abandoned topics, unless the group has no other.
func (g *Group) Totals() Totals {
	var totals Totals
	for i := range g.Topics {
		if c := &g.Topics[i]; c.Status != Abandoned || g.Status == Abandoned {
			totals.Lag.merge(c.Lag, totals.Lag.add)
			totals.Lost.merge(c.Lost, totals.Lost.add)
			totals.Backlog.merge(c.Backlog, totals.Backlog.add)
			totals.Age.merge(c.Age, totals.Age.raise)
			totals.Headroom.merge(c.Headroom, totals.Headroom.lower)
			totals.Used.merge(c.Used, totals.Used.raise)
		}
	}
	return totals
}

// Consumption is a group on one topic.
type Consumption struct {
	Group  *Group
	Topic  string
	Status Status

	// Sums over the committed partitions.
	Committed, Lag, Lost, Backlog Total[int64]
	// The worst partition's.
	Age, Headroom Total[time.Duration] // lag_seconds and retention_headroom
	Used          Total[float64]       // retention_used; 1 means deletable now

	Consumed    Maybe[float64] // share of the retained log that is behind the commits
	Uncommitted Maybe[int]     // owned partitions with no commit

	ProduceRate, ConsumeRate Maybe[float64] // offsets a second
	CatchUp                  Maybe[time.Duration]
	// Window is how long the topic keeps a record, by time or by size at today's rate.
	Window Maybe[time.Duration]

	History // outlives the evidence, and our own restart

	holds, undecided conditions
	reasons          reasons

	// What Positions needs.
	rows     []row
	topic    *Topic // nil if it was not read
	shareLag ShareLag
	now      instant
}

// History sums up the events of a group on a topic.
type History struct {
	LostTotal        int64     `json:"lost_total,omitzero"` // each lost offset counted once
	Rewinds          int64     `json:"rewinds,omitzero"`
	LastLoss         time.Time `json:"last_loss,omitzero"`
	LastPossibleLoss time.Time `json:"last_possible_loss,omitzero"`
}

// Is reports whether a condition holds. The answer is unknown when the
// partitions that were read do not show it and others might, or when it needs
// more history than we have. An unknown answer neither fires nor resolves an alert.
func (c *Consumption) Is(condition Condition) Maybe[bool] {
	if c.holds.has(condition) {
		return Some(true)
	}
	return Maybe[bool]{Known: !c.undecided.has(condition)}
}

// WorstFirst orders by danger: dormant groups last, then by status, retention
// used, age and lag.
func WorstFirst(a, b *Consumption) int {
	return cmp.Or(
		falseFirst(a.Group.Dormant, b.Group.Dormant),
		cmp.Compare(b.Status.Gravity(), a.Status.Gravity()),
		cmp.Compare(b.Used.Value, a.Used.Value),
		cmp.Compare(b.Age.Value, a.Age.Value),
		cmp.Compare(b.Lag.Value, a.Lag.Value),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
