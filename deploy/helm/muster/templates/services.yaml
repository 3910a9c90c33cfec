{{- $api := dict "component" "coordinator" "name" (include "muster.fullname" .) -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" (list . $api) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  ports:
    - { name: http, port: 7070, targetPort: http }
  selector:
    {{- include "muster.selector" (list . $api) | nindent 4 }}

{{- /* By these, Prometheus finds each service's pods, and services find a trial's servers. */}}
{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- if .port }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" (list $ $part) | nindent 2 }}
spec:
  clusterIP: None
  ports:
    - { name: {{ ternary "metrics" .component .isService }}, port: {{ .port }} }
  selector:
    {{- include "muster.selector" (list $ $part) | nindent 4 }}
{{- end }}
{{- end }}
