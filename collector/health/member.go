package health

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

// MemberFigures are one member's figures over the partitions that it owns.
type MemberFigures struct {
	*logs.Member
	Partitions     logs.Maybe[int]
	LatePartitions logs.Maybe[int]
	Lag            logs.Maybe[int64]
	Age            logs.Maybe[time.Duration]
	ConsumeRate    logs.Maybe[float64]

	hasCommit bool
}

// LacksCommits reports whether it has partitions and no commit on any, so that nothing shows where it is.
func (m *MemberFigures) LacksCommits() bool { return m.Partitions.Value > 0 && !m.hasCommit }

// MemberFigures returns the members in order of client id and host, with their
// figures on one topic, or on all if topic is "".
func (g *Group) MemberFigures(topic string) []MemberFigures {
	rows := make([]MemberFigures, len(g.MemberList))
	byOwner := make(map[*logs.Member]*MemberFigures, len(rows))
	known := g.Fetched && g.showsOwners && g.Protocol != logs.Share // Any member of a share group may read any partition.
	for i := range g.MemberList {
		m := &g.MemberList[i]
		rows[i] = MemberFigures{Member: m}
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
	for i := range rows {
		if row := &rows[i]; row.LacksCommits() {
			row.Lag, row.Age, row.ConsumeRate = logs.Maybe[int64]{}, logs.Maybe[time.Duration]{}, logs.Maybe[float64]{}
		}
	}
	slices.SortFunc(rows, func(a, b MemberFigures) int {
		return cmp.Or(cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID))
	})
	return rows
}

func (m *MemberFigures) add(c *Consumption, p *Position) {
	m.Partitions.Value++
	if c.Partition(p.Partition).Late {
		m.LatePartitions.Value++
	}
	if p.Uncommitted {
		return // it adds nothing, as in the group's sums
	}
	m.hasCommit = true
	rate := c.ConsumeRateOf(p)
	m.Lag = logs.Maybe[int64]{Value: m.Lag.Value + p.Lag.Value, Known: m.Lag.Known && p.Lag.Known && m.Lag.Value+p.Lag.Value >= 0}
	m.Age = logs.Maybe[time.Duration]{Value: max(m.Age.Value, p.Age.Value), Known: m.Age.Known && p.Age.Known}
	m.ConsumeRate = logs.Maybe[float64]{Value: m.ConsumeRate.Value + rate.Value, Known: m.ConsumeRate.Known && rate.Known}
}
