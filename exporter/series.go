package exporter

import (
	"slices"
	"strconv"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// series says which series a family has in a report. Only a known value gets one.
type series struct {
	labels []string // after kafka_cluster
	// write gets the label that all the series share, kafka_cluster.
	write func(out writer, start labels, in *subjects)
}

const (
	clusterLabel   = "kafka_cluster"
	groupLabel     = "consumergroup"
	topicLabel     = "topic"
	partitionLabel = "partition"
	statusLabel    = "status"
	clientLabel    = "client_id"
)

func perCluster(value func(*health.Report) logs.Maybe[int]) series {
	return series{nil, func(out writer, start labels, in *subjects) {
		if in.report.Shard.Index == 0 {
			writeSample(out, start, value(in.report))
		}
	}}
}

func perBroker() series {
	return series{[]string{"id", "address"}, func(out writer, start labels, in *subjects) {
		if in.report.Shard.Index != 0 {
			return
		}
		for _, broker := range in.report.Brokers {
			writeSample(out, out.label(out.label(start, "id", strconv.Itoa(int(broker.ID))), "address", broker.Address), logs.Some(1))
		}
	}}
}

func perTopic[T number](value func(*logs.Topic) logs.Maybe[T]) series {
	return series{[]string{topicLabel}, func(out writer, start labels, in *subjects) {
		for _, topic := range in.topics {
			writeSample(out, out.label(start, topicLabel, topic.Name), value(topic))
		}
	}}
}

func perLog(value func(*logs.Log) logs.Maybe[int64]) series {
	return series{[]string{topicLabel, partitionLabel}, func(out writer, start labels, in *subjects) {
		for _, topic := range in.topics {
			of := out.label(start, topicLabel, topic.Name)
			for i := range topic.Partitions {
				log := &topic.Partitions[i]
				if sample := value(log); sample.Known && in.hasLog(log) {
					out.integer(out.label(of, partitionLabel, strconv.Itoa(i)), sample.Value)
				}
			}
		}
	}}
}

// perReplicaSet leaves out a partition whose replicas the broker did not give.
func perReplicaSet(value func(*logs.Log) int) series {
	return perLog(func(l *logs.Log) logs.Maybe[int64] { return known(int64(value(l)), len(l.Replicas) > 0) })
}

// eachGroup makes a series out of what write does for one group.
func eachGroup(more []string, write func(writer, labels, *health.Group)) series {
	return series{append([]string{groupLabel}, more...), func(out writer, start labels, in *subjects) {
		for _, group := range in.groups {
			write(out, out.label(start, groupLabel, group.Name), group)
		}
	}}
}

func perGroup[T number](value func(*health.Group) logs.Maybe[T]) series {
	return eachGroup(nil, func(out writer, of labels, group *health.Group) { writeSample(out, of, value(group)) })
}

func perGroupStatus() series {
	return eachGroup([]string{statusLabel}, func(out writer, of labels, group *health.Group) {
		writeSample(out, out.label(of, statusLabel, group.Status.String()), logs.Some(1))
	})
}

func perGroupTeam() series {
	return eachGroup([]string{"team"}, func(out writer, of labels, group *health.Group) {
		if group.Team != "" {
			writeSample(out, out.label(of, "team", group.Team), logs.Some(1))
		}
	})
}

func perGroupState() series {
	return eachGroup([]string{"state", "protocol"}, func(out writer, of labels, group *health.Group) {
		writeSample(out, out.label(out.label(of, "state", group.State), "protocol", string(group.Protocol)), known(1, group.State != ""))
	})
}

func perConsumption[T number](value func(*health.Consumption) logs.Maybe[T]) series {
	return eachGroup([]string{topicLabel}, func(out writer, of labels, group *health.Group) {
		for i := range group.Topics {
			if sample := value(&group.Topics[i]); sample.Known {
				writeSample(out, out.label(of, topicLabel, group.Topics[i].Topic), sample)
			}
		}
	})
}

// eachConsumption makes a series out of what write does for a group on one topic.
// It skips those that wanted does not, which spares their labels.
func eachConsumption(more []string, wanted func(*health.Consumption) bool, write func(writer, labels, *health.Consumption, *subjects)) series {
	return series{append([]string{groupLabel, topicLabel}, more...), func(out writer, start labels, in *subjects) {
		for _, group := range in.groups {
			for i := range group.Topics {
				if c := &group.Topics[i]; wanted(c) {
					write(out, out.label(out.label(start, groupLabel, group.Name), topicLabel, c.Topic), c, in)
				}
			}
		}
	}}
}

func everyConsumption(*health.Consumption) bool { return true }

func perCommit(value func(health.Offsets) logs.Maybe[int64]) series {
	return eachConsumption([]string{partitionLabel}, everyConsumption, func(out writer, of labels, c *health.Consumption, in *subjects) {
		writeCommits(out, of, c, in, value)
	})
}

// writeCommits stands apart so that the compiler inlines the iterator, which in a closure allocates.
func writeCommits(out writer, of labels, c *health.Consumption, in *subjects, value func(health.Offsets) logs.Maybe[int64]) {
	for offsets := range c.Offsets() {
		if sample := value(offsets); sample.Known && in.hasPartition(c, offsets.Partition) {
			out.integer(out.label(of, partitionLabel, strconv.Itoa(int(offsets.Partition))), sample.Value)
		}
	}
}

func perCause() series {
	diagnosed := func(c *health.Consumption) bool { return c.Diagnosis != nil }
	return eachConsumption([]string{"cause"}, diagnosed, func(out writer, of labels, c *health.Consumption, _ *subjects) {
		out.integer(out.label(of, "cause", c.Cause().String()), 1)
	})
}

func perCondition() series {
	faults := slices.DeleteFunc(health.Statuses(), func(s health.Status) bool { return !s.Faulty() })
	faulty := func(c *health.Consumption) bool {
		return slices.ContainsFunc(faults, func(s health.Status) bool { return c.Is(s).Value })
	}
	return eachConsumption([]string{statusLabel}, faulty, func(out writer, of labels, c *health.Consumption, _ *subjects) {
		for _, status := range faults {
			if c.Is(status).Value {
				out.integer(out.label(of, statusLabel, status.String()), 1)
			}
		}
	})
}

func perLatePartition() series {
	late := func(c *health.Consumption) bool { return c.Late > 0 }
	return eachConsumption([]string{partitionLabel, statusLabel}, late, func(out writer, of labels, c *health.Consumption, in *subjects) {
		for _, p := range c.Verdicts {
			if p.Late && in.hasPartition(c, p.Number) {
				out.integer(out.label(out.label(of, partitionLabel, strconv.Itoa(int(p.Number))), statusLabel, p.Status.String()), 1)
			}
		}
	})
}

func perPartitionAge() series {
	return eachConsumption([]string{partitionLabel}, everyConsumption, func(out writer, of labels, c *health.Consumption, in *subjects) {
		for p := range c.Positions() {
			if in.hasPartition(c, p.Partition) {
				writeSample(out, out.label(of, partitionLabel, strconv.Itoa(int(p.Partition))), p.Age)
			}
		}
	})
}

// perClient sums the members that share a client id and a host, since a series may come only once.
func perClient() series {
	return eachGroup([]string{clientLabel, "host"}, func(out writer, of labels, group *health.Group) {
		members := group.MemberFigures("")
		var sum logs.Total[int64]
		for i, m := range members {
			if !m.LacksCommits() { // It adds nothing, as in the group's sums.
				sum.Sum(logs.Total[int64]{Value: m.Lag.Value, Any: m.Lag.Known, Partial: !m.Lag.Known})
			}
			if next := i + 1; next == len(members) || members[next].ClientID != m.ClientID || members[next].Host != m.Host {
				writeSample(out, out.label(out.label(of, clientLabel, m.ClientID), "host", m.Host), sum.Whole())
				sum = logs.Total[int64]{}
			}
		}
	})
}
