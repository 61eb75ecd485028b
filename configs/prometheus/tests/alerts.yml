rule_files: [../alerts.yml]
tests:
  - name: healthy, replaying, resting, nightly, dormant, abandoned and console groups are left alone
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="healthy", status="ok"}', values: "1x30"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="healthy", topic="orders"}', values: "3x30"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="healthy", topic="orders"}', values: "60x30"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="replaying", status="catching_up"}', values: "1x30"}
      - {series: 'kafka_consumergroup_retention_used_ratio{kafka_cluster="prod", consumergroup="replaying", topic="orders"}', values: "0.95x30"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="replaying", topic="orders"}', values: "9000x30"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="resting", status="ok"}', values: "1x30"}
      - {series: 'kafka_consumergroup_deleted_records{kafka_cluster="prod", consumergroup="resting", topic="orders"}', values: "1x30"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="resting", topic="orders"}', values: "0x30"}
      - {series: 'kafka_consumergroup_offset_expiry_seconds{kafka_cluster="prod", consumergroup="resting"}', values: "600x30"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="dead", status="losing_data"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="dead", topic="orders", status="losing_data"}', values: "1x30"}
      - {series: 'kafka_consumergroup_dormant{kafka_cluster="prod", consumergroup="dead"}', values: "1x30"}
      - {series: 'kafka_consumergroup_deleted_records{kafka_cluster="prod", consumergroup="dead", topic="orders"}', values: "5+5x30"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="dead", topic="orders"}', values: "5+5x30"}
      - {series: 'kafka_consumergroup_retention_used_ratio{kafka_cluster="prod", consumergroup="dead", topic="orders"}', values: "1x30"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="moved", status="ok"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="moved", topic="orders", status="stopped"}', values: "1x30"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="nightly", status="ok"}', values: "1x30"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="nightly", topic="orders"}', values: "9000x30"}
      - {series: 'kafka_consumergroup_offset_expiry_seconds{kafka_cluster="prod", consumergroup="nightly"}', values: "80000x30"}
      - {series: 'kafka_consumergroup_abandoned{kafka_cluster="prod", consumergroup="moved", topic="orders"}', values: "1x30"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="moved", topic="orders"}', values: "0+5x30"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="console-consumer-1", status="stopped"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="console-consumer-1", topic="orders", status="stopped"}', values: "1x30"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[30m])', eval_time: 30m, exp_samples: []}

  - name: a loss fires once for two replicas, though the group has reset past it, and ends after 15 minutes
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="ok"}', values: "1x30"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="a"}', values: "0x4 60x25"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="b"}', values: "0x4 60x25"}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaDataLost, exp_alerts: []}
      - eval_time: 5m
        alertname: KafkaDataLost
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: critical}
            exp_annotations: {summary: 'Records of orders were deleted before billing committed them.'}
      - {eval_time: 21m, alertname: KafkaDataLost, exp_alerts: []}

  - name: a first loss fires where the counter appears with it, though the group has reset past it, and ends after 15 minutes
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="stopped", instance="a"}', values: "1x4 stale"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="ok", instance="a"}', values: "_x5 1x25"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="a"}', values: "_x5 60x25"}
      - {series: 'kafka_consumergroup_last_loss_timestamp_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="a"}', values: "_x5 300x25"}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaDataLost, exp_alerts: []}
      - &firstLoss
        eval_time: 5m
        alertname: KafkaDataLost
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: critical}
            exp_annotations: {summary: 'Records of orders were deleted before billing committed them.'}
      - {<<: *firstLoss, eval_time: 18m}
      - {eval_time: 21m, alertname: KafkaDataLost, exp_alerts: []}

  - name: a first loss keeps firing after the pod that saw it is replaced
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="ok", instance="a"}', values: "1x7 stale"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="a"}', values: "_x5 60x2 stale"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="ok", instance="b"}', values: "_x8 1x22"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="b"}', values: "_x8 60x22"}
      - {series: 'kafka_consumergroup_last_loss_timestamp_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="a"}', values: "_x5 300x2 stale"}
      - {series: 'kafka_consumergroup_last_loss_timestamp_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="b"}', values: "_x8 300x22"}
    alert_rule_test:
      - {<<: *firstLoss, eval_time: 17m}

  - name: an old loss does not fire when pushes lose its samples, or when its topic is deleted
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="ok"}', values: "1x50"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "_ 60x3 _ 60x4 stale"}
      - {series: 'kafka_consumergroup_last_loss_timestamp_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "_ -9000x3 _ -9000x4 stale"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[50m])', eval_time: 50m, exp_samples: []}

  - name: an old loss does not fire again when lagwatch restarts, or when a new pod takes its place
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="ok", instance="a"}', values: "1x4 stale _x6 1x3 stale"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="a"}', values: "60x4 stale _x6 60x3 stale"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="ok", instance="b"}', values: "_x17 1x13"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="b"}', values: "_x17 60x13"}
      - {series: 'kafka_consumergroup_last_loss_timestamp_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="a"}', values: "-9000x4 stale _x6 -9000x3 stale"}
      - {series: 'kafka_consumergroup_last_loss_timestamp_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders", instance="b"}', values: "_x17 -9000x13"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[30m])', eval_time: 30m, exp_samples: []}

  - name: a loss that is older than the first scrape fires
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="losing_data"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="losing_data"}', values: "1x30"}
      - {series: 'kafka_consumergroup_deleted_records{kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "60x30"}
      - {series: 'kafka_consumergroup_lost_records_total{kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "60x30"}
    alert_rule_test:
      - eval_time: 1m
        alertname: KafkaDataLost
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: critical}
            exp_annotations: {summary: 'Records of orders were deleted before billing committed them.'}

  - name: retention warns, then pages, and does not resolve when data is lost
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="at_risk"}', values: "1x14 stale"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="at_risk"}', values: "1x14 stale"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="losing_data"}', values: "_x15 1x15"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="losing_data"}', values: "_x15 1x15"}
      - {series: 'kafka_consumergroup_retention_used_ratio{kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "0.6x9 0.9x4 1x15"}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaRetentionRisk, exp_alerts: []}
      - eval_time: 5m
        alertname: KafkaRetentionRisk
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: warning}
            exp_annotations: {summary: 'The oldest record of orders that billing has not read has used 60% of its retention.'}
      - {eval_time: 10m, alertname: KafkaRetentionImminent, exp_alerts: []}
      - eval_time: 11m
        alertname: KafkaRetentionImminent
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: critical}
            exp_annotations: {summary: 'The oldest record of orders that billing has not read has used 90% of its retention.'}
      - eval_time: 30m
        alertname: KafkaRetentionImminent
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: critical}
            exp_annotations: {summary: 'The oldest record of orders that billing has not read has used 100% of its retention.'}

  - name: a commit past the end
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="out_of_range"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="out_of_range"}', values: "1x30"}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaOffsetOutOfRange, exp_alerts: []}
      - eval_time: 5m
        alertname: KafkaOffsetOutOfRange
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, status: out_of_range, severity: warning}
            exp_annotations: {summary: 'Group billing has a commit past the end of orders, as after a topic is recreated.'}

  - name: a stopped group with commits that expire
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="stopped"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="stopped"}', values: "1x30"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "900x30"}
      - {series: 'kafka_consumergroup_offset_expiry_seconds{kafka_cluster="prod", consumergroup="billing"}', values: "90000x4 3600x25"}
    alert_rule_test:
      - eval_time: 0m
        alertname: KafkaConsumerStopped
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, status: stopped, severity: warning}
            exp_annotations: {summary: 'Group billing has unread records on orders, and no member reads it.'}
      - {eval_time: 4m, alertname: KafkaOffsetsExpiring, exp_alerts: []}
      - eval_time: 5m
        alertname: KafkaOffsetsExpiring
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, severity: warning}
            exp_annotations: {summary: 'Group billing has unread records, and Kafka can drop its commits within 1h 0m 0s.'}

  - name: commits expire between the runs of a job that is on time, but not for the sake of a topic that it has left
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="weekly", status="ok"}', values: "1"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="weekly", topic="orders"}', values: "540000"}
      - {series: 'kafka_consumergroup_offset_expiry_seconds{kafka_cluster="prod", consumergroup="weekly"}', values: "64800"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="moved", status="ok"}', values: "1"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="moved", topic="orders"}', values: "540000"}
      - {series: 'kafka_consumergroup_abandoned{kafka_cluster="prod", consumergroup="moved", topic="orders"}', values: "1"}
      - {series: 'kafka_consumergroup_offset_expiry_seconds{kafka_cluster="prod", consumergroup="moved"}', values: "64800"}
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="dead", status="ok"}', values: "1"}
      - {series: 'kafka_consumergroup_dormant{kafka_cluster="prod", consumergroup="dead"}', values: "1"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="dead", topic="orders"}', values: "540000"}
      - {series: 'kafka_consumergroup_offset_expiry_seconds{kafka_cluster="prod", consumergroup="dead"}', values: "64800"}
    alert_rule_test:
      - eval_time: 0m
        alertname: KafkaOffsetsExpiring
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: weekly, severity: warning}
            exp_annotations: {summary: 'Group weekly has unread records, and Kafka can drop its commits within 18h 0m 0s.'}

  - name: a stall keeps firing through a short gap
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="stalled"}', values: "1x4 stale"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="stalled"}', values: "1x4 stale"}
    alert_rule_test:
      - eval_time: 8m
        alertname: KafkaConsumerStalled
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, status: stalled, severity: warning}
            exp_annotations: {summary: 'Group billing has members and unread records on orders, but a commit does not move.'}
      - {eval_time: 12m, alertname: KafkaConsumerStalled, exp_alerts: []}

  - name: lagging follows the verdict, however short the group's allowance, and needs no age
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="falling_behind"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="falling_behind"}', values: "1x2 stale"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="lagging"}', values: "_x3 1x27"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "90x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="refunds", status="lagging"}', values: "1x30"}
      - {series: 'kafka_consumergroup_lag_seconds{kafka_cluster="prod", consumergroup="billing", topic="replayed"}', values: "9000x30"}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaConsumerLagging, exp_alerts: []}
      - eval_time: 5m
        alertname: KafkaConsumerLagging
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: warning}
            exp_annotations: {summary: 'Group billing is 1m 30s behind on orders, and is not catching up.'}
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: refunds, severity: warning}
            exp_annotations: {summary: 'Group billing is behind on refunds, and is not catching up.'}

  - name: a graver status hides no other, and does not spread to a topic that is being replayed
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_status{kafka_cluster="prod", consumergroup="billing", status="at_risk"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="at_risk"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="orders", status="stalled"}', values: "1x30"}
      - {series: 'kafka_consumergroup_condition{kafka_cluster="prod", consumergroup="billing", topic="refunds", status="blocked"}', values: "1x30"}
      - {series: 'kafka_consumergroup_retention_used_ratio{kafka_cluster="prod", consumergroup="billing", topic="replayed"}', values: "0.95x30"}
    alert_rule_test:
      - eval_time: 10m
        alertname: KafkaRetentionRisk
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, consumergroup: billing, topic: orders, severity: warning}
            exp_annotations: {summary: 'The oldest record of orders that billing has not read has used over half of its retention.'}
    promql_expr_test:
      - expr: count by (alertname, topic) (ALERTS)
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KafkaRetentionRisk", topic="orders"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStalled", topic="orders"}', value: 1}
          - {labels: '{alertname="KafkaTransactionOpen", topic="refunds"}', value: 1}
