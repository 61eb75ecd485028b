# Burrow's metrics, for the dashboards and rules written for it.
# They need metrics.granularity: partition, the default.
# Target labels such as namespace are kept, but for those that name a replica, so
# that two replicas count once. kafka_cluster!="" leaves out a kafka_exporter's
# series, and (?s) lets a name hold a line break.
groups:
  - name: burrow
    rules:
      - record: burrow_kafka_topic_partition_offset
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster) (
            label_replace(
              kafka_topic_partition_current_offset{kafka_cluster!=""},
            "cluster", "$1", "kafka_cluster", "(?s)(.*)")
          )

      - record: burrow_kafka_consumer_current_offset
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup) (
            label_replace(label_replace(
              kafka_consumergroup_current_offset{kafka_cluster!=""},
            "cluster", "$1", "kafka_cluster", "(?s)(.*)"), "consumer_group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: burrow_kafka_consumer_partition_lag
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup) (
            label_replace(label_replace(
              kafka_consumergroup_lag{kafka_cluster!=""},
            "cluster", "$1", "kafka_cluster", "(?s)(.*)"), "consumer_group", "$1", "consumergroup", "(?s)(.*)")
          )

      # A total that lacks a topic is left out. Every topic has the counter of losses,
      # and one that was read and has no commit has only uncommitted_partitions.
      - record: burrow_kafka_consumer_lag_total
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup) (
            label_replace(label_replace(
              sum without (topic) (
                kafka_consumergroup_lag_sum{kafka_cluster!=""}
                unless ignoring (topic) (
                  (kafka_consumergroup_current_offset_sum or kafka_consumergroup_lost_records_total unless kafka_consumergroup_uncommitted_partitions)
                  unless kafka_consumergroup_lag_sum
                )
              ),
            "cluster", "$1", "kafka_cluster", "(?s)(.*)"), "consumer_group", "$1", "consumergroup", "(?s)(.*)")
          )

      # 3 is ERR, 2 WARN and 1 OK.
      - record: burrow_kafka_consumer_status
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup, status) (
            label_replace(label_replace(
              3 * kafka_consumergroup_status{status=~"losing_data|out_of_range|at_risk|stopped|stalled|blocked"}
              or 2 * kafka_consumergroup_status{status=~"falling_behind|lagging"}
              or 1 * kafka_consumergroup_status{status!="unknown"},
            "cluster", "$1", "kafka_cluster", "(?s)(.*)"), "consumer_group", "$1", "consumergroup", "(?s)(.*)")
          )

      # 5 is STALL, 4 STOP, 2 WARN and 1 OK.
      - record: burrow_kafka_topic_partition_status
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup, status) (
            label_replace(label_replace(
              5 * kafka_consumergroup_partition_status{status=~"stalled|blocked"}
              or 4 * kafka_consumergroup_partition_status{status="stopped"}
              or 2 * kafka_consumergroup_partition_status{status=~"falling_behind|lagging"}
              or 1 + 0 * kafka_consumergroup_lag{kafka_cluster!=""}
              unless ignoring (status) kafka_consumergroup_partition_status{status="unknown"},
            "cluster", "$1", "kafka_cluster", "(?s)(.*)"), "consumer_group", "$1", "consumergroup", "(?s)(.*)")
          )

      # The rest are the names of jirwin/burrow_exporter. Delete them if no dashboard
      # uses them, or if that exporter still runs. Its statuses count from 1.
      - record: kafka_burrow_topic_partition_offset
        expr: burrow_kafka_topic_partition_offset

      - record: kafka_burrow_partition_current_offset
        expr: max without (consumer_group) (label_replace(burrow_kafka_consumer_current_offset, "group", "$1", "consumer_group", "(?s)(.*)"))

      - record: kafka_burrow_partition_lag
        expr: max without (consumer_group) (label_replace(burrow_kafka_consumer_partition_lag, "group", "$1", "consumer_group", "(?s)(.*)"))

      - record: kafka_burrow_total_lag
        expr: max without (consumer_group) (label_replace(burrow_kafka_consumer_lag_total, "group", "$1", "consumer_group", "(?s)(.*)"))

      - record: kafka_burrow_status
        expr: max without (consumer_group) (label_replace(burrow_kafka_consumer_status, "group", "$1", "consumer_group", "(?s)(.*)")) + 1

      - record: kafka_burrow_partition_status
        expr: max without (consumer_group) (label_replace(burrow_kafka_topic_partition_status, "group", "$1", "consumer_group", "(?s)(.*)")) + 1
