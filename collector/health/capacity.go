package health

import (
	"maps"
	"math"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

const (
	// clearIn is how soon members_needed is to clear a backlog, unless half the headroom is less.
	clearIn = 30 * time.Minute
	// capacityMargin allows for noise in the rates, and for members that are slower than most.
	capacityMargin = 1.15
)

// scaling keeps members_needed to one deadline, since a horizon that moved on
// with every poll would never be reached.
type scaling struct {
	clearBy time.Duration
	asked   int
}

// memberSpeed returns what one member can read, in offsets a second, or 0. Only a member with a
// backlog shows that, and only over a time in which its partitions were its own.
func (s *symptoms) memberSpeed() float64 {
	members, readers := s.byMember, 1
	if s.isShareGroup() {
		members, readers = []partitions{s.all}, max(1, s.out.Group.Members.Value)
	}
	since := s.sinceLastRebalance()
	var speeds []float64
	for _, owned := range members {
		if speed, measured := speedOf(owned, since); measured && speed > 0 && owned.any((*Evidence).Lags) {
			speeds = append(speeds, speed)
		}
	}
	if len(speeds) == 0 {
		return 0
	}
	slices.Sort(speeds)
	return speeds[len(speeds)/2] / float64(readers)
}

// sinceLastRebalance returns the time from which the members have read the partitions that they now own.
func (s *symptoms) sinceLastRebalance() logs.Instant {
	return s.now.Now.Add(s.limits.Prompt - s.now.ago(s.members.lastRebalance()))
}

// speedOf sums what is read of some partitions. It is not measured if one is behind and has no speed since then.
func speedOf(owned partitions, since logs.Instant) (speed float64, measured bool) {
	for _, e := range owned {
		rate := logs.Maybe[float64]{Value: e.Read(), Known: e.Wait <= e.limits.Overdue}
		if e.Crawling() {
			rate = e.Trend.readRateSince(since, e.limits.Speed())
		}
		if !rate.Known {
			return 0, false
		}
		speed += rate.Value
	}
	return speed, true
}

// membersNeeded is how many would keep pace and clear the backlog in time. It rises only
// for a backlog that more members would cure, and falls only once there is none, since
// each change costs a rebalance. The symptoms are nil if no partition has a backlog that moves.
func (c *consumptionState) membersNeeded(out *Consumption, s *symptoms, rule *causeRule, topic *topicEvidence) logs.Maybe[int] {
	members, limits := out.Group.Members, &topic.limits
	if !members.Known || out.Group.Standalone || out.Lag.Partial || out.Logs == nil || !out.ProduceRate.Known {
		return logs.Maybe[int]{}
	}
	keepsUp := out.Wait <= limits.Overdue && (s == nil || len(s.crawling) == 0)
	if keepsUp {
		c.scaling, c.Trial = scaling{}, trial{}
	}
	w := workToShare{logs: out.Logs.Partitions, speed: c.Speed / capacityMargin, anyMember: out.Group.Protocol == logs.Share}
	started := members.Value > 0
	// A short wait may be the start of a hot partition, and an overdue commit that of a stuck one.
	curable := rule.remedy == moreMembers && out.Wait >= limits.Deploy() && out.StuckFor <= limits.Overdue
	switch {
	case rule.remedy == repair: // A figure of 0 would have an autoscaler take away the workers of a failed connector.
		return logs.Maybe[int]{Value: members.Value, Known: started}
	case c.Speed == 0:
		return logs.Maybe[int]{}
	case started && keepsUp:
		return logs.Some(min(members.Value, w.fewestMembers(1)))
	case started && !curable:
		return members
	case started && out.Outlook.rulesOutMoreMembers(rule.cause): // Those that it had before some were added in vain may all be of use.
		return logs.Some(max(members.Value, out.Outlook.InVainFrom))
	case s != nil:
		w.addBacklog(s.all, c.scaling.horizon(out, members.Value, topic.now, limits.Poll))
	}
	// The group may have more members than this topic has partitions.
	c.scaling.asked = max(members.Value, w.fewestMembers(members.Value))
	return logs.Some(c.scaling.asked)
}

// Readers counts the members that own its partitions. Where no partition has one owner, it counts the group's.
func (c *Consumption) Readers() int {
	if owners := len(c.owners()); owners > 0 && c.Group.Protocol != logs.Share {
		return owners
	}
	return c.Group.Members.Value
}

func (c *Consumption) owners() map[*logs.Member]bool {
	owners := map[*logs.Member]bool{}
	for p := range c.Positions() {
		if p.Owner != nil {
			owners[p.Owner] = true
		}
	}
	return owners
}

// splitsMembers reports whether the topics have different owners, so that none has them all.
func (g *Group) splitsMembers() bool {
	if len(g.Topics) < 2 {
		return false
	}
	all, most := map[*logs.Member]bool{}, 0
	for i := range g.Topics {
		owners := g.Topics[i].owners()
		maps.Copy(all, owners)
		most = max(most, len(owners))
	}
	return most < len(all)
}

// horizon is the time left to clear the backlog in, less a fifth for rebalances and
// the last commit. It starts to run once the group has the members that we asked for.
func (s *scaling) horizon(out *Consumption, members int, now *Clock, poll time.Duration) time.Duration {
	limit := clearIn
	if out.Headroom.Any {
		limit = min(limit, out.Headroom.Value/2)
	}
	limit -= limit / 5
	notScaled := members < s.asked && now.Watched+limit/2 < s.clearBy
	if notScaled || now.Watched >= s.clearBy {
		s.clearBy = now.Watched + limit
	}
	return max(min(limit, s.clearBy-now.Watched), limit/6, poll)
}

// workToShare is what a topic asks of its members, in offsets a second.
type workToShare struct {
	logs      []logs.Log
	extra     []float64 // by partition, above its input; nil for none
	speed     float64   // that a member may be given
	anyMember bool      // can read any partition, as in a share group
}

func (w *workToShare) addBacklog(all partitions, horizon time.Duration) {
	w.extra = make([]float64, len(w.logs))
	for _, e := range all {
		w.extra[e.Partition] = max(0, e.Written()-w.logs[e.Partition].Rate.Value) + float64(e.Unread)/horizon.Seconds()
	}
}

func (w *workToShare) demand(partition int) float64 {
	if w.extra == nil {
		return w.logs[partition].Rate.Value
	}
	return w.logs[partition].Rate.Value + w.extra[partition]
}

// fewestMembers returns the first count, from the given one up, that overloads no member.
// It tries counts a tenth apart, which takes n log n time for n partitions.
func (w *workToShare) fewestMembers(from int) int {
	total, most := 0.0, 0.0
	for i := range w.logs {
		total, most = total+w.demand(i), max(most, w.demand(i))
	}
	count := max(1, from, int(math.Ceil(min(total/w.speed, math.MaxInt32))))
	if w.anyMember {
		return count
	}
	limit := max(w.speed, most+w.speed/50) // no count can split a partition
	for count < len(w.logs) && w.busiestOf(count) > limit {
		count += 1 + count/10
	}
	return min(count, len(w.logs))
}

// busiestOf returns the most that one of so many members gets from the range or the round-robin assignor.
func (w *workToShare) busiestOf(members int) (most float64) {
	next := 0
	for member := range members {
		adjacent, everyNth := 0.0, 0.0
		for nth := member; nth < len(w.logs); nth += members {
			adjacent, everyNth = adjacent+w.demand(next), everyNth+w.demand(nth)
			next++
		}
		most = max(most, adjacent, everyNth)
	}
	return most
}
