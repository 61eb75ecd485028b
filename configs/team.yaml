# yaml-language-server: $schema=team.schema.json
# A team file sends one team the alerts of its groups. docs/teams.md describes every key.
# Copy it to teams/payments.yaml, and write "team_files: [teams/*.yaml]" in the main file.
# The first line lets an editor check the keys. In a copy, point it at the schema.

name: payments
groups: [payments-.*]                      # patterns match the whole name
max_delay: 5m                              # how long their unread data may wait

receivers:
  - name: payments-chat
    slack: {url_file: /run/secrets/payments-slack}
