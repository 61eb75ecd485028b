# Alerts about consumers, for those who prefer Prometheus to alert. They read
# lagwatch's status of each group and topic, as its built-in rules do.
# keep_firing_for needs Prometheus 2.42 or later.
groups:
  - name: kafka-consumers
    rules:
      # Each group that is worth an alert. The max, here and below, makes one
      # series of those of two replicas.
      - record: consumergroup_status:kafka_consumergroup_status:watched
        expr: |
          max by (kafka_cluster, consumergroup, status) (kafka_consumergroup_status{consumergroup!~"console-consumer-.*"})
          unless on (kafka_cluster, consumergroup) kafka_consumergroup_dormant

      # Each fault of those groups on each topic, whatever graver one holds too.
      - record: consumergroup_topic_status:kafka_consumergroup_condition:watched
        expr: |
          max by (kafka_cluster, consumergroup, topic, status) (kafka_consumergroup_condition)
          and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched
          unless on (kafka_cluster, consumergroup, topic) kafka_consumergroup_abandoned

      # The first part sees a loss that the group has reset past, and the second
      # one that is older than the first scrape. At metrics.granularity: summary the counter
      # appears only with the first loss, which increase() misses, so the loss's time counts too.
      - alert: KafkaDataLost
        expr: |
          max by (kafka_cluster, consumergroup, topic) (
              (
                  increase(kafka_consumergroup_lost_records_total[15m]) > 0
                or
                  time() - kafka_consumergroup_last_loss_timestamp_seconds < 15 * 60
              )
              and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched
              unless on (kafka_cluster, consumergroup, topic) kafka_consumergroup_abandoned
            or
              kafka_consumergroup_lost_records_total > 0
              and on (kafka_cluster, consumergroup, topic) consumergroup_topic_status:kafka_consumergroup_condition:watched{status="losing_data"}
          )
        labels: {severity: critical}
        annotations:
          summary: Records of {{ $labels.topic }} were deleted before {{ $labels.consumergroup }} committed them.

      - alert: KafkaRetentionImminent
        expr: |
          max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_retention_used_ratio) > 0.8
          and on (kafka_cluster, consumergroup, topic) consumergroup_topic_status:kafka_consumergroup_condition:watched{status=~"at_risk|losing_data"}
        for: 1m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations: &retention
          summary: The oldest record of {{ $labels.topic }} that {{ $labels.consumergroup }} has not read has used {{ if $value }}{{ $value | humanizePercentage }}{{ else }}over half{{ end }} of its retention.

      # The figure is absent while one partition cannot be read, so the status alone fires too.
      - alert: KafkaRetentionRisk
        expr: |
          max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_retention_used_ratio) > 0.5
          and on (kafka_cluster, consumergroup, topic) consumergroup_topic_status:kafka_consumergroup_condition:watched{status=~"at_risk|losing_data"}
          or 0 * max by (kafka_cluster, consumergroup, topic) (consumergroup_topic_status:kafka_consumergroup_condition:watched{status="at_risk"})
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations: *retention

      - alert: KafkaOffsetOutOfRange
        expr: consumergroup_topic_status:kafka_consumergroup_condition:watched{status="out_of_range"}
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has a commit past the end of {{ $labels.topic }}, as after a topic is recreated.

      # A job that runs seldom is on time until its commits expire, so data that has
      # waited for longer than the time that is left fires too.
      - alert: KafkaOffsetsExpiring
        expr: |
          min by (kafka_cluster, consumergroup) (kafka_consumergroup_offset_expiry_seconds) < 86400
          and on (kafka_cluster, consumergroup) (
              consumergroup_topic_status:kafka_consumergroup_condition:watched{status=~"stopped|stalled"}
            or
              max by (kafka_cluster, consumergroup) (kafka_consumergroup_lag_seconds unless kafka_consumergroup_abandoned)
              > min by (kafka_cluster, consumergroup) (kafka_consumergroup_offset_expiry_seconds)
              and on (kafka_cluster, consumergroup) consumergroup_status:kafka_consumergroup_status:watched
          )
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has unread records, and Kafka can drop its commits within {{ $value | humanizeDuration }}.

      - alert: KafkaConsumerStopped
        expr: consumergroup_topic_status:kafka_consumergroup_condition:watched{status="stopped"}
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has unread records on {{ $labels.topic }}, and no member reads it.

      - alert: KafkaConsumerStalled
        expr: consumergroup_topic_status:kafka_consumergroup_condition:watched{status="stalled"}
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} has members and unread records on {{ $labels.topic }}, but a commit does not move.

      - alert: KafkaTransactionOpen
        expr: consumergroup_topic_status:kafka_consumergroup_condition:watched{status="blocked"}
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: An open transaction on {{ $labels.topic }} holds back group {{ $labels.consumergroup }}.

      # The status fires it. The age is only for the summary.
      - alert: KafkaConsumerLagging
        expr: |
          max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_lag_seconds)
          and on (kafka_cluster, consumergroup, topic) consumergroup_topic_status:kafka_consumergroup_condition:watched{status=~"falling_behind|lagging"}
          or 0 * max by (kafka_cluster, consumergroup, topic) (consumergroup_topic_status:kafka_consumergroup_condition:watched{status=~"falling_behind|lagging"})
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.consumergroup }} is {{ if $value }}{{ $value | humanizeDuration }} {{ end }}behind on {{ $labels.topic }}, and is not catching up.
