# Scales a consumer on the members that lagwatch says it needs. Change the Deployment,
# Prometheus's address, and the cluster and group in the query.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: billing
spec:
  scaleTargetRef:
    name: billing
  minReplicaCount: 1 # a member's speed can only be measured while one runs
  maxReplicaCount: 50
  # Add no fallback: it would set the replicas whenever the figure is unknown.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600 # each step costs a rebalance
  triggers:
    - type: prometheus
      metricType: AverageValue # replicas = the query's value / threshold
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # KEDA takes one series, and each replica of lagwatch exports its own.
        query: max(kafka_consumergroup_members_needed{kafka_cluster="default", consumergroup="billing"})
        threshold: "1" # members in one pod
        # An unknown figure has no series. That must be an error, on which the autoscaler holds still, and not 0.
        ignoreNullValues: "false"
