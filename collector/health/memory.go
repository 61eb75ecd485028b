package health

import (
	"slices"
	"strings"
	"time"

	"lagwatch/collector/logs"
)

// Memory is what must outlive a restart. Store the latest record of each group and topic as
// JSON, delete it when Gone, store the Clock unless it is 0, and hand all back to NewJudge.
type Memory struct {
	// Clock is the watched time. Records hold times on it, so that they need not be written again while a commit is stuck.
	Clock time.Duration
	// ClockCanWait says that it decides no verdict for now, and only tells for how long a commit has been stuck.
	ClockCanWait bool
	Groups       []Record
	Topics       []logs.Record
	// Deferred has the groups whose losses have grown and wait for their turn to be saved. Their stored
	// loss events must wait too, so that a restart counts on from one point. Store it after the records, unless it is nil.
	Deferred LostTotals
}

// LostTotals are counters of lost records, by group and then by topic. They are all that must be saved at each poll of a
// mass loss. A counter that fell at a restart would look like a reset to Prometheus, which would count it again in full.
type LostTotals map[string]map[string]int64

// Record is the memory of one group. Its JSON is part of the state file's format.
type Record struct {
	Group string `json:"group"`
	Gone  bool   `json:"-"`
	groupMemory
	Topics []topicRecord `json:"topics,omitempty"` // sorted by topic
}

type topicRecord struct {
	topicMemory
	// Windows leaves out those that keep up, which one poll shows again. So a healthy group is seldom written.
	Windows []Window `json:"windows,omitempty"`
}

func (w *Window) stored() bool { return w.Standing || w.Backlog != nil }

// record returns what is stored of the group. Its instants are on the wall clock, which is what the next run starts from.
func (g *groupState) record(now *Clock) Record {
	record := Record{Group: g.name, groupMemory: g.groupMemory, Topics: make([]topicRecord, len(g.topics))}
	if g.Activity == LongDead { // It is judged again, in case it ran while we were down.
		record.Activity, record.Dormancy.Sibling = Unjudged, ""
	}
	record.Expiry.Since = shifted(g.Expiry.Since, now.Skew)
	for i, c := range g.topics {
		record.Topics[i].topicMemory = c.topicMemory
		if g.Activity == Active {
			record.Topics[i].Windows = c.windowsToStore(now.Skew)
		}
	}
	return record
}

func (c *consumptionState) windowsToStore(skew logs.Instant) (stored []Window) {
	for w := range c.windows.all() {
		if !w.stored() {
			continue
		}
		if stored == nil {
			stored = make([]Window, 0, len(c.windows.bookmarks))
		}
		w.Backlog = w.backlogToStore(c.topic.Log(w.Partition).Start, skew)
		stored = append(stored, w)
	}
	return stored
}

func (w *Window) backlogToStore(start int64, skew logs.Instant) *Backlog {
	b := *w.backlog()
	b.Arrived, b.Onset.At = shifted(w.arrivalOfPlace(start), skew), shifted(b.Onset.At, skew)
	b.Halted = shifted(b.Halted, skew)
	if b.Trend != nil && skew != 0 {
		b.Trend = b.Trend.shifted(skew)
	}
	if b == (Backlog{}) {
		return nil
	}
	return new(b)
}

func (t *Trend) shifted(skew logs.Instant) *Trend {
	moved := &Trend{Latest: t.Latest, Earlier: slices.Clone(t.Earlier), MovingSince: t.MovingSince}
	moved.Latest.At += skew
	for i := range moved.Earlier {
		moved.Earlier[i].At += skew
	}
	if t.Origin != nil {
		moved.Origin = new(*t.Origin)
		moved.Origin.At += skew
	}
	return moved
}

func shifted(at, skew logs.Instant) logs.Instant {
	if at == logs.Never {
		return logs.Never
	}
	return at + skew
}

// startingClock is the stored clock, unless a record holds a later time. That happens when damage
// to the state file has lost the clock, and no wait could then be counted until it had caught up.
func (m *Memory) startingClock() time.Duration {
	latest := m.Clock
	for i := range m.Groups {
		latest = max(latest, m.Groups[i].latestTime())
	}
	return latest
}

// latestTime returns the latest of the watched times that the record holds.
func (r *Record) latestTime() time.Duration {
	members := &r.Members
	latest := max(r.ActiveAt, members.WatchedSince, members.OccupiedAt, members.EmptyAt, members.lastRebalance())
	for i := range r.Topics {
		latest = max(latest, r.Topics[i].MovedAt)
		for j := range r.Topics[i].Windows {
			latest = max(latest, r.Topics[i].Windows[j].latestTime())
		}
	}
	return latest
}

func (w *Window) latestTime() time.Duration {
	latest, backlog := max(w.MovedAt, w.Since), w.backlog()
	if backlog.Trend != nil {
		latest = max(latest, backlog.Trend.MovingSince)
	}
	if backlog.Rewinds != nil {
		latest = max(latest, backlog.Rewinds.Last)
	}
	return latest
}

func (j *Judge) restore(memory Memory) {
	j.saver.clockSaved, j.saver.hadDeferred = memory.Clock, len(memory.Deferred) > 0
	for _, record := range memory.Groups {
		g := j.restoreGroup(record)
		for _, c := range g.topics {
			c.shownLost = memory.Deferred[g.name][c.Topic]
		}
		j.groups = append(j.groups, g)
	}
	slices.SortFunc(j.groups, func(a, b *groupState) int { return strings.Compare(a.name, b.name) })
	j.everListed = len(j.groups) > 0
	j.hasRunBefore = j.everListed || memory.Clock > 0
}

// restoreGroup takes it that what held when the record was written held until we stopped, since a change would have been written.
func (j *Judge) restoreGroup(record Record) *groupState {
	g := j.blankGroup(record.Group)
	g.groupMemory, g.saved = record.groupMemory, new(record.groupMemory)
	if g.Activity == Replaced && g.baseName == "" { // An earlier release took a word in its name for a random token.
		g.Activity = Unjudged
	}
	g.Members.newTopicAt = never
	if g.Members.occupied() {
		g.Members.OccupiedAt, g.ActiveAt = j.now.Watched, j.now.Watched
	} else if g.Members.EmptyAt != never {
		g.Members.EmptyAt = j.now.Watched
	}
	for _, topic := range record.Topics {
		g.topics = append(g.topics, j.restoreConsumption(topic))
	}
	return g
}

func (j *Judge) restoreConsumption(record topicRecord) *consumptionState {
	c := newConsumptionState(record.Topic, j)
	c.topicMemory, c.restored = record.topicMemory, true
	if c.Losses == nil {
		c.Losses = noLosses
	}
	c.markSaved(j.options)
	c.partlyStored = len(record.Windows) < int(record.Partitions)
	if c.WasRunning && len(record.Windows) == 0 && c.MovedAt != never {
		c.MovedAt = j.now.Watched // It was keeping up.
	}
	for i := range record.Windows {
		w := &record.Windows[i]
		w.Owner = logs.NoOwner
		if w.Waiting() && !w.Standing { // Its commits kept coming, and were not each stored.
			w.Since = j.now.Watched
		}
		c.departure.overdue = c.departure.overdue || w.Waiting() && w.Standing
	}
	c.windows = newWindowList(record.Windows)
	return c
}
