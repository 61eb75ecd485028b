package exporter

import (
	"slices"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// inSummary says which of a family's series are exported at the granularity summary.
type inSummary uint8

const (
	always    inSummary = iota
	aboveZero           // This is for counters, most of which stay at zero.
	inTrouble           // Only the subjects of troubledIn get a series.
	never
)

// partitionsInSummary is how many of a group's partitions get series at the granularity summary.
// It keeps an outage of every group from costing what the granularity was chosen to avoid.
const partitionsInSummary = 5

// subjects are the parts of a report that get series.
type subjects struct {
	report *health.Report
	groups []*health.Group
	topics []*logs.Topic

	// The two sets are nil if every partition is a subject.
	partitions map[groupPartition]bool
	logs       map[*logs.Log]bool
}

type groupPartition struct {
	on     *health.Consumption
	number int32
}

func (s *subjects) hasPartition(on *health.Consumption, number int32) bool {
	return s.partitions == nil || s.partitions[groupPartition{on, number}]
}

func (s *subjects) hasLog(log *logs.Log) bool { return s.logs == nil || s.logs[log] }

// allOf returns every group, and the shard's topics. A report has all the topics, since its groups may read any.
func allOf(report *health.Report) *subjects {
	all := &subjects{report: report, groups: make([]*health.Group, len(report.Groups))}
	for i := range report.Groups {
		all.groups[i] = &report.Groups[i]
	}
	for i := range report.Topics {
		if topic := &report.Topics[i]; report.Shard.Owns(topic.Name) {
			all.topics = append(all.topics, topic)
		}
	}
	return all
}

// troubledIn returns the groups that are in trouble, their topics, and a few of their partitions.
func troubledIn(all *subjects) *subjects {
	troubled := &subjects{report: all.report, partitions: map[groupPartition]bool{}, logs: map[*logs.Log]bool{}}
	read := map[string]bool{}
	for _, group := range all.groups {
		if !isInTrouble(group) {
			continue
		}
		troubled.groups = append(troubled.groups, group)
		troubled.addPartitionsAtFault(group)
		for i := range group.Topics {
			read[group.Topics[i].Topic] = true
		}
	}
	troubled.topics = slices.DeleteFunc(slices.Clone(all.topics), func(topic *logs.Topic) bool { return !read[topic.Name] })
	return troubled
}

// isInTrouble leaves out dormant groups, which would be in trouble for as long as they exist.
func isInTrouble(group *health.Group) bool {
	for i := range group.Topics {
		if c := &group.Topics[i]; c.NeedsAttention() || c.Late > 0 {
			return !group.Dormant()
		}
	}
	return false
}

// addPartitionsAtFault takes the first ones and not the worst. The worst change from poll to poll, and
// Prometheus keeps each series in memory for hours after its last sample.
func (s *subjects) addPartitionsAtFault(group *health.Group) {
	added := 0
	for i := range group.Topics {
		c := &group.Topics[i]
		for p := range c.Positions() {
			if added == partitionsInSummary {
				return
			}
			if isAtFault(c, &p) {
				s.partitions[groupPartition{c, p.Partition}], s.logs[p.Log] = true, true
				added++
			}
		}
	}
}

func isAtFault(c *health.Consumption, p *health.Position) bool {
	if c.Status == health.Abandoned {
		return false
	}
	return c.Partition(p.Partition).Late || p.Used.Value > logs.RiskyUsed || p.Lost.Value > 0 || p.OutOfRange()
}
