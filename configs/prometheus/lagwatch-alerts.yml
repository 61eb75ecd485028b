# Alerts about lagwatch itself, which it cannot be relied on to send.
groups:
  - name: lagwatch
    rules:
      - alert: LagwatchDown
        expr: up{job="lagwatch"} == 0 or absent(up{job="lagwatch"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape lagwatch, so consumer lag may be going unwatched.

      - alert: LagwatchClusterUnreadable
        expr: lagwatch_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: lagwatch cannot read cluster {{ $labels.kafka_cluster }}. Its page and "lagwatch check" say why.

      - alert: LagwatchGroupsVanished
        expr: lagwatch_groups_vanished == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Every group of {{ $labels.kafka_cluster }} went missing at once. "lagwatch check" says if an ACL was withdrawn.

      - alert: LagwatchPollsOverdue
        expr: time() - lagwatch_last_poll_timestamp_seconds > 3 * lagwatch_poll_interval_seconds + 60 and lagwatch_up == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No poll of {{ $labels.kafka_cluster }} has finished for {{ $value | humanizeDuration }}, so its metrics are stale.

      - alert: LagwatchPartitionsUnknown
        expr: lagwatch_unknown_partitions > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: lagwatch cannot read {{ $value }} of the partitions of {{ $labels.kafka_cluster }}.

      - alert: LagwatchNotificationsFailing
        expr: lagwatch_outbox_messages > 0 and ignoring (result) increase(lagwatch_notifications_total{result="failed"}[15m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Alerts are waiting for receiver {{ $labels.receiver }}, which keeps failing.

      - alert: LagwatchNotificationsLost
        expr: increase(lagwatch_notifications_total{result=~"refused|dropped"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A message to receiver {{ $labels.receiver }} was {{ $labels.result }}, and will not be sent again.

      - alert: LagwatchReloadFailed
        expr: lagwatch_config_reload_success == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: lagwatch refused its new configuration and runs the old one. Its log says why.

      - alert: LagwatchStateUnwritable
        expr: lagwatch_store_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: lagwatch cannot write its state file, so a restart would forget alerts and losses.
