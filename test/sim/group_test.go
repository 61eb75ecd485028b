package sim

import (
	"fmt"
	"time"
)

// state is what a group's members are doing.
type state uint8

const (
	down        state = iota // there are none
	rebalancing              // they own nothing
	frozen                   // they own their partitions, and neither read nor commit
	running
)

// group is one application. It has several group ids over time if each pod makes its own.
type group struct {
	app, id string
	client  *client
	kip848  bool
	class   string // if set, it is scored under this name, whatever its client and its faults

	size          int     // members; for each topic, if it has listeners
	listeners     bool    // each member subscribes to one topic
	capacity      float64 // a member's speed, as a multiple of the busiest member's load
	resetToLatest bool
	startsAtEnd   bool // when it is created, it skips what the topic holds
	fillsFiles    bool // a file sink's first partition fills a file at every tick

	created      time.Duration
	offset       time.Duration // shifts its schedules
	commitEvery  time.Duration
	period       time.Duration // how long it lets records wait by design
	restartEvery time.Duration // 0 for never
	restartTakes time.Duration
	restartAs    state

	subscriptions []*subscription
	members       []*member
	faults        []*fault
	oldPods       []oldPod

	ledger []groupEntry

	state    state
	epoch    int32
	runUntil time.Duration // a batch job's present run lasts at least until then; 0 between runs
}

// subscription is a group on one topic.
type subscription struct {
	group   *group
	topic   *topic
	readers []*reader
	subscriptionTruth
}

// oldPod is a group id that a deploy left behind, with its commits by topic and partition.
type oldPod struct {
	id      string
	commits [][]int64
}

func (g *group) subscribe(t *topic) {
	s := &subscription{group: g, topic: t}
	for _, p := range t.partitions {
		s.readers = append(s.readers, newReader(p, s))
	}
	g.subscriptions = append(g.subscriptions, s)
}

// step runs the group for one tick.
func (g *group) step(w *world) {
	if w.now < g.created {
		return
	}
	if w.now == g.created {
		g.eachReader(func(r *reader) { r.startAt(g.firstOffset(r)) })
	}
	next := g.plannedState(w)
	if len(g.faults) > 0 {
		next = g.applyFaults(w, next)
	}
	if g.state < frozen && next >= frozen {
		g.rejoin(w)
	}
	g.state = next
	if g.state == running {
		for _, m := range g.members {
			m.read(w.now, g.client.inTurn)
		}
		g.commit(w.now)
	}
	for _, s := range g.subscriptions {
		s.observe(w)
	}
}

func (g *group) firstOffset(r *reader) int64 {
	if g.startsAtEnd {
		return r.stable()
	}
	return r.start
}

// plannedState is the state that the group's schedule gives it, faults aside.
func (g *group) plannedState(w *world) state {
	if g.client.scheduled {
		return g.jobState(w.now)
	}
	tooEarly := g.client.groupPerPod && w.now < w.installed+g.restartTakes
	if g.restartEvery > 0 && !tooEarly && (w.now+g.offset)%g.restartEvery < g.restartTakes {
		return g.restartAs
	}
	return running
}

func (g *group) jobState(now time.Duration) state {
	if (now+g.offset)%g.period == 0 {
		g.runUntil = now + 20*time.Second
	}
	if g.runUntil > 0 && now >= g.runUntil && g.nearEnd(now) {
		g.runUntil = 0
	}
	if g.runUntil == 0 {
		return down
	}
	return running
}

// nearEnd reports whether only the last two ticks' records are uncommitted.
func (g *group) nearEnd(now time.Duration) bool {
	near := true
	g.eachReader(func(r *reader) { near = near && r.wait(now) <= 2*tick })
	return near
}

func (g *group) rejoin(w *world) {
	g.epoch++
	for _, m := range g.members {
		m.id = m.clientID + "-" + w.uuid()
	}
	if g.client.groupPerPod && w.now > g.created {
		g.replacePod(w)
	} else {
		g.eachReader((*reader).resume)
	}
}

func (g *group) replacePod(w *world) {
	old := oldPod{id: g.id}
	for _, s := range g.subscriptions {
		var commits []int64
		for _, r := range s.readers {
			commits = append(commits, r.committed)
			r.startAt(r.stable())
		}
		old.commits = append(old.commits, commits)
	}
	g.oldPods = append(g.oldPods, old)
	g.id = g.app + "-" + w.uuid()
}

func (g *group) commit(now time.Duration) {
	if (now+g.offset)%g.commitEvery != 0 {
		return
	}
	g.eachReader(func(r *reader) {
		fileFull := g.fillsFiles && r.index == 0
		fileOpen := g.client.rotatesFiles && !fileFull && now-r.fileOpened < g.period
		if r.stuck || fileOpen {
			return
		}
		r.commit(now)
		if g.client.purges {
			r.deleteRecords(r.committed)
		}
	})
}

func (g *group) eachReader(do func(*reader)) {
	for _, s := range g.subscriptions {
		for _, r := range s.readers {
			do(r)
		}
	}
}

func (g *group) String() string {
	s := fmt.Sprintf("%s, %d members", g.client.name, len(g.members))
	if g.period > 0 {
		s += ", period " + short(g.period)
	}
	if g.resetToLatest {
		s += ", resets to latest"
	}
	return s
}
