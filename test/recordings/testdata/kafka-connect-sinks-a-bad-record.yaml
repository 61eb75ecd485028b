poll_interval: 3s
alerting: {group_wait: 1s}