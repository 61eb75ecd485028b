package cli

import (
	"fmt"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
	"lagwatch/internal/text"
)

// LookInterval is the time between the polls with which explain watches a late group.
const LookInterval = time.Second

// looks has a look at each late group on a topic.
type looks map[subject]*look

func (all looks) of(cluster string, c *health.Consumption) *look {
	key := subject{cluster, c.Group.Name, c.Topic}
	if all[key] == nil {
		all[key] = &look{}
	}
	return all[key]
}

// add takes in one poll of each cluster, and reports whether anything is late.
func (all looks) add(reports []*health.Report) (late bool) {
	for _, report := range reports {
		for i := range report.Groups {
			for j := range report.Groups[i].Topics {
				if c := &report.Groups[i].Topics[j]; c.Diagnosis != nil {
					all.of(report.Cluster, c).add(report.Time, c)
					late = true
				}
			}
		}
	}
	return late
}

// look sums up a few seconds of polls of one group on one topic.
type look struct {
	began, ended time.Time
	tracks       map[int32]*track
	rebalances   int  // each a run of polls that showed one
	occupied     bool // some poll did not show the group empty
	partial      bool // some poll lacked an offset

	wasRebalancing bool
}

// track is one partition through a look.
type track struct {
	lag.Position // at the last poll
	late         bool
	alwaysHeld   bool
	firstEnd     int64

	commits, rewinds int
	firstCommit      commit
	written, read    float64 // offsets a second; read is 0 until commits show it
}

type commit struct {
	at     time.Time
	offset int64
}

// manyCommits is how many show both a speed and a habit of committing often.
const manyCommits = 3

func (l *look) add(now time.Time, c *health.Consumption) {
	if now.Equal(l.ended) {
		return // no newer poll succeeded
	}
	if l.tracks == nil {
		l.began, l.tracks = now, map[int32]*track{}
	}
	l.ended = now
	l.occupied = l.occupied || c.Group.Occupied != lag.Some(false)
	l.partial = l.partial || c.Lag.Partial
	if c.Group.Rebalancing && !l.wasRebalancing {
		l.rebalances++
	}
	l.wasRebalancing = c.Group.Rebalancing
	for p := range c.Positions() {
		t := l.tracks[p.Partition]
		if t == nil {
			t = &track{Position: p, alwaysHeld: true, firstEnd: p.End.Value}
			l.tracks[p.Partition] = t
		}
		t.follow(p, now)
		t.late = p.Behind && (c.Partition(p.Partition).Late || p.Lost.Value > 0 || p.Used.Value > 0.5)
		if seconds := l.span().Seconds(); seconds > 0 {
			t.written = float64(p.End.Value-t.firstEnd) / seconds
		}
	}
}

func (t *track) follow(p lag.Position, now time.Time) {
	switch before, offset := t.Committed, p.Committed; {
	case !before.Known || !offset.Known:
	case offset.Value < before.Value:
		t.rewinds++
	case offset.Value > before.Value:
		if t.commits++; t.commits == 1 {
			t.firstCommit = commit{now, offset.Value}
		}
		if t.commits >= manyCommits {
			t.read = float64(offset.Value-t.firstCommit.offset) / now.Sub(t.firstCommit.at).Seconds()
		}
	}
	t.Position, t.alwaysHeld = p, t.alwaysHeld && p.Held
}

func (l *look) span() time.Duration { return l.ended.Sub(l.began) }

// conclude gives c the cause that the look shows, and says what the answer rests on.
// The judge's own cause needs an allowance of history, and with less it can be wrong.
func (l *look) conclude(c *health.Consumption) (seen string) {
	if l.span() >= c.Allowance && c.Cause() != health.UnknownCause {
		return ""
	}
	c.Diagnosis, c.MembersNeeded = l.diagnose(c), lag.Maybe[int]{}
	span := text.Span(l.span())
	late := l.where(isLate)
	standing := late.where(stands)
	switch {
	case c.Cause() != health.UnknownCause:
		return "This rests on " + span + " of watching."
	case c.Status == health.CatchingUp:
		return ""
	case l.span() < shortestLook || l.partial || len(late) == 0:
		return "The group was not watched for long enough to show a cause."
	case len(standing) > 0:
		owned := ""
		if owners := standing.owners(); len(owners) > 0 {
			owned = ", owned by " + text.Members(owners)
		}
		return fmt.Sprintf("In %s of watching, no commit moved on %s%s. So short a look cannot tell a stuck consumer from a slow one.",
			span, text.PartitionList(standing.partitions()), owned)
	}
	return fmt.Sprintf("In %s of watching, commits moved on %s, and showed no clear cause.", span, text.PartitionList(late.partitions()))
}
