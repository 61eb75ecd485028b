package burrow

import (
	"net/http"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// commit is a committed offset.
type commit struct {
	Offset     int64             `json:"offset"`
	Timestamp  int64             `json:"timestamp"`
	ObservedAt int64             `json:"observedAt"`
	Lag        logs.Maybe[int64] `json:"lag"`
}

// newCommit gives the latest time at which the commit can have moved, since Kafka's API does not say when it was made.
func newCommit(p *health.Position, verdict health.Partition, polled time.Time) commit {
	moved := polled
	if !verdict.Looping {
		moved = polled.Add(-verdict.StuckFor)
	}
	return commit{p.Committed.Value, moved.UnixMilli(), polled.UnixMilli(), p.Lag}
}

type owner struct {
	Host     string `json:"owner"`
	ClientID string `json:"client_id"`
}

func ownerOf(p *health.Position) owner {
	if p.Owner == nil {
		return owner{}
	}
	return owner{p.Owner.Host, p.Owner.ClientID}
}

type partitionOffsets struct {
	Offsets []commit `json:"offsets"`
	owner
	Lag logs.Maybe[int64] `json:"current-lag"`
}

// consumerOffsets lists every partition of each topic, since a partition's place in the list is its number.
func consumerOffsets(r request, report *health.Report) reply {
	group := find(r.PathValue("group"), report.Group)
	if group == nil {
		return failure(http.StatusNotFound, "cluster or consumer not found")
	}
	if unreadable(group) {
		return groupUnreadable()
	}
	topics := make(map[string][]partitionOffsets, len(group.Topics))
	for i := range group.Topics {
		c := &group.Topics[i]
		partitions := make([]partitionOffsets, partitionCount(c))
		for i := range partitions {
			partitions[i].Offsets = []commit{}
		}
		for p := range c.Positions() {
			partition := &partitions[p.Partition]
			partition.owner, partition.Lag = ownerOf(&p), p.Lag
			if p.Committed.Known {
				partition.Offsets = []commit{newCommit(&p, c.Partition(p.Partition), report.Time)}
			}
		}
		topics[c.Topic] = partitions
	}
	return success("consumer detail returned", "topics", topics)
}

// partitionCount is the topic's, or more if the group has a commit beyond those that were read.
func partitionCount(c *health.Consumption) (count int) {
	if c.Logs != nil {
		count = len(c.Logs.Partitions)
	}
	for offsets := range c.Offsets() {
		count = max(count, int(offsets.Partition)+1)
	}
	return count
}

// unreadable reports whether the group may have lag, and none of it is known.
func unreadable(group *health.Group) bool {
	missing := !group.Fetched
	for i := range group.Topics {
		total := group.Topics[i].Lag
		if total.Any {
			return false
		}
		missing = missing || total.Partial
	}
	return missing
}

func groupUnreadable() reply {
	return failure(http.StatusServiceUnavailable, "the group's offsets cannot be read")
}
