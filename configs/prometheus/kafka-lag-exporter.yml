# kafka-lag-exporter's group-level metrics, under its names and labels, for the
# dashboards and rules that were written for it. The inner max makes one series
# of those of two replicas, and (?s) lets a name hold a line break.
groups:
  - name: kafka-lag-exporter
    rules:
      # Needs metrics.granularity: partition, the default.
      - record: kafka_consumergroup_group_max_lag
        expr: |
          max by (cluster_name, group) (
            label_replace(label_replace(
              max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_lag{kafka_cluster!=""}),
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_max_lag_seconds
        expr: |
          max by (cluster_name, group) (
            label_replace(label_replace(
              max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_lag_seconds{kafka_cluster!=""}),
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_topic_sum_lag
        expr: |
          max by (cluster_name, group, topic) (
            label_replace(label_replace(
              max by (kafka_cluster, consumergroup, topic) (kafka_consumergroup_lag_sum{kafka_cluster!=""}),
            "cluster_name", "$1", "kafka_cluster", "(?s)(.*)"), "group", "$1", "consumergroup", "(?s)(.*)")
          )

      - record: kafka_consumergroup_group_sum_lag
        expr: sum by (cluster_name, group) (kafka_consumergroup_group_topic_sum_lag)
