package exporter

import (
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// family defines one metric about Kafka. A name that ends in _total is a counter.
type family struct {
	name      string
	inSummary inSummary
	help      string
	series
}

// kafkaFamilies is the one table of what is exported about Kafka.
func kafkaFamilies() []family { return append(compatibleFamilies(), ownFamilies()...) }

// compatibleFamilies have kafka_exporter's names and labels, which people's dashboards rely on.
func compatibleFamilies() []family {
	return []family{
		{"kafka_brokers", always, "Brokers in the cluster.",
			perCluster(func(r *health.Report) logs.Maybe[int] { return known(len(r.Brokers), r.Err == nil) })},
		{"kafka_broker_info", never, "Always 1; the address is the advertised one.", perBroker()},
		{"kafka_topic_partitions", inTrouble, "Partitions in the topic.",
			perTopic(func(t *logs.Topic) logs.Maybe[int] { return known(len(t.Partitions), len(t.Partitions) > 0) })},

		{"kafka_topic_partition_current_offset", inTrouble, "Log end: the high watermark.",
			perLog(func(l *logs.Log) logs.Maybe[int64] { return l.End })},
		{"kafka_topic_partition_oldest_offset", inTrouble, "Log start: the first undeleted offset.",
			perLog(func(l *logs.Log) logs.Maybe[int64] { return l.Start })},
		{"kafka_topic_partition_leader", never, "The leader's id, if any.",
			perLog(func(l *logs.Log) logs.Maybe[int64] { return known(int64(l.Leader), l.Leader != logs.NoLeader) })},
		{"kafka_topic_partition_replicas", never, "Replicas of the partition.",
			perReplicaSet(func(l *logs.Log) int { return len(l.Replicas) })},
		{"kafka_topic_partition_in_sync_replica", never, "Replicas in sync.",
			perReplicaSet(func(l *logs.Log) int { return len(l.ISR) })},
		{"kafka_topic_partition_leader_is_preferred", never, "Whether the preferred replica leads.",
			perReplicaSet(func(l *logs.Log) int { return bit(l.LeaderPreferred()) })},
		{"kafka_topic_partition_under_replicated_partition", never, "Whether a replica is out of sync.",
			perReplicaSet(func(l *logs.Log) int { return bit(l.UnderReplicated()) })},

		{"kafka_consumergroup_members", inTrouble, "Members of the group.",
			perGroup(func(g *health.Group) logs.Maybe[int] { return g.Members })},
		{"kafka_consumergroup_current_offset_sum", inTrouble, "Committed offsets, summed over partitions.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Committed.Whole() })},
		{"kafka_consumergroup_lag_sum", always, "Lag, summed over committed partitions.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Lag.Whole() })},
		{"kafka_consumergroup_current_offset", inTrouble, "Committed offset, if any.",
			perCommit(func(o health.Offsets) logs.Maybe[int64] { return o.Committed })},
		{"kafka_consumergroup_lag", inTrouble, "Log end minus the commit, if any; never negative.",
			perCommit(func(o health.Offsets) logs.Maybe[int64] { return o.Lag })},
	}
}

const partitionAges = "kafka_consumergroup_partition_lag_seconds"

// By default ownFamilies stop at group and topic unless there is a fault, which keeps a scrape near kafka_exporter's size.
func ownFamilies() []family {
	return []family{
		{"kafka_consumergroup_lag_seconds", always, "How long the oldest readable unread record has waited.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return c.Age.Whole() })},
		{"kafka_consumergroup_backlog_records", inTrouble, "Unread offsets still in the log.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Backlog.Whole() })},
		{"kafka_consumergroup_deleted_records", inTrouble, "Offsets between the commit and the log start.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Lost.Whole() })},
		{"kafka_consumergroup_lost_records_total", aboveZero, "Offsets ever lost, each counted once; outlives resets and restarts.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return logs.Some(c.LostTotal) })},
		{"kafka_consumergroup_last_loss_timestamp_seconds", always, "When lost_records_total last rose, if it ever has.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return known(c.LastLoss.Unix(), !c.LastLoss.IsZero()) })},
		{"kafka_consumergroup_retention_headroom_seconds", inTrouble, "Time until unread data can be deleted, if it can.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return c.Headroom.Whole() })},
		{"kafka_consumergroup_retention_used_ratio", inTrouble, "Share of retention used by the oldest unread record; 1 means deletable.",
			perConsumption(func(c *health.Consumption) logs.Maybe[float64] { return c.Used.Whole() })},
		{"kafka_consumergroup_catch_up_seconds", inTrouble, "Time to clear the backlog, if the group is gaining.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return c.CatchUp })},
		{"kafka_consumergroup_uncommitted_partitions", inTrouble, "Owned partitions with no commit.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int] { return c.Uncommitted })},
		{"kafka_consumergroup_rewinds_total", aboveZero, "Times the commit moved back.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return logs.Some(c.Rewinds) })},
		{"kafka_consumergroup_late_seconds_total", aboveZero, "Time spent late since lagwatch started.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return logs.Some(c.LateTotal) })},
		{"kafka_consumergroup_cause", inTrouble, "1 while late, at risk or losing data.", perCause()},
		{"kafka_consumergroup_condition", inTrouble, "1 for each fault, even under a graver one.", perCondition()},
		{"kafka_consumergroup_partition_status", inTrouble, "1 for a late partition.", perLatePartition()},
		{partitionAges, inTrouble, "One partition's `lag_seconds`; needs `metrics.partition_ages`.", perPartitionAge()},

		{"kafka_consumergroup_status", always, "1 for the group's present status.", perGroupStatus()},
		{"kafka_consumergroup_info", inTrouble, "Always 1; as the broker reports.", perGroupState()},
		{"kafka_consumergroup_team_info", always, "1 for the owning team, if any.", perGroupTeam()},
		{"kafka_consumergroup_dormant", always, "1 if long dead when first seen, or replaced.",
			perGroup(func(g *health.Group) logs.Maybe[int] { return known(1, g.Dormant()) })},
		{"kafka_consumergroup_abandoned", always, "1 if no longer subscribed.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int] { return known(1, c.Status == health.Abandoned) })},
		{"kafka_consumergroup_needs_attention", always, "1 with a fault or an open incident, unless dormant.",
			perGroup(func(g *health.Group) logs.Maybe[int] { return known(1, g.NeedsAttention()) })},
		{"kafka_consumergroup_offset_expiry_seconds", always, "Time until an inactive group's commits expire; an upper bound if it stopped unseen.",
			perGroup(func(g *health.Group) logs.Maybe[time.Duration] { return g.OffsetExpiry.Whole() })},
		{"kafka_consumergroup_members_needed", always, "Members that would clear the backlog, or today's count if more would not help; absent until a backlog shows their speed.",
			perGroup((*health.Group).MembersNeeded)},
		{"kafka_consumergroup_rebalances_total", aboveZero, "Rebalances since lagwatch started, at most one a poll.",
			perGroup(func(g *health.Group) logs.Maybe[int64] { return logs.Some(g.Rebalances) })},
		{"kafka_consumergroup_member_lag", inTrouble, "Lag on a client's partitions; needs `metrics.members`.", perClient()},

		{"kafka_under_replicated_partitions", always, "Partitions of the watched topics that have a replica out of sync.", perCluster(underReplicated)},
		{"kafka_topic_retention_seconds", inTrouble, "retention.ms, if time deletes.",
			perTopic(func(t *logs.Topic) logs.Maybe[time.Duration] { return t.Retention.Time })},
		{"kafka_topic_retention_bytes", inTrouble, "retention.bytes, per partition, if size deletes.",
			perTopic(func(t *logs.Topic) logs.Maybe[int64] { return t.Retention.Bytes })},
		{"kafka_topic_retention_window_seconds", inTrouble, "How long a new record is kept, by time or by size at today's rate.", perTopic((*logs.Topic).SureWindow)},
		{"kafka_topic_size_bytes", inTrouble, "Size on the leaders' disks.", perTopic((*logs.Topic).Size)},
	}
}

func underReplicated(report *health.Report) logs.Maybe[int] {
	count := 0
	for _, topic := range report.Topics {
		for i := range topic.Partitions {
			if len(topic.Partitions[i].Replicas) == 0 { // The broker did not give them.
				return logs.Maybe[int]{}
			}
			count += bit(topic.Partitions[i].UnderReplicated())
		}
	}
	return known(count, report.Err == nil)
}

func known[T any](value T, is bool) logs.Maybe[T] { return logs.Maybe[T]{Value: value, Known: is} }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
