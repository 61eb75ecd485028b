apiVersion: v2
name: lagwatch
description: Kafka consumer lag monitor that warns before data is lost
type: application
version: 0.1.0
# A pod learns its shard from the apps.kubernetes.io/pod-index label.
kubeVersion: ">=1.28.0-0"
