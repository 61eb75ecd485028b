package cli

import (
	"slices"
	"time"

	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

// settleTime is how long a running group must rest short of an end before the rest is taken
// for markers and aborted records. It is twice the default of auto.commit.interval.ms.
const settleTime = 10 * time.Second

// standing is where a group is on one partition, against the end to pass.
type standing uint8

const (
	notRead standing = iota
	noCommit
	shortOfEnd
	outOfRange
	held     // by an open transaction
	passed   // this and the next count as done
	presumed // the offsets that are left are taken for markers and aborted records
)

// goal is one partition's part of a wait.
type goal struct {
	end       lag.Maybe[int64] // as first read
	empty     bool             // the log then held nothing
	standing  standing
	left      int64
	overtaken bool // the log start has been seen past the commit

	commit, logEnd int64         // as last read
	stood          time.Duration // for how long we have watched both stand, in a running group
	wasHeld        bool          // the commit has stood at an open transaction
	ending         lag.Maybe[collector.Ending]
}

type topicGoals struct {
	id    lag.TopicID
	goals []goal
}

// gate decides when a group has passed the ends that were first read.
type gate struct {
	group  string
	named  []string // the topics asked for; with none, those of the group
	topics []string // the ones that count
	ends   map[string]*topicGoals

	read    bool // a poll has fixed the ends
	moved   bool // we have seen a commit move
	watched time.Duration
}

// endingsOf asks Kafka what the last offsets of some partitions are.
type endingsOf func(topic *lag.Topic, partitions []int32) map[int32]collector.Ending

// observe takes in a poll. What it could not read stays as it was.
func (g *gate) observe(report *health.Report, ask endingsOf) {
	step := report.Watched - g.watched
	if g.watched = report.Watched; report.Err != nil {
		return
	}
	g.fixEnds(report)
	group := report.Group(g.group)
	if group != nil && !group.Fetched || group == nil && !report.Listed {
		return
	}
	if g.topics = g.named; group != nil {
		for i := range group.Topics {
			c := &group.Topics[i]
			if g.moved = g.moved || c.Moved; len(g.named) == 0 && c.Status != health.Abandoned {
				g.topics = append(g.topics, c.Topic)
			}
		}
	}
	if group == nil || !group.Occupied.Value && !g.moved {
		step = 0
	}
	for _, name := range g.topics {
		if topic := report.Topic(name); topic != nil {
			g.ends[name].observe(topic, positionsOf(group, name), step, ask)
		}
	}
}

// fixEnds notes each end at its first reading, on all topics, since the group may yet prove to read any.
func (g *gate) fixEnds(report *health.Report) {
	for i := range report.Topics {
		topic := &report.Topics[i]
		t := g.ends[topic.Name]
		if t == nil || t.id != topic.ID { // the ends of a deleted topic mean nothing
			t = &topicGoals{topic.ID, make([]goal, len(topic.Partitions))}
			g.ends[topic.Name] = t
		}
		for j := range min(len(t.goals), len(topic.Partitions)) {
			if log, goal := &topic.Partitions[j], &t.goals[j]; !goal.end.Known && log.Start.Known && log.End.Known {
				goal.end, goal.empty, goal.left = log.End, log.Start == log.End, log.End.Value-log.Start.Value
			}
		}
	}
	g.read = true
}

func positionsOf(group *health.Group, topic string) map[int32]lag.Position {
	positions := map[int32]lag.Position{}
	if group != nil && group.Topic(topic) != nil {
		for p := range group.Topic(topic).Positions() {
			positions[p.Partition] = p
		}
	}
	return positions
}

func (t *topicGoals) observe(topic *lag.Topic, positions map[int32]lag.Position, step time.Duration, ask endingsOf) {
	var resting, unasked []int32
	reachesEnd := false
	for i := range int32(min(len(t.goals), len(topic.Partitions))) {
		goal, log := &t.goals[i], &topic.Partitions[i]
		p, listed := positions[i]
		if !goal.end.Known || !log.Start.Known || !log.End.Known || listed && p.Change == lag.NotRead {
			continue
		}
		goal.place(&p, log, step)
		reachesEnd = reachesEnd || p.Committed == log.End && log.End.Value > 0
		if goal.mayRestOnTail(log) {
			if resting = append(resting, i); !goal.ending.Known {
				unasked = append(unasked, i)
			}
		}
	}
	if len(unasked) > 0 {
		answers := ask(topic, unasked)
		for _, i := range unasked {
			t.goals[i].ending.Value, t.goals[i].ending.Known = answers[i]
		}
	}
	for _, i := range resting {
		t.goals[i].judgeTail(reachesEnd)
	}
}

// place sets the commit against the end to pass.
func (g *goal) place(p *lag.Position, log *lag.Log, step time.Duration) {
	commit, end := p.Committed.Value, g.end.Value
	if !p.Committed.Known {
		commit = lag.NoCommit
	}
	if g.stood += step; commit != g.commit || log.End.Value != g.logEnd {
		g.stood, g.wasHeld, g.ending = 0, g.wasHeld && commit == g.commit, lag.Maybe[collector.Ending]{}
	}
	g.commit, g.logEnd, g.left = commit, log.End.Value, max(0, end-max(commit, log.Start.Value))
	g.overtaken = g.overtaken || p.Lost.Value > 0 && commit < end && !g.empty
	switch open := log.Stable.Known && log.Stable.Value < end; {
	case g.empty:
		g.standing = passed
	case !p.Committed.Known:
		g.standing = noCommit
	case commit > log.End.Value:
		g.standing = outOfRange
	case commit >= end, p.Lag == lag.Some[int64](0) && log.End.Value >= end: // a share group has its own count
		g.standing, g.left = passed, 0
	case open && commit <= log.Stable.Value && commit >= log.Stable.Value-1: // it may rest on the marker before
		g.standing, g.wasHeld = held, true
	default:
		g.standing = shortOfEnd
	}
}

// mayRestOnTail reports whether all from the commit to the log's end could be markers and aborted records.
func (g *goal) mayRestOnTail(log *lag.Log) bool {
	closed, short := log.Stable == log.End, g.logEnd-g.commit <= lag.MaxTail
	return g.standing == shortOfEnd && closed && g.commit >= log.Start.Value && g.logEnd >= g.end.Value && (short || g.wasHeld)
}

// judgeTail passes a commit that only markers, or markers and aborted records, keep from the end.
// With no word from Kafka, a group that reaches the end of another partition would reach this one's too.
func (g *goal) judgeTail(reachesEnd bool) {
	ending, tail := g.ending.Value, g.logEnd-g.commit
	switch {
	case !g.ending.Known:
	case ending.Marker && tail == 1:
		g.standing, g.left = passed, 0
	case g.stood < settleTime:
	case ending.Known && ending.Marker && (ending.Aborted || tail <= int64(ending.Markers)),
		!ending.Known && !reachesEnd && tail <= lag.MaxTail:
		g.standing = presumed
	}
}

// tally sums up a wait.
type tally struct {
	partitions, done int
	left             int64    // offsets
	waiting          []waited // the partitions that are not done
	presumed         []waited
	overtaken        int      // partitions
	missing          []string // topics that were never read
}

type waited struct {
	topic     string
	partition int
	*goal
}

func (g *gate) tally() (t tally) {
	for _, name := range g.topics {
		if g.ends[name] == nil {
			t.missing = append(t.missing, name)
			continue
		}
		for i := range g.ends[name].goals {
			w := waited{name, i, &g.ends[name].goals[i]}
			if w.overtaken {
				t.overtaken++
			}
			switch t.partitions++; w.standing {
			case passed:
				t.done++
			case presumed:
				t.done, t.presumed = t.done+1, append(t.presumed, w)
			default:
				t.left, t.waiting = t.left+w.left, append(t.waiting, w)
			}
		}
	}
	return t
}

func (t tally) complete() bool {
	return t.partitions > 0 && t.done == t.partitions && len(t.missing) == 0
}

func newGate(group string, topics []string) *gate {
	named := slices.Compact(slices.Sorted(slices.Values(topics)))
	return &gate{group: group, named: named, topics: named, ends: map[string]*topicGoals{}}
}
