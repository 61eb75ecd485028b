package sim

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// The classes of group that invite a wrong guess.
const (
	repeatedOutages = "repeated outages"
	lookalikeName   = "name like a random token"
	lookalikeNew    = "new beside a like name"
)

const relapsingPerWorld = 4

// lookalikes are pairs of different applications. Their names end in words that Kubernetes could have made up.
var lookalikes = [][2]string{
	{"notify-https", "notify-smtps"}, {"export-xhtml", "export-mhtml"}, {"ingest-mqtts", "ingest-rtmps"},
}

// newMisleadingWorld returns a seed's second cluster, whose failing groups look like a schedule or like an old pod.
// It has its own random stream and its own lagwatch, since groups on one cluster share messages and so delay each other's.
func newMisleadingWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), seed: seed}
	w.planRestarts()
	for i := range relapsingPerWorld {
		w.addRelapsingGroup(fmt.Sprintf("relapse%02d", i))
	}
	for _, names := range lookalikes {
		w.addLookalikes(names[0], names[1])
	}
	return w
}

// addRelapsingGroup adds a group that keeps up, and then hangs or crashes three to five times.
func (w *world) addRelapsingGroup(name string) {
	// Its topic keeps records through any outage, and it clears the longest within the shortest run.
	g := w.addPromptGroup(name, repeatedOutages, w.randomTopic(pick(w, steady, daily), 4*time.Hour), 8+20*w.Float64())
	kind, from := pick(w, hangs, dies), w.installed+w.between(45*time.Minute, 2*time.Hour)
	for range pick(w, 3, 4, 5) {
		during := span{from, from + w.between(15*time.Minute, time.Hour)}
		g.faults = append(g.faults, w.newFault(kind, g, during))
		from = during.to + w.between(12*time.Minute, 40*time.Minute)
	}
}

// addLookalikes adds a group that crashes, and a healthy one that is deployed on the same topic at about that time.
func (w *world) addLookalikes(failing, deployed string) {
	t := w.randomTopic(pick(w, steady, daily), 0)
	g := w.addPromptGroup(failing, lookalikeName, t, 2+3*w.Float64())
	during := span{from: w.installed + w.between(time.Hour, 6*time.Hour), to: never}
	if w.chance(0.7) {
		during.to = during.from + w.between(25*time.Minute, 4*time.Hour)
	}
	g.faults = append(g.faults, w.newFault(dies, g, during))

	other := w.addPromptGroup(deployed, lookalikeNew, t, 2+3*w.Float64())
	other.created, other.startsAtEnd = during.from-25*time.Minute+w.between(0, 30*time.Minute), true
}

// addPromptGroup adds a group that commits every few seconds, and is scored under the given class.
func (w *world) addPromptGroup(name, class string, t *topic, capacity float64) *group {
	g := &group{
		app: name, id: name, class: class, client: pick(w, promptClients...), kip848: w.chance(0.25),
		size: pick(w, 1, 2, 2, 3, 4), capacity: capacity, resetToLatest: w.chance(0.5), offset: w.between(0, 8*time.Hour),
	}
	g.client.setUp(w, g)
	g.subscribe(t)
	w.addMembers(g)
	w.groups = append(w.groups, g)
	return g
}
