package cli

import (
	"slices"
	"time"

	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

// settleTime is how long a running group must stay short of an end before the rest is taken
// for markers and aborted records. It is twice the default of auto.commit.interval.ms.
const settleTime = 10 * time.Second

// targetState is where a group is on one partition, against the end to pass.
type targetState uint8

const (
	notRead targetState = iota
	noCommit
	shortOfEnd
	outOfRange
	behindOpenTxn
	passed        // this and the next count as done
	passedTxnTail // the offsets that are left are taken for markers and aborted records
)

// partitionTarget is one partition's part of a wait.
type partitionTarget struct {
	end         lag.Maybe[int64] // as first read
	empty       bool             // the log then held nothing
	state       targetState
	left        int64
	lostRecords bool // the log start has been seen past the commit

	commit, logEnd   int64         // as last read
	unchangedFor     time.Duration // of both, counted while the group runs
	wasBehindOpenTxn bool          // the commit has stood at an open transaction
	ending           lag.Maybe[collector.Ending]
}

type topicTargets struct {
	id         lag.TopicID
	partitions []partitionTarget
}

// waitTargets decides when a group has passed the ends that were first read.
type waitTargets struct {
	group  string
	named  []string // the topics asked for; with none, those of the group
	topics []string // the ones that count
	ends   map[string]*topicTargets

	read    bool // a poll has fixed the ends
	moved   bool // we have seen a commit move
	watched time.Duration
}

// endingsOf asks Kafka what the last offsets of some partitions are.
type endingsOf func(topic *lag.Topic, partitions []int32) map[int32]collector.Ending

// observe takes in a poll. What it could not read stays as it was.
func (w *waitTargets) observe(report *health.Report, ask endingsOf) {
	step := report.Watched - w.watched
	if w.watched = report.Watched; report.Err != nil {
		return
	}
	w.recordEnds(report)
	group := report.Group(w.group)
	if group != nil && !group.Fetched || group == nil && !report.Listed {
		return
	}
	if w.topics = w.named; group != nil {
		for i := range group.Topics {
			c := &group.Topics[i]
			if w.moved = w.moved || c.Moved; len(w.named) == 0 && c.Status != health.Abandoned {
				w.topics = append(w.topics, c.Topic)
			}
		}
	}
	if group == nil || !group.Occupied.Value && !w.moved {
		step = 0
	}
	for _, name := range w.topics {
		if topic := report.Topic(name); topic != nil {
			w.ends[name].observe(topic, positionsOf(group, name), step, ask)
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
				target.end, target.empty, target.left = log.End, log.Start == log.End, log.End.Value-log.Start.Value
			}
		}
	}
	w.read = true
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

func (t *topicTargets) observe(topic *lag.Topic, positions map[int32]lag.Position, step time.Duration, ask endingsOf) {
	var onTail, unasked []int32
	reachesEnd := false
	for i := range int32(min(len(t.partitions), len(topic.Partitions))) {
		target, log := &t.partitions[i], &topic.Partitions[i]
		p, listed := positions[i]
		if !target.end.Known || !log.Start.Known || !log.End.Known || listed && p.Change == lag.NotRead {
			continue
		}
		target.update(&p, log, step)
		reachesEnd = reachesEnd || p.Committed == log.End && log.End.Value > 0
		if target.mayBeOnTxnTail(log) {
			if onTail = append(onTail, i); !target.ending.Known {
				unasked = append(unasked, i)
			}
		}
	}
	if len(unasked) > 0 {
		answers := ask(topic, unasked)
		for _, i := range unasked {
			t.partitions[i].ending.Value, t.partitions[i].ending.Known = answers[i]
		}
	}
	for _, i := range onTail {
		t.partitions[i].checkTxnTail(reachesEnd)
	}
}

// update compares the commit with the end to pass.
func (t *partitionTarget) update(p *lag.Position, log *lag.Log, step time.Duration) {
	commit, end := p.Committed.Value, t.end.Value
	if !p.Committed.Known {
		commit = lag.NoCommit
	}
	if t.unchangedFor += step; commit != t.commit || log.End.Value != t.logEnd {
		t.unchangedFor, t.wasBehindOpenTxn, t.ending = 0, t.wasBehindOpenTxn && commit == t.commit, lag.Maybe[collector.Ending]{}
	}
	t.commit, t.logEnd, t.left = commit, log.End.Value, max(0, end-max(commit, log.Start.Value))
	t.lostRecords = t.lostRecords || p.Lost.Value > 0 && commit < end && !t.empty
	switch open := log.Stable.Known && log.Stable.Value < end; {
	case t.empty:
		t.state = passed
	case !p.Committed.Known:
		t.state = noCommit
	case p.OutOfRange():
		t.state = outOfRange
	case commit >= end, p.Lag == lag.Some[int64](0) && log.End.Value >= end: // a share group has its own count
		t.state, t.left = passed, 0
	case open && commit <= log.Stable.Value && commit >= log.Stable.Value-1: // it may be on the marker before
		t.state, t.wasBehindOpenTxn = behindOpenTxn, true
	default:
		t.state = shortOfEnd
	}
}

// mayBeOnTxnTail reports whether all from the commit to the log's end could be markers and aborted records.
func (t *partitionTarget) mayBeOnTxnTail(log *lag.Log) bool {
	closed, short := log.Stable == log.End, t.logEnd-t.commit <= lag.MaxTail
	return t.state == shortOfEnd && closed && t.commit >= log.Start.Value && t.logEnd >= t.end.Value && (short || t.wasBehindOpenTxn)
}

// checkTxnTail passes a commit that only markers, or markers and aborted records, keep from the end.
// With no word from Kafka, a group that reaches the end of another partition would reach this one's too.
func (t *partitionTarget) checkTxnTail(reachesEnd bool) {
	ending, tail := t.ending.Value, t.logEnd-t.commit
	switch {
	case !t.ending.Known:
	case ending.Marker && tail == 1:
		t.state, t.left = passed, 0
	case t.unchangedFor < settleTime:
	case ending.Known && ending.Marker && (ending.Aborted || tail <= int64(ending.Markers)),
		!ending.Known && !reachesEnd && tail <= lag.MaxTail:
		t.state = passedTxnTail
	}
}

// waitSummary sums up a wait.
type waitSummary struct {
	partitions, done int
	left             int64             // offsets
	waiting          []waitedPartition // the partitions that are not done
	passedTxnTail    []waitedPartition
	lostRecords      int      // partitions
	missing          []string // topics that were never read
}

type waitedPartition struct {
	topic     string
	partition int
	*partitionTarget
}

func (w *waitTargets) summary() (s waitSummary) {
	for _, name := range w.topics {
		if w.ends[name] == nil {
			s.missing = append(s.missing, name)
			continue
		}
		for i := range w.ends[name].partitions {
			p := waitedPartition{name, i, &w.ends[name].partitions[i]}
			if p.lostRecords {
				s.lostRecords++
			}
			switch s.partitions++; p.state {
			case passed:
				s.done++
			case passedTxnTail:
				s.done, s.passedTxnTail = s.done+1, append(s.passedTxnTail, p)
			default:
				s.left, s.waiting = s.left+p.left, append(s.waiting, p)
			}
		}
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
