package sim

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// faultRate is how many of a crowd's groups fail on their own.
type faultRate struct {
	name   string
	faults int
	// hasOutage adds five groups that stop at once, and must be found.
	hasOutage bool
}

const (
	outageGroups = 5
	crowdTopics  = 50
)

var (
	// The faults of a crowd begin in this span, once lagwatch has seen the groups keep up.
	crowdFaults = span{15 * time.Minute, 45 * time.Minute}
	outageAt    = 30 * time.Minute
	crowdTeams  = []string{"pay", "search", "mail", "maps"}
	teamGroup   = regexp.MustCompile("(" + strings.Join(crowdTeams, "|") + `)-\d+`)
)

// newCrowd returns a cluster of groups that keep up. In an outage the first five, of three teams, hang at the same moment.
// Some of the others hang, die or slow down, each at a time of its own.
func newCrowd(seed uint64, groups int, rate faultRate) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 2)), seed: seed, teams: crowdTeams}
	w.uptime = newUptime(time.Minute, crowdFaults.to+stallWindow+groupInterval+time.Minute, nil)
	for range crowdTopics {
		w.newTopic(steady, pick(w, 1, 1, 2), week)
	}
	for i := range groups {
		team := crowdTeams[i%len(crowdTeams)]
		if i < outageGroups {
			team = crowdTeams[i%3]
		}
		g := w.addPromptGroup(fmt.Sprintf("%s-%05d", team, i), "", pick(w, w.topics...), 3)
		switch {
		case i < outageGroups && rate.hasOutage:
			g.faults = []*fault{w.newFault(hangs, g, span{outageAt, never})}
		case outageGroups <= i && i < outageGroups+rate.faults:
			from := w.between(crowdFaults.from, crowdFaults.to)
			during := span{from, from + w.between(15*time.Minute, time.Hour)}
			g.faults = []*fault{w.newFault(pick(w, hangs, hangs, dies, dies, slowReader), g, during)}
		}
	}
	return w
}

func hearCrowd(t *testing.T, w *world) (heard notices) {
	synctest.Test(t, func(t *testing.T) {
		hook := &receiver{epoch: time.Now()}
		time.Sleep(w.installed)
		d := startDaemon(t, w, t.TempDir(), hook)
		for now := w.installed; now < w.end; now += pollInterval {
			w.runUntil(now)
			time.Sleep(now - time.Since(hook.epoch))
			d.poll()
		}
		d.stop(false)
		heard = hook.notices()
	})
	return heard
}

func TestTogetherIsRareByChance(t *testing.T) {
	studyTogether(t, 200, []faultRate{{"outage", 10, true}, {"sparse", 10, false}, {"busy", 30, false}, {"dense", 190, false}})
}

// togetherCount sums what the messages about some crowds said.
type togetherCount struct {
	messages, byChance int // These are about independent faults.
	outage, found      int // These are about the shared outage.
}

func studyTogether(t *testing.T, groups int, rates []faultRate) {
	for _, rate := range filter(rates, func(r faultRate) bool { return strings.HasPrefix(r.name, *onlyRow) }) {
		var sum togetherCount
		for i := range uint64(max(1, *worlds)) {
			w := newCrowd(*firstSeed+i, groups, rate)
			for _, n := range hearCrowd(t, w).where(func(n notice) bool { return n.firing && n.group != "" }) {
				checkNames(t, w, n)
				sum.add(t, w, n)
			}
		}
		t.Logf("%s, %d faults among %d groups, from seed %d: together is in %d of %d messages (%.2f%%), and in %d of the outage's %d",
			rate.name, rate.faults, groups, *firstSeed, sum.byChance, sum.messages, percent(sum.byChance, sum.messages), sum.found, sum.outage)
		if !rate.hasOutage && 100*sum.byChance >= sum.messages {
			t.Errorf("%s: together is in %d of %d messages about independent faults, want under 1%%", rate.name, sum.byChance, sum.messages)
		}
		if rate.hasOutage && (sum.found < sum.outage || sum.outage < outageGroups) {
			t.Errorf("%s: %d of %d messages about the shared outage tell of it, want all", rate.name, sum.found, sum.outage)
		}
	}
}

func (c *togetherCount) add(t *testing.T, w *world, n notice) {
	i := slices.IndexFunc(w.groups, func(g *group) bool { return g.id == n.group })
	together, _ := strconv.Atoi(n.together)
	switch {
	case i < outageGroups:
		c.outage++
		if together >= outageGroups && strings.Contains(n.advice, "these groups share") {
			c.found++
		}
	default:
		c.messages++
		if together > 0 {
			c.byChance++
			t.Logf("-sim.seed %d: %s %v is one of %d", w.seed, n.group, w.groups[i].faults, together)
		}
	}
}

// checkNames fails if a message names a group of another team, or if one about the outage leaves out the other group of its own.
func checkNames(t *testing.T, w *world, n notice) {
	team, _, _ := strings.Cut(n.group, "-")
	for _, named := range teamGroup.FindAllStringSubmatch(n.summary+n.description+n.advice, -1) {
		if named[1] != team {
			t.Errorf("-sim.seed %d: a message about %s names %s:\n%s", w.seed, n.group, named[0], n.description)
		}
	}
	if n.group == "pay-00000" && n.together == strconv.Itoa(outageGroups) && !strings.Contains(n.description, "pay-00003") {
		t.Errorf("-sim.seed %d: a message about %s does not name its own team's other group:\n%s", w.seed, n.group, n.description)
	}
}
