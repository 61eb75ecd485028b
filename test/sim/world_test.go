package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	healthyPerWorld = 25
	failingPerWorld = 25

	// windowPerPeriod keeps a periodic group well inside its topic's retention.
	windowPerPeriod = 4
)

// world is one cluster with its clients. Its seed decides all that happens in it.
type world struct {
	*rand.Rand
	uptime
	seed uint64
	now  time.Duration

	brokers int32 // if there are more than three

	teams       []string // Each owns the groups whose names begin with its own and a hyphen.
	keepsLedger bool     // The world remembers its past, so that statements can be checked.
	recordIn    string   // This is the data folder for a recording, or empty for none.

	topics []*topic
	shared []*topic // those that any group may read
	groups []*group
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed}
	w.planRestarts()
	for _, traffic := range []traffic{steady, steady, steady, daily, daily, daily, bursty, bursty, quiet, quiet, quiet} {
		w.shared = append(w.shared, w.randomTopic(traffic, 0))
	}
	for range healthyPerWorld {
		w.addGroup(pick(w, healthyClients...), nil)
	}
	for range failingPerWorld {
		w.addFailingGroup()
	}
	return w
}

// planRestarts gives lagwatch a few outages, and in some worlds an hour of restarts every few minutes.
func (w *world) planRestarts() {
	installed := w.between(time.Hour, 3*time.Hour).Truncate(pollInterval)
	end := installed + watchedFor
	var restless span
	if w.chance(0.2) {
		restless.from = w.between(installed+time.Hour, end-2*time.Hour)
		restless.to = restless.from + time.Hour
	}
	var outages []span
	for t := installed; ; {
		runs, lasts := w.between(20*time.Minute, 7*time.Hour), pick(w, 30*time.Second, 30*time.Second, 2*time.Minute, 10*time.Minute)
		if restless.contains(t) {
			runs, lasts = w.between(4*time.Minute, 8*time.Minute), 30*time.Second
		} else if t < restless.from {
			runs = min(runs, restless.from-t+pollInterval)
		}
		t = (t + runs).Truncate(pollInterval)
		if t+lasts >= end {
			break
		}
		outages = append(outages, span{t, t + lasts})
		t += lasts
	}
	w.uptime = newUptime(installed, end, outages)
}

// addFailingGroup adds a group with one fault, or with two that overlap or follow each other.
func (w *world) addFailingGroup() {
	kinds := []*faultKind{pick(w, faultKinds...)}
	client := pick(w, kinds[0].clients...)
	if second := pick(w, faultKinds...); w.chance(0.4) && canCombine(kinds[0], second, client) {
		kinds = append(kinds, second)
	}
	g := w.addGroup(client, kinds)

	from := w.between(w.installed+10*time.Minute, w.installed+6*time.Hour)
	if w.chance(0.08) {
		from = w.between(w.installed-15*time.Minute, w.installed)
	}
	for _, kind := range kinds {
		lasts := 2*g.period + w.between(25*time.Minute, pick(w, time.Hour, 4*time.Hour))
		during := span{from, from + lasts}
		if w.chance(0.1) {
			during.to = never
		}
		g.faults = append(g.faults, w.newFault(kind, g, during))
		from += w.between(lasts/4, lasts+time.Hour)
	}
}

func canCombine(a, b *faultKind, c *client) bool {
	// A dropped listener needs two topics, and a fault of the topic needs the group to have one.
	topicsClash := (a == dropsListener && b.ownTopic) || (b == dropsListener && a.ownTopic)
	return a != b && slices.Contains(b.clients, c) && !topicsClash
}

// addGroup adds a group whose topics suit the faults that it will have.
func (w *world) addGroup(c *client, faults []*faultKind) *group {
	g := &group{
		app: fmt.Sprintf("app%02d", len(w.groups)), client: c, kip848: !c.assigns && w.chance(0.25),
		size: pick(w, 1, 2, 2, 3, 4), capacity: 2 + 3*w.Float64(), resetToLatest: w.chance(0.5),
		listeners: slices.Contains(faults, dropsListener), commitEvery: tick, offset: w.between(0, 8*time.Hour),
	}
	g.id = g.app
	if c.groupPerPod {
		g.id += "-" + w.uuid()
	}
	c.setUp(w, g)
	if len(g.subscriptions) == 0 {
		w.chooseTopics(g, faults)
	}
	w.addMembers(g)
	w.groups = append(w.groups, g)
	return g
}

func (w *world) chooseTopics(g *group, faults []*faultKind) {
	kinds := []traffic{steady, daily, bursty, quiet}
	if slices.ContainsFunc(faults, func(k *faultKind) bool { return k.continuous }) {
		kinds = kinds[:2]
	}
	window := windowPerPeriod * g.period
	if slices.ContainsFunc(faults, func(k *faultKind) bool { return k.ownTopic }) {
		t := w.randomTopic(pick(w, kinds...), window)
		t.transactional = t.transactional || slices.Contains(faults, hungTransaction)
		g.subscribe(t)
		return
	}

	count := 1
	if g.listeners || w.chance(0.25) {
		count = 2
	}
	for range count {
		traffic := pick(w, kinds...)
		fitting := slices.DeleteFunc(slices.Clone(w.shared), func(t *topic) bool {
			taken := len(g.subscriptions) > 0 && g.subscriptions[0].topic == t
			return taken || t.traffic != traffic || t.window < window
		})
		if len(fitting) == 0 {
			fitting = append(fitting, w.randomTopic(traffic, window))
			w.shared = append(w.shared, fitting[0])
		}
		g.subscribe(pick(w, fitting...))
	}
}

// runUntil steps the model. Consumers go before producers, so a busy partition always has some lag.
func (w *world) runUntil(t time.Duration) {
	for ; w.now <= t; w.now += tick {
		for _, g := range w.groups {
			g.step(w)
		}
		for _, t := range w.topics {
			t.produce(w)
			if w.now%retentionCheck == 0 {
				for _, p := range t.partitions {
					p.checkRetention(w.now)
				}
			}
		}
		w.writeLedger()
	}
}

// between returns a whole number of ticks.
func (w *world) between(low, high time.Duration) time.Duration {
	return (low + time.Duration(w.Int64N(int64(high-low)+1))).Truncate(tick)
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

func (w *world) uuid() string {
	a, b := w.Uint64(), w.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>52, b&0xffffffffffff)
}

func pick[T any](w *world, from ...T) T { return from[w.IntN(len(from))] }
