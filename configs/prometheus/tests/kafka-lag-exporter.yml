rule_files: [../kafka-lag-exporter.yml]
tests:
  - name: two replicas and a kafka_exporter beside them count once
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_lag{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders", partition="0"}', values: "30"}
      - {series: 'kafka_consumergroup_lag{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders", partition="1"}', values: "70"}
      - {series: 'kafka_consumergroup_lag{instance="a", kafka_cluster="prod", consumergroup="billing", topic="refunds", partition="0"}', values: "5"}
      - {series: 'kafka_consumergroup_lag_sum{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "100"}
      - {series: 'kafka_consumergroup_lag_sum{instance="b", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "100"}
      - {series: 'kafka_consumergroup_lag_sum{instance="a", kafka_cluster="prod", consumergroup="billing", topic="refunds"}', values: "5"}
      - {series: 'kafka_consumergroup_lag_sum{job="kafka_exporter", consumergroup="billing", topic="orders"}', values: "100"}
      - {series: 'kafka_consumergroup_lag_seconds{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "12"}
      - {series: 'kafka_consumergroup_lag_seconds{instance="a", kafka_cluster="prod", consumergroup="billing", topic="refunds"}', values: "40"}
    promql_expr_test:
      - expr: '{__name__=~"kafka_consumergroup_group_.*"}'
        eval_time: 0m
        exp_samples:
          - {labels: 'kafka_consumergroup_group_max_lag{cluster_name="prod", group="billing"}', value: 70}
          - {labels: 'kafka_consumergroup_group_max_lag_seconds{cluster_name="prod", group="billing"}', value: 40}
          - {labels: 'kafka_consumergroup_group_sum_lag{cluster_name="prod", group="billing"}', value: 105}
          - {labels: 'kafka_consumergroup_group_topic_sum_lag{cluster_name="prod", group="billing", topic="orders"}', value: 100}
          - {labels: 'kafka_consumergroup_group_topic_sum_lag{cluster_name="prod", group="billing", topic="refunds"}', value: 5}

  - name: a name keeps its line break
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_lag_sum{kafka_cluster="prod", consumergroup="a\nb", topic="orders"}', values: "7"}
    promql_expr_test:
      - expr: kafka_consumergroup_group_sum_lag
        eval_time: 0m
        exp_samples:
          - {labels: 'kafka_consumergroup_group_sum_lag{cluster_name="prod", group="a\nb"}', value: 7}
