// Package recording keeps what Kafka answered at each poll, so that the judge can be run on it again.
// It holds none of the judge's state, so later releases can read it.
//
// A file is a line with the format's version, and then a frame for each poll (frame.go). A frame has:
//
//	the poll's header, as JSON
//	the cluster's description, as JSON
//	its groups, and then its topics: each a description as JSON, and some columns of numbers
//	the answers to the poll's probes, and any dates
//
// Little changes between two polls, so a description is left out if it is the same as in the
// cluster's last frame, and a number is written as the difference from the last (delta.go).
// A key frame depends on no other. Each file starts with one, so the oldest files can be deleted.
package recording

import (
	"maps"
	"math"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// Poll is all that one poll of a cluster was told.
type Poll struct {
	Cluster  string
	Interval time.Duration // poll_interval
	// Run tells apart the runs of lagwatch. The sample's Uptime counts from the start of its own.
	Run int64
	// Sample lacks the partitions' replicas, which no verdict depends on.
	Sample  *logs.Sample
	Answers []logs.ProbeAnswer
	// Dates restate what earlier polls were told of the records that have waited for long. The first good poll of each
	// file has them, since lagwatch asks only once, and the file with that answer may have been deleted.
	Dates []logs.ProbeAnswer
}

// The kinds of answer at the end of a frame.
const (
	answerKind = iota
	dateKind
)

// The JSON of the types below is the format. Add fields freely, and change the version to do anything else.

type header struct {
	Cluster string `json:"cluster"`
	// Number counts the cluster's frames, so that a reader can tell if the one before is missing.
	Number int64         `json:"number"`
	Key    bool          `json:"key,omitzero"`
	Time   time.Time     `json:"time"`
	Uptime time.Duration `json:"uptime"`
	Busy   time.Duration `json:"busy,omitzero"`
	Tails  []tail        `json:"tails,omitempty"`
}

type tail struct {
	Topic       string           `json:"topic"`
	Partition   int32            `json:"partition"`
	From        int64            `json:"from"`
	To          int64            `json:"to"`
	Outcome     logs.TailOutcome `json:"outcome"`
	FirstRecord int64            `json:"first_record"`
}

type clusterDescription struct {
	Run      int64         `json:"run"`
	Interval time.Duration `json:"interval"`
	ID       string        `json:"id,omitempty"`
	Error    string        `json:"error,omitempty"`
	Problems []string      `json:"problems,omitempty"`
	Brokers  []broker      `json:"brokers,omitempty"`

	GroupsListed     bool                      `json:"groups_listed,omitzero"`
	GroupsHidden     bool                      `json:"groups_hidden,omitzero"`
	Lookups          map[string]logs.Lookup    `json:"lookups,omitempty"`
	LeftOut          []string                  `json:"left_out,omitempty"`
	Probing          bool                      `json:"probing,omitzero"`
	OffsetsRetention logs.Maybe[time.Duration] `json:"offsets_retention,omitzero"`
	Connect          *connect                  `json:"connect,omitempty"`
}

type broker struct {
	ID      int32  `json:"id"`
	Address string `json:"address"`
}

type connect struct {
	Sinks    []logs.Connector `json:"sinks,omitempty"`
	Answered []bool           `json:"answered,omitempty"`
	Problems []string         `json:"problems,omitempty"`
}

type groupDescription struct {
	groupState
	Members    []logs.Member `json:"members,omitempty"`
	Subscribed []string      `json:"subscribed"` // Null is not the same as none.
	Topics     []groupTopic  `json:"topics,omitempty"`
}

type groupState struct {
	Protocol    logs.Protocol `json:"protocol"`
	State       string        `json:"state,omitempty"`
	Coordinator int32         `json:"coordinator,omitzero"`
	Epoch       int32         `json:"epoch,omitzero"`
	Standalone  bool          `json:"standalone,omitzero"`
	Unlisted    bool          `json:"unlisted,omitzero"`
	Fetched     bool          `json:"fetched,omitzero"`
	Described   bool          `json:"described,omitzero"`
}

type groupTopic struct {
	Name string `json:"name"`
	// Commits is how many of the rows in the group's columns are this topic's.
	Commits      int     `json:"commits"`
	HasMetadata  bool    `json:"has_metadata,omitzero"`
	Unsubscribed []int32 `json:"unsubscribed,omitempty"`
}

func (d *groupDescription) equal(other *groupDescription) bool {
	sameTopic := func(a, b groupTopic) bool {
		return a.Name == b.Name && a.Commits == b.Commits && a.HasMetadata == b.HasMetadata && slices.Equal(a.Unsubscribed, b.Unsubscribed)
	}
	sameSubscription := (d.Subscribed == nil) == (other.Subscribed == nil) && slices.Equal(d.Subscribed, other.Subscribed)
	return d.groupState == other.groupState && sameSubscription && slices.Equal(d.Members, other.Members) && slices.EqualFunc(d.Topics, other.Topics, sameTopic)
}

// A group's columns have a row for each of its commits. The last is empty unless it is a share group.
const (
	partitionColumn = iota
	ownerColumn
	offsetColumn
	shareLagColumn
	groupColumns
)

type topicDescription struct {
	ID        logs.TopicID    `json:"id,omitzero"`
	Retention retention       `json:"retention,omitzero"`
	EpochEnds map[int32]int64 `json:"epoch_ends,omitempty"`
}

type retention struct {
	Known     bool                      `json:"known,omitzero"`
	Time      logs.Maybe[time.Duration] `json:"time,omitzero"`
	Bytes     logs.Maybe[int64]         `json:"bytes,omitzero"`
	Compacted bool                      `json:"compacted,omitzero"`
	Tiered    bool                      `json:"tiered,omitzero"`
	ByArrival bool                      `json:"by_arrival,omitzero"`
}

func (d *topicDescription) equal(other *topicDescription) bool {
	return d.ID == other.ID && d.Retention == other.Retention && maps.Equal(d.EpochEnds, other.EpochEnds)
}

// A topic's columns have a row for each of its partitions.
const (
	leaderColumn = iota
	epochColumn
	startColumn
	endColumn
	heldColumn // It has E less the last stable offset, which is nearly always 0.
	sizeColumn
	sizedOffsetsColumn
	sizedEndColumn
	topicColumns
)

// unknown stands in a column for a number that was not read.
const unknown = math.MinInt64

func orUnknown(number logs.Maybe[int64]) int64 {
	if !number.Known {
		return unknown
	}
	return number.Value
}

func maybe(number int64) logs.Maybe[int64] {
	if number == unknown {
		return logs.Maybe[int64]{}
	}
	return logs.Some(number)
}
