package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

const (
	promisedTime = 30 * time.Minute
	scaledFor    = 2 * time.Hour // after the onset

	// The defaults of KEDA and of Kubernetes' autoscaler.
	scaleEvery     = 30 * time.Second
	scaleDownAfter = 5 * time.Minute
	scaleTolerance = 0.1
)

// scalingCase is a fault that more members cure, or one that they cannot.
type scalingCase struct {
	name   string
	inject injector
	cured  bool
}

var scalingCases = []scalingCase{
	{"surge", curable(surgeInput), true},
	{"slowdown", curable(slowAllMembers), true},
	{"too few members", curable(undersize), true},
	{"outage", curable(stopForAWhile), true},
	{"stuck partition", poisonPartitions, false},
	{"hot partition", heatPartitions, false},
}

func stopForAWhile(s *scene, from time.Duration) bool {
	lasts := s.between(12*time.Minute, min(time.Hour, s.topic.retention/2))
	s.note("down for %s", short(lasts))
	s.pause(from, lasts, down)
	return true
}

// curable keeps the faults after which a member can read the busiest partition at twice its input. A quarter have a short retention.
func curable(inject injector) injector {
	return func(s *scene, from time.Duration) bool {
		if s.chance(0.25) {
			s.topic.retention = pick(s.world, 45*time.Minute, time.Hour)
		}
		if !inject(s, from) {
			return false
		}
		s.input, s.pace = 1, 1
		for _, e := range s.effects {
			e.apply(scaledFor)
		}
		return 2*s.input*s.busiestShare()*s.topic.peakRate() <= s.pace*s.speed
	}
}

// draw gives half of the groups an earlier short outage, which shows how fast their members can read.
func (c scalingCase) draw(seed uint64) *scene {
	s := drawScene(seed, func(s *scene) bool { return !s.g.client.assigns && c.inject(s, s.onset) })
	if s.chance(0.5) && s.onset > s.installed {
		s.note("an earlier outage")
		s.pause(s.installed+time.Minute, s.between(3*time.Minute, 8*time.Minute), down)
	}
	return s
}

// autoscaler sets a group's size. It scales up at once, and down to the most that was wanted in the last five minutes.
type autoscaler struct {
	*scene
	wanted []int

	// From the onset on:
	memberHours float64
	steps, ups  int
	lateFor     time.Duration
	rises       []rise
}

// follow takes one poll's figure. Each step stops the group for a rebalance.
func (a *autoscaler) follow(want int, known bool) {
	now, size := a.now-tick, len(a.g.members)
	counts := now >= a.onset
	if counts {
		a.memberHours += float64(size) * pollInterval.Hours()
		if a.longestWait() > stallWindow {
			a.lateFor += pollInterval
		}
	}
	if now%scaleEvery != 0 {
		return
	}
	if !known {
		want = size
	}
	a.wanted = append(a.wanted, max(1, want))
	if want < size {
		want = min(size, slices.Max(a.wanted[max(0, len(a.wanted)-int(scaleDownAfter/scaleEvery)):]))
	}
	if want == size {
		return
	}
	a.resize(want)
	a.pause(a.now, a.between(10*time.Second, 45*time.Second), rebalancing)
	if counts {
		a.steps++
		if want > size {
			a.ups++
			a.rises = append(a.rises, rise{now, want})
		}
	}
}

// followLag scales on lag ÷ threshold. The threshold is what a member reads in a minute, or in two gaps between commits.
func followLag(s *scene) *autoscaler {
	a := &autoscaler{scene: s}
	threshold := s.speed * max(time.Minute, 2*s.g.commitEvery).Seconds()
	for now := s.installed; now < s.onset+scaledFor; now += pollInterval {
		s.advance(now)
		var lag int64
		for _, r := range s.readers {
			lag += r.end - r.committed
		}
		want := float64(lag) / threshold
		a.follow(min(len(s.readers), int(math.Ceil(want))), math.Abs(want/float64(len(s.g.members))-1) > scaleTolerance)
	}
	return a
}

// promise is the time in which a backlog should be cleared. It runs from the first figure that adds
// members or finds the group late. Until there is one, it runs from when the group was late.
type promise struct {
	span
	given      bool
	clearedAt  time.Duration
	outOfReach bool // even a member for each partition could not keep it
}

