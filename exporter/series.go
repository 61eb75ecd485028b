package exporter

import (
	"iter"
	"strconv"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
	"lagwatch/internal/view"
)

// series says which series a family has in a report. Only a known value gets one.
type series struct {
	labels []string // after kafka_cluster
	// write gets the start that all the lines share: name{kafka_cluster="prod"
	write func(out *sheet, start prefix, report *health.Report)
}

const (
	clusterLabel   = "kafka_cluster"
	groupLabel     = "consumergroup"
	topicLabel     = "topic"
	partitionLabel = "partition"
	clientLabel    = "client_id"
)

func perCluster(value func(*health.Report) lag.Maybe[int]) series {
	return series{nil, func(out *sheet, start prefix, report *health.Report) {
		if report.Shard.Index == 0 {
			writeSample(out, start, value(report))
		}
	}}
}

func perBroker() series {
	return series{[]string{"id", "address"}, func(out *sheet, start prefix, report *health.Report) {
		if report.Shard.Index != 0 {
			return
		}
		for _, broker := range report.Brokers {
			writeSample(out, start.with("id", strconv.Itoa(int(broker.ID))).with("address", broker.Address), lag.Some(1))
		}
	}}
}

// topics yields the shard's topics. A report has them all, since its groups may read any.
func topics(start prefix, report *health.Report) iter.Seq2[prefix, *lag.Topic] {
	return func(yield func(prefix, *lag.Topic) bool) {
		for i := range report.Topics {
			topic := &report.Topics[i]
			if report.Shard.Owns(topic.Name) && !yield(start.with(topicLabel, topic.Name), topic) {
				return
			}
		}
	}
}

func perTopic[T number](value func(*lag.Topic) lag.Maybe[T]) series {
	return series{[]string{topicLabel}, func(out *sheet, start prefix, report *health.Report) {
		for labels, topic := range topics(start, report) {
			writeSample(out, labels, value(topic))
		}
	}}
}

func perLog(value func(*lag.Log) lag.Maybe[int64]) series {
	return series{[]string{topicLabel, partitionLabel}, func(out *sheet, start prefix, report *health.Report) {
		for labels, topic := range topics(start, report) {
			labels = out.openPartitions(labels)
			for i := range topic.Partitions {
				out.writePartition(labels, int32(i), value(&topic.Partitions[i]))
			}
		}
	}}
}

// perReplicaSet leaves out a partition whose replicas the broker did not give.
func perReplicaSet(value func(*lag.Log) int) series {
	return perLog(func(l *lag.Log) lag.Maybe[int64] { return known(int64(value(l)), len(l.Replicas) > 0) })
}

// eachGroup makes a series out of what write does for one group.
func eachGroup(labels []string, write func(*sheet, prefix, *health.Group)) series {
	return series{append([]string{groupLabel}, labels...), func(out *sheet, start prefix, report *health.Report) {
		for i := range report.Groups {
			group := &report.Groups[i]
			write(out, start.with(groupLabel, group.Name), group)
		}
	}}
}

func perGroup[T number](value func(*health.Group) lag.Maybe[T]) series {
	return eachGroup(nil, func(out *sheet, labels prefix, group *health.Group) { writeSample(out, labels, value(group)) })
}

func perGroupStatus() series {
	return eachGroup([]string{"status"}, func(out *sheet, labels prefix, group *health.Group) {
		writeSample(out, labels.with("status", group.Status.String()), lag.Some(1))
	})
}

func perGroupTeam() series {
	return eachGroup([]string{"team"}, func(out *sheet, labels prefix, group *health.Group) {
		if group.Team != "" {
			writeSample(out, labels.with("team", group.Team), lag.Some(1))
		}
	})
}

func perGroupState() series {
	return eachGroup([]string{"state", "protocol"}, func(out *sheet, labels prefix, group *health.Group) {
		writeSample(out, labels.with("state", group.State).with("protocol", string(group.Protocol)), known(1, group.State != ""))
	})
}

func perConsumption[T number](value func(*health.Consumption) lag.Maybe[T]) series {
	return eachGroup([]string{topicLabel}, func(out *sheet, labels prefix, group *health.Group) {
		for i := range group.Topics {
			if sample := value(&group.Topics[i]); sample.Known {
				writeSample(out, labels.with(topicLabel, group.Topics[i].Topic), sample)
			}
		}
	})
}

func perCommit(value func(lag.Offsets) lag.Maybe[int64]) series {
	return eachGroup([]string{topicLabel, partitionLabel}, func(out *sheet, start prefix, group *health.Group) {
		for i := range group.Topics {
			writeCommits(out, start, &group.Topics[i], value)
		}
	})
}

// writeCommits stands apart so that the compiler inlines the iterator, which in a closure allocates.
func writeCommits(out *sheet, start prefix, consumption *health.Consumption, value func(lag.Offsets) lag.Maybe[int64]) {
	labels := out.openPartitions(start.with(topicLabel, consumption.Topic))
	for offsets := range consumption.Offsets() {
		out.writePartition(labels, offsets.Partition, value(offsets))
	}
}

func perCause() series {
	return eachGroup([]string{topicLabel, "cause"}, func(out *sheet, labels prefix, group *health.Group) {
		for i := range group.Topics {
			if c := &group.Topics[i]; c.Diagnosis != nil {
				writeSample(out, labels.with(topicLabel, c.Topic).with("cause", c.Cause().String()), lag.Some(1))
			}
		}
	})
}

// perClient sums the members that share a client id and a host, since a series may come only once.
func perClient() series {
	return eachGroup([]string{clientLabel, "host"}, func(out *sheet, labels prefix, group *health.Group) {
		members := view.NewMembers("", group, "")
		var sum lag.Total[int64]
		for i, m := range members {
			sum.Sum(lag.Total[int64]{Value: m.Lag.Value, Any: m.Lag.Known, Partial: !m.Lag.Known})
			if next := i + 1; next == len(members) || members[next].ClientID != m.ClientID || members[next].Host != m.Host {
				writeSample(out, labels.with(clientLabel, m.ClientID).with("host", m.Host), sum.Whole())
				sum = lag.Total[int64]{}
			}
		}
	})
}
