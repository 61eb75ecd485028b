package exporter

import (
	"iter"
	"slices"
	"strconv"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// series says which series a family has in a report. Only a known value gets one.
type series struct {
	labels []string // after kafka_cluster
	// write gets the label that all the series share, kafka_cluster.
	write func(out writer, start labels, report *health.Report)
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
	return series{nil, func(out writer, start labels, report *health.Report) {
		if report.Shard.Index == 0 {
			writeSample(out, start, value(report))
		}
	}}
}

func perBroker() series {
	return series{[]string{"id", "address"}, func(out writer, start labels, report *health.Report) {
		if report.Shard.Index != 0 {
			return
		}
		for _, broker := range report.Brokers {
			writeSample(out, out.label(out.label(start, "id", strconv.Itoa(int(broker.ID))), "address", broker.Address), logs.Some(1))
		}
	}}
}

// topics yields the shard's topics. A report has them all, since its groups may read any.
func topics(out writer, start labels, report *health.Report) iter.Seq2[labels, *logs.Topic] {
	return func(yield func(labels, *logs.Topic) bool) {
		for i := range report.Topics {
			topic := &report.Topics[i]
			if report.Shard.Owns(topic.Name) && !yield(out.label(start, topicLabel, topic.Name), topic) {
				return
			}
		}
	}
}

func perTopic[T number](value func(*logs.Topic) logs.Maybe[T]) series {
	return series{[]string{topicLabel}, func(out writer, start labels, report *health.Report) {
		for of, topic := range topics(out, start, report) {
			writeSample(out, of, value(topic))
		}
	}}
}

func perLog(value func(*logs.Log) logs.Maybe[int64]) series {
	return series{[]string{topicLabel, partitionLabel}, func(out writer, start labels, report *health.Report) {
		for of, topic := range topics(out, start, report) {
			for i := range topic.Partitions {
				if sample := value(&topic.Partitions[i]); sample.Known {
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
	return series{append([]string{groupLabel}, more...), func(out writer, start labels, report *health.Report) {
		for i := range report.Groups {
			group := &report.Groups[i]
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

func perCommit(value func(health.Offsets) logs.Maybe[int64]) series {
	return eachGroup([]string{topicLabel, partitionLabel}, func(out writer, start labels, group *health.Group) {
		for i := range group.Topics {
			writeCommits(out, start, &group.Topics[i], value)
		}
	})
}

// writeCommits stands apart so that the compiler inlines the iterator, which in a closure allocates.
func writeCommits(out writer, start labels, consumption *health.Consumption, value func(health.Offsets) logs.Maybe[int64]) {
	of := out.label(start, topicLabel, consumption.Topic)
	for offsets := range consumption.Offsets() {
		if sample := value(offsets); sample.Known {
			out.integer(out.label(of, partitionLabel, strconv.Itoa(int(offsets.Partition))), sample.Value)
		}
	}
}

// eachConsumption makes a series out of what write does for a group on one topic.
// It skips those that wanted does not, which spares their labels.
func eachConsumption(more []string, wanted func(*health.Consumption) bool, write func(writer, labels, *health.Consumption)) series {
	return series{append([]string{groupLabel, topicLabel}, more...), func(out writer, start labels, report *health.Report) {
		for i := range report.Groups {
			group := &report.Groups[i]
			for j := range group.Topics {
				if c := &group.Topics[j]; wanted(c) {
					write(out, out.label(out.label(start, groupLabel, group.Name), topicLabel, c.Topic), c)
				}
			}
		}
	}}
}

func perCause() series {
	diagnosed := func(c *health.Consumption) bool { return c.Diagnosis != nil }
	return eachConsumption([]string{"cause"}, diagnosed, func(out writer, of labels, c *health.Consumption) {
		out.integer(out.label(of, "cause", c.Cause().String()), 1)
	})
}

func perCondition() series {
	faults := slices.DeleteFunc(health.Statuses(), func(s health.Status) bool { return !s.Faulty() })
	faulty := func(c *health.Consumption) bool {
		return slices.ContainsFunc(faults, func(s health.Status) bool { return c.Is(s).Value })
	}
	return eachConsumption([]string{statusLabel}, faulty, func(out writer, of labels, c *health.Consumption) {
		for _, status := range faults {
			if c.Is(status).Value {
				out.integer(out.label(of, statusLabel, status.String()), 1)
			}
		}
	})
}

func perLatePartition() series {
	late := func(c *health.Consumption) bool { return c.Late > 0 }
	return eachConsumption([]string{partitionLabel, statusLabel}, late, func(out writer, of labels, c *health.Consumption) {
		for _, p := range c.Verdicts {
			if p.Late {
				out.integer(out.label(out.label(of, partitionLabel, strconv.Itoa(int(p.Number))), statusLabel, p.Status.String()), 1)
			}
		}
	})
}

func perPartitionAge() series {
	all := func(*health.Consumption) bool { return true }
	return eachConsumption([]string{partitionLabel}, all, func(out writer, of labels, c *health.Consumption) {
		for p := range c.Positions() {
			writeSample(out, out.label(of, partitionLabel, strconv.Itoa(int(p.Partition))), p.Age)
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
