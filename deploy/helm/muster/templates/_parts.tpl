{{- define "muster.fullname" -}}
{{- $release := .Release.Name -}}
{{- .Values.fullnameOverride | default (ternary $release (printf "%s-muster" $release) (contains "muster" $release)) -}}
{{- end }}

{{- define "muster.internalUrl" -}}
http://{{ include "muster.fullname" . }}.{{ .Release.Namespace }}.svc:7070
{{- end }}

{{- define "muster.releaseSelector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root and a part, as does each template below that is given a list. */}}
{{- define "muster.selector" -}}
{{- $part := last . -}}
{{ include "muster.releaseSelector" (first .) }}
{{- with $part.component }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- with $part.key }}
muster-bus/{{ $part.component }}: {{ quote . }}
{{- end }}
{{- end }}

{{- define "muster.labels" -}}
{{- $root := first . -}}
{{ include "muster.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "muster.metadata" -}}
name: {{ (last .).name }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- merge (include "muster.labels" . | fromYaml) ((last .).extraLabels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/*
A part is one set of like pods: its values over the defaults, with its `component`, its objects' `name`, and
the `place` of its values for messages. This gives them all, as a JSON list.
*/}}
{{- define "muster.parts" -}}
{{- $values := .Values -}}
{{- $fullname := include "muster.fullname" . -}}
{{- $parts := list -}}

{{- $services := list
  (merge (dict "component" "coordinator" "place" "coordinator" "port" 7070) $values.coordinator)
  (merge (dict "component" "watchdog" "place" "watchdog" "port" 7072) $values.watchdog) -}}
{{- range $key, $own := $values.gateways -}}
  {{- $services = append $services (merge (dict "component" "gateway" "key" $key "place" (print "gateways." $key) "port" 7071) $own) -}}
{{- end -}}
{{- range $services -}}
  {{- $parts = append $parts (mergeOverwrite (deepCopy $values.services) .) -}}
{{- end -}}

{{- range $key, $own := $values.definitions -}}
  {{- $parts = append $parts (merge (dict "component" "apply" "key" $key "place" (print "definitions." $key)) $own) -}}
{{- end -}}

{{- range $server := list "rabbitmq" "redis" "postgres" -}}
  {{- $trial := (get $values $server).trial -}}
  {{- if $trial.enabled -}}
    {{- /* The user that each of the official images has made. */ -}}
    {{- $user := dict "runAsUser" 999 "runAsGroup" 999 "fsGroup" 999 -}}
    {{- $port := get (dict "rabbitmq" 5672 "redis" 6379 "postgres" 5432) $server -}}
    {{- $parts = append $parts (merge (dict "component" $server "place" (print $server ".trial") "port" $port "isTrial" true "podSecurityContext" $user) $trial) -}}
  {{- end -}}
{{- end -}}

{{- $whole := list -}}
{{- range $parts -}}
  {{- $name := list $fullname .component .key | compact | join "-" -}}
  {{- $whole = append $whole (mergeOverwrite (deepCopy $values.pods) . (dict "name" $name "isService" (hasKey . "probes"))) -}}
{{- end -}}
{{- toJson $whole -}}
{{- end }}
