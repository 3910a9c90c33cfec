{{- /* Renders nothing. It refuses what values.schema.json can't, or can't explain, with every mistake at once. */}}
{{- $values := .Values }}
{{- $parts := include "muster.parts" . | fromJsonArray }}
{{- $mistakes := list }}

{{- if not $values.image.repository }}
  {{- $mistakes = append $mistakes "image.repository is not set. Build Muster's Dockerfile, push the image, and name it here." }}
{{- end }}
{{- if and (gt (int (first $parts).replicas) 1) (not $values.blobs.s3) (ne $values.blobs.volume.accessMode "ReadWriteMany") }}
  {{- $mistakes = append $mistakes "blobs must be shared by the coordinators, or each would lack the others' files. Set blobs.s3, or blobs.volume.accessMode to ReadWriteMany, or coordinator.replicas to 1." }}
{{- end }}
{{- if and $values.blobs.s3 $values.blobs.volume.existingClaim }}
  {{- $mistakes = append $mistakes "blobs has both s3 and volume.existingClaim, and the claim's files would not be found. Keep one." }}
{{- end }}
{{- if and $values.postgres.trial.enabled (not $values.postgres.enabled) }}
  {{- $mistakes = append $mistakes "postgres.trial.enabled needs postgres.enabled, or nothing would be archived." }}
{{- end }}
{{- if and $values.redis.trial.enabled (int $values.settings.MUSTER_REDIS_REPLICAS) }}
  {{- $mistakes = append $mistakes "settings.MUSTER_REDIS_REPLICAS must be 0 with redis.trial, which has no replica to wait for." }}
{{- end }}
{{- if and $values.ingress.enabled (not $values.ingress.host) }}
  {{- $mistakes = append $mistakes "ingress.host is not set." }}
{{- end }}

{{- /* Variables, by where they are given. */}}
{{- $decidedBy := dict
  "MUSTER_PORT" "nothing: the chart's ports are fixed"
  "MUSTER_SHUTDOWN_GRACE" "shutdownGrace"
  "MUSTER_BLOB_STORE" "blobs"
  "MUSTER_TLS_CA_FILE" "caBundle"
  "MUSTER_NAMESPACE" "the namespace of a gateway or of definitions"
  "MUSTER_AMQP_URL" "rabbitmq.url, or a gateway's brokerUrl"
  "MUSTER_REDIS_URL" "redis.url"
  "MUSTER_ARCHIVE_URL" "postgres.url"
  "MUSTER_TOKEN" "token"
  "MUSTER_URL" "nothing: the chart knows the coordinators' address" }}
{{- $secrets := list "MUSTER_TOKEN" "MUSTER_NAMESPACE_AMQP_URLS" "MUSTER_MANAGEMENT_URL" "MUSTER_EMBEDDINGS_KEY" "MUSTER_ENCRYPTION_KEYS" "MUSTER_EVIDENCE_KEY" "MUSTER_WEBHOOK_SECRET" "MUSTER_XAPI_AUTH" }}
{{- $variables := list }}
{{- range $name, $value := $values.settings }}
  {{- $variables = append $variables (dict "place" "settings" "name" $name "value" $value) }}
{{- end }}
{{- range $name, $_ := $values.secretSettings }}
  {{- $variables = append $variables (dict "place" "secretSettings" "name" $name) }}
{{- end }}
{{- range $part := $parts }}
  {{- range .env }}
    {{- /* An agent may be a client of the API, with a token of its own. */}}
    {{- $isAgents := and (eq $part.component "gateway") (has .name (list "MUSTER_URL" "MUSTER_TOKEN")) }}
    {{- $variables = append $variables (dict "place" (print $part.place ".env") "name" .name "value" .value "isAgents" $isAgents) }}
    {{- if and (has $part.component (list "coordinator" "watchdog")) (hasKey $values.secretSettings .name) }}
      {{- $mistakes = append $mistakes (printf "%s.env has %s, which secretSettings has too. Keep one." $part.place .name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $variables }}
  {{- /* A password in a URL counts too, unless it is a reference such as $(PASSWORD). */}}
  {{- $isSecret := or (has .name $secrets) (regexMatch "://[^/:]*:[^/$][^/]*@" (toString .value)) }}
  {{- if and (hasKey $decidedBy .name) (not .isAgents) }}
    {{- $mistakes = append $mistakes (printf "%s has %s, which is set by %s." .place .name (get $decidedBy .name)) }}
  {{- else if and .value $isSecret }}
    {{- $mistakes = append $mistakes (printf "%s has %s in plain text. Refer to a Secret, in secretSettings or by valueFrom." .place .name) }}
  {{- end }}
{{- end }}

{{- range $parts }}
  {{- /* Of a label's 63 characters, Kubernetes takes 11 for a StatefulSet's revision. Jobs and KEDA add fewer. */}}
  {{- if gt (len .name) 52 }}
    {{- $mistakes = append $mistakes (printf "%s would be named %s, which is over 52 characters. Shorten that, or set fullnameOverride." .place .name) }}
  {{- end }}
  {{- if and .key (eq (empty .path) (empty .configMap)) }}
    {{- $mistakes = append $mistakes (printf "%s needs either path, a folder in its image, or configMap." .place) }}
  {{- end }}
  {{- if and .key .image (not (or .image.tag .image.digest)) }}
    {{- $mistakes = append $mistakes (printf "%s.image needs a tag or a digest." .place) }}
  {{- end }}

  {{- if and (eq .component "gateway") (not $values.rabbitmq.trial.enabled) }}
    {{- $own := .brokerUrl | default $values.rabbitmq.url }}
    {{- if eq (include "muster.secretKeyRef" (list $ $own)) (include "muster.secretKeyRef" (list $ $values.rabbitmq.url)) }}
      {{- $mistakes = append $mistakes (printf "%s.brokerUrl must refer to a broker user of its own: the coordinator's can answer for any agent." .place) }}
    {{- end }}
  {{- end }}

  {{- $place := print .place ".autoscaling" }}
  {{- with .autoscaling }}
    {{- $minReplicas := dig "minReplicas" 1 . | int }}
    {{- if gt $minReplicas (int .maxReplicas) }}
      {{- $mistakes = append $mistakes (printf "%s.minReplicas is above its maxReplicas." $place) }}
    {{- end }}
    {{- if and (eq $values.autoscaler.kind "hpa") (eq $minReplicas 0) }}
      {{- $mistakes = append $mistakes (printf "%s.minReplicas can be 0 only where autoscaler.kind is keda." $place) }}
    {{- end }}
    {{- if and (eq $values.autoscaler.kind "keda") (not $values.autoscaler.prometheusUrl) }}
      {{- $mistakes = append $mistakes (printf "%s needs autoscaler.prometheusUrl." $place) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if $mistakes }}
  {{- fail (prepend $mistakes "The values need mending:" | join "\n  ") }}
{{- end }}
