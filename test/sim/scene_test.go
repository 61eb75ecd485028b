package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// scene is a world with one group, of any size, on one topic. The studies of causes and of scaling use it.
type scene struct {
	*world
	g *group
	*subscription
	topic *topic

	ranges  bool    // the assignor gives each member adjacent partitions, and not every nth
	speed   float64 // records a second that an ordinary member can read
	wander  float64 // how far the input drifts around its mean, as a standard deviation
	drift   float64
	traits  map[*member]*trait
	keepIDs bool // members keep their ids when they rejoin, as with KIP-848

	onset   time.Duration
	effects []effect
	notes   []string

	// The effects set these anew at each tick.
	input, pace float64 // multiply the topic's rate and every member's speed
	bottleneck  float64 // the records a second that all members can read between them, or 0 for no such limit
}

// trait is how a member differs from the others.
type trait struct {
	speed float64       // multiplies the scene's
	phase time.Duration // of its commits
	due   bool          // A commit is due, and waits for the group to run.
}

// effect holds a fault for one tick, and returns the state that it forces on the group.
type effect struct {
	from  time.Duration
	apply func(elapsed time.Duration) state
}

var assigner = &client{name: "assign", assigns: true}

// drawScene draws healthy groups until one suits the fault that inject gives it.
func drawScene(seed uint64, inject func(*scene) bool) *scene {
	random := rand.New(rand.NewPCG(seed, 1))
	for {
		if s := healthyScene(&world{Rand: random, seed: seed}); inject(s) {
			return s
		}
	}
}

func healthyScene(w *world) *scene {
	w.brokers = pick[int32](w, 3, 3, 4, 6, 9)
	w.installed = 20 * time.Minute
	partitions := pick(w, 1, 2, 3, 4, 6, 8, 12, 12, 16, 24, 30, 48, 64, 100, 200)
	g := &group{
		app: "app", id: "app", client: pick(w, autoCommit, autoCommit, perRecord, offByOne, assigner), state: running,
		commitEvery: pick(w, tick, tick, tick, 10*time.Second, 30*time.Second, time.Minute, 2*time.Minute, 3*time.Minute, 5*time.Minute),
	}
	g.kip848 = !g.client.assigns && w.chance(0.3)
	w.groups = []*group{g}
	s := &scene{
		world: w, g: g, ranges: w.chance(0.5), wander: pick(w, 0, 0.05, 0.1), traits: map[*member]*trait{}, keepIDs: g.kip848,
		onset: w.installed + w.between(20*time.Minute, time.Hour),
	}
	s.subscription = s.addTopic(partitions)
	s.topic = s.subscription.topic
	s.resize(min(50, pick(w, 1, 2, 3, 1+w.IntN(partitions), 1+w.IntN(partitions), (partitions+3)/4, (partitions+1)/2, partitions, partitions+2)))
	s.speed = s.within(1.5, 4) * slices.Max(s.loads()) * s.topic.peakRate() / s.rateAtOnset()
	return s
}

func (s *scene) addTopic(partitions int) *subscription {
	t := s.newTopic(pick(s.world, steady, steady, daily), partitions, week)
	t.rate, t.segmentBytes = float64(partitions)*0.5*math.Pow(200, s.Float64()), 1<<30
	t.transactional = s.chance(0.2)
	inOrder := s.chance(0.5)
	for i, p := range t.partitions {
		leader := s.Int32N(s.brokers)
		if inOrder {
			leader = int32(i) % s.brokers
		}
		p.replicas = []int32{leader, (leader + 1) % s.brokers, (leader + 2) % s.brokers}
	}
	s.g.subscribe(t)
	return s.g.subscriptions[len(s.g.subscriptions)-1]
}

func (s *scene) newMember(on *subscription) *member {
	n := len(s.traits) + 1
	m := &member{clientID: fmt.Sprint("consumer-", n), host: fmt.Sprintf("/10.0.%d.%d", n/250, n%250), topics: []*subscription{on}}
	m.id = m.clientID + "-" + s.uuid()
	s.traits[m] = &trait{speed: s.within(0.9, 1.1), phase: s.between(0, s.g.commitEvery)}
	return m
}

// resize adds or removes members, and assigns the partitions as Kafka's range or round-robin assignor does.
func (s *scene) resize(size int) {
	g := s.g
	for len(g.members) < size {
		g.members = append(g.members, s.newMember(s.subscription))
	}
	g.members = g.members[:size]
	next := 0
	for i, m := range g.members {
		m.readers, m.turn = nil, 0
		for nth := i; nth < len(s.readers); nth += size {
			r := s.readers[nth]
			if s.ranges {
				r = s.readers[next]
			}
			r.owner, m.readers = m, append(m.readers, r)
			next++
		}
	}
}

func (s *scene) within(low, high float64) float64 { return low + (high-low)*s.Float64() }

func (s *scene) rateAtOnset() float64 { return s.topic.rateNow(&world{now: s.onset}) }

// arrivals is a partition's records a second at the onset.
func (s *scene) arrivals(r *reader) float64 { return s.rateAtOnset() * r.share }

// receives reports whether a partition gets a record every ten seconds or so.
func (s *scene) receives(r *reader) bool { return s.arrivals(r) >= 0.1 }

