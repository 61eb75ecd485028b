# yaml-language-server: $schema=../lagwatch.schema.json
stall_window: 2m # the default is 10m; this shows an alert sooner

clusters:
  - name: local
    brokers: [kafka:19092]

web:
  external_url: http://localhost:9308
