package burrow

import (
	"net/http"
	"slices"

	"lagwatch/collector/health"
)

// Burrow's statuses. configs/prometheus/burrow.yml has them in numbers.
const (
	statusNotFound = "NOTFOUND"
	statusOK       = "OK"
	statusWarn     = "WARN"
	statusErr      = "ERR"
	statusStop     = "STOP"
	statusStall    = "STALL"
	statusRewind   = "REWIND"
)

type groupStatus struct {
	Cluster        string            `json:"cluster"`
	Group          string            `json:"group"`
	Status         string            `json:"status"`
	Complete       float32           `json:"complete"` // the share of its partitions that are judged
	Partitions     []partitionStatus `json:"partitions"`
	PartitionCount int               `json:"partition_count"`
	MaxLag         *partitionStatus  `json:"maxlag"`
	TotalLag       int64             `json:"totallag"`
}

type partitionStatus struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	owner
	Status   string  `json:"status"`
	Start    commit  `json:"start"`
	End      commit  `json:"end"`
	Lag      int64   `json:"current_lag"`
	Complete float32 `json:"complete"` // 1 if it is judged, else 0
}

// consumerStatus lists the partitions that are not OK, or all whose lag is known.
func consumerStatus(allPartitions bool) func(request) reply {
	const message = "consumer status returned"
	return func(r request) reply {
		notFound := reply{http.StatusNotFound, message, "status", groupStatus{
			Cluster: r.PathValue("cluster"), Group: r.PathValue("group"), Status: statusNotFound, Complete: 1, Partitions: []partitionStatus{},
		}}
		if r.cluster() == nil {
			return notFound
		}
		return withReport(func(r request, report *health.Report) reply {
			group := find(r.PathValue("group"), report.Group)
			if group == nil {
				return notFound
			}
			if unreadable(group) {
				return groupUnreadable()
			}
			return success(message, "status", newGroupStatus(report, group, allPartitions))
		})(r)
	}
}

func newGroupStatus(report *health.Report, group *health.Group, allPartitions bool) groupStatus {
	status := groupStatus{Cluster: report.Cluster, Group: group.Name, Status: statusOfGroup(group), Partitions: []partitionStatus{}}
	var judged float32
	var maxLag partitionStatus
	for i := range group.Topics {
		c := &group.Topics[i]
		status.PartitionCount += partitionCount(c)
		status.TotalLag += c.Lag.Value
		for p := range c.Positions() {
			if !p.Lag.Known {
				continue
			}
			partition := newPartitionStatus(report, c, &p)
			judged += partition.Complete
			if status.MaxLag == nil || partition.Lag > maxLag.Lag {
				maxLag, status.MaxLag = partition, &maxLag
			}
			if allPartitions || partition.Status != statusOK {
				status.Partitions = append(status.Partitions, partition)
			}
		}
	}
	status.Complete = judged / float32(max(1, status.PartitionCount))
	return status
}

func newPartitionStatus(report *health.Report, c *health.Consumption, p *health.Position) partitionStatus {
	verdict := c.Partition(p.Partition)
	latest := newCommit(p, verdict, report.Time)
	status := partitionStatus{
		Topic: c.Topic, Partition: p.Partition, owner: ownerOf(p),
		Status: statusOfPartition(c, p, verdict), Start: latest, End: latest, Lag: p.Lag.Value,
	}
	if verdict.Status != health.Unknown {
		status.Complete = 1
	}
	return status
}

func statusOfGroup(group *health.Group) string {
	suspect := slices.ContainsFunc(group.Topics, func(c health.Consumption) bool {
		return c.Status == health.Unknown && (c.InIncident || c.Progress() == health.Unknown)
	})
	return statusOf(group.Status, suspect)
}

// statusOf has no word for unknown, which is OK unless it is suspect: late, or in an open incident.
func statusOf(status health.Status, suspect bool) string {
	switch {
	case status == health.FallingBehind, status == health.Lagging, status == health.Unknown && suspect:
		return statusWarn
	case status.Faulty():
		return statusErr
	}
	return statusOK
}

// statusOfPartition uses ERR for faults that Burrow has no word for, so that a group in ERR lists a partition.
func statusOfPartition(c *health.Consumption, p *health.Position, verdict health.Partition) string {
	losing := p.Lost.Value > 0 && c.Is(health.LosingData).Value
	atRisk := c.Risk != nil && c.Risk.Partition == p.Partition
	switch {
	case c.Status == health.Abandoned:
		return statusOK
	case verdict.Looping && verdict.Status.Faulty():
		return statusRewind
	case verdict.Status == health.Stopped:
		return statusStop
	case verdict.Status == health.Stalled, verdict.Status == health.Blocked:
		return statusStall
	case losing, atRisk, p.OutOfRange():
		return statusErr
	}
	return statusOf(verdict.Status, verdict.Late)
}
