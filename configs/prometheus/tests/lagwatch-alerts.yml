rule_files: [../lagwatch-alerts.yml]
tests:
  - name: a healthy lagwatch, with one retried message, is left alone
    interval: 1m
    input_series:
      - {series: 'up{job="lagwatch"}', values: "1x30"}
      - {series: 'up{job="other"}', values: "0x30"}
      - {series: 'lagwatch_up{kafka_cluster="prod"}', values: "1x30"}
      - {series: 'lagwatch_last_poll_timestamp_seconds{kafka_cluster="prod"}', values: "0+60x30"}
      - {series: 'lagwatch_poll_interval_seconds{kafka_cluster="prod"}', values: "15x30"}
      - {series: 'lagwatch_unknown_partitions{kafka_cluster="prod"}', values: "0x30"}
      - {series: 'lagwatch_outbox_messages{receiver="ops"}', values: "0x30"}
      - {series: 'lagwatch_notifications_total{receiver="ops", result="failed"}', values: "0x4 1x25"}
      - {series: 'lagwatch_notifications_total{receiver="ops", result="refused"}', values: "0x30"}
      - {series: 'lagwatch_config_reload_success', values: "1x30"}
      - {series: 'lagwatch_store_healthy', values: "1x30"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[30m])', eval_time: 30m, exp_samples: []}

  - name: one of two instances stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="lagwatch", instance="a"}', values: "1x30"}
      - {series: 'up{job="lagwatch", instance="b"}', values: "1x4 0x25"}
    alert_rule_test:
      - {eval_time: 6m, alertname: LagwatchDown, exp_alerts: []}
      - eval_time: 7m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, instance: b, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}

  - name: the target is gone altogether
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: "1x30"}
    alert_rule_test:
      - eval_time: 2m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}

  - name: a scraped instance that stops answering, and is then taken away, alerts once and resolves
    interval: 1m
    input_series:
      - {series: 'up{job="lagwatch", instance="a"}', values: "1x40"}
      - {series: 'up{job="lagwatch", instance="b"}', values: "1x19 0x4 stale"}
      - {series: 'lagwatch_build_info{job="lagwatch", instance="a", shard="0/2"}', values: "1x40"}
      - {series: 'lagwatch_build_info{job="lagwatch", instance="b", shard="1/2"}', values: "1x19 stale"}
    alert_rule_test:
      - eval_time: 24m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, instance: b, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}
      - {eval_time: 25m, alertname: LagwatchDown, exp_alerts: []}

  - name: a daemon that is scraped under another job is not taken for one that pushes
    interval: 1m
    input_series:
      - {series: 'up{job="other", instance="a"}', values: "1x30"}
      - {series: 'lagwatch_build_info{job="other", instance="a", shard="0/1"}', values: "1x30"}
    alert_rule_test:
      - eval_time: 2m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}

  - name: pushes under any service name are left alone, and so is a quick restart
    interval: 1m
    input_series:
      - {series: 'lagwatch_build_info{job="kafka/lag", instance="a", shard="0/1"}', values: "1x19 stale 1x40"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: the only daemon that pushes is killed, and stays down
    interval: 1m
    input_series:
      - {series: 'lagwatch_build_info{job="lagwatch", instance="a", shard="0/1"}', values: "1x10"}
    alert_rule_test:
      - {eval_time: 17m, alertname: LagwatchDown, exp_alerts: []}
      - eval_time: 18m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}
      - eval_time: 3h
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}

  - name: the only daemon that pushes shuts down
    interval: 1m
    input_series:
      - {series: 'lagwatch_build_info{job="lagwatch", instance="a", shard="0/1"}', values: "1x9 stale"}
    alert_rule_test:
      - {eval_time: 11m, alertname: LagwatchDown, exp_alerts: []}
      - eval_time: 12m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}

  - name: one of two shards stops pushing, and comes back
    interval: 1m
    input_series:
      - {series: 'lagwatch_build_info{job="lagwatch", instance="a/0", shard="0/2"}', values: "1x60"}
      - {series: 'lagwatch_build_info{job="lagwatch", instance="b/1", shard="1/2"}', values: "1x9 stale _x29 1x20"}
    alert_rule_test:
      - {eval_time: 11m, alertname: LagwatchDown, exp_alerts: []}
      - eval_time: 12m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, instance: b/1, shard: 1/2, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}
      - eval_time: 39m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, instance: b/1, shard: 1/2, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}
      - {eval_time: 40m, alertname: LagwatchDown, exp_alerts: []}

  - name: one of two replicas stops pushing, and is forgotten after an hour
    interval: 1m
    input_series:
      - {series: 'lagwatch_build_info{job="lagwatch", instance="a", shard="0/1"}', values: "1x200"}
      - {series: 'lagwatch_build_info{job="lagwatch", instance="b", shard="0/1"}', values: "1x119 stale"}
    alert_rule_test:
      - eval_time: 122m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, instance: b, shard: 0/1, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}
      - eval_time: 175m
        alertname: LagwatchDown
        exp_alerts:
          - exp_labels: {job: lagwatch, instance: b, shard: 0/1, severity: critical}
            exp_annotations: {summary: 'Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.'}
      - {eval_time: 181m, alertname: LagwatchDown, exp_alerts: []}

  - name: a daemon that is killed and replaced under another hostname is left alone
    interval: 1m
    input_series:
      - {series: 'lagwatch_build_info{job="lagwatch", instance="old", shard="0/1"}', values: "1x20"}
      - {series: 'lagwatch_build_info{job="lagwatch", instance="new", shard="0/1"}', values: "_x21 1x40"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: pushes that stop are not also overdue polls
    interval: 1m
    input_series:
      - {series: 'lagwatch_build_info{job="lagwatch", instance="a", shard="0/1"}', values: "1x10"}
      - {series: 'lagwatch_up{kafka_cluster="prod"}', values: "1x10"}
      - {series: 'lagwatch_last_poll_timestamp_seconds{kafka_cluster="prod"}', values: "0+60x10"}
      - {series: 'lagwatch_poll_interval_seconds{kafka_cluster="prod"}', values: "15x10"}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="LagwatchPollsOverdue"}[30m])', eval_time: 30m, exp_samples: []}

  - name: an unreadable cluster is not also overdue
    interval: 1m
    input_series:
      - {series: 'up{job="lagwatch"}', values: "1x30"}
      - {series: 'lagwatch_up{kafka_cluster="prod"}', values: "0x30"}
      - {series: 'lagwatch_last_poll_timestamp_seconds{kafka_cluster="prod"}', values: "0x30"}
      - {series: 'lagwatch_poll_interval_seconds{kafka_cluster="prod"}', values: "15x30"}
    alert_rule_test:
      - eval_time: 2m
        alertname: LagwatchClusterUnreadable
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, severity: critical}
            exp_annotations: {summary: 'lagwatch cannot read cluster prod. Its page and "lagwatch check" say why.'}
      - {eval_time: 10m, alertname: LagwatchPollsOverdue, exp_alerts: []}

  - name: polls succeed, but every group has vanished
    interval: 1m
    input_series:
      - {series: 'lagwatch_groups_vanished{kafka_cluster="prod"}', values: "0x4 1x25"}
    alert_rule_test:
      - {eval_time: 6m, alertname: LagwatchGroupsVanished, exp_alerts: []}
      - eval_time: 7m
        alertname: LagwatchGroupsVanished
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, severity: critical}
            exp_annotations: {summary: 'Every group of prod went missing at once. "lagwatch check" says if an ACL was withdrawn.'}

  - name: polls stop finishing, and partitions stay unknown
    interval: 1m
    input_series:
      - {series: 'up{job="lagwatch"}', values: "1x30"}
      - {series: 'lagwatch_up{kafka_cluster="prod"}', values: "1x30"}
      - {series: 'lagwatch_last_poll_timestamp_seconds{kafka_cluster="prod"}', values: "0x30"}
      - {series: 'lagwatch_poll_interval_seconds{kafka_cluster="prod"}', values: "15x30"}
      - {series: 'lagwatch_unknown_partitions{kafka_cluster="prod"}', values: "4x30"}
    alert_rule_test:
      - {eval_time: 3m, alertname: LagwatchPollsOverdue, exp_alerts: []}
      - eval_time: 4m
        alertname: LagwatchPollsOverdue
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, severity: critical}
            exp_annotations: {summary: 'No poll of prod has finished for 4m 0s, so its metrics are stale.'}
      - {eval_time: 9m, alertname: LagwatchPartitionsUnknown, exp_alerts: []}
      - eval_time: 10m
        alertname: LagwatchPartitionsUnknown
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, severity: warning}
            exp_annotations: {summary: 'lagwatch cannot read 4 of the partitions of prod.'}

  - name: a receiver fails until a message is dropped
    interval: 1m
    input_series:
      - {series: 'up{job="lagwatch"}', values: "1x30"}
      - {series: 'lagwatch_outbox_messages{receiver="ops"}', values: "3x30"}
      - {series: 'lagwatch_notifications_total{receiver="ops", result="failed"}', values: "0+1x30"}
      - {series: 'lagwatch_notifications_total{receiver="ops", result="dropped"}', values: "0x19 1x10"}
    alert_rule_test:
      - {eval_time: 9m, alertname: LagwatchNotificationsFailing, exp_alerts: []}
      - eval_time: 11m
        alertname: LagwatchNotificationsFailing
        exp_alerts:
          - exp_labels: {receiver: ops, severity: critical}
            exp_annotations: {summary: 'Alerts are waiting for receiver ops, which keeps failing.'}
      - {eval_time: 19m, alertname: LagwatchNotificationsLost, exp_alerts: []}
      - eval_time: 20m
        alertname: LagwatchNotificationsLost
        exp_alerts:
          - exp_labels: {receiver: ops, result: dropped, severity: critical}
            exp_annotations: {summary: 'A message to receiver ops was dropped, and will not be sent again.'}

  - name: a reload is refused and the disk is full
    interval: 1m
    input_series:
      - {series: 'up{job="lagwatch"}', values: "1x30"}
      - {series: 'lagwatch_config_reload_success', values: "0x30"}
      - {series: 'lagwatch_store_healthy', values: "0x30"}
    alert_rule_test:
      - eval_time: 5m
        alertname: LagwatchReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'lagwatch refused its new configuration and runs the old one. Its log says why.'}
      - eval_time: 5m
        alertname: LagwatchStateUnwritable
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'lagwatch cannot write its state file, so a restart would forget alerts and losses.'}
