package health

import (
	"cmp"
	"math"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// Groups that stop or slow down at the same moment may share a dependency. That is never a cause, since it may be chance.

// Together is a set of groups that stopped or slowed within two polls of each other, and have not recovered.
type Together struct {
	At         time.Time
	Groups     int
	AllStopped bool                // None of them has only slowed.
	names      map[string][]string // a few of each team's
}

const (
	fewestTogether = 3
	// MaxNamedTogether is how many others a group is told the names of.
	MaxNamedTogether = 5

	// On a large cluster some groups always fail together. So a set counts only if the
	// failures in so many windows before and after it would seldom give one as large by chance.
	neighbouringWindows = 20
	seldom              = 0.004
	// countMargin allows for the error of so short a count, and for the newest failures, which have yet to show.
	countMargin = 2
)

// Peers returns the names of some others among them that belong to the group's own team.
func (t *Together) Peers(g *Group) []string {
	others := slices.DeleteFunc(slices.Clone(t.names[g.Team]), func(name string) bool { return name == g.Name })
	return others[:min(len(others), MaxNamedTogether)]
}

// setback is when all of a group's reading stopped or slowed. The zero value says that it has not.
type setback struct {
	at time.Time
	// watched is that moment on the clock, by which setbacks are compared.
	watched time.Duration
	stopped bool
}

func (s setback) happened() bool { return !s.at.IsZero() }

// setbackOn looks only at a group that has kept up, and whose onset was watched. A job on a schedule stops all the time.
func (c *consumptionState) setbackOn(all partitions, topic *topicEvidence) setback {
	if !c.Cadence.Continuous || topic.out.Wait <= topic.limits.Overdue {
		return setback{}
	}
	busy, now := all.where(func(e *Evidence) bool { return !e.Sparse() }), topic.now
	onsetUnseen := func(e *Evidence) bool { return e.window.backlog().Onset.At == logs.Never || e.Held }
	if len(busy) == 0 || busy.any(onsetUnseen) {
		return setback{}
	}
	if busy.count((*Evidence).Overdue) == len(busy) {
		// If nothing arrived after its last commit, it may have stopped at any time in that lull.
		if lull := now.ago(c.MovedAt) - topic.out.StuckFor; lull > topic.limits.Overdue {
			return setback{}
		}
		return setback{at: now.WallTime(busy.last((*Evidence).HaltedAt)), watched: c.MovedAt, stopped: true}
	}
	before := busy.sum((*Evidence).EarlierInput)
	if busy.count((*Evidence).Crawling) < len(busy) || before < clearly*busy.read() {
		return setback{}
	}
	began := busy.first((*Evidence).Began)
	return setback{at: now.WallTime(began), watched: now.Watched - now.Now.Since(began)}
}

// wholeSetback returns the first among the group's topics, unless it reads another as before.
func (g *groupState) wholeSetback(now *Clock, options logs.Options) (first setback) {
	for _, c := range g.topics {
		switch {
		case c.setback.happened() && (!first.happened() || c.setback.watched < first.watched):
			first = c.setback
		case !c.setback.happened() && now.ago(c.MovedAt) <= options.StallWindow/4:
			return setback{}
		}
	}
	return first
}

type groupSetback struct {
	*Group
	setback
}

// findTogether gives each group of a report the others with which it stopped or slowed.
func (j *Judge) findTogether(groups []Group) {
	var all []groupSetback
	for i, g := range j.groups {
		if s := g.wholeSetback(j.now, j.options); s.happened() {
			all = append(all, groupSetback{&groups[i], s})
		}
	}
	slices.SortStableFunc(all, func(a, b groupSetback) int { return cmp.Compare(a.watched, b.watched) })
	// Polls do not come exactly on time, so two of them may take a little more than two intervals.
	window := prompt(j.options) + j.options.PollInterval/2
	for first := 0; first < len(all); {
		from := all[first].watched
		set := all[first:countBefore(all, from+window)]
		if len(set) < fewestTogether || chanceOfAtLeast(len(set)-1, countMargin*usualCount(all, from, window)) >= seldom {
			first++
			continue
		}
		together := newTogether(set)
		for _, g := range set {
			g.Together = together
		}
		first += len(set)
	}
}

func countBefore(all []groupSetback, watched time.Duration) int {
	count, _ := slices.BinarySearchFunc(all, watched, func(g groupSetback, t time.Duration) int { return cmp.Compare(g.watched, t) })
	return count
}

// usualCount is the mean number of setbacks in the windows before one, or in those after it if that is more.
func usualCount(all []groupSetback, from, window time.Duration) float64 {
	return max(meanCount(all, from-neighbouringWindows*window, window), meanCount(all, from+window, window))
}

// meanCount takes the fullest window for no more than the next, since it may be the rest of the same outage.
func meanCount(all []groupSetback, from, window time.Duration) float64 {
	counts := make([]int, neighbouringWindows)
	for n := range counts {
		start := from + time.Duration(n)*window
		counts[n] = countBefore(all, start+window) - countBefore(all, start)
	}
	slices.Sort(counts)
	second, sum := max(1, counts[len(counts)-2]), 0
	for _, count := range counts {
		sum += min(count, second)
	}
	return float64(sum) / neighbouringWindows
}

// chanceOfAtLeast is that of so many independent events, where a mean number is expected. It is the tail of a Poisson distribution.
func chanceOfAtLeast(events int, mean float64) float64 {
	if mean == 0 {
		return 0
	}
	chance := 1.0
	for n := range events {
		logFactorial, _ := math.Lgamma(float64(n + 1))
		chance -= math.Exp(float64(n)*math.Log(mean) - mean - logFactorial)
	}
	return chance
}

func newTogether(set []groupSetback) *Together {
	t := &Together{At: set[len(set)/2].at, Groups: len(set), AllStopped: true, names: map[string][]string{}}
	for _, g := range set {
		t.AllStopped = t.AllStopped && g.stopped
		if len(t.names[g.Team]) <= MaxNamedTogether { // One more, since each leaves itself out.
			t.names[g.Team] = append(t.names[g.Team], g.Name)
		}
	}
	return t
}

// Recovery is that of another group, which came just as a topic's input rose. That group may write to the topic.
type Recovery struct {
	At time.Time
	// Group is empty if it belongs to another team.
	Group string
}

// findRecoveries looks, for each surge, for the group that resumed closest before it.
func (j *Judge) findRecoveries(groups []Group) {
	var resumed []int
	for i, g := range j.groups {
		if !g.ResumedAt.IsZero() && !slices.ContainsFunc(groups[i].Topics, isHalted) {
			resumed = append(resumed, i)
		}
	}
	if len(resumed) == 0 {
		return
	}
	slices.SortStableFunc(resumed, func(a, b int) int { return j.groups[a].ResumedAt.Compare(j.groups[b].ResumedAt) })
	for i := range groups {
		for k := range groups[i].Topics {
			if c := &groups[i].Topics[k]; c.Cause() == ProducerSurge {
				c.AfterRecovery = j.recoveryBefore(c, resumed, groups)
			}
		}
	}
}

// isHalted is true after a commit that has only skipped a record, too.
func isHalted(c Consumption) bool {
	return c.Diagnosis != nil && c.Diagnosis.Halted && !c.Diagnosis.Over
}

const (
	// mostCandidates bounds the search for each surge, since all of a cluster's groups may resume at once.
	mostCandidates = 100
	// leastShortfall bounds how far back it looks. A group that reads more of its input shows a backlog too late to tell what came with it.
	leastShortfall = 0.5
)

// recoveryBefore takes the indexes of the groups that have resumed, in the order in which they did. A backlog
// takes a while to show, and the other group's first commit may come after its first output.
func (j *Judge) recoveryBefore(c *Consumption, resumed []int, groups []Group) *Recovery {
	d := c.Diagnosis
	shortfall := max(leastShortfall, 1-d.Read/d.Written)
	from, to := d.Since.Add(-time.Duration(2*float64(prompt(j.options))/shortfall)), d.Since.Add(prompt(j.options))
	end, _ := slices.BinarySearchFunc(resumed, to, func(i int, t time.Time) int { return j.groups[i].ResumedAt.Compare(t) })
	for _, i := range slices.Backward(resumed[max(0, end-mostCandidates):end]) {
		other, at := &groups[i], j.groups[i].ResumedAt
		switch {
		case at.Before(from):
			return nil
		case other.Topic(c.Topic) != nil: // It reads this topic, so it is no earlier stage.
		case other.Team == c.Group.Team:
			return &Recovery{At: at, Group: other.Name}
		default:
			return &Recovery{At: at}
		}
	}
	return nil
}
