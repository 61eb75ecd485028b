poll_interval: 500ms
refresh_interval: 1s
stall_window: 4s
alerting: {group_wait: 100ms, group_interval: 500ms}
delays: {groups: .*, max_delay: 30s}