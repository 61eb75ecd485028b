# Sends each team's alerts to its own Slack channel, and the rest to the platform's.
templates: [lagwatch.tmpl]

route:
  receiver: platform # groups that nobody owns, and alerts about clusters
  group_by: [team, alertname, severity, kafka_cluster]
  group_wait: 30s
  routes:
    - matchers: ['team="payments"']
      receiver: payments

receivers:
  - name: platform
    slack_configs:
      - &lagwatch
        api_url_file: /run/secrets/platform-slack
        send_resolved: true
        title: '{{ template "lagwatch.title" . }}'
        fallback: '{{ template "lagwatch.title" . }}'
        color: '{{ template "lagwatch.color" . }}'
        text: '{{ template "lagwatch.text" . }}'
  - name: payments
    slack_configs:
      - <<: *lagwatch
        api_url_file: /run/secrets/payments-slack
