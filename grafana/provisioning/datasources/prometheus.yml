# Leave this file out if Grafana already has your Prometheus.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL # from Grafana's environment, such as http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 15s # the scrape interval, or lagwatch's poll interval if that is longer
