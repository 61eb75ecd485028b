package view

import (
	"cmp"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Member is one consumer in a group, with its figures over the partitions that it owns.
type Member struct {
	Cluster    string             `json:"cluster"`
	Group      string             `json:"group"`
	MemberID   string             `json:"member_id"`
	ClientID   string             `json:"client_id"`
	Host       string             `json:"host"`
	InstanceID logs.Maybe[string] `json:"instance_id"`

	Partitions     logs.Maybe[int]           `json:"partitions"`
	LatePartitions logs.Maybe[int]           `json:"late_partitions"`
	Lag            logs.Maybe[int64]         `json:"lag"`
	Age            logs.Maybe[time.Duration] `json:"lag_seconds"`
	ConsumeRate    logs.Maybe[float64]       `json:"consume_rate"`
	// Unclaimed counts the records that wait on those of its partitions that have no commit, which Lag leaves out.
	Unclaimed int64 `json:"uncommitted_records"`
}

// Name is the one that sentences give it, or its id if it has none.
func (m Member) Name() string {
	return MemberName(&logs.Member{ID: m.MemberID, ClientID: m.ClientID, InstanceID: m.InstanceID.Value})
}

// MemberName is the name that sentences give a member, or its id if it has none.
func MemberName(m *logs.Member) string { return cmp.Or(wording.MemberName(m), m.ID) }

// Waiting is its lag as people are shown it, as in Figures.
func (m Member) Waiting() logs.Maybe[int64] { return plus(m.Lag, m.Unclaimed) }

// NewMembers presents g's members in order of client id and host, with their
// figures on one topic, or on all if topic is "".
func NewMembers(cluster string, g *health.Group, topic string) []Member {
	rows := make([]Member, len(g.MemberList))
	unclaimed := unclaimedByOwner(g, topic)
	for i, m := range g.MemberFigures(topic) {
		rows[i] = Member{
			Cluster: cluster, Group: g.Name, MemberID: m.ID, ClientID: m.ClientID, Host: m.Host, InstanceID: unlessZero(m.InstanceID),
			Partitions: m.Partitions, LatePartitions: m.LatePartitions, Lag: m.Lag, Age: m.Age, ConsumeRate: m.ConsumeRate,
			Unclaimed: unclaimed[m.Member],
		}
	}
	return rows
}

func unclaimedByOwner(g *health.Group, topic string) map[*logs.Member]int64 {
	records := map[*logs.Member]int64{}
	for i := range g.Topics {
		c := &g.Topics[i]
		isAskedFor := topic == "" || c.Topic == topic
		if !isAskedFor || c.Unclaimed == 0 {
			continue
		}
		for p := range c.Positions() {
			if p.Uncommitted {
				records[p.Owner] += p.Unread
			}
		}
	}
	return records
}
