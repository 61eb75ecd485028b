# Alerts about lagwatch itself, which it cannot be relied on to send.
groups:
  - name: lagwatch
    rules:
      # This is 1 for a daemon that pushes by OTLP, under whatever service name,
      # and 0 for one that is scraped. Only a scrape gives a daemon the series up.
      - record: instance:lagwatch_build_info:pushed
        expr: max by (job, instance, shard) ((lagwatch_build_info unless on (job, instance) up) or 0 * lagwatch_build_info)

      - record: job_shard:lagwatch_build_info:count
        expr: count by (job, shard) (lagwatch_build_info)

      # The three parts are a scrape that fails, no daemon at all, and a daemon that
      # stopped pushing in the last hour while others go on. A new container has a new
      # hostname, so the last part spares a shard that has its usual number of daemons.
      - alert: LagwatchDown
        expr: |
          up{job="lagwatch"} == 0
          or (absent(up{job="lagwatch"}) unless on () instance:lagwatch_build_info:pushed == 1)
          or (
            max_over_time(instance:lagwatch_build_info:pushed[1h]) == 1
            and on () job_shard:lagwatch_build_info:count
            unless on (job, instance) lagwatch_build_info
            unless on (job, shard) job_shard:lagwatch_build_info:count >= quantile_over_time(0.5, job_shard:lagwatch_build_info:count[2h])
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus gets no metrics from lagwatch, so consumer lag may be going unwatched.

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

      # The age is taken at the time of the sample, since the last push can itself be minutes old.
      - alert: LagwatchPollsOverdue
        expr: |
          timestamp(lagwatch_last_poll_timestamp_seconds) - lagwatch_last_poll_timestamp_seconds > 3 * lagwatch_poll_interval_seconds + 60
          and lagwatch_up == 1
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
