{{/* A part that names a repository of its own inherits neither Muster's tag nor its digest. */}}
{{- define "muster.image" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
{{- with (last .).image }}{{ $image = . }}{{ end -}}
{{- if $image.digest -}}
{{ $image.repository }}@{{ $image.digest }}
{{- else -}}
{{ $image.repository }}:{{ $image.tag | default $root.Chart.AppVersion }}
{{- end -}}
{{- end }}

{{/* The folder of a gateway's agents, or of a Job's definitions. Takes the part. */}}
{{- define "muster.path" -}}
{{ .path | default "/etc/muster/agents" | quote }}
{{- end }}

{{/* A duration such as 1m30s, in whole seconds, rounded up. */}}
{{- define "muster.seconds" -}}
{{- $unitsMs := dict "d" 86400000 "h" 3600000 "m" 60000 "s" 1000 "ms" 1 -}}
{{- $totalMs := 0.0 -}}
{{- range regexFindAll "[0-9.]+[a-z]+" . -1 -}}
  {{- $totalMs = addf $totalMs (mulf (regexFind "[0-9.]+" .) (get $unitsMs (regexFind "[a-z]+" .))) -}}
{{- end -}}
{{- divf $totalMs 1000 | ceil | int64 -}}
{{- end }}

{{/* What every pod has. It ends within `spec`. */}}
{{- define "muster.pod" -}}
{{- $part := last . -}}
metadata:
  {{- /* Without the chart's version, which would restart every pod for a change that touches none. */}}
  labels:
    {{- merge (include "muster.selector" . | fromYaml) $part.labels | toYaml | nindent 4 }}
  {{- with $part.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # Otherwise a Service named muster would set MUSTER_PORT to tcp://ADDRESS:7070.
  enableServiceLinks: false
  serviceAccountName: {{ $part.serviceAccount.name | default $part.name | quote }}
  {{- if not $part.serviceAccount.name }}
  automountServiceAccountToken: false
  {{- end }}
  securityContext:
    {{- toYaml $part.podSecurityContext | nindent 4 }}
  {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $part $field }}
  {{- dict $field . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
{{- end }}

{{/* What every container of Muster's image has. */}}
{{- define "muster.container" -}}
{{- $part := last . -}}
image: {{ include "muster.image" . | quote }}
imagePullPolicy: {{ ($part.image).pullPolicy | default (first .).Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml $part.securityContext | nindent 2 }}
resources:
  {{- toYaml $part.resources | nindent 2 }}
{{- end }}

{{- define "muster.surroundings" -}}
{{- $values := (first .).Values -}}
{{- $part := last . -}}
env:
  {{- include "muster.env" . | trim | nindent 2 }}
{{- with $part.envFrom }}
envFrom:
  {{- toYaml . | nindent 2 }}
{{- end }}
volumeMounts:
  - { name: tmp, mountPath: /tmp }
  {{- if $values.caBundle.configMap }}
  - { name: ca, mountPath: /etc/muster/ca, readOnly: true }
  {{- end }}
  {{- if $part.configMap }}
  - { name: agents, mountPath: {{ include "muster.path" $part }}, readOnly: true }
  {{- end }}
  {{- if and (eq $part.component "coordinator") (not $values.blobs.s3) }}
  - { name: blobs, mountPath: /var/lib/muster/blobs }
  {{- end }}
  {{- with $part.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "muster.volumes" -}}
{{- $root := first . -}}
{{- $part := last . -}}
{{- $values := $root.Values -}}
- name: tmp
  emptyDir: { sizeLimit: {{ $part.tmpSize }} }
{{- with $values.caBundle.configMap }}
- name: ca
  configMap:
    name: {{ quote . }}
    items: [{ key: {{ quote $values.caBundle.key }}, path: ca.crt }]
{{- end }}
{{- with $part.configMap }}
- name: agents
  configMap: { name: {{ quote . }} }
{{- end }}
{{- if and (eq $part.component "coordinator") (not $values.blobs.s3) }}
- name: blobs
  persistentVolumeClaim:
    claimName: {{ $values.blobs.volume.existingClaim | default (print (include "muster.fullname" $root) "-blobs") | quote }}
{{- end }}
{{- with $part.volumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
