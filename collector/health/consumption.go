package health

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// Consumption is a group on one topic: its figures, and the verdict on them.
type Consumption struct {
	Group   *Group
	Topic   string
	TopicID logs.TopicID
	Logs    *logs.Topic // nil if the topic was not read

	// Sums over the committed partitions.
	Committed, Lag, Lost, Backlog logs.Total[int64]
	// The worst partition's.
	Age, Headroom logs.Total[time.Duration] // lag_seconds and retention_headroom
	Used          logs.Total[float64]       // retention_used; 1 means deletable now

	Consumed    logs.Maybe[float64] // share of the retained log that is behind the commits
	NeverRead   int64               // offsets on the partitions that have no commit
	Uncommitted logs.Maybe[int]     // owned partitions with no commit
	// Unclaimed counts the records that wait on partitions with no commit, which Lag leaves out. auto.offset.reset=latest would skip them.
	Unclaimed int64

	ProduceRate, ConsumeRate logs.Maybe[float64] // offsets a second

	// Counts of partitions.
	Unreadable, OutOfRange, OnTxnMarker int32
	Behind                              int32 // whose Position is Behind
	Late                                int32
	Held                                int32 // whose unread data lies behind an open transaction
	MayBeAborted                        int32 // that wait on what may be one aborted transaction
	Unsure                              int32 // whose only unread offsets may be markers

	// UnsureLate says that an unsure tail has waited past the allowance, or has been deleted.
	UnsureLate bool
	// TailAccess is the last that Kafka said when asked for a tail of this topic.
	TailAccess logs.TailOutcome

	Subscribed   logs.Maybe[bool] // unknown unless the group is stable
	Subscription Subscription
	LeftBehind   bool // The topic is abandoned, and records have arrived since.
	NeverCommits bool // Records arrive on a partition that it owns, and it commits nowhere.
	Searching    bool // Age is Partial, and a search for it is open.
	HasMetadata  bool // Its commits carry text of the client's own.
	ReadsOld     bool // This poll saw a first commit that leaves most of what waited there to be read.
	Moved        bool // A commit appeared or changed since the last poll.

	Status     Status
	InIncident bool // Its built-in alerts still fire.
	Continuous bool // It has been seen to keep up, so its waits teach no schedule.

	holds, undecided statusSet
	onTime           logs.Maybe[bool]
	recordsDeleted   bool // S has passed a commit by more than the offsets that may have been markers.

	// Allowance is how long unread data may wait before a partition is late.
	Allowance       time.Duration
	AllowanceSource Source
	MaxDelay        time.Duration // as configured for it, or 0
	LongestWait     time.Duration // among those that its schedule was learned from, or 0

	Wait      time.Duration // at least how long the oldest record has waited
	StuckFor  time.Duration // the longest that we have watched data wait on one commit
	CatchUp   logs.Maybe[time.Duration]
	LateTotal time.Duration // for how long it has been late in this run

	// Watched is for how long this run has watched it, and movedOn the last of its polls that saw a commit move, or Never.
	Watched time.Duration
	movedOn logs.Instant
	// MemberSpeed is the offsets a second that one member read at its last backlog, or 0.
	MemberSpeed float64

	Diagnosis     *Diagnosis // nil unless it is late, at risk or losing data
	MembersNeeded logs.Maybe[int]
	Outlook       *Outlook  // nil unless it is behind for want of speed, and that speed is known
	AfterRecovery *Recovery // nil unless its input rose just as another group recovered

	Verdicts []Partition // on the partitions that are late, overdue or have a backlog; sorted
	Risk     *Position   // the partition at risk that has used most of its retention

	*Losses       // never nil
	Rewinds int64 // ever

	// What Positions needs.
	bookmarks  []bookmark
	withoutLog map[int32]int64
	shareLag   logs.ShareLag
}

// Partition is the verdict on one partition.
type Partition struct {
	Number   int32
	Status   Status // on its wait alone
	Late     bool
	Looping  bool          // its commit keeps going back
	StuckFor time.Duration // with no progress, once that is overdue
	// Offsets a second from commit to commit. Both are 0 until a backlog has shown them.
	Written, Read float32
}

