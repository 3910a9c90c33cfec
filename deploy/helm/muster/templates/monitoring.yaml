{{- $fullname := include "muster.fullname" . }}

{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "muster.metadata" (list $ (dict "name" $fullname "extraLabels" .labels)) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "muster.releaseSelector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      relabelings:
        # The alerts and the dashboard go by these jobs.
        - action: replace
          sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: muster-$1
{{- end }}
{{- end }}

{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "muster.metadata" (list $ (dict "name" $fullname "extraLabels" .labels)) | nindent 2 }}
spec:
  {{- include "muster.linkedFile" (list $ "files/alerts.yml") | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "muster.metadata" (list $ (dict "name" (print $fullname "-dashboard") "extraLabels" .labels)) | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  muster.json: |
    {{- include "muster.linkedFile" (list $ "files/dashboard.json") | nindent 4 }}
{{- end }}
{{- end }}

{{/* Takes the root and a path. Where git makes no links, such a file holds the path that it should link to. */}}
{{- define "muster.linkedFile" -}}
{{- $text := (first .).Files.Get (last .) -}}
{{- if or (not $text) (hasPrefix "../" $text) -}}
  {{- fail (printf "The chart's %s must be a symbolic link. Check it out with git's core.symlinks set to true." (last .)) -}}
{{- end -}}
{{- $text -}}
{{- end }}
