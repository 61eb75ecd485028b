package sim

import (
	"fmt"
	"math"
	"time"
)

// member is one consumer. Its id changes each time that it joins.
type member struct {
	id, clientID, host string
	topics             []*subscription
	readers            []*reader

	speed   float64 // records a second
	slowed  float64 // its speed during a fault, or 0
	evicted bool
	credit  float64 // the part of a record that the last tick left
	turn    int     // the partition that it reads next
}

// addMembers assigns the partitions round robin, and gives every member the speed that the busiest needs.
func (w *world) addMembers(g *group) {
	var owners []*member
	next := 0
	for _, s := range g.subscriptions {
		if owners == nil || g.listeners {
			owners = nil
			for i := range g.size {
				clientID := fmt.Sprintf("consumer-%s-%d", g.app, len(g.members)+i+1)
				owners = append(owners, &member{clientID: clientID, host: fmt.Sprintf("/10.0.%d.%d", len(w.groups), i+1)})
			}
			g.members = append(g.members, owners...)
		}
		for _, m := range owners {
			m.topics = append(m.topics, s)
		}
		for _, r := range s.readers {
			r.owner = owners[next%len(owners)]
			r.owner.readers = append(r.owner.readers, r)
			next++
		}
	}
	var busiest float64
	for _, m := range g.members {
		busiest = max(busiest, m.load((*topic).peakRate))
	}
	for _, m := range g.members {
		m.speed = g.capacity * busiest
	}
}

// load returns the records a second that arrive on the member's partitions.
func (m *member) load(rate func(*topic) float64) (load float64) {
	for _, r := range m.readers {
		load += rate(r.topic) * r.share
	}
	return load
}

// read shares the member's speed equally among its partitions that have records, or gives it to one at a time.
func (m *member) read(now time.Duration, inTurn bool) {
	speed := m.speed
	if m.slowed > 0 {
		speed = m.slowed
	}
	whole, part := math.Modf(m.credit + speed*tick.Seconds())
	m.credit = part
	budget := int64(whole)
	portion := budget/int64(max(1, len(m.readers))) + 1
	if inTurn {
		portion = budget
	}
	for drained := 0; budget > 0 && drained < len(m.readers); {
		asked := min(portion, budget)
		read := m.readers[m.turn].fetch(now, asked)
		budget -= read
		if read < asked {
			drained++
		} else {
			drained = 0
		}
		if read < asked || !inTurn {
			m.turn = (m.turn + 1) % len(m.readers)
		}
	}
}
