package lag

import (
	"fmt"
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
	Possible bool      `json:"possible"` // it may have happened between two polls, or been a deletion
	Began    time.Time `json:"began"`
	Updated  time.Time `json:"updated"`

	// Records counts the offsets lost, rewound over, or unread when the commits went.
	Records int64 `json:"records"`
	// Skipped counts the readable offsets that the commit jumped after a loss.
	Skipped    int64   `json:"skipped"`
	Partitions []int32 `json:"partitions"`
}

// Summary words the event in one sentence that holds no name from Kafka.
func (e *Event) Summary() string {
	records := Records(e.Records)
	switch {
	case e.Kind == Rewind:
		return fmt.Sprintf("The commit moved back by %s.", records)
	case e.Kind == OffsetsExpired && e.Possible:
		return fmt.Sprintf("The group's commits expired or were deleted with %s unread.", records)
	case e.Kind == OffsetsExpired:
		return fmt.Sprintf("The group's commits expired with %s unread.", records)
	case e.Possible:
		return fmt.Sprintf("Retention passed the last commit we saw, so up to %s may have been deleted unread.", records)
	case e.Skipped > 0:
		return fmt.Sprintf("Up to %s deleted before being read, and up to %s more may have been skipped by the reset.", records, Count(e.Skipped))
	}
	return fmt.Sprintf("Up to %s deleted before being read.", records)
}
