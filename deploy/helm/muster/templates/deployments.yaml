{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- if .isService }}
{{- $both := list $ $part }}
{{- $isCoordinator := eq .component "coordinator" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "muster.metadata" $both | nindent 2 }}
spec:
  {{- if not .autoscaling }}
  replicas: {{ int .replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    {{- if and $isCoordinator (not $.Values.blobs.s3) (ne $.Values.blobs.volume.accessMode "ReadWriteMany") }}
    # A second pod might wait for ever for the volume that the first one holds.
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
    {{- else }}
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels:
      {{- include "muster.selector" $both | nindent 6 }}
  template:
    {{- include "muster.pod" $both | nindent 4 }}
      {{- /* A service exits at most 5 s after its grace. Another 5 s are to spare. */}}
      {{- $preStopSeconds := ternary 5 0 $isCoordinator }}
      terminationGracePeriodSeconds: {{ add $preStopSeconds (include "muster.seconds" .shutdownGrace) 10 }}
      {{- if eq .component "gateway" }}
      # The pod's own first process then reaps the orphans that hosted commands leave, which Node would not.
      shareProcessNamespace: true
      {{- end }}
      {{- with .spreadOver }}
      topologySpreadConstraints:
        {{- range . }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "muster.selector" $both | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ .component }}
          args: [{{ .component }}{{ if .key }}, {{ include "muster.path" . }}{{ end }}]
          {{- include "muster.container" $both | nindent 10 }}
          {{- include "muster.surroundings" $both | nindent 10 }}
          ports:
            - { name: http, containerPort: {{ .port }} }
          {{- range $kind, $probe := .probes }}
          {{ $kind }}Probe:
            httpGet: { path: {{ $probe.path }}, port: http }
            {{- omit $probe "path" | toYaml | nindent 12 }}
          {{- end }}
          {{- if $preStopSeconds }}
          # Calls still arrive until every proxy has heard that the pod is leaving.
          lifecycle:
            preStop:
              sleep: { seconds: {{ $preStopSeconds }} }
          {{- end }}
      volumes:
        {{- include "muster.volumes" $both | nindent 8 }}
{{- end }}
{{- end }}
