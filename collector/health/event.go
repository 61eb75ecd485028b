package health

import (
	"slices"
	"time"
)

// EventKind names what happened.
type EventKind string

// The kinds of event.
const (
	Loss           EventKind = "loss"
	Rewind         EventKind = "rewind"
	OffsetsExpired EventKind = "offsets_expired"
)

// Event is something that happened to a group on a topic and leaves no trace in
// Kafka. Cluster, Group, Topic, Kind, Possible and Began identify it: a loss that
// goes on is reported again with new figures, and replaces its earlier form.
// Its JSON is part of the state file's format.
type Event struct {
	Cluster  string    `json:"cluster"`
	Group    string    `json:"group"`
	Topic    string    `json:"topic"`
	Kind     EventKind `json:"kind"`
	Possible bool      `json:"possible"` // the group may have read them, or the commits may have been deleted and not expired
	Began    time.Time `json:"began"`
	Updated  time.Time `json:"updated"`
	// Truncated says that a loss came from a truncation of the log, and not from retention.
	Truncated bool `json:"truncated,omitzero"`
	// PassedOver says that some of it was written after the truncation, below the commit. Those records may still be in the log.
	PassedOver bool `json:"passed_over,omitzero"`

	// Records counts the offsets lost, rewound over, or unread when the commits went.
	Records int64 `json:"records"`
	// Skipped counts the readable offsets that the commit jumped after a loss.
	Skipped    int64   `json:"skipped"`
	Partitions []int32 `json:"partitions"` // sorted
	// Ranges hold every offset that the group missed in a loss, and may hold more. They are replaced, never changed.
	Ranges Ranges `json:"ranges"`

	// ClusterID is set by the store, unless this is the first cluster that the name led to.
	ClusterID string `json:"cluster_id,omitempty"`
}

// Add counts records on a partition. It leaves a copy's list of partitions as it was.
func (e *Event) Add(partition int32, records int64) {
	e.Records += records
	if i, found := slices.BinarySearch(e.Partitions, partition); i == len(e.Partitions) {
		e.Partitions = append(e.Partitions, partition)
	} else if !found {
		e.Partitions = slices.Insert(slices.Clone(e.Partitions), i, partition)
	}
}

func (j *Judge) newEvent(kind EventKind, group, topic string) Event {
	now := j.sample.Time.UTC()
	return Event{Cluster: j.cluster, Group: group, Topic: topic, Kind: kind, Began: now, Updated: now}
}
