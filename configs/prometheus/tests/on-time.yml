rule_files: [../on-time.yml]
tests:
  - name: an hour late in four, on one topic, through a restart and with two replicas
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_late_seconds_total{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "0x59 0+60x60 3600x29 0x90"}
      - {series: 'kafka_consumergroup_late_seconds_total{instance="b", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "0x59 0+60x60 3600x120"}
      - {series: 'kafka_consumergroup_late_seconds_total{instance="a", kafka_cluster="prod", consumergroup="billing", topic="refunds"}', values: "0x240"}
    promql_expr_test:
      - expr: consumergroup:kafka_consumergroup_on_time:ratio_rate5m
        eval_time: 90m
        exp_samples:
          - {labels: 'consumergroup:kafka_consumergroup_on_time:ratio_rate5m{kafka_cluster="prod", consumergroup="billing"}', value: 0}
      - expr: round(100 * consumergroup:kafka_consumergroup_on_time:ratio_30d)
        eval_time: 240m
        exp_samples:
          - {labels: '{kafka_cluster="prod", consumergroup="billing"}', value: 75}

  - name: time in which the group is unknown is not time on time
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_late_seconds_total{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "0+60x120 7200x120"}
      - {series: 'kafka_consumergroup_status{instance="a", kafka_cluster="prod", consumergroup="billing", status="unknown"}', values: "_x121 1x120"}
    promql_expr_test:
      - expr: consumergroup:kafka_consumergroup_on_time:ratio_1d < bool 0.05
        eval_time: 240m
        exp_samples:
          - {labels: '{kafka_cluster="prod", consumergroup="billing"}', value: 1}

  - name: a group that has no counter until it is late was on time until then
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_lag_sum{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "7x240"}
      - {series: 'kafka_consumergroup_late_seconds_total{instance="a", kafka_cluster="prod", consumergroup="billing", topic="orders"}', values: "_x120 60+60x59 3600x60"}
    promql_expr_test:
      - expr: round(100 * consumergroup:kafka_consumergroup_on_time:ratio_30d)
        eval_time: 240m
        exp_samples:
          - {labels: '{kafka_cluster="prod", consumergroup="billing"}', value: 75}

  - name: a kafka_exporter beside lagwatch adds no group
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_lag_sum{job="kafka_exporter", consumergroup="billing", topic="orders"}', values: "7x10"}
    promql_expr_test:
      - {expr: 'consumergroup:kafka_consumergroup_on_time:ratio_rate5m', eval_time: 10m, exp_samples: []}
