package lag

import (
	"encoding/hex"
	"fmt"
	"maps"
	"time"
)

// Record is the memory of one group that must outlive a restart. Store the
// latest for each Group as JSON, delete it when Gone, and hand all back to
// NewTracker. Its JSON is part of the state file's format.
type Record struct {
	Group string `json:"group"`
	Gone  bool   `json:"-"`
	groupRecord
	Topics []TopicRecord `json:"topics,omitempty"` // sorted by topic
}

// groupRecord leaves out what changes at every poll, so that a healthy group is written once.
type groupRecord struct {
	Awake  bool        `json:"awake,omitzero"`  // not dormant
	Rhythm commitTimes `json:"rhythm,omitzero"` // of a group that commits rarely

	VanishedAt instant `json:"vanished_ms,omitzero"` // when every group went missing at once

	// The expiry clock of a group that has been inactive for a while.
	IdleSince   instant `json:"idle_since_ms,omitzero"`
	IdleExact   bool    `json:"idle_exact,omitzero"`
	IdleCommits int64   `json:"idle_commits,omitzero"`
}

// TopicRecord is the memory of a group on one topic.
type TopicRecord struct {
	Topic   string  `json:"topic"`
	TopicID TopicID `json:"topic_id,omitzero"`
	History

	Losses       map[int32]PartitionLoss `json:"losses,omitempty"`
	Loss         *Event                  `json:"loss,omitempty"` // the latest, which may go on
	PossibleLoss *Event                  `json:"possible_loss,omitempty"`

	// Stuck has the place of each partition on which patience has run out.
	Stuck map[int32]int64 `json:"stuck,omitempty"`
	// Watched has each commit that stands one record, known to be no marker, from the end.
	Watched map[int32]int64 `json:"watched,omitempty"`

	Consumed   bool `json:"consumed,omitzero"` // we saw an owner or a moving commit
	Abandoned  bool `json:"abandoned,omitzero"`
	LeftBehind bool `json:"left_behind,omitzero"`
}

// TopicID tells a topic from an earlier one of the same name.
type TopicID [16]byte

// MarshalText writes the id in hexadecimal.
func (id TopicID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *TopicID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("%q is not a topic id", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}

func (r TopicRecord) clone() TopicRecord {
	r.Losses, r.Stuck, r.Watched = maps.Clone(r.Losses), maps.Clone(r.Stuck), maps.Clone(r.Watched)
	return r
}

func restoreGroup(record Record) *groupHistory {
	g := &groupHistory{
		name: record.Group, saved: record.groupRecord,
		rhythm: rhythm{commitTimes: record.Rhythm, typical: record.Rhythm.typicalWait()},
		expiry: expiryClock{since: record.IdleSince, exact: record.IdleExact, commits: record.IdleCommits},
	}
	if record.Awake {
		g.wakefulness = awake
	}
	for _, topic := range record.Topics {
		c := &consumptionHistory{TopicRecord: topic.clone()}
		c.stillLosing = c.anyLossOpen()
		g.topics = append(g.topics, c)
	}
	return g
}

// resume returns the row of a partition that we see for the first time. One that
// was stuck at this commit before we restarted still is.
func (c *consumptionHistory) resume(commit Commit, patience time.Duration) row {
	r := firstSight(commit.Partition, commit.Offset)
	if offset, ok := c.Watched[commit.Partition]; ok && offset == commit.Offset {
		r.flags |= watched
	}
	if place, ok := c.Stuck[commit.Partition]; ok && commit.Offset != NoCommit && (place == commit.Offset || place == commit.Offset+1) {
		r.flags = waiting
		r.set(watched, place == commit.Offset)
		r.set(resting, place != commit.Offset)
		r.wait(patience)
	}
	return r
}

// save gives a record if anything in it has changed.
func (g *groupHistory) save(t *Tracker) {
	record := groupRecord{Awake: g.wakefulness == awake, VanishedAt: t.vanishedAt}
	if max(g.rhythm.typical, g.rhythm.Waits.longest()) > t.options.StallWindow/4 {
		record.Rhythm = g.rhythm.commitTimes
	}
	if e := g.expiry; e.since != never && t.now.since(e.since) > t.options.StallWindow {
		record.IdleSince, record.IdleExact, record.IdleCommits = e.since, e.exact, e.commits
	}
	if record == g.saved && !g.changed {
		return
	}
	topics := make([]TopicRecord, len(g.topics))
	for i, c := range g.topics {
		topics[i] = c.clone()
	}
	t.records = append(t.records, Record{Group: g.name, groupRecord: record, Topics: topics})
	g.saved, g.changed = record, false
}
