package sim

import (
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	sessionTimeout  = 45 * time.Second
	maxPollInterval = 5 * time.Minute
)

// scope is which of a group's partitions a fault holds up.
type scope uint8

const (
	wholeGroup scope = iota
	oneMember
	onePartition
	lastTopic
)

type faultKind struct {
	name    string
	cause   string // as the cause annotation names it
	scope   scope
	clients []*client // those that can have it

	moves      bool // commits keep rising, so it takes a trend to tell
	continuous bool // needs steady or daily traffic
	ownTopic   bool // changes the topic, so no other group may read that
}

var (
	dies          = &faultKind{name: "dies", cause: "no_members", clients: failingClients}
	hangs         = &faultKind{name: "hangs", cause: "all_stuck", clients: append([]*client{batchJob}, memberClients...)}
	poisonRecord  = &faultKind{name: "poison record", cause: "stuck_partition", scope: onePartition, clients: memberClients}
	stuckMember   = &faultKind{name: "stuck member", cause: "stuck_member", scope: oneMember, clients: memberClients}
	crashLoop     = &faultKind{name: "crash loop", cause: "rebalance_loop", clients: memberClients}
	rebalanceLoop = &faultKind{name: "rebalance loop", cause: "rebalance_loop", clients: memberClients}
	rewindLoop    = &faultKind{name: "rewind loop", cause: "rewind_loop", clients: promptClients, continuous: true}
	dropsListener = &faultKind{name: "dropped listener", cause: "topic_dropped", scope: lastTopic, clients: promptClients}

	slowReader = &faultKind{name: "slow reader", cause: "consumer_slowdown", clients: pacedClients, moves: true, continuous: true}
	slowMember = &faultKind{name: "slow member", cause: "slow_member", scope: oneMember, clients: promptClients, moves: true, continuous: true}
	surge      = &faultKind{name: "producer surge", cause: "producer_surge", clients: pacedClients, moves: true, continuous: true, ownTopic: true}

	hungTransaction = &faultKind{name: "hung transaction", cause: "open_transaction", scope: onePartition, clients: pacedClients, ownTopic: true}

	pacedClients = append([]*client{shortCheckpoints}, promptClients...)
	faultKinds   = []*faultKind{
		dies, dies, hangs, poisonRecord, stuckMember, crashLoop, rebalanceLoop, rewindLoop, dropsListener, slowReader, slowMember, surge, hungTransaction,
	}
)

// fault is one thing that goes wrong with a group for a time.
type fault struct {
	kind *faultKind
	span
	cause    string    // the true cause, given the group's shape
	readers  []*reader // those that it holds up
	loop     time.Duration
	strength float64 // the reading rate over the arrival rate, where it still moves
}

func (w *world) newFault(kind *faultKind, g *group, during span) *fault {
	f := &fault{kind: kind, span: during, cause: kind.cause, loop: w.between(time.Minute, 6*time.Minute), strength: 0.2 + 0.6*w.Float64()}
	first := pick(w, g.subscriptions[0].readers...)
	switch kind.scope {
	case wholeGroup:
		g.eachReader(func(r *reader) { f.readers = append(f.readers, r) })
	case oneMember:
		f.readers = first.owner.readers
	case onePartition:
		f.readers = []*reader{first}
	case lastTopic:
		f.readers = g.subscriptions[len(g.subscriptions)-1].readers
	}

	// Name the cause by what stands still or is slow.
	everyOwner := !slices.ContainsFunc(g.members, func(m *member) bool { return m != first.owner && len(m.readers) > 0 })
	switch {
	case kind == slowMember && everyOwner:
		f.cause = slowReader.cause
	case kind != hangs && kind != stuckMember:
	case len(f.readers) == 1:
		f.cause = poisonRecord.cause
	case everyOwner:
		f.cause = stuckMember.cause
	}
	return f
}

// applyFaults sets the effects of the faults that last now, and returns the group's state.
func (g *group) applyFaults(w *world, planned state) state {
	for _, f := range g.faults {
		if w.now == f.to {
			f.end(w.now)
		}
	}
	next, faulty := running, false
	for _, f := range g.faults {
		if f.contains(w.now) {
			next, faulty = min(next, f.apply(w, g)), true
		}
	}
	if !faulty {
		return planned
	}
	return next
}

// apply holds the fault for one tick, and returns the state that it forces on the group.
func (f *fault) apply(w *world, g *group) state {
	elapsed, first := w.now-f.from, f.readers[0]
	switch f.kind {
	case dies:
		if elapsed < sessionTimeout && g.state >= frozen {
			return frozen
		}
		return down
	case hangs:
		return frozen
	case crashLoop:
		if elapsed%f.loop < sessionTimeout {
			return frozen
		}
		return down
	case rebalanceLoop:
		if elapsed%f.loop < f.loop/2 {
			return frozen
		}
		return rebalancing
	case rewindLoop:
		return f.rewind(elapsed)
	case poisonRecord, stuckMember:
		for _, r := range f.readers {
			r.stuck = true
		}
	case dropsListener:
		for _, r := range f.readers {
			r.stuck = true
		}
		for _, m := range g.members {
			m.evicted = m.topics[0] == first.on && elapsed >= maxPollInterval
		}
	case slowReader, slowMember:
		for _, r := range f.readers {
			r.owner.slowed = f.strength * r.owner.load((*topic).lowRate)
		}
	case surge:
		first.topic.surge = g.capacity * first.topic.peakRate() / first.topic.lowRate() / f.strength
	case hungTransaction:
		if elapsed == 0 {
			first.hung = first.end
			first.append(w.now, records, 1)
		}
	}
	return running
}

// rewind replays one stretch of each partition for ever: it reads and commits, crashes, and seeks back.
func (f *fault) rewind(elapsed time.Duration) state {
	into := elapsed % f.loop
	for _, r := range f.readers {
		if elapsed == 0 {
			r.rewindTo = r.position
		}
		if into == 2*tick {
			r.seek(r.rewindTo)
		}
		r.limit = r.rewindTo + int64(r.topic.lowRate()*r.share*into.Seconds()) + 1
	}
	if into == 0 {
		return down
	}
	if into == tick {
		return frozen
	}
	return running
}

// end clears the fault's effects. Another fault that still lasts sets its own again.
func (f *fault) end(now time.Duration) {
	first := f.readers[0]
	for _, r := range f.readers {
		r.stuck, r.limit, r.owner.slowed = false, math.MaxInt64, 0
	}
	switch f.kind {
	case dropsListener:
		for _, m := range first.on.group.members {
			m.evicted = false
		}
		first.on.group.state = rebalancing
	case hangs, stuckMember:
		first.on.group.state = rebalancing // somebody restarts it
	case surge:
		first.topic.surge = 1
	case hungTransaction:
		first.hung = none
		first.append(now, marker, 1)
	}
}

func (f *fault) String() string {
	s := fmt.Sprintf("%s %s", f.kind.name, f.span)
	if f.kind.scope == onePartition {
		s += fmt.Sprintf(" on partition %d", f.readers[0].index)
	}
	if f.kind.moves {
		s += fmt.Sprintf(" at up to %.0f%% of the input", 100*f.strength)
	}
	return s + " (" + f.cause + ")"
}
