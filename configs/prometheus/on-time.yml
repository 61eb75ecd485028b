# The share of time in which each group was on time, as in `lagwatch report`.
# Time that was not watched leaves no sample, so it counts for neither side.
groups:
  - name: kafka-on-time
    interval: 1m
    rules:
      # The max makes one series of those of two replicas. At metrics.granularity: summary
      # a group that has never been late has no counter, so its lag shows that it was watched.
      # kafka_cluster!="" leaves out a kafka_exporter's series.
      - record: consumergroup_topic:kafka_consumergroup_on_time:ratio_rate5m
        expr: |
          1 - clamp_max(max by (kafka_cluster, consumergroup, topic) (
            (
                rate(kafka_consumergroup_late_seconds_total[5m]) and kafka_consumergroup_late_seconds_total
              or
                0 * kafka_consumergroup_lag_sum{kafka_cluster!=""} unless kafka_consumergroup_late_seconds_total
            )
            unless ignoring (topic, status) kafka_consumergroup_status{status="unknown"}
          ), 1)

      # A group is as late as its worst topic.
      - record: consumergroup:kafka_consumergroup_on_time:ratio_rate5m
        expr: min by (kafka_cluster, consumergroup) (consumergroup_topic:kafka_consumergroup_on_time:ratio_rate5m)

  - name: kafka-on-time-periods
    interval: 4m # these read many samples
    rules:
      - record: consumergroup:kafka_consumergroup_on_time:ratio_1d
        expr: avg_over_time(consumergroup:kafka_consumergroup_on_time:ratio_rate5m[1d])

      - record: consumergroup:kafka_consumergroup_on_time:ratio_30d
        expr: avg_over_time(consumergroup:kafka_consumergroup_on_time:ratio_rate5m[30d])
