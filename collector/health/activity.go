package health

import (
	"cmp"
	"time"
)

// Activity tells groups that nobody expects to run from those that should page.
// It is part of the state file's format.
type Activity uint8

// The kinds of activity. LongDead and Replaced are dormant.
const (
	Unjudged Activity = iota // We have not seen it run, and do not know its ages yet.
	Active
	LongDead // It had been dead for long when we first saw it.
	Replaced // Another group with a random name took its place.
)

func (a Activity) dormant() bool { return a == LongDead || a == Replaced }

// Dormancy is the evidence that a group is dormant. Its JSON is part of the state file's format.
type Dormancy struct {
	Sibling string        `json:"sibling,omitzero"` // a running group whose name differs only by a random token
	Behind  time.Duration `json:"behind,omitzero"`  // how far it was when we first saw it
	Lost    bool          `json:"lost,omitzero"`    // Its commit was already below S.
}

// longDead is how far behind a group that we have never seen running must be to count as dead, unless its max_delay is more.
const longDead = 24 * time.Hour

// judgeActivity decides on a group that we have not seen running.
func (g *groupState) judgeActivity(out *Group, j *Judge) {
	if g.firstSeen == never {
		g.firstSeen = j.now.Watched
	}
	watchedFor := j.now.ago(g.firstSeen)
	dated, mayYetTell := true, false
	for i := range out.Topics {
		c := &out.Topics[i]
		if c.recordsDeleted || c.Age.Value >= max(longDead, c.MaxDelay)+watchedFor {
			g.Activity = LongDead
			g.Dormancy = cmp.Or(g.Dormancy, Dormancy{Behind: c.Age.Value, Lost: c.recordsDeleted}) // An earlier run's first sight stands.
			return
		}
		searching := j.sample.Probing && c.Searching
		j.dating = j.dating || searching
		dated = dated && !c.Age.Partial
		mayYetTell = mayYetTell || c.Lag.Partial || searching
	}
	// A group whose age cannot be found must not stay silent for ever.
	givenUp := watchedFor >= j.options.StallWindow && !mayYetTell
	if dated || givenUp {
		g.Activity, g.Dormancy = Active, Dormancy{}
	}
}
