{{- $options := .Values.prometheusRule | default dict }}
{{- if $options.enabled }}
{{- $files := list "lagwatch-alerts.yml" }}
{{- if $options.consumerAlerts }}
{{- $files = append $files "alerts.yml" }}
{{- end }}
{{- if $options.onTime }}
{{- $files = append $files "on-time.yml" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "lagwatch.metadata" . | nindent 2 }}
    {{- with $options.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- range $file := $files }}
    {{- /* Each file is parsed alone, so that its YAML anchors cannot clash with another's. */}}
    {{- $rules := $.Files.Get (print "rules/" $file) | fromYaml }}
    {{- required (printf "the chart's rules/%s has no rule groups" $file) $rules.groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
