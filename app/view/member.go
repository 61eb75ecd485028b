package view

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

// Member is one consumer in a group, with its figures over the partitions that it owns.
type Member struct {
	Cluster  string `json:"cluster"`
	Group    string `json:"group"`
	MemberID string `json:"member_id"`
	ClientID string `json:"client_id"`
	Host     string `json:"host"`

	Partitions     lag.Maybe[int]           `json:"partitions"`
	LatePartitions lag.Maybe[int]           `json:"late_partitions"`
	Lag            lag.Maybe[int64]         `json:"lag"`
	Age            lag.Maybe[time.Duration] `json:"lag_seconds"`
	ConsumeRate    lag.Maybe[float64]       `json:"consume_rate"`
}

// NewMembers presents g's members in order of client id and host, with their
// figures on one topic, or on all if topic is "".
func NewMembers(cluster string, g *health.Group, topic string) []Member {
	rows := make([]Member, len(g.MemberList))
	byOwner := make(map[*lag.Member]*Member, len(rows))
	known := ownersKnown(g)
	for i := range g.MemberList {
		m := &g.MemberList[i]
		rows[i] = Member{Cluster: cluster, Group: g.Name, MemberID: m.ID, ClientID: m.ClientID, Host: m.Host}
		if row := &rows[i]; known {
			row.Partitions.Known, row.LatePartitions.Known, row.Lag.Known, row.Age.Known, row.ConsumeRate.Known = true, true, true, true, true
			byOwner[m] = row
		}
	}
	for i := range g.Topics {
		c := &g.Topics[i]
		if topic != "" && c.Topic != topic {
			continue
		}
		for p := range c.Positions() {
			if row := byOwner[p.Owner]; row != nil {
				row.add(c, &p)
			}
		}
	}
	slices.SortFunc(rows, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.Host, b.Host), cmp.Compare(a.MemberID, b.MemberID))
	})
	return rows
}

// ownersKnown reports whether each partition's owner shows. Any member of a share
// group may read any partition, and a classic group shows none between assignments.
func ownersKnown(g *health.Group) bool {
	return g.Fetched && g.Protocol != lag.Share && g.State != "PreparingRebalance" && g.State != "CompletingRebalance"
}

func (m *Member) add(c *health.Consumption, p *lag.Position) {
	m.Partitions.Value++
	if c.Partition(p.Partition).Late {
		m.LatePartitions.Value++
	}
	if p.Uncommitted {
		return // it adds nothing, as in the group's sums
	}
	rate := c.ConsumeRateOf(p)
	m.Lag = lag.Maybe[int64]{Value: m.Lag.Value + p.Lag.Value, Known: m.Lag.Known && p.Lag.Known && m.Lag.Value+p.Lag.Value >= 0}
	m.Age = lag.Maybe[time.Duration]{Value: max(m.Age.Value, p.Age.Value), Known: m.Age.Known && p.Age.Known}
	m.ConsumeRate = lag.Maybe[float64]{Value: m.ConsumeRate.Value + rate.Value, Known: m.ConsumeRate.Known && rate.Known}
}