// Partition returns the verdict on a partition, which is OK for one that is not behind.
func (c *Consumption) Partition(number int32) Partition {
	if i, found := slices.BinarySearchFunc(c.Verdicts, number, func(p Partition, n int32) int { return cmp.Compare(p.Number, n) }); found {
		return c.Verdicts[i]
	}
	return Partition{Number: number, Status: OK}
}

// ConsumeRateOf returns a partition's offsets a second. One that keeps up reads what is written.
func (c *Consumption) ConsumeRateOf(p *Position) logs.Maybe[float64] {
	switch verdict := c.Partition(p.Partition); {
	case !p.Lag.Known:
	case verdict.StuckFor > 0 || verdict.Status == Stopped || c.Status == Abandoned:
		return logs.Some(0.0)
	case verdict.Read > 0:
		return logs.Some(float64(verdict.Read))
	case verdict.Status == OK && p.Age.Known && c.ConsumeRate.Known:
		return p.Log.Rate
	}
	return logs.Maybe[float64]{}
}

// readRateOfPartitions is their sum. It is unknown unless each has one.
func (c *Consumption) readRateOfPartitions(all partitions) logs.Maybe[float64] {
	var sum logs.Total[float64]
	for _, e := range all {
		if !e.Uncommitted {
			sum.Include(c.ConsumeRateOf(&e.Position))
		}
	}
	return sum.Whole()
}

// Window returns how long the topic keeps a record, by time or by size at today's rate.
func (c *Consumption) Window() logs.Maybe[time.Duration] {
	if c.Logs == nil {
		return logs.Maybe[time.Duration]{}
	}
	return c.Logs.Window
}

// WaitMayBeLonger reports whether Wait leaves out a record that has no date yet, or older offsets that may be records.
func (c *Consumption) WaitMayBeLonger() bool { return c.Age.Partial || c.Age.Value > c.Wait }

// LastCommit returns how long ago a commit moved. Kafka does not tell, so it is unknown unless this run has seen one do so.
func (c *Consumption) LastCommit() logs.Maybe[time.Duration] {
	if c.movedOn == logs.Never {
		return logs.Maybe[time.Duration]{}
	}
	return logs.Some(c.Group.now.Now.Since(c.movedOn))
}

// Cause returns why it is late, or NoCause.
func (c *Consumption) Cause() Cause {
	if c.Diagnosis == nil {
		return NoCause
	}
	return c.Diagnosis.Cause
}

// Is reports whether a status holds on any partition, whatever worse one does
// too. The answer is unknown when the partitions that could be judged do not
// show it and others might. An unknown answer neither fires nor resolves an alert.
func (c *Consumption) Is(status Status) logs.Maybe[bool] {
	if c.holds.has(status) {
		return logs.Some(true)
	}
	return logs.Maybe[bool]{Known: !c.undecided.has(status)}
}

// OnTime reports whether no partition is late, at risk, losing data or out of range.
func (c *Consumption) OnTime() logs.Maybe[bool] { return c.onTime }

// Progress returns the worst status of a late partition, or OK if none is.
func (c *Consumption) Progress() Status {
	worst := OK
	for i := range c.Verdicts {
		if p := &c.Verdicts[i]; p.Late && p.Status.Rank() > worst.Rank() {
			worst = p.Status
		}
	}
	return worst
}

// NeedsAttention reports whether someone should look at it.
func (c *Consumption) NeedsAttention() bool {
	return !c.Group.Dormant() && (c.Status.Faulty() || c.InIncident)
}

// Counts reports whether it is part of the group's totals. An abandoned topic is only if they all are.
func (c *Consumption) Counts() bool { return c.Status != Abandoned || c.Group.Status == Abandoned }

// WorstFirst orders by danger: dormant groups last, then by status, retention
// used, age and lag.
func WorstFirst(a, b *Consumption) int {
	return cmp.Or(
		logs.FalseFirst(a.Group.Dormant(), b.Group.Dormant()),
		cmp.Compare(b.Status.Rank(), a.Status.Rank()),
		cmp.Compare(b.Used.Value, a.Used.Value),
		cmp.Compare(b.Age.Value, a.Age.Value),
		cmp.Compare(b.Lag.Value, a.Lag.Value),
	)
}
