package lag

import (
	"slices"
	"time"
)

const (
	// lossEpisode is how long after a loss the next one still belongs to the same event.
	lossEpisode = 15 * time.Minute
	// nearLossUsed is the retention_used above which S passing a commit may have been a loss.
	nearLossUsed = 0.8
)

// PartitionLoss keeps a partition's lost offsets from being counted twice.
type PartitionLoss struct {
	Through int64 `json:"through"`       // the lost offsets below this one are counted
	Open    bool  `json:"open,omitzero"` // the group has not yet reset past them
}

// tally gathers what one poll found on a topic's partitions.
type tally struct {
	lost, possiblyLost, skipped, rewound count
}

type count struct {
	records    int64
	partitions []int32
}

func (c *count) add(partition int32, records int64) {
	c.records += records
	c.partitions = append(c.partitions, partition)
}

// checkTopicID drops offsets that belong to an earlier topic of the same name.
func (c *consumptionHistory) checkTopicID() {
	if c.topic != nil && c.topic.id != c.TopicID && c.topic.id != (TopicID{}) {
		if c.TopicID != (TopicID{}) {
			c.Losses, c.Stuck, c.Watched, c.rows = nil, nil, nil, nil
			c.stillLosing, c.trend = false, trend{}
		}
		c.TopicID = c.topic.id
	}
}

func (c *consumptionHistory) countLoss(r, before *row, log *logHistory, changes *tally) {
	if r.committed == NoCommit || c.Abandoned {
		return
	}
	losing := r.place() < log.start && r.has(waiting|held)
	if !losing && c.Losses == nil && !before.has(nearLoss) {
		return
	}
	loss := c.Losses[r.partition]
	if loss.Through > log.end { // the log was truncated, and these offsets will be used again
		loss = PartitionLoss{}
		delete(c.Losses, r.partition)
	}
	switch {
	case losing && log.start > loss.Through:
		changes.lost.add(r.partition, log.start-max(r.place(), loss.Through))
		loss = PartitionLoss{Through: log.start, Open: true}
	case losing:
		return
	case loss.Open:
		changes.skipped.add(r.partition, max(0, r.committed-loss.Through))
		loss.Open = false
	case before.has(nearLoss) && log.start > max(before.place(), loss.Through):
		changes.possiblyLost.add(r.partition, log.start-max(before.place(), loss.Through))
		return
	default:
		return
	}
	put(&c.Losses, r.partition, loss)
}

func (c *consumptionHistory) recordEvents(changes *tally, g *groupHistory, t *Tracker) {
	now := t.now.time()
	update := func(event *Event, kind EventKind, possible bool, found count) *Event {
		next := Event{Cluster: t.cluster, Group: g.name, Topic: c.Topic, Kind: kind, Possible: possible, Began: now}
		if event != nil {
			next = *event
		}
		next.Updated, next.Records = now, next.Records+found.records
		next.Partitions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Partitions, found.partitions))))
		g.changed = true
		return &next
	}

	if changes.lost.records > 0 || changes.skipped.partitions != nil {
		if changes.lost.records > 0 {
			if !c.stillLosing && now.Sub(c.LastLoss) > lossEpisode {
				c.Loss = nil
			}
			c.LostTotal, c.LastLoss = c.LostTotal+changes.lost.records, now
		}
		c.Loss = update(c.Loss, Loss, false, changes.lost)
		c.Loss.Skipped += changes.skipped.records
		c.stillLosing = c.anyLossOpen()
		t.events = append(t.events, *c.Loss)
	}
	if changes.possiblyLost.records > 0 {
		if now.Sub(c.LastPossibleLoss) > lossEpisode {
			c.PossibleLoss = nil
		}
		c.PossibleLoss, c.LastPossibleLoss = update(c.PossibleLoss, Loss, true, changes.possiblyLost), now
		t.events = append(t.events, *c.PossibleLoss)
	}
	if changes.rewound.records > 0 {
		c.Rewinds++
		t.events = append(t.events, *update(nil, Rewind, false, changes.rewound))
		c.trend = trend{}
	}
	if changes.skipped.partitions != nil || changes.possiblyLost.records > 0 {
		c.trend.marks = nil // the jump was not consumption
	}
}

func (c *consumptionHistory) anyLossOpen() bool {
	for _, loss := range c.Losses {
		if loss.Open {
			return true
		}
	}
	return false
}
