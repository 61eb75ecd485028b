package view

import (
	"time"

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
}

// NewMembers presents g's members in order of client id and host, with their
// figures on one topic, or on all if topic is "".
func NewMembers(cluster string, g *health.Group, topic string) []Member {
	rows := make([]Member, len(g.MemberList))
	for i, m := range g.MemberFigures(topic) {
		rows[i] = Member{
			Cluster: cluster, Group: g.Name, MemberID: m.ID, ClientID: m.ClientID, Host: m.Host, InstanceID: unlessZero(m.InstanceID),
			Partitions: m.Partitions, LatePartitions: m.LatePartitions, Lag: m.Lag, Age: m.Age, ConsumeRate: m.ConsumeRate,
		}
	}
	return rows
}
