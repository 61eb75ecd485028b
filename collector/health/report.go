package health

import (
	"cmp"
	"time"

	"lagwatch/collector/logs"
)

// Report is a poll's measurements with their verdicts. It is never changed, so
// any number of readers may share it.
type Report struct {
	*logs.Report
	Cluster string
	// Watched is for how long lagwatch has polled the cluster, in all its runs and without its pauses.
	Watched time.Duration

	// Vanished says that the right to describe groups has been withdrawn. They stay in Groups, unknown.
	Vanished bool
	// Hidden says that this principal may describe no group, whether or not it once could.
	Hidden bool
	// Listed says that every coordinator listed its groups.
	Listed bool
	// Settled says that every coordinator has listed its groups three polls in a
	// row since start-up. From then on, what is not in Groups is truly gone.
	Settled bool
	// Dating says that searches for ages may yet show more groups to be long dead.
	Dating bool

	Groups  []Group   // They are sorted by name. Those that this poll could not read are unknown.
	LeftOut []string  // the names of groups that a filter or the shard leaves out
	Events  []Event   // those that this poll began or updated
	Teams   *Teams    // nil if none is configured
	Traffic []Traffic // of the followed topics, sorted
	// Connect is nil unless the cluster has a Kafka Connect configured. Its problems are not the poll's, since they change no verdict.
	Connect *logs.Connect

	// TailQuestions are for the collector, which puts the answers in the next Sample.
	TailQuestions []logs.TailQuestion
	// Memory has the records that changed, and the clock if they need it saved.
	Memory Memory
}

// Follows reports whether all the time since an earlier report was watched. It takes that report's Time and Watched.
// The answer is no after a pause of this process, and after a step of the time of day.
func (r *Report) Follows(polledAt time.Time, watched time.Duration) bool {
	passed, seen := r.Time.Sub(polledAt), r.Watched-watched
	slack := seen/2 + time.Second
	return passed >= 0 && passed <= seen+slack
}

// Group returns the named group, or nil.
func (r *Report) Group(name string) *Group {
	return logs.Find(r.Groups, name, func(g *Group) string { return g.Name })
}

// Group is a consumer group.
type Group struct {
	Name       string
	Protocol   logs.Protocol
	State      string          // as the broker words it; empty if the group was not listed
	Standalone bool            // Its clients use assign, so it never has members.
	Members    logs.Maybe[int] // how many
	MemberList []logs.Member
	Occupied   logs.Maybe[bool] // It has members, which its state shows too.
	Fetched    bool             // This poll read its commits.
	Commits    bool             // It has a commit on some partition.
	Rebalances int64            // seen in this run

	// OffsetExpiry is the time until an inactive group's commits can be dropped.
	// It is Partial when that could not be read.
	OffsetExpiry     logs.Total[time.Duration]
	ExpiryAtMost     bool                      // We did not see the clock start, so it may be sooner.
	OffsetsRetention logs.Maybe[time.Duration] // where that countdown starts

	Team     string // its owner, or empty
	Status   Status // its topics' worst
	Activity Activity
	Dormancy Dormancy // the evidence, if it is dormant
	// IdleFor is for how long it has been watched to have no member and no commit that moves.
	IdleFor time.Duration
	// NewToThisRun says that an earlier run of lagwatch watched the cluster, and did not know this group.
	NewToThisRun bool
	// RandomName says that its name has a random token, as when each pod makes a group of its own.
	RandomName bool

	// MemberChanges are its latest, oldest first.
	MemberChanges logs.ChangeEvents
	// Together is nil unless it stopped or slowed at the same moment as other groups.
	Together *Together
	// Connector is nil unless the group is that of a sink connector.
	Connector *Connector

	Topics []Consumption // sorted by topic

	now         logs.Moment
	showsOwners bool // This poll saw who owns what, so a partition with no Owner truly has none.
}

// Now is the time of the poll.
func (g *Group) Now() time.Time { return g.now.WallTime(g.now.Now) }

// ShowsOwners reports whether this poll saw who owns what.
func (g *Group) ShowsOwners() bool { return g.showsOwners }

// Dormant reports whether the group is one that nobody expects to run.
func (g *Group) Dormant() bool { return g.Activity.dormant() }

// Topic returns the group's consumption of the named topic, or nil.
func (g *Group) Topic(name string) *Consumption {
	return logs.Find(g.Topics, name, func(c *Consumption) string { return c.Topic })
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

// NeedsAttention reports whether any of its topics does.
func (g *Group) NeedsAttention() bool {
	for i := range g.Topics {
		if g.Topics[i].NeedsAttention() {
			return true
		}
	}
	return false
}

// MembersNeeded is the most that any of its topics needs. It is unknown while a topic that is behind cannot tell.
// Where topics have different owners, one topic's need is not the group's, so it is at least today's count.
func (g *Group) MembersNeeded() (most logs.Maybe[int]) {
	for i := range g.Topics {
		switch c := &g.Topics[i]; {
		case c.MembersNeeded.Known:
			most = logs.Some(max(most.Value, c.MembersNeeded.Value))
		case c.Status != Abandoned && (len(c.Verdicts) > 0 || c.Lag.Partial):
			return logs.Maybe[int]{}
		case c.Status != Abandoned && c.ProduceRate.Value > 0: // all that we know is that today's members keep up
			most.Value = max(most.Value, g.Members.Value)
		}
	}
	if most.Known && most.Value < g.Members.Value && g.splitsMembers() {
		return g.Members
	}
	return most
}

// Totals are a group's figures over its topics: sums, or the worst.
type Totals struct {
	Lag, Lost, Backlog logs.Total[int64]
	Age, Headroom      logs.Total[time.Duration]
	Used               logs.Total[float64]
}

// Totals sums up the topics that count.
func (g *Group) Totals() Totals {
	var totals Totals
	for i := range g.Topics {
		if c := &g.Topics[i]; c.Counts() {
			totals.Lag.Sum(c.Lag)
			totals.Lost.Sum(c.Lost)
			totals.Backlog.Sum(c.Backlog)
			totals.Age.Max(c.Age)
			totals.Headroom.Min(c.Headroom)
			totals.Used.Max(c.Used)
		}
	}
	return totals
}

// Dates yields the oldest unread record of each backlog that has waited for a while, as a probe for its timestamp would give it.
// Where only its arrival is known, that stands in for the timestamp.
func (r *Report) Dates(yield func(logs.ProbeAnswer) bool) {
	for i := range r.Groups {
		for j := range r.Groups[i].Topics {
			if !r.Groups[i].Topics[j].dates(yield) {
				return
			}
		}
	}
}

func (c *Consumption) dates(yield func(logs.ProbeAnswer) bool) bool {
	now := c.Group.now
	for i := range c.bookmarks {
		w := &c.bookmarks[i]
		log := c.log(w)
		if log == nil || !w.Oldest.Known() || now.Now.Since(w.Oldest.Arrived) < c.Allowance/10 {
			continue
		}
		stamp := int64(cmp.Or(w.Oldest.Stamped(), w.Oldest.Arrived+now.Skew))
		if !yield(logs.ProbeAnswer{Topic: c.Topic, Partition: w.Partition, Asked: stamp, Offset: max(w.Place(), log.Start.Value), Timestamp: stamp}) {
			return false
		}
	}
	return true
}
