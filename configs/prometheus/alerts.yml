# Alerts about consumers, for those who prefer Prometheus to alert. They follow
# lagwatch's built-in rules; docs/dashboards.md says where they differ.
# keep_firing_for needs Prometheus 2.42 or later.
groups:
  - name: kafka-consumers
    rules:
      # The status of each group that is worth an alert. The max, here and
      # below, makes one series of those of two replicas.
      - record: consumergroup_status:kafka_consumergroup_status:watched
        expr: |
          max by (kafka_cluster, consumergroup, status) (kafka_consumergroup_status{consumergroup!~"console-consumer-.*"})
          unless on (kafka_cluster, consumergroup) kafka_consumergroup_dormant

      # The second part sees a loss that is older than the first scrape. It asks
      # for the status because the gauge also counts a deleted transaction marker.
      - alert: KafkaDataLost
        expr: |
          max by (kafka_cluster, consumergroup, topic) (
              increase(kafka_consumergroup_lost_records_total[15m]) > 0
              and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched
            or
              kafka_consumergroup_lost_records > 0
              and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched{status="losing_data"}
          )
          unless on (kafka_cluster, consumergroup, topic) kafka_consumergroup_abandoned
        labels: {severity: critical}
        annotations:
          summary: Records of {{ $labels.topic }} were deleted before {{ $labels.consumergroup }} committed them.

      - alert: KafkaRetentionImminent
        expr: |
          max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_retention_used_ratio) > 0.8
          and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched{status=~"at_risk|out_of_range|losing_data"}
          unless on (kafka_cluster, consumergroup, topic) kafka_consumergroup_abandoned
        for: 1m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations: &retention
          summary: The oldest record of {{ $labels.topic }} that {{ $labels.consumergroup }} has not read has used {{ $value | humanizePercentage }} of its retention.

      - alert: KafkaRetentionRisk
        expr: |
          max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_retention_used_ratio) > 0.5
          and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched{status=~"at_risk|out_of_range|losing_data"}
          unless on (kafka_cluster, consumergroup, topic) kafka_consumergroup_abandoned
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations: *retention

      - alert: KafkaOffsetOutOfRange
        expr: consumergroup_status:kafka_consumergroup_status:watched{status="out_of_range"}
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has a commit past the end of its log, as after a topic is recreated.

      # lag_seconds, unlike lag, is 0 for a group that rests on a transaction marker.
      - alert: KafkaOffsetsExpiring
        expr: |
          min by (kafka_cluster, consumergroup) (kafka_consumergroup_offset_expiry_seconds) < 86400
          and on (kafka_cluster, consumergroup) kafka_consumergroup_lag_seconds > 0
          and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has unread records, and Kafka can drop its commits within {{ $value | humanizeDuration }}.

      - alert: KafkaConsumerStopped
        expr: consumergroup_status:kafka_consumergroup_status:watched{status="stopped"}
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has unread records and no members.

      - alert: KafkaConsumerStalled
        expr: consumergroup_status:kafka_consumergroup_status:watched{status="stalled"}
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has members and unread records, but a commit does not move.

      - alert: KafkaTransactionOpen
        expr: consumergroup_status:kafka_consumergroup_status:watched{status="blocked"}
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: An open transaction holds back group {{ $labels.consumergroup }}.

      - alert: KafkaConsumerLagging
        expr: |
          max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_lag_seconds) > 600
          and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched{status=~"falling_behind|lagging"}
          unless on (kafka_cluster, consumergroup, topic) kafka_consumergroup_abandoned
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} is {{ $value | humanizeDuration }} behind on {{ $labels.topic }}, and is not catching up.
