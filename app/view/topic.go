package view

import (
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Topic is a topic. A retention limit is null where there is none, and also
// where RetentionKnown is false.
type Topic struct {
	Cluster         string             `json:"cluster"`
	Topic           string             `json:"topic"`
	Team            logs.Maybe[string] `json:"team"`
	Partitions      int                `json:"partitions"`
	UnderReplicated int                `json:"under_replicated_partitions"`
	Leaderless      int                `json:"leaderless_partitions"`
	Groups          int                `json:"groups"` // how many consume it

	Size           logs.Maybe[int64]         `json:"size_bytes"`
	RetentionKnown bool                      `json:"retention_known"`
	RetentionTime  logs.Maybe[time.Duration] `json:"retention_seconds"`
	RetentionBytes logs.Maybe[int64]         `json:"retention_bytes"`
	Compacted      logs.Maybe[bool]          `json:"compacted"`
	Tiered         logs.Maybe[bool]          `json:"tiered"`
}

// NewTopic presents t. Groups is left for the caller, who can count many topics' at once.
func NewTopic(report *health.Report, t *logs.Topic) Topic {
	r := t.Retention
	row := Topic{
		Cluster: report.Cluster, Topic: t.Name, Team: unlessZero(report.TeamOfTopic(t.Name)), Partitions: len(t.Partitions),
		Size: t.Size(), RetentionKnown: r.Known, RetentionTime: r.Time, RetentionBytes: r.Bytes,
		Compacted: logs.Maybe[bool]{Value: r.Compacted, Known: r.Known},
		Tiered:    logs.Maybe[bool]{Value: r.Tiered, Known: r.Known},
	}
	for i := range t.Partitions {
		if t.Partitions[i].UnderReplicated() {
			row.UnderReplicated++
		}
		if t.Partitions[i].Leader == logs.NoLeader {
			row.Leaderless++
		}
	}
	return row
}

// Log is one partition of a topic.
type Log struct {
	Cluster   string `json:"cluster"`
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`

	Leader          logs.Maybe[int32] `json:"leader"`
	Replicas        []int32           `json:"replicas"`
	ISR             []int32           `json:"isr"`
	LeaderPreferred logs.Maybe[bool]  `json:"leader_is_preferred"`
	UnderReplicated logs.Maybe[bool]  `json:"under_replicated"`

	Start logs.Maybe[int64] `json:"log_start_offset"`
	End   logs.Maybe[int64] `json:"log_end_offset"`
	Size  logs.Maybe[int64] `json:"size_bytes"`
}

// NewLog presents one of t's partitions.
func NewLog(cluster string, t *logs.Topic, partition int) Log {
	l := &t.Partitions[partition]
	return Log{
		Cluster: cluster, Topic: t.Name, Partition: partition,
		Leader:   logs.Maybe[int32]{Value: l.Leader, Known: l.Leader != logs.NoLeader},
		Replicas: append([]int32{}, l.Replicas...), ISR: append([]int32{}, l.ISR...), // [] in JSON, never null
		LeaderPreferred: logs.Maybe[bool]{Value: l.LeaderPreferred(), Known: len(l.Replicas) > 0},
		UnderReplicated: logs.Maybe[bool]{Value: l.UnderReplicated(), Known: len(l.Replicas) > 0},
		Start:           l.Start, End: l.End, Size: l.Size,
	}
}
