{{/* Takes the root and a reference. */}}
{{- define "muster.secretKeyRef" -}}
{{- $reference := last . -}}
{{- dict "name" ($reference.name | default (first .).Values.secretName) "key" $reference.key | toJson -}}
{{- end }}

{{/* Takes the root, a variable's name and a reference. */}}
{{- define "muster.secretVariable" }}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: {{ include "muster.secretKeyRef" . }}
{{- end }}

{{/* Takes the root and a server's name. Kubernetes puts a trial's password in its URL as the pod starts. */}}
{{- define "muster.serverUrl" -}}
{{- $root := first . -}}
{{- $server := last . -}}
{{- $values := get $root.Values $server -}}
{{- $variable := get (dict "rabbitmq" "MUSTER_AMQP_URL" "redis" "MUSTER_REDIS_URL" "postgres" "MUSTER_ARCHIVE_URL") $server -}}
{{- if $values.trial.enabled }}
{{- $password := printf "TRIAL_%s_PASSWORD" (upper $server) }}
{{- $form := get (dict "rabbitmq" "amqp://muster:$(%s)@%s:5672" "redis" "redis://:$(%s)@%s:6379" "postgres" "postgres://muster:$(%s)@%s:5432/muster") $server }}
{{- include "muster.secretVariable" (list $root $password $values.trial.password) }}
- name: {{ $variable }}
  value: {{ printf $form $password (printf "%s-%s" (include "muster.fullname" $root) $server) }}
{{- else }}
{{- include "muster.secretVariable" (list $root $variable $values.url) }}
{{- end }}
{{- end }}

{{- define "muster.secretEnv" -}}
{{- $root := first . -}}
{{- $part := last . -}}
{{- $values := $root.Values -}}
{{- if has $part.component (list "coordinator" "apply") }}
  {{- include "muster.secretVariable" (list $root "MUSTER_TOKEN" ($part.token | default $values.token)) }}
{{- end }}
{{- if $part.brokerUrl }}
  {{- include "muster.secretVariable" (list $root "MUSTER_AMQP_URL" $part.brokerUrl) }}
{{- else if $part.isService }}
  {{- include "muster.serverUrl" (list $root "rabbitmq") }}
{{- end }}
{{- if has $part.component (list "coordinator" "watchdog") }}
  {{- include "muster.serverUrl" (list $root "redis") }}
  {{- if $values.postgres.enabled }}
    {{- include "muster.serverUrl" (list $root "postgres") }}
  {{- end }}
  {{- range $name, $reference := $values.secretSettings }}
    {{- include "muster.secretVariable" (list $root $name $reference) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The variables that `settings` or a part's `env` may override. */}}
{{- define "muster.defaultSettings" -}}
{{- $root := first . -}}
{{- $part := last . -}}
{{- if $part.isService }}
MUSTER_HOST: 0.0.0.0
{{- end }}
{{- if eq $part.component "coordinator" }}
{{- $ingress := $root.Values.ingress }}
MUSTER_PUBLIC_URL: {{ ternary (print "https://" $ingress.host) (include "muster.internalUrl" $root) $ingress.enabled }}
MUSTER_INTERNAL_URL: {{ include "muster.internalUrl" $root }}
{{- else if eq $part.component "gateway" }}
{{- /* So that a rollout is not taken for drift. */}}
{{- $version := include "muster.image" . | splitList ":" | last }}
MUSTER_BUILD: {{ list $version $part.configMap | compact | join "+" | trunc -128 | quote }}
{{- end }}
{{- end }}

{{/* The variables that other values decide. checks.yaml keeps them out of `settings` and `env`. */}}
{{- define "muster.fixedSettings" -}}
{{- $root := first . -}}
{{- $part := last . -}}
{{- if $part.isService }}
MUSTER_PORT: {{ $part.port }}
MUSTER_SHUTDOWN_GRACE: {{ $part.shutdownGrace }}
{{- else }}
MUSTER_URL: {{ include "muster.internalUrl" $root }}
{{- end }}
{{- if $part.key }}
MUSTER_NAMESPACE: {{ $part.namespace | default "default" | quote }}
{{- end }}
{{- if eq $part.component "coordinator" }}
MUSTER_BLOB_STORE: {{ $root.Values.blobs.s3 | default "/var/lib/muster/blobs" | quote }}
{{- end }}
{{- if $root.Values.caBundle.configMap }}
MUSTER_TLS_CA_FILE: /etc/muster/ca/ca.crt
{{- end }}
{{- end }}

{{- define "muster.env" -}}
{{- $part := last . -}}
{{- $settings := mergeOverwrite (include "muster.defaultSettings" . | fromYaml) (first .).Values.settings (include "muster.fixedSettings" . | fromYaml) -}}
{{- $secrets := include "muster.secretEnv" . -}}
{{- range concat (fromYamlArray $secrets) ($part.env | default list) }}
  {{- $settings = omit $settings .name }}
{{- end }}
{{- $secrets }}
{{- range $name, $value := $settings }}
- name: {{ $name }}
  {{- /* As JSON, a million doesn't become 1e+06. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- with $part.env }}
{{ toYaml . }}
{{- end }}
{{- end }}
