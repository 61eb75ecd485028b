package verdicts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

// graveyard describes groups that died before lagwatch's state began.
type graveyard struct {
	groups, topics int
	deadFor        time.Duration
	stateLost      bool // lagwatch saw them die, and then lost its state file
}

func graveyards() map[string]graveyard {
	return map[string]graveyard{
		"one group, dead for two days":  {1, 1, 2 * day, false},
		"five groups on two topics":     {5, 2, 2 * day, false},
		"12 groups, dead for 30 hours":  {12, 4, 30 * time.Hour, false},
		"three, and the state was lost": {3, 1, 2 * day, true},
	}
}

// oldPod starts the name of the groups that deploys have left beside the dead ones.
const oldPod = "cache-"

// firstSight starts lagwatch with no state beside the dead groups, which stopped 20 minutes apart, and returns their names.
// Their first records are deleted three days later. Each topic also has a running pod's group, and the one that it replaced.
func (w *world) firstSight(g graveyard) (dead []string) {
	w.pollEvery(5 * time.Minute)
	var topics []*lagtest.Topic
	var kills []func()
	for i := range g.topics {
		topic := w.Topic(fmt.Sprint("orders-", i), 1)
		w.retain(topic, g.deadFor+3*day)
		w.traffic(topic, 20)
		topics = append(topics, topic)
		kills = append(kills, w.pod(oldPod+uuid(i), topic))
	}
	for i := range g.groups {
		dead = append(dead, fmt.Sprintf("report-%02d", i))
		kills = append(kills, w.pod(dead[i], topics[i%g.topics]))
	}
	pass := w.unwatched
	if g.stateLost {
		pass = w.run
	}
	pass(time.Hour)
	unwatchedUntil := time.Now().Add(g.deadFor)
	for i, topic := range topics {
		kills[i]()
		w.pod(oldPod+uuid(g.topics+i), topic)
	}
	for _, kill := range kills[g.topics:] {
		kill()
		pass(20 * time.Minute)
	}
	w.unwatched(time.Until(unwatchedUntil))
	w.deleteState()
	w.forget()
	return dead
}

// message is the alerts that were sent together.
type message []heard

func (m message) mentions(name string) bool {
	return slices.ContainsFunc(m, func(h heard) bool { return strings.Contains(fmt.Sprint(h.Labels, h.Annotations), name) })
}

func messagesOf(alerts []heard) (all []message) {
	for i, h := range alerts {
		if i == 0 || h.message != alerts[i-1].message {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], h)
	}
	return all
}

func TestLongDeadGroupsAreListedInOneWarningAtFirstSight(t *testing.T) {
	forEach(t, graveyards(), func(w *world, g graveyard) {
		dead := w.firstSight(g)
		w.await(anyAlert, allowance+warningFor)
		w.run(day)
		w.restart()
		w.run(2*day - 2*time.Hour) // until shortly before the first deletion

		told := messagesOf(w.told())
		if len(told) != 1 {
			w.fatalf("got %d messages, want one", len(told))
		}
		for _, h := range told[0] {
			w.expectSeverity(h, "warning")
		}
		for _, name := range dead {
			if !told[0].mentions(name) {
				w.fatalf("the warning leaves out %s", name)
			}
		}
		if told[0].mentions(oldPod) {
			w.fatalf("the warning lists a group that was replaced")
		}
	})
}

func TestLossesOfLongDeadGroupsAreOneMessageADayAtMost(t *testing.T) {
	forEach(t, graveyards(), func(w *world, g graveyard) {
		dead := w.firstSight(g)
		w.run(3*day - time.Hour)
		w.forget()
		for range 4 {
			w.run(18 * time.Hour)
			w.restart()
		}

		sent := messagesOf(w.heardBy(archive, "firing"))
		for _, name := range dead {
			if !slices.ContainsFunc(sent, func(m message) bool { return m.mentions(name) }) {
				w.fatalf("%s has lost records for days, and none of %d messages says so", name, len(sent))
			}
		}
		for i, m := range sent {
			if m.mentions(oldPod) {
				w.fatalf("a group that was replaced is in %s", m[0])
			}
			if i > 0 && m[0].at.Sub(sent[i-1][0].at) < day {
				w.fatalf("%s came less than a day after %s", m[0], sent[i-1][0])
			}
		}
	})
}
