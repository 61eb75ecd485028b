# yaml-language-server: $schema=lagwatch.schema.json
# lagwatch run --config lagwatch.yaml
#
# As it stands, this watches a broker on this machine with the built-in rules.
# A key behind "#" shows its default, or an example where it has none.
# docs/configuration.md describes them all.
# The first line lets an editor check the keys. In a copy, point it at the schema.

clusters:
  - name: default
    brokers: [localhost:9092]
    #properties_file: client.properties    # the one that Kafka's own tools take
    #groups: {exclude: ["tmp-.*"]}         # patterns match the whole name
    #topics: {exclude: ["__.*"]}
    #read_tails: true                      # false: never fetch, even where Read is granted

#poll_interval: 15s
#request_timeout: 5s
#stall_window: 10m                         # how long unread data may wait on a commit that does not move
#trend_window: 10m                         # how long a backlog grows before it is falling behind
#probes_per_second: 2000                   # per broker
#data_dir: /var/lib/lagwatch               # default: the user's state directory

#recording:
#  max_size: 1GiB                          # for lagwatch replay; default: off

#log:
#  level: info
#  format: auto                            # text on a terminal, JSON otherwise

#web:
#  listen_address: 127.0.0.1:9308          # ":9308" for every interface
#  external_url: https://lagwatch.example.com
#  admin_token_file: /run/secrets/admin    # without a token, nothing can be changed over HTTP

#metrics:
#  granularity: partition                  # topic and summary give fewer series
#  members: false                          # true adds the lag of each client
#  partition_ages: false                   # true adds lag_seconds for each partition
#  otlp:                                   # also push them, as OTLP/HTTP
#    endpoint: http://otel-collector:4318
#    headers: {Authorization_file: /run/secrets/otlp}
#    interval: 1m

# Without a receiver, alerts show only on the page, in the log and in the metrics.
#receivers:
#  - name: payments
#    slack: {url_file: /run/secrets/slack}
#  - name: ops
#    min_severity: warning
#    webhook: {url: "https://hooks.example.com/kafka", secret: "${HOOK_SECRET}"}

# Each file gives one team its groups and its channel: see docs/teams.md.
#team_files: [teams/*.yaml]
#team_secrets:                            # what those files may read
#  files: ['/run/secrets/{team}-*', '/run/secrets/{team}-*/*', '{team}-*']
#  variables: []

#alerting:
#  group_wait: 10s
#  group_interval: 5m
#  repeat_interval: 4h
#  rules:
#    - name: PaymentsBehind
#      groups: payments-.*
#      when: lag_seconds > 2m
#      for: 5m
#      severity: critical
#      notify: [payments]                  # default: the team's, or every receiver above
#    - name: ConsumerStopped               # a built-in rule's name replaces it for these groups
#      groups: nightly-.*
#      enabled: false
