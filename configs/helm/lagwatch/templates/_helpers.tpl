{{/* A StatefulSet's name must leave room for the suffix of its revision label. */}}
{{- define "lagwatch.name" -}}
{{- ternary .Release.Name (printf "%s-lagwatch" .Release.Name) (contains "lagwatch" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "lagwatch.selector" -}}
app.kubernetes.io/name: lagwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "lagwatch.metadata" -}}
name: {{ include "lagwatch.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "lagwatch.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}
