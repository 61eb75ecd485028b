# A whole Prometheus configuration. To add lagwatch to yours, copy the job and
# the rule files that you want.
global:
  scrape_interval: 15s # lagwatch's poll interval; a faster scrape repeats values
  evaluation_interval: 15s

rule_files:
  - lagwatch-alerts.yml      # lagwatch itself: load this in any case
  - alerts.yml               # consumers: leave it out if lagwatch sends the alerts
  - on-time.yml              # each group's share of time on time
  # These two copy the series of every partition, so load one only if you use it.
  # - kafka-lag-exporter.yml # only for dashboards written for kafka-lag-exporter
  # - burrow.yml             # only for dashboards written for Burrow

scrape_configs:
  - job_name: lagwatch # LagwatchDown looks for this name
    file_sd_configs:
      - files: [targets.yml]
