poll_interval: 500ms
refresh_interval: 1s
stall_window: 6s
trend_window: 6s
alerting:
  group_wait: 100ms
  group_interval: 1s
  rules:
    - {name: DataLost, keep_firing_for: 5s}
    - {name: RetentionImminent, for: 1s, keep_firing_for: 3s}
    - {name: RetentionRisk, for: 2s, keep_firing_for: 3s}
    - {name: ConsumerStopped, keep_firing_for: 3s}
    - {name: ConsumerStalled, keep_firing_for: 3s}
    - {name: ConsumerLagging, for: 3s, keep_firing_for: 3s}
    - {name: TransactionOpen, keep_firing_for: 3s}
    - {name: OldTimestamps, for: 3s}
    - {name: TopicAbandoned, for: 6s}
    - {name: NeverCommits, for: 18s}
