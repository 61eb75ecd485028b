package health

import "lagwatch/collector/logs"

// Traffic is a followed topic, and who reads it.
type Traffic struct {
	*logs.Traffic
	// Groups counts those that consume it, and are not dormant. A shard sees only its own, so there it is absent.
	Groups logs.Total[int64]
}

// TrafficOf returns that of the named topic, or nil if it is not followed.
func (r *Report) TrafficOf(topic string) *Traffic {
	return logs.Find(r.Traffic, topic, func(t *Traffic) string { return t.Topic })
}

// countGroups fills in Traffic, once the groups are judged.
func (r *Report) countGroups() {
	if len(r.Report.Traffic) == 0 {
		return
	}
	sharded, missing := r.Shard.Count > 1, !r.Listed || !r.Settled
	r.Traffic = make([]Traffic, len(r.Report.Traffic))
	for i := range r.Traffic {
		r.Traffic[i].Traffic = &r.Report.Traffic[i]
	}
	for i := range r.Groups {
		group := &r.Groups[i]
		missing = missing || !group.Fetched
		for j := range group.Topics {
			if traffic := r.TrafficOf(group.Topics[j].Topic); traffic != nil && !group.Dormant() && group.Topics[j].Status != Abandoned {
				traffic.Groups.Value++
			}
		}
	}
	for i := range r.Traffic {
		r.Traffic[i].Groups.Any, r.Traffic[i].Groups.Partial = !sharded && r.Err == nil, sharded || missing
	}
}
