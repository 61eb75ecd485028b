# kafka-lag-exporter's metrics, for the dashboards and rules written for it.
# They need metrics.granularity: partition, the default.
# Target labels such as namespace are kept, but for those that name a replica, so
# that two replicas count once. kafka_cluster!="" leaves out a kafka_exporter's
# series, and (?s) lets a name hold a line break.
groups:
  - name: kafka-lag-exporter
    rules:
      - record: kafka_partition_latest_offset
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster) (
            label_replace(
              kafka_topic_partition_current_offset{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)")
          )

      - record: kafka_partition_earliest_offset
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster) (
            label_replace(
              kafka_topic_partition_oldest_offset{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_offset
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup) (
            label_replace(label_replace(
              kafka_consumergroup_current_offset{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_lag
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup) (
            label_replace(label_replace(
              kafka_consumergroup_lag{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_max_lag
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup, topic, partition) (
            label_replace(label_replace(
              kafka_consumergroup_lag{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      # Without metrics.partition_ages, a topic has one series: that of its worst partition.
      - record: kafka_consumergroup_group_lag_seconds
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup) (
            label_replace(label_replace(
              kafka_consumergroup_partition_lag_seconds or ignoring (partition) kafka_consumergroup_lag_seconds{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_max_lag_seconds
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup, topic) (
            label_replace(label_replace(
              kafka_consumergroup_lag_seconds{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_topic_sum_lag
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster, consumergroup) (
            label_replace(label_replace(
              kafka_consumergroup_lag_sum{kafka_cluster!=""},
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      # A total that lacks a topic is left out. Every topic has the counter of losses,
      # and one that was read and has no commit has only uncommitted_partitions.
      - record: kafka_consumergroup_group_sum_lag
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
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_poll_time_ms
        expr: |
          max without (instance, pod, kubernetes_pod_name, kafka_cluster) (
            label_replace(
              lagwatch_poll_duration_seconds * 1000,
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)")
          )
