{{- $_ := required "config.clusters: list at least one cluster, with its brokers" .Values.config.clusters -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "lagwatch.metadata" . | nindent 2 }}
data:
  lagwatch.yaml: {{ toYaml .Values.config | b64enc }}
