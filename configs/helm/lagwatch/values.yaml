# Required. Build the image from the Dockerfile and push it where the cluster can pull it.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# lagwatch.yaml, which must list clusters. It is kept in a Secret, and a change
# restarts the pods. The chart sets shard, data_dir and web.listen_address.
config: {}
#  clusters:
#    - name: prod
#      brokers: [kafka:9092]
#      properties_file: /run/secrets/kafka-client/client.properties

# Pods, each with its own share of the groups and its own volume.
shards: 1

# Names of Secrets to mount, each at /run/secrets/<name>. New content is picked up without a restart.
secrets: []
# Names of ConfigMaps whose keys that end in .yaml or .yml are team files. A changed, new or
# removed key is picked up without a restart. The chart adds them to team_files.
# By default a team can read only the Secrets above whose names start with its own and a dash.
teamConfigMaps: []
# Variables for ${VAR} in the configuration. POD_NAME and POD_INDEX are always set.
env: []
envFrom: []

# Alert state, unsent messages, silences and the record of lost data.
persistence:
  enabled: true # without it, a new pod repeats firing alerts and forgets the rest
  size: 1Gi
  storageClass: "" # the cluster's default

# Needs the Prometheus Operator. The chart drops the operator's service label, so that
# two releases count once. Any relabelings under endpoint are applied after that.
serviceMonitor:
  enabled: false
  labels: {} # those that your Prometheus selects
  endpoint: # any field of a ServiceMonitor's endpoint, such as scheme or basicAuth
    interval: 15s

# The shipped Prometheus rules, which need the Prometheus Operator. They select job="lagwatch", as
# the ServiceMonitor gives it, so do not relabel job. They cover every lagwatch that Prometheus
# scrapes, so enable them in only one release.
prometheusRule:
  enabled: false # lagwatch-alerts.yml: alerts on lagwatch itself
  consumerAlerts: false # also alerts.yml: alerts on consumers, if Prometheus is to send them
  onTime: false # also on-time.yml: each group's share of time on time
  labels: {} # those that your Prometheus selects

# It has an effect only if the cluster's network plugin enforces NetworkPolicies.
networkPolicy:
  enabled: false
  # The peers that may connect to the port, such as Prometheus and an ingress controller.
  # With none, nobody may. The kubelet's probes and kubectl port-forward need no entry.
  from: []
  #  - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  #    podSelector: {matchLabels: {app.kubernetes.io/name: prometheus}}
  egress:
    enabled: false # without it, lagwatch may connect to anything
    # The peers that may be asked on port 53. Change them for NodeLocal DNSCache or OpenShift.
    dns:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
        podSelector: {matchLabels: {k8s-app: kube-dns}}
    # Everything else that lagwatch connects to: every advertised broker, the receivers, and any
    # Kafka Connect, OTLP, OAuth, Kerberos or AWS endpoint. Each rule needs ports, and one
    # without "to" allows any address on them.
    rules: []
    #  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kafka}}}]
    #    ports: [{port: 9092}]
    #  - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
    #    ports: [{port: 443}]

# Liveness does not depend on Kafka, so an outage there restarts nothing.
startupProbe:
  httpGet: {path: /-/healthy, port: http}
  periodSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /-/healthy, port: http}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /-/ready, port: http}
  timeoutSeconds: 5

resources:
  requests: {cpu: 50m, memory: 256Mi} # 100,000 offsets, with every group in an incident

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

serviceAccountName: "" # for cloud credentials, as with MSK IAM
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
