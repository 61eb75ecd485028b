package logs

import (
	"slices"
	"time"
)

// ChangeEvent is something that changed at a known time, and may bear on why a group is late.
// Its JSON is part of the API and of the state file's format.
type ChangeEvent struct {
	Kind ChangeKind `json:"kind"`
	// At is the first poll that showed it. Until is set if it went on over several.
	At    time.Time `json:"at"`
	Until time.Time `json:"until,omitzero"`
	// Unwatched says that it happened at some time before At, while lagwatch could not see it.
	Unwatched bool `json:"unwatched,omitzero"`
	// From and To count members or partitions, or are the values of a Setting. Of a truncation, From counts the offsets that went.
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	Setting string `json:"setting,omitempty"`
}

// ChangeKind names what changed.
type ChangeKind string

// The kinds of change.
const (
	MembersChanged   ChangeKind = "members_changed"
	PartitionsAdded  ChangeKind = "partitions_added"
	RetentionChanged ChangeKind = "retention_changed"
	LogTruncated     ChangeKind = "truncated"
	NotWatched       ChangeKind = "not_watched"
)

// The settings of a change of retention, whose value is NoLimit where they set none.
const (
	RetentionMillis = "retention.ms"
	RetentionBytes  = "retention.bytes"
	NoLimit         = -1
)

// End is when it was over.
func (e *ChangeEvent) End() time.Time {
	if e.Until.IsZero() {
		return e.At
	}
	return e.Until
}

// ChangeEvents are the latest few, oldest first. A list is replaced, never changed.
type ChangeEvents []ChangeEvent

const maxChangeEvents = 6

// With returns a list that has one more, and has let go of the oldest if it was full.
func (all ChangeEvents) With(e ChangeEvent) ChangeEvents {
	return slices.Concat(all[max(0, len(all)+1-maxChangeEvents):], ChangeEvents{e})
}

// WallTime returns what the wall clock would call an instant, in UTC.
func (m Moment) WallTime(at Instant) time.Time { return (at + m.Skew).Time() }

// noteChange records one that this poll has found in the topic.
func (h *TopicHistory) noteChange(e ChangeEvent, t *Tracker) {
	e.At, e.Unwatched = t.WallTime(t.Now), h.readAt != t.Previous || t.FollowsAPause(t.options.PollInterval)
	h.changes, h.changed = h.changes.With(e), true
}

// FollowsAPause reports whether this is the first poll of a run, or came long after the one before.
func (m Moment) FollowsAPause(pollInterval time.Duration) bool {
	const missedPolls = 4
	return m.Previous == Never || m.Now.Since(m.Previous) > missedPolls*pollInterval
}

// noteRetention compares the topic's retention with the last that could be read.
func (h *TopicHistory) noteRetention(now Retention, t *Tracker) {
	before := h.retention
	if !now.Known {
		return
	}
	h.retention = now
	if !before.Known || before.onlyCompacts() || now.onlyCompacts() {
		return
	}
	if before.Time != now.Time {
		h.noteChange(ChangeEvent{Kind: RetentionChanged, Setting: RetentionMillis, From: before.millis(), To: now.millis()}, t)
	}
	if before.Bytes != now.Bytes {
		h.noteChange(ChangeEvent{Kind: RetentionChanged, Setting: RetentionBytes, From: before.bytes(), To: now.bytes()}, t)
	}
}

// onlyCompacts is true of a topic whose cleanup.policy may be what has lifted its limits.
func (r Retention) onlyCompacts() bool { return r.Compacted && !r.Time.Known && !r.Bytes.Known }

func (r Retention) millis() int64 {
	if !r.Time.Known {
		return NoLimit
	}
	return r.Time.Value.Milliseconds()
}

func (r Retention) bytes() int64 {
	if !r.Bytes.Known {
		return NoLimit
	}
	return r.Bytes.Value
}

// noteTruncations makes one event of all that this poll has found, since an election cuts several logs at once.
func (h *TopicHistory) noteTruncations(t *Tracker) {
	var offsets int64
	for i := range h.logs {
		if cut := h.logs[i].Truncated; cut != nil && cut.At == t.Now {
			offsets += cut.To - cut.From
		}
	}
	if offsets > 0 {
		h.noteChange(ChangeEvent{Kind: LogTruncated, From: offsets}, t)
	}
}
