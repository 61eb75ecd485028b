{{- $options := .Values.networkPolicy | default dict }}
{{- if $options.enabled }}
{{- $egress := $options.egress | default dict }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lagwatch.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lagwatch.selector" . | nindent 6 }}
  policyTypes:
    - Ingress
    {{- if $egress.enabled }}
    - Egress
    {{- end }}
  {{- /* Kubernetes takes a rule with no peers to mean everyone, so no peers must give no rule. */}}
  {{- with $options.from }}
  ingress:
    - ports: [{protocol: TCP, port: 9308}]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  {{- if $egress.enabled }}
  {{- if not $egress.rules }}
  {{- fail "networkPolicy.egress.rules: list at least the brokers, or lagwatch cannot reach Kafka" }}
  {{- end }}
  egress:
    {{- with $egress.dns }}
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
      to:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- toYaml $egress.rules | nindent 4 }}
  {{- end }}
{{- end }}
