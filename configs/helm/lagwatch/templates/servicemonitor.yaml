{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lagwatch.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The rules and dashboards expect job="lagwatch".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "lagwatch.selector" . | nindent 6 }}
  {{- $endpoint := .Values.serviceMonitor.endpoint | default dict }}
  {{- $dropService := dict "action" "labeldrop" "regex" "service" }}
  {{- $relabelings := prepend ($endpoint.relabelings | default list) $dropService }}
  # The operator's service label names the release. It is dropped, so that two
  # releases that are replicas differ only in instance and pod, and count once.
  endpoints:
    - {{- merge (dict "port" "http" "relabelings" $relabelings) $endpoint | toYaml | nindent 6 }}
{{- end }}
