poll_interval: 200ms
alerting: {group_wait: 100ms}