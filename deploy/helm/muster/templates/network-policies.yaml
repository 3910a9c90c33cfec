{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $parts := include "muster.parts" . | fromJsonArray }}
{{- $stores := ternary (list "redis" "postgres") (list "redis") .Values.postgres.enabled }}
{{- /* Whom each component calls. A gateway calls the coordinator for blobs. */}}
{{- $calls := dict
  "coordinator" (append $stores "rabbitmq")
  "watchdog" (append $stores "rabbitmq")
  "gateway" (list "rabbitmq" "coordinator")
  "apply" (list "coordinator") }}
{{- $own := dict }}
{{- range $parts }}{{ $_ := set $own .component . }}{{ end }}

{{- range $part := $parts }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "muster.metadata" (list $ $part) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "muster.selector" (list $ $part) | nindent 6 }}
  policyTypes: [Ingress, Egress]

  {{- $peers := list }}
  {{- range $caller, $called := $calls }}
    {{- if has $part.component $called }}
      {{- $peers = append $peers (include "muster.peer" (list $ $caller) | fromYaml) }}
    {{- end }}
  {{- end }}
  {{- if .isService }}{{ $peers = concat $peers $policy.scrapers }}{{ end }}
  {{- if eq .component "coordinator" }}{{ $peers = concat $peers $policy.clients }}{{ end }}
  {{- if $peers }}
  ingress:
    - ports: [{ port: {{ .port }} }]
      {{- if or (ne .component "coordinator") $policy.clients }}
      from:
        {{- toYaml $peers | nindent 8 }}
      {{- end }}
  {{- end }}

  {{- if not .isTrial }}
  {{- $rules := concat $policy.dns .egress }}
  {{- range $called := get $calls .component }}
    {{- with get $own $called }}
      {{- $peer := include "muster.peer" (list $ $called) | fromYaml }}
      {{- $rules = append $rules (dict "to" (list $peer) "ports" (list (dict "port" .port))) }}
    {{- else }}
      {{- $rules = concat $rules (get $policy $called) }}
    {{- end }}
  {{- end }}
  egress:
    {{- toYaml $rules | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "muster.peer" -}}
podSelector:
  matchLabels:
    {{- include "muster.selector" (list (first .) (dict "component" (last .))) | nindent 4 }}
{{- end }}
