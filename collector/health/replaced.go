package health

import (
	"regexp"
	"strings"
	"time"

	"lagwatch/collector/logs"
)

// A random token is a UUID, a long hexadecimal string, or the suffix of a pod's
// name, for which Kubernetes uses no vowel. An ordinal or a version is none, and
// neither is a word of five characters that happens to have no vowel, such as https or http2.
var (
	randomToken = regexp.MustCompile(`(?i:[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})|(?i:[0-9a-f]{8,})|` +
		`(?:-[bcdfghjklmnpqrstvwxz24-9]{6,10})?-[bcdfghjklmnpqrstvwxz24-9]{5}\b`)
	notRandom = regexp.MustCompile(`^-?v?[0-9]+$|^-[a-z]{4}[a-z0-9]$`)
)

// baseName returns a name with its random tokens taken out, or "" if it has none.
func baseName(name string) string {
	baseName := randomToken.ReplaceAllStringFunc(name, func(token string) string {
		if notRandom.MatchString(token) {
			return token
		}
		return "\x00"
	})
	if !strings.Contains(baseName, "\x00") {
		return ""
	}
	return baseName
}

// AreSiblings reports whether two names differ only by a random token, so that either group may have replaced the other.
func AreSiblings(a, b string) bool {
	base := baseName(a)
	return base != "" && base == baseName(b)
}

// leftOutGroup is one that another shard watches, so we have only its name.
type leftOutGroup struct {
	baseName string
	appeared time.Time // zero if it was there at our first listing
	listedAt time.Time
}

func (j *Judge) observeLeftOut(report *Report) {
	first := j.leftOut == nil
	if first {
		j.leftOut = map[string]*leftOutGroup{}
	}
	for _, name := range report.LeftOut {
		other := j.leftOut[name]
		if other == nil {
			other = &leftOutGroup{baseName: baseName(name)}
			if j.leftOut[name] = other; !first {
				other.appeared = report.Time
			}
		}
		other.listedAt = report.Time
	}
	for name, other := range j.leftOut {
		if !other.listedAt.Equal(report.Time) {
			delete(j.leftOut, name)
		}
	}
}

// sibling is a group whose name differs from another's only by a random token.
type sibling struct {
	name     string
	appeared time.Time
	group    *Group // nil on another shard
}

// findReplaced marks the groups that a deploy has left behind.
func (j *Judge) findReplaced(report *Report) {
	if report.Listed {
		j.observeLeftOut(report)
	}
	var siblings map[string][]sibling
	for i, g := range j.groups {
		out := &report.Groups[i]
		stopped := out.Occupied == logs.Some(false) && (!out.Standalone || out.IdleFor >= j.options.StallWindow/2)
		if g.baseName == "" || g.Activity == Replaced || g.Dormancy.Sibling != "" || !stopped {
			continue
		}
		if siblings == nil {
			siblings = j.siblings(report)
		}
		for _, other := range siblings[g.baseName] {
			switch {
			case other.group == out || !other.readsAllOf(out):
			case g.Activity != LongDead && g.stoppedFor(other, report.Time.Add(-out.IdleFor), j):
				g.Activity, g.Dormancy = Replaced, Dormancy{Sibling: other.name}
			case g.Activity != Unjudged && !g.consumed() && (other.group == nil || other.group.Occupied.Value):
				g.Activity, g.Dormancy = LongDead, Dormancy{Sibling: other.name} // It stopped before we came, so we cannot tell why.
			}
		}
	}
}

func (j *Judge) siblings(report *Report) map[string][]sibling {
	byBaseName := map[string][]sibling{}
	for i, g := range j.groups {
		if g.baseName != "" && !g.Activity.dormant() {
			byBaseName[g.baseName] = append(byBaseName[g.baseName], sibling{g.name, g.Appeared, &report.Groups[i]})
		}
	}
	for name, other := range j.leftOut {
		if other.baseName != "" {
			byBaseName[other.baseName] = append(byBaseName[other.baseName], sibling{name: name, appeared: other.appeared})
		}
	}
	return byBaseName
}

func (s sibling) readsAllOf(old *Group) bool {
	for i := range old.Topics {
		if s.group != nil && s.group.Topic(old.Topics[i].Topic) == nil {
			return false
		}
	}
	return true
}

// replacementWindows is within how many stall windows of a group's stopping its replacement appears.
const replacementWindows = 3

// stoppedFor reports whether the other group appeared at about the time that this
// one stopped, and not merely together with it.
func (g *groupState) stoppedFor(other sibling, stopped time.Time, j *Judge) bool {
	apart := other.appeared.Sub(stopped).Abs()
	return apart <= replacementWindows*j.options.StallWindow && apart < other.appeared.Sub(g.Appeared)
}

// idleFor is the time since the group last ran. If we never saw it run, only its commits show that.
func (g *groupState) idleFor(out *Group, j *Judge) (idle time.Duration) {
	if g.ActiveAt != never {
		return j.now.ago(g.ActiveAt)
	}
	for i := range out.Topics {
		idle = max(idle, out.Topics[i].StuckFor)
	}
	return idle
}

func (g *groupState) consumed() bool {
	for _, c := range g.topics {
		if c.Consumed {
			return true
		}
	}
	return false
}
