package exporter

import (
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// family defines one metric about Kafka. A name that ends in _total is a counter.
type family struct {
	name, help string
	series
}

// kafkaFamilies is the one table of what is exported about Kafka.
func kafkaFamilies() []family { return append(compatibleFamilies(), ownFamilies()...) }

// compatibleFamilies have kafka_exporter's names and labels, which people's dashboards rely on.
func compatibleFamilies() []family {
	return []family{
		{"kafka_brokers", "Brokers in the cluster.",
			perCluster(func(r *health.Report) logs.Maybe[int] { return known(len(r.Brokers), r.Err == nil) })},
		{"kafka_broker_info", "Always 1; the address is the advertised one.", perBroker()},
		{"kafka_topic_partitions", "Partitions in the topic.",
			perTopic(func(t *logs.Topic) logs.Maybe[int] { return known(len(t.Partitions), len(t.Partitions) > 0) })},

		{"kafka_topic_partition_current_offset", "Log end: the high watermark.",
			perLog(func(l *logs.Log) logs.Maybe[int64] { return l.End })},
		{"kafka_topic_partition_oldest_offset", "Log start: the first undeleted offset.",
			perLog(func(l *logs.Log) logs.Maybe[int64] { return l.Start })},
		{"kafka_topic_partition_leader", "The leader's id, if any.",
			perLog(func(l *logs.Log) logs.Maybe[int64] { return known(int64(l.Leader), l.Leader != logs.NoLeader) })},
		{"kafka_topic_partition_replicas", "Replicas of the partition.",
			perReplicaSet(func(l *logs.Log) int { return len(l.Replicas) })},
		{"kafka_topic_partition_in_sync_replica", "Replicas in sync.",
			perReplicaSet(func(l *logs.Log) int { return len(l.ISR) })},
		{"kafka_topic_partition_leader_is_preferred", "Whether the preferred replica leads.",
			perReplicaSet(func(l *logs.Log) int { return bit(l.LeaderPreferred()) })},
		{"kafka_topic_partition_under_replicated_partition", "Whether a replica is out of sync.",
			perReplicaSet(func(l *logs.Log) int { return bit(l.UnderReplicated()) })},

		{"kafka_consumergroup_members", "Members of the group.",
			perGroup(func(g *health.Group) logs.Maybe[int] { return g.Members })},
		{"kafka_consumergroup_current_offset_sum", "Committed offsets, summed over partitions.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Committed.Whole() })},
		{"kafka_consumergroup_lag_sum", "Lag, summed over committed partitions.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Lag.Whole() })},
		{"kafka_consumergroup_current_offset", "Committed offset, if any.",
			perCommit(func(o health.Offsets) logs.Maybe[int64] { return o.Committed })},
		{"kafka_consumergroup_lag", "Log end minus the commit, if any; never negative.",
			perCommit(func(o health.Offsets) logs.Maybe[int64] { return o.Lag })},
	}
}

const partitionAges = "kafka_consumergroup_partition_lag_seconds"

// By default ownFamilies stop at group and topic unless there is a fault, which keeps a scrape near kafka_exporter's size.
func ownFamilies() []family {
	return []family{
		{"kafka_consumergroup_lag_seconds", "How long the oldest readable unread record has waited.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return c.Age.Whole() })},
		{"kafka_consumergroup_backlog_records", "Unread offsets still in the log.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Backlog.Whole() })},
		{"kafka_consumergroup_deleted_records", "Offsets between the commit and the log start.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return c.Lost.Whole() })},
		{"kafka_consumergroup_lost_records_total", "Offsets ever lost, each counted once; outlives resets and restarts.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return logs.Some(c.LostTotal) })},
		{"kafka_consumergroup_retention_headroom_seconds", "Time until unread data can be deleted, if it can.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return c.Headroom.Whole() })},
		{"kafka_consumergroup_retention_used_ratio", "Share of retention used by the oldest unread record; 1 means deletable.",
			perConsumption(func(c *health.Consumption) logs.Maybe[float64] { return c.Used.Whole() })},
		{"kafka_consumergroup_catch_up_seconds", "Time to clear the backlog, if the group is gaining.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return c.CatchUp })},
		{"kafka_consumergroup_uncommitted_partitions", "Owned partitions with no commit.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int] { return c.Uncommitted })},
		{"kafka_consumergroup_rewinds_total", "Times the commit moved back.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int64] { return logs.Some(c.Rewinds) })},
		{"kafka_consumergroup_late_seconds_total", "Time spent late since lagwatch started.",
			perConsumption(func(c *health.Consumption) logs.Maybe[time.Duration] { return logs.Some(c.LateTotal) })},
		{"kafka_consumergroup_cause", "1 while late, at risk or losing data.", perCause()},
		{"kafka_consumergroup_condition", "1 for each fault, even under a graver one.", perCondition()},
		{"kafka_consumergroup_partition_status", "1 for a late partition.", perLatePartition()},
		{partitionAges, "One partition's `lag_seconds`; needs `metrics.partition_ages`.", perPartitionAge()},

		{"kafka_consumergroup_status", "1 for the group's present status.", perGroupStatus()},
		{"kafka_consumergroup_info", "Always 1; as the broker reports.", perGroupState()},
		{"kafka_consumergroup_team_info", "1 for the owning team, if any.", perGroupTeam()},
		{"kafka_consumergroup_dormant", "1 if long dead when first seen, or replaced.",
			perGroup(func(g *health.Group) logs.Maybe[int] { return known(1, g.Dormant()) })},
		{"kafka_consumergroup_abandoned", "1 if no longer subscribed.",
			perConsumption(func(c *health.Consumption) logs.Maybe[int] { return known(1, c.Status == health.Abandoned) })},
		{"kafka_consumergroup_needs_attention", "1 with a fault or an open incident, unless dormant.",
			perGroup(func(g *health.Group) logs.Maybe[int] { return known(1, g.NeedsAttention()) })},
		{"kafka_consumergroup_offset_expiry_seconds", "Time until an inactive group's commits expire; an upper bound if it stopped unseen.",
			perGroup(func(g *health.Group) logs.Maybe[time.Duration] { return g.OffsetExpiry.Whole() })},
		{"kafka_consumergroup_members_needed", "Members that would clear the backlog, or today's count if more would not help; absent until a backlog shows their speed.",
			perGroup((*health.Group).MembersNeeded)},
		{"kafka_consumergroup_rebalances_total", "Rebalances since lagwatch started, at most one a poll.",
			perGroup(func(g *health.Group) logs.Maybe[int64] { return logs.Some(g.Rebalances) })},
		{"kafka_consumergroup_member_lag", "Lag on a client's partitions; needs `metrics.members`.", perClient()},

		{"kafka_topic_retention_seconds", "retention.ms, if time deletes.",
			perTopic(func(t *logs.Topic) logs.Maybe[time.Duration] { return t.Retention.Time })},
		{"kafka_topic_retention_bytes", "retention.bytes, per partition, if size deletes.",
			perTopic(func(t *logs.Topic) logs.Maybe[int64] { return t.Retention.Bytes })},
		{"kafka_topic_retention_window_seconds", "How long a new record is kept, by time or by size at today's rate.", perTopic((*logs.Topic).SureWindow)},
		{"kafka_topic_size_bytes", "Size on the leaders' disks.", perTopic((*logs.Topic).Size)},
	}
}

func known[T any](value T, is bool) logs.Maybe[T] { return logs.Maybe[T]{Value: value, Known: is} }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
