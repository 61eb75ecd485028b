package view

import (
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

// Figures are the sums, or the worst values, over a set of partitions. One
// that lacks a part is null.
type Figures struct {
	Lag      lag.Maybe[int64]         `json:"lag"`
	Lost     lag.Maybe[int64]         `json:"lost"`
	Backlog  lag.Maybe[int64]         `json:"backlog"`
	Age      lag.Maybe[time.Duration] `json:"lag_seconds"`
	Headroom lag.Maybe[time.Duration] `json:"retention_headroom_seconds"`
	Used     lag.Maybe[float64]       `json:"retention_used"`
}

// Group is a consumer group, with its figures over all its topics.
type Group struct {
	Cluster        string            `json:"cluster"`
	Group          string            `json:"group"`
	Team           lag.Maybe[string] `json:"team"`
	Protocol       lag.Maybe[string] `json:"protocol"`
	State          lag.Maybe[string] `json:"state"`
	Members        lag.Maybe[int]    `json:"members"`
	Dormant        bool              `json:"dormant"`
	NeedsAttention bool              `json:"needs_attention"`

	Status     health.Status     `json:"status"`
	Evidence   string            `json:"evidence"`
	Topics     int               `json:"topics"`
	WorstTopic lag.Maybe[string] `json:"worst_topic"`
	Figures
	Explanation // of its worst topic that has a cause

	MembersNeeded lag.Maybe[int]           `json:"members_needed"`
	Patience      lag.Maybe[time.Duration] `json:"patience_seconds"` // on its worst topic
	OffsetExpiry  lag.Maybe[time.Duration] `json:"offset_expiry_seconds"`
	ExpiryAtMost  bool                     `json:"offset_expiry_at_most"`
}

// NewGroup presents g.
func NewGroup(report *health.Report, g *health.Group) Group {
	t := g.Totals()
	row := Group{
		Cluster: report.Cluster, Group: g.Name, Team: unlessZero(g.Team), Protocol: unlessZero(string(g.Protocol)), State: unlessZero(g.State),
		Members: g.Members, Dormant: g.Dormant(), NeedsAttention: g.NeedsAttention(),
		Status: g.Status, Evidence: wording.GroupEvidence(g), Topics: len(g.Topics),
		Figures:      Figures{t.Lag.Whole(), t.Lost.Whole(), t.Backlog.Whole(), t.Age.Whole(), t.Headroom.Whole(), t.Used.Whole()},
		OffsetExpiry: g.OffsetExpiry.Whole(), ExpiryAtMost: g.ExpiryAtMost,
		Explanation: NewExplanation(report, WorstDiagnosed(g)), MembersNeeded: g.MembersNeeded(),
	}
	if worst := g.Worst(); worst != nil {
		row.WorstTopic, row.Patience = lag.Some(worst.Topic), lag.Some(worst.Allowance)
	}
	return row
}

// Consumption is a group on one topic.
type Consumption struct {
	Cluster  string            `json:"cluster"`
	Group    string            `json:"group"`
	Topic    string            `json:"topic"`
	Team     lag.Maybe[string] `json:"team"`
	Status   health.Status     `json:"status"`
	Evidence string            `json:"evidence"`
	Figures
	Explanation

	MembersNeeded lag.Maybe[int]           `json:"members_needed"`
	Consumed      lag.Maybe[float64]       `json:"consumed"`
	Uncommitted   lag.Maybe[int]           `json:"uncommitted_partitions"`
	ProduceRate   lag.Maybe[float64]       `json:"produce_rate"`
	ConsumeRate   lag.Maybe[float64]       `json:"consume_rate"`
	CatchUp       lag.Maybe[time.Duration] `json:"catch_up_seconds"`
	Patience      lag.Maybe[time.Duration] `json:"patience_seconds"`
	LostTotal     int64                    `json:"lost_total"`
	Rewinds       int64                    `json:"rewinds_total"`
}

// NewConsumption presents c.
func NewConsumption(report *health.Report, c *health.Consumption) Consumption {
	return Consumption{
		Cluster: report.Cluster, Group: c.Group.Name, Topic: c.Topic, Team: unlessZero(c.Group.Team), Status: c.Status, Evidence: wording.Evidence(c),
		Figures:  Figures{c.Lag.Whole(), c.Lost.Whole(), c.Backlog.Whole(), c.Age.Whole(), c.Headroom.Whole(), c.Used.Whole()},
		Consumed: c.Consumed, Uncommitted: c.Uncommitted,
		ProduceRate: c.ProduceRate, ConsumeRate: c.ConsumeRate, CatchUp: c.CatchUp, Patience: lag.Some(c.Allowance),
		LostTotal: c.LostTotal, Rewinds: c.Rewinds,
		Explanation: NewExplanation(report, c), MembersNeeded: c.MembersNeeded,
	}
}

// unlessZero is for the fields of a report in which the zero value means unknown.
func unlessZero[T comparable](value T) lag.Maybe[T] {
	var zero T
	return lag.Maybe[T]{Value: value, Known: value != zero}
}
