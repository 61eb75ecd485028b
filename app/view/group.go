package view

import (
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Figures are the sums, or the worst values, over a set of partitions. One
// that lacks a part is null.
type Figures struct {
	Lag      logs.Maybe[int64]         `json:"lag"`
	Lost     logs.Maybe[int64]         `json:"lost"`
	Backlog  logs.Maybe[int64]         `json:"backlog"`
	Age      logs.Maybe[time.Duration] `json:"lag_seconds"`
	Headroom logs.Maybe[time.Duration] `json:"retention_headroom_seconds"`
	Used     logs.Maybe[float64]       `json:"retention_used"`
	// Unclaimed counts the records that wait on partitions with no commit, which Lag and Backlog leave out.
	Unclaimed int64 `json:"uncommitted_records"`
}

// Waiting is the lag as people are shown it. It includes the records on partitions with no commit, as the sentences do.
func (f Figures) Waiting() logs.Maybe[int64] { return plus(f.Lag, f.Unclaimed) }

// Readable is the part of Waiting that is still in the log.
func (f Figures) Readable() logs.Maybe[int64] { return plus(f.Backlog, f.Unclaimed) }

func plus(figure logs.Maybe[int64], more int64) logs.Maybe[int64] {
	sum := logs.Total[int64]{Value: figure.Value, Any: figure.Known, Partial: !figure.Known}
	sum.Include(logs.Some(more))
	return sum.Whole()
}

// Unclaimed sums that figure over the topics that count in a group's totals.
func Unclaimed(g *health.Group) (records int64) {
	for i := range g.Topics {
		if c := &g.Topics[i]; c.Counts() {
			records += c.Unclaimed
		}
	}
	return records
}

// Group is a consumer group, with its figures over all its topics.
type Group struct {
	Cluster        string             `json:"cluster"`
	Group          string             `json:"group"`
	Team           logs.Maybe[string] `json:"team"`
	Protocol       logs.Maybe[string] `json:"protocol"`
	State          logs.Maybe[string] `json:"state"`
	Members        logs.Maybe[int]    `json:"members"`
	Dormant        bool               `json:"dormant"`
	DormantReason  logs.Maybe[string] `json:"dormant_reason"`
	Replaced       bool               `json:"replaced"`
	LeftBehind     bool               `json:"left_behind"`
	NeedsAttention bool               `json:"needs_attention"`
	Client         wording.Client     `json:"client"`
	Together       logs.Maybe[int]    `json:"together"`
	Connector      *Connector         `json:"connector"`

	Status     health.Status      `json:"status"`
	Evidence   string             `json:"evidence"`
	Topics     int                `json:"topics"`
	WorstTopic logs.Maybe[string] `json:"worst_topic"`
	Figures
	Explanation // of its worst topic that has a cause

	MembersNeeded logs.Maybe[int]           `json:"members_needed"`
	Allowance     logs.Maybe[time.Duration] `json:"patience_seconds"` // on its worst topic
	OffsetExpiry  logs.Maybe[time.Duration] `json:"offset_expiry_seconds"`
	ExpiryAtMost  bool                      `json:"offset_expiry_at_most"`
}

// NewGroup presents g.
func NewGroup(report *health.Report, g *health.Group) Group {
	t := g.Totals()
	row := Group{
		Cluster: report.Cluster, Group: g.Name, Team: unlessZero(g.Team), Protocol: unlessZero(string(g.Protocol)), State: unlessZero(g.State),
		Members: g.Members, NeedsAttention: g.NeedsAttention(), Connector: newConnector(g.Connector), Client: wording.ClientOf(g),
		Dormant: g.Dormant(), DormantReason: unlessZero(wording.Dormancy(g)), Replaced: g.Activity == health.Replaced,
		LeftBehind: g.Activity == health.LongDead && g.Dormancy.Sibling != "",
		Status:     g.Status, Evidence: wording.GroupEvidence(g), Topics: len(g.Topics),
		Figures:      Figures{t.Lag.Whole(), t.Lost.Whole(), t.Backlog.Whole(), t.Age.Whole(), t.Headroom.Whole(), t.Used.Whole(), Unclaimed(g)},
		OffsetExpiry: g.OffsetExpiry.Whole(), ExpiryAtMost: g.ExpiryAtMost,
		Explanation: NewExplanation(report, WorstDiagnosed(g)), MembersNeeded: g.MembersNeeded(),
	}
	if g.Together != nil {
		row.Together = logs.Some(g.Together.Groups)
	}
	if worst := g.Worst(); worst != nil {
		row.WorstTopic, row.Allowance = logs.Some(worst.Topic), logs.Some(worst.Allowance)
	}
	return row
}

// Consumption is a group on one topic.
type Consumption struct {
	Cluster  string             `json:"cluster"`
	Group    string             `json:"group"`
	Topic    string             `json:"topic"`
	Team     logs.Maybe[string] `json:"team"`
	Status   health.Status      `json:"status"`
	Evidence string             `json:"evidence"`
	Figures
	Explanation

	MembersNeeded    logs.Maybe[int]           `json:"members_needed"`
	Consumed         logs.Maybe[float64]       `json:"consumed"`
	Uncommitted      logs.Maybe[int]           `json:"uncommitted_partitions"`
	HasMetadata      bool                      `json:"commits_have_metadata"`
	ProduceRate      logs.Maybe[float64]       `json:"produce_rate"`
	ConsumeRate      logs.Maybe[float64]       `json:"consume_rate"`
	CatchUp          logs.Maybe[time.Duration] `json:"catch_up_seconds"`
	Allowance        logs.Maybe[time.Duration] `json:"patience_seconds"`
	AllowanceSource  health.Source             `json:"patience_source"`
	AllowanceReason  string                    `json:"patience_reason"`
	UnsureTails      int32                     `json:"unsure_tail_partitions"`
	UnsureTailReason logs.Maybe[string]        `json:"unsure_tail_reason"`
	LastCommit       logs.Maybe[time.Duration] `json:"last_commit_seconds"`
	Watched          logs.Maybe[time.Duration] `json:"watched_seconds"`
	LostTotal        int64                     `json:"lost_total"`
	Rewinds          int64                     `json:"rewinds_total"`
}

// NewConsumption presents c.
func NewConsumption(report *health.Report, c *health.Consumption) Consumption {
	return Consumption{
		Cluster: report.Cluster, Group: c.Group.Name, Topic: c.Topic, Team: unlessZero(c.Group.Team), Status: c.Status, Evidence: wording.Evidence(c),
		Figures:  Figures{c.Lag.Whole(), c.Lost.Whole(), c.Backlog.Whole(), c.Age.Whole(), c.Headroom.Whole(), c.Used.Whole(), c.Unclaimed},
		Consumed: c.Consumed, Uncommitted: c.Uncommitted, HasMetadata: c.HasMetadata,
		ProduceRate: c.ProduceRate, ConsumeRate: c.ConsumeRate, CatchUp: c.CatchUp, Allowance: logs.Some(c.Allowance),
		AllowanceSource: c.AllowanceSource, AllowanceReason: wording.Allowance(c),
		UnsureTails: c.Unsure, UnsureTailReason: unlessZero(wording.UnsureTail(c)),
		LastCommit: c.LastCommit(), Watched: logs.Some(c.Watched), LostTotal: c.LostTotal, Rewinds: c.Rewinds,
		Explanation: NewExplanation(report, c), MembersNeeded: c.MembersNeeded,
	}
}

// unlessZero is for the fields of a report in which the zero value means unknown.
func unlessZero[T comparable](value T) logs.Maybe[T] {
	var zero T
	return logs.Maybe[T]{Value: value, Known: value != zero}
}
