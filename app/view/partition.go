// Package view gives a health.Report the shape that the page, the JSON API and the
// commands share. The JSON names are an interface: add to them, never rename.
package view

import (
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Partition is a group on one partition. What is unknown, or does not apply,
// is null, and durations are in seconds.
type Partition struct {
	Cluster   string `json:"cluster"`
	Group     string `json:"group"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`

	Committed logs.Maybe[int64] `json:"committed_offset"`
	Start     logs.Maybe[int64] `json:"log_start_offset"`
	End       logs.Maybe[int64] `json:"log_end_offset"`
	Lag       logs.Maybe[int64] `json:"lag"`
	Lost      logs.Maybe[int64] `json:"lost"`
	Backlog   logs.Maybe[int64] `json:"backlog"`

	Age      logs.Maybe[time.Duration] `json:"lag_seconds"`
	Headroom logs.Maybe[time.Duration] `json:"retention_headroom_seconds"`
	Status   health.Status             `json:"status"` // of the group on the whole topic

	ConsumerID logs.Maybe[string] `json:"consumer_id"`
	Host       logs.Maybe[string] `json:"host"`
	ClientID   logs.Maybe[string] `json:"client_id"`
	InstanceID logs.Maybe[string] `json:"instance_id"`
}

// NewPartition presents one of c's positions.
func NewPartition(cluster string, c *health.Consumption, p health.Position) Partition {
	row := Partition{
		Cluster: cluster, Group: c.Group.Name, Topic: c.Topic, Partition: p.Partition,
		Committed: p.Committed, Start: p.Start, End: p.End,
		Lag: p.Lag, Lost: p.Lost, Backlog: p.Backlog,
		Age: p.Age, Headroom: p.Headroom, Status: c.Status,
	}
	if owner := p.Owner; owner != nil {
		row.ConsumerID, row.Host, row.ClientID = logs.Some(owner.ID), logs.Some(owner.Host), logs.Some(owner.ClientID)
		row.InstanceID = unlessZero(owner.InstanceID)
	}
	return row
}

// OwnerName is the name that sentences give its owner.
func (p *Partition) OwnerName() string {
	return wording.MemberName(&logs.Member{ClientID: p.ClientID.Value, InstanceID: p.InstanceID.Value})
}

// OutOfRange reports whether the commit is past the end of the log.
func (p *Partition) OutOfRange() bool {
	position := health.Position{Committed: p.Committed, End: p.End, Lag: p.Lag}
	return position.OutOfRange()
}

// WatchedPartition adds what only a series of polls can show.
type WatchedPartition struct {
	Partition

	Late        logs.Maybe[bool]          `json:"late"`
	Stuck       logs.Maybe[time.Duration] `json:"stuck_seconds"` // null unless its commit is overdue
	ProduceRate logs.Maybe[float64]       `json:"produce_rate"`
	ConsumeRate logs.Maybe[float64]       `json:"consume_rate"`
}

// NewWatchedPartition presents one of c's positions.
func NewWatchedPartition(cluster string, c *health.Consumption, p health.Position) WatchedPartition {
	verdict := c.Partition(p.Partition)
	row := WatchedPartition{Partition: NewPartition(cluster, c, p), Stuck: unlessZero(verdict.StuckFor), ConsumeRate: c.ConsumeRateOf(&p)}
	if p.Log != nil {
		row.ProduceRate = p.Log.Rate
	}
	if read := p.Log != nil && p.Change != health.NotRead; verdict.Late || (read && verdict.Status != health.Unknown) {
		row.Late = logs.Some(verdict.Late)
	}
	return row
}
