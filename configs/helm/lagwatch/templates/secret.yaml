{{- $_ := required "config.clusters: list at least one cluster, with its brokers" .Values.config.clusters -}}
{{- $config := deepCopy .Values.config -}}
{{- if .Values.teamConfigMaps -}}
{{- $own := $config.team_files | default list -}}
{{- $_ = set $config "team_files" (append (kindIs "string" $own | ternary (list $own) $own) "/etc/lagwatch-teams/*/*.y*ml") -}}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "lagwatch.metadata" . | nindent 2 }}
data:
  lagwatch.yaml: {{ toYaml $config | b64enc }}