// followMembersNeeded scales on lagwatch's figure.
func followMembersNeeded(t *testing.T, s *scene) (*autoscaler, promise) {
	a, p := &autoscaler{scene: s}, promise{span: span{never, never}, clearedAt: never}
	s.watch(t, func(d *daemon, _ notices) bool {
		needed, known := d.membersNeeded(s.g.id)
		if s.now > s.onset && s.g.state == running {
			p.observe(s, needed, known)
		}
		a.follow(needed, known)
		return s.now+pollInterval <= s.onset+scaledFor
	})
	return a, p
}

// observe counts the backlog as cleared once no record has waited a minute longer than the gap between commits.
func (p *promise) observe(s *scene, needed int, known bool) {
	wait := s.longestWait()
	late, backlog := wait > stallWindow, wait > s.g.commitEvery+time.Minute
	asksForMore := backlog && needed > len(s.g.members)
	given := known && (late || asksForMore)
	if !p.given && p.clearedAt == never && (given || late && p.from == never) {
		p.given = given
		within := min(promisedTime, (s.topic.retention-wait)/2)
		p.span = span{s.now, s.now + within}
		p.outOfReach = slices.ContainsFunc(s.readers, func(r *reader) bool {
			spare := s.speed*s.pace - s.arrivals(r)*s.input
			return float64(r.end-r.position) > spare*within.Seconds()
		})
	}
	if s.now > p.from && !backlog {
		p.clearedAt = min(p.clearedAt, s.now)
	}
}

func (p *promise) kept() bool { return p.clearedAt <= p.to }

// cost sums what one way of scaling spent.
type cost struct {
	memberHours  float64
	steps, added int // added counts the runs in which it scaled up
	lateFor      time.Duration
}

func (c *cost) add(a *autoscaler) {
	c.memberHours += a.memberHours
	c.steps += a.steps
	c.added += min(1, a.ups)
	c.lateFor += a.lateFor
}

func TestMembersNeededClearsTheBacklog(t *testing.T) { studyScaling(t, 4) }

func studyScaling(t *testing.T, runs int) {
	if *worlds > 0 {
		runs = *worlds
	}
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\tin time\tout of reach\truns that add\tmember-hours\tsteps\tminutes late")
	for _, c := range filter(scalingCases, func(c scalingCase) bool { return strings.HasPrefix(c.name, *onlyRow) }) {
		fmt.Fprintln(w, c.study(t, runs))
	}
	w.Flush()
	t.Logf("%d runs of each from seed %d, as members_needed / lag ÷ threshold\n%s", runs, *firstSeed, &b)
}

// study runs each scene under both ways of scaling, and returns its row of the table.
func (c scalingCase) study(t *testing.T, runs int) string {
	var ours, formula cost
	var kept, outOfReach int
	for i := range uint64(runs) {
		s := c.draw(*firstSeed + i)
		shape := fmt.Sprintf("-sim.row %q -sim.seed %d: %s", c.name, s.seed, s)
		a, p := followMembersNeeded(t, s)
		ours.add(a)
		formula.add(followLag(c.draw(s.seed)))
		switch {
		case !c.cured:
			if a.ups > 0 {
				t.Errorf("members were added\n%s", shape)
			}
		case p.kept():
			kept++
		case p.outOfReach:
			outOfReach++
		default:
			t.Logf("promised %s, cleared at %s\n%s", p.span, clock(p.clearedAt), shape)
		}
	}
	inTime := "-\t-"
	if c.cured {
		inTime = fmt.Sprintf("%d\t%d", kept, outOfReach)
		if 100*kept < 95*(runs-outOfReach) {
			t.Errorf("%s: %d of %d backlogs were cleared in time, want 95%%", c.name, kept, runs-outOfReach)
		}
	}
	n := float64(runs)
	return fmt.Sprintf("%s\t%s\t%d / %d\t%.1f / %.1f\t%.1f / %.1f\t%.1f / %.1f", c.name, inTime, ours.added, formula.added,
		ours.memberHours/n, formula.memberHours/n, float64(ours.steps)/n, float64(formula.steps)/n, ours.lateFor.Minutes()/n, formula.lateFor.Minutes()/n)
}

// In this scene two partitions are flooded, and one's owner has yet to commit twice when the other's has.
func TestAFloodWithNoSpeedYetIsNotTakenForAFastMember(t *testing.T) {
	hot := scalingCase{inject: heatPartitions}
	if a, _ := followMembersNeeded(t, hot.draw(179)); a.ups > 0 {
		t.Errorf("members were added %d times", a.ups)
	}
}
