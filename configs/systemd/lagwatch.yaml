# yaml-language-server: $schema=/usr/share/lagwatch/lagwatch.schema.json
# Every setting is shown in /usr/share/lagwatch/lagwatch.yaml.
# After a change: lagwatch check --config /etc/lagwatch/lagwatch.yaml && systemctl reload lagwatch

clusters:
  - name: default
    brokers: [localhost:9092]
    # properties_file: client.properties

# receivers:
#   - name: ops
#     slack: {url_file: slack-url}

web:
  listen_address: 127.0.0.1:9308 # ":9308" lets a Prometheus on another machine scrape