func (s *scene) load(m *member) float64 {
	return m.load(func(*topic) float64 { return s.rateAtOnset() })
}

// loads returns the input of each member that owns a partition.
func (s *scene) loads() (loads []float64) {
	for _, m := range s.g.members {
		if len(m.readers) > 0 {
			loads = append(loads, s.load(m))
		}
	}
	return loads
}

func (s *scene) from(from time.Duration, apply func(elapsed time.Duration) state) {
	s.effects = append(s.effects, effect{from, apply})
}

// pause holds the group in a state for a time.
func (s *scene) pause(from, lasts time.Duration, as state) {
	s.from(from, func(elapsed time.Duration) state {
		if elapsed < lasts {
			return as
		}
		return running
	})
}

func (s *scene) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// advance steps the scene. The input drifts over about five minutes, and each member commits on its own clock.
func (s *scene) advance(until time.Duration) {
	const memory = 1 - float64(tick)/float64(5*time.Minute)
	for ; s.now <= until; s.now += tick {
		s.input, s.pace, s.bottleneck = 1, 1, 0
		next := running
		for _, e := range s.effects {
			if s.now >= e.from {
				next = min(next, e.apply(s.now-e.from))
			}
		}
		s.enter(next)
		most := s.fairShare()
		for _, m := range s.g.members {
			s.work(m, most)
		}
		s.drift = memory*s.drift + math.Sqrt(1-memory*memory)*s.wander*s.NormFloat64()
		s.topic.surge = s.input * math.Exp(s.drift)
		for _, t := range s.topics {
			t.produce(s.world)
		}
		s.writeLedger()
	}
}

// enter changes the group's state. Members that run commit before they give up their partitions.
func (s *scene) enter(next state) {
	g := s.g
	switch {
	case g.state == running && next == rebalancing:
		for _, m := range g.members {
			m.commit(s.now)
		}
	case g.state >= frozen || next < frozen:
	case g.state == rebalancing && s.keepIDs:
		g.epoch++
		g.eachReader((*reader).resume)
	default:
		g.rejoin(s.world)
	}
	g.state = next
}

// fairShare returns the most that one member gets through the bottleneck. Those that need less leave the rest to the others.
func (s *scene) fairShare() float64 {
	if s.bottleneck == 0 {
		return math.Inf(1)
	}
	demands := make([]float64, len(s.g.members))
	for i, m := range s.g.members {
		for _, r := range m.readers {
			demands[i] += float64(r.end-r.position) / tick.Seconds()
		}
	}
	slices.Sort(demands)
	left := s.bottleneck
	for i, demand := range demands {
		if share := left / float64(len(demands)-i); demand >= share {
			return share
		}
		left -= demand
	}
	return math.Inf(1)
}

func (s *scene) work(m *member, most float64) {
	trait := s.traits[m]
	trait.due = trait.due || (s.now+trait.phase)%s.g.commitEvery == 0
	if s.g.state != running {
		return
	}
	m.speed = min(most, s.speed*s.pace*trait.speed*s.within(0.8, 1.2))
	m.read(s.now, false)
	if trait.due {
		m.commit(s.now)
		trait.due = false
	}
}

func (m *member) commit(now time.Duration) {
	for _, r := range m.readers {
		if !r.stuck {
			r.commit(now)
		}
	}
}

// watch runs lagwatch on the scene, and calls goOn after each poll until it returns false.
func (s *scene) watch(t *testing.T, goOn func(*daemon, notices) bool) {
	synctest.Test(t, func(t *testing.T) {
		hook, dir := &receiver{epoch: time.Now()}, t.TempDir()
		var d *daemon
		for now := s.installed; ; now += pollInterval {
			s.advance(now)
			time.Sleep(now - time.Since(hook.epoch))
			if slices.ContainsFunc(s.outages, func(o span) bool { return o.contains(now) }) {
				if d != nil {
					d.stop(false)
				}
				d = nil
				continue
			}
			if d == nil {
				d = startDaemon(t, s.world, dir, hook)
			}
			d.poll()
			if *traceScenes {
				needed, known := d.membersNeeded(s.g.id)
				fmt.Printf("%s wait %s, %d members, needs %d (%t) | %s | %s\n", clock(now), short(s.longestWait()),
					len(s.g.members), needed, known, d.status(s.g.id, s.topic.name), d.evidence(s.g.id, s.topic.name))
			}
			if !goOn(d, hook.notices()) {
				d.stop(false)
				return
			}
		}
	})
}

// longestWait is the true wait of the oldest uncommitted record.
func (s *scene) longestWait() (longest time.Duration) {
	for _, r := range s.readers {
		longest = max(longest, r.wait(s.now))
	}
	return longest
}

func (s *scene) String() string {
	return fmt.Sprintf("%s, %s, commits every %s, %.3g/s, busiest %.1fx the mean, drift %.0f%%, watched from %s, down %v, onset %s: %q",
		s.g, s.topic, short(s.g.commitEvery), s.rateAtOnset(), s.busiestShare()*float64(len(s.readers)), 100*s.wander,
		clock(s.installed), s.outages, clock(s.onset), s.notes)
}
