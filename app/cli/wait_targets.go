package cli

import (
	"iter"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// targetState is where a group is on one partition, against the end to pass.
type targetState uint8

const (
	notRead targetState = iota
	noCommit
	shortOfEnd
	outOfRange
	behindOpenTxn
	passed
)

// partitionTarget is one partition's part of a wait.
type partitionTarget struct {
	start       int64             // as first read
	end         logs.Maybe[int64] // likewise
	state       targetState
	left        int64
	lostRecords bool // the log start has been seen past the commit

	commit logs.Maybe[int64] // as last read
	moved  bool              // the commit has been seen to change
	rested time.Duration     // how long the commit has stood, counted at most from when the group began to run
	tail   waitedTail
}

type topicTargets struct {
	id         logs.TopicID
	partitions []partitionTarget
}

// waitTargets decides when a group has passed the ends that were first read.
type waitTargets struct {
	group  string
	named  []string // the topics asked for; with none, those of the group
	topics []string // the ones that count
	ends   map[string]*topicTargets

	read     bool // a poll has fixed the ends
	running  bool // the group has members, or has committed while we watched
	polledAt time.Time
}

// observe takes in a poll. What it could not read stays as it was.
func (w *waitTargets) observe(report *health.Report) {
	var step time.Duration
	if !w.polledAt.IsZero() {
		step = max(0, report.Time.Sub(w.polledAt))
	}
	w.polledAt = report.Time
	if report.Err != nil {
		return
	}
	w.recordEnds(report)
	group := report.Group(w.group)
	if group != nil && !group.Fetched || group == nil && !report.Listed {
		return
	}
	if w.topics = w.named; group != nil {
		for i := range group.Topics {
			if c := &group.Topics[i]; len(w.named) == 0 && c.Status != health.Abandoned {
				w.topics = append(w.topics, c.Topic)
			}
		}
	}
	for _, name := range w.topics {
		if topic := report.Topic(name); topic != nil {
			w.ends[name].observe(topic, positionsOf(group, name), step)
		}
	}
	w.noteRunning(group != nil && group.Occupied.Value)
}

// noteRunning starts each rest anew when the group begins to run, since it could not commit before.
func (w *waitTargets) noteRunning(hasMembers bool) {
	wasRunning := w.running
	w.running = hasMembers
	for p := range w.partitions() {
		w.running = w.running || p.moved
	}
	if w.running && !wasRunning {
		for p := range w.partitions() {
			p.rested = 0
		}
	}
}

// recordEnds notes each end at its first reading, on all topics, since the group may yet prove to read any.
func (w *waitTargets) recordEnds(report *health.Report) {
	for i := range report.Topics {
		topic := &report.Topics[i]
		t := w.ends[topic.Name]
		if t == nil || t.id != topic.ID { // the ends of a deleted topic mean nothing
			t = &topicTargets{topic.ID, make([]partitionTarget, len(topic.Partitions))}
			w.ends[topic.Name] = t
		}
		for j := range min(len(t.partitions), len(topic.Partitions)) {
			if log, target := &topic.Partitions[j], &t.partitions[j]; !target.end.Known && log.Start.Known && log.End.Known {
				target.start, target.end = log.Start.Value, log.End
				target.left = log.End.Value - log.Start.Value
			}
		}
	}
	w.read = true
}

func positionsOf(group *health.Group, topic string) map[int32]health.Position {
	positions := map[int32]health.Position{}
	if group != nil && group.Topic(topic) != nil {
		for p := range group.Topic(topic).Positions() {
			positions[p.Partition] = p
		}
	}
	return positions
}

func (t *topicTargets) observe(topic *logs.Topic, positions map[int32]health.Position, step time.Duration) {
	for i := range int32(min(len(t.partitions), len(topic.Partitions))) {
		target, log := &t.partitions[i], &topic.Partitions[i]
		p, listed := positions[i]
		logRead := target.end.Known && log.Start.Known && log.End.Known
		commitMissed := listed && p.Change == health.NotRead
		if logRead && !commitMissed {
			target.noteCommit(p.Committed, step)
			target.update(&p, log)
		}
	}
}

func (t *partitionTarget) noteCommit(commit logs.Maybe[int64], step time.Duration) {
	switch {
	case t.state == notRead:
	case commit == t.commit:
		t.rested += step
	default:
		t.moved, t.rested = true, 0
	}
	t.commit = commit
}

// place is the first offset that the group has yet to read.
func (t *partitionTarget) place() int64 {
	if t.commit.Known {
		return t.commit.Value
	}
	return t.start
}

// update compares the commit with the end to pass.
func (t *partitionTarget) update(p *health.Position, log *logs.Log) {
	place, end := t.place(), t.end.Value
	wasEmpty := t.start == end
	t.left = max(0, end-max(place, log.Start.Value))
	if p.Lost.Value > 0 && place < end && !wasEmpty {
		t.lostRecords = true
	}
	tailFrom := place
	if t.lostRecords { // On a quiet topic, retention takes the marker that a commit rests on. What is left may hold no record.
		tailFrom = max(place, log.Start.Value)
	}
	t.tail.moveTo(tailFrom, end, log)

	noShareLag := p.Lag == logs.Some[int64](0) && log.End.Value >= end // A share group has its own count.
	stable := log.Stable.Value
	atOpenTxn := log.Stable.Known && stable < end && (place == stable || place == stable-1) // It may be on the marker before.
	switch {
	case wasEmpty, t.tail.holdsNoRecord(end):
		t.pass()
	case !t.commit.Known:
		t.state = noCommit
	case p.OutOfRange():
		t.state = outOfRange
	case place >= end, noShareLag:
		t.pass()
	case atOpenTxn:
		t.state = behindOpenTxn
	default:
		t.state = shortOfEnd
	}
}

func (t *partitionTarget) pass() { t.state, t.left = passed, 0 }

// waitSummary sums up a wait.
type waitSummary struct {
	partitions, done int
	left             int64             // offsets
	waiting          []waitedPartition // the partitions that are not done
	lostRecords      int               // partitions
	missing          []string          // topics that were never read
}

type waitedPartition struct {
	topic     string
	partition int32
	*partitionTarget
}

// partitions yields the partitions of the topics that count and have been read.
func (w *waitTargets) partitions() iter.Seq[waitedPartition] {
	return func(yield func(waitedPartition) bool) {
		for _, name := range w.topics {
			topic := w.ends[name]
			if topic == nil {
				continue
			}
			for i := range topic.partitions {
				if !yield(waitedPartition{name, int32(i), &topic.partitions[i]}) {
					return
				}
			}
		}
	}
}

func (w *waitTargets) summary() (s waitSummary) {
	for _, name := range w.topics {
		if w.ends[name] == nil {
			s.missing = append(s.missing, name)
		}
	}
	for p := range w.partitions() {
		s.partitions++
		if p.lostRecords {
			s.lostRecords++
		}
		if p.state == passed {
			s.done++
			continue
		}
		s.left += p.left
		s.waiting = append(s.waiting, p)
	}
	return s
}

func (t waitSummary) complete() bool {
	return t.partitions > 0 && t.done == t.partitions && len(t.missing) == 0
}

func newWaitTargets(group string, topics []string) *waitTargets {
	named := slices.Compact(slices.Sorted(slices.Values(topics)))
	return &waitTargets{group: group, named: named, topics: named, ends: map[string]*topicTargets{}}
}
