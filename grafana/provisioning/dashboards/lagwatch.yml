# Loads the dashboards from where grafana/dashboards is mounted or copied.
apiVersion: 1
providers:
  - name: lagwatch
    folder: Kafka lag
    type: file
    options:
      path: /var/lib/grafana/dashboards/lagwatch
