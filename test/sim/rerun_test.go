package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// timeToCatchUp is how long a group gets to clear its backlog. A message names no time, and this is longer than anybody would wait.
const timeToCatchUp = 6 * time.Hour

// ending is what becomes of a group that is given other members.
type ending uint8

const (
	staysBehind ending = iota
	catchesUp
	cannotTell // Its members read at different speeds, so the model has no speed for a new one.
)

// holdInput ends the daily cycle, since advice is about the present input.
func (t *topic) holdInput(w *world) {
	if t.traffic == daily {
		t.rate, t.traffic = t.rateNow(w), steady
	}
}

// runOn steps the model until no record has waited a minute longer than the gap between commits, or the time is up.
// It first looks after a trend window, since a group that has just skipped its backlog has none for a moment.
func (s *subscription) runOn(from time.Duration, runUntil func(time.Duration)) ending {
	for now := from + trendWindow; now < from+timeToCatchUp; now += time.Minute {
		runUntil(now)
		if !slices.ContainsFunc(s.readers, func(r *reader) bool { return r.wait(now) > s.group.commitEvery+time.Minute }) {
			return catchesUp
		}
	}
	return staysBehind
}

// rerunWith runs a new scene, and gives it so many members at a time.
func (s *scene) rerunWith(at time.Duration, members int) ending {
	s.advance(at)
	s.topic.holdInput(s.world)
	s.resizeAt(s.now, members)
	return s.runOn(s.now, s.advance)
}

// rerunWith runs one group of a new world, and gives it so many members at a time. They
// have the speed of those that it had, and its faults stay as they then were.
func (w *world) rerunWith(groupIndex, topicIndex int, at time.Duration, members int) ending {
	g := w.groups[groupIndex]
	w.groups, w.topics = []*group{g}, nil
	for _, s := range g.subscriptions {
		w.topics = append(w.topics, s.topic)
		for _, r := range s.readers {
			r.readers = []*reader{r}
		}
	}
	w.runUntil(at)
	s := g.subscriptions[topicIndex]
	var speeds []float64
	for _, r := range s.readers {
		speeds = append(speeds, cmp.Or(r.owner.slowed, r.owner.speed))
	}
	speed := slices.Min(speeds)
	if slices.Max(speeds) > speed*(1+rateSlack) {
		return cannotTell
	}
	// To lose or skip a backlog is not to catch up, so from here on nothing is deleted or skipped.
	g.faults, g.members, g.size, g.resetToLatest = nil, nil, members, false
	w.addMembers(g)
	for _, m := range g.members {
		m.speed = speed
	}
	for _, t := range w.topics {
		t.holdInput(w)
		t.retention, t.retentionBytes = 0, 0
	}
	w.uptime = newUptime(0, w.now+timeToCatchUp+tick, nil)
	return s.runOn(w.now, w.runUntil)
}

var bottlenecks = []scalingCase{{name: "throttled", inject: throttleAll}, {name: "surge into a limit", inject: surgeIntoALimit}}

func TestMembersNeededStopsAtABottleneck(t *testing.T) { studyBottlenecks(t, 3) }

// studyBottlenecks lets an autoscaler follow members_needed where more members cannot help. Nobody can know that before
// some have been added, so the figure may rise until their rate has shown, which takes two commits and a trend window.
func studyBottlenecks(t *testing.T, runs int) {
	if *worlds > 0 {
		runs = *worlds
	}
	for _, c := range filter(bottlenecks, func(c scalingCase) bool { return strings.HasPrefix(c.name, *onlyRow) }) {
		var neverRose, keptRising, reachedPartitions int
		for i := range uint64(runs) {
			s := c.draw(*firstSeed + i)
			shape := fmt.Sprintf("-sim.row %q -sim.seed %d: %s", c.name, s.seed, s)
			a, _ := followMembersNeeded(t, s)
			if len(a.rises) == 0 {
				neverRose++
				continue
			}
			if len(s.g.members) == len(s.readers) {
				reachedPartitions++
			}
			shown := a.rises[0].at + 2*s.g.commitEvery + trendWindow + timeSlack
			if a.rises[len(a.rises)-1].at > shown {
				keptRising++
				t.Logf("members_needed kept rising: %v\n%s", a.rises, shape)
			}
		}
		t.Logf("%s, %d runs from seed %d: members_needed never rose in %d, kept rising in %d, and reached the partition count in %d",
			c.name, runs, *firstSeed, neverRose, keptRising, reachedPartitions)
		if 100*keptRising > 5*runs {
			t.Errorf("%s: members_needed kept rising in %d of %d runs, want at most 5%%", c.name, keptRising, runs)
		}
	}
}

// rise is one step up of an autoscaler.
type rise struct {
	at      time.Duration
	members int
}

func (r rise) String() string { return fmt.Sprintf("%d at %s", r.members, clock(r.at)) }
