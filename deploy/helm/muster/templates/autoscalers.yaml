{{- /*
An agent's demand is its tasks that run, and those that wait only for an instance. Every coordinator reports the
same. A pod has slots for each of its agents, so each asks for demand / concurrency pods, and the most wins.
*/}}
{{- $autoscaler := .Values.autoscaler }}
{{- $service := print (include "muster.fullname" .) "-coordinator" }}
{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- with .autoscaling }}
{{- $namespace := $part.namespace | default "default" }}
{{- $minReplicas := dig "minReplicas" 1 . | int }}
---
{{- if eq $autoscaler.kind "keda" }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "muster.metadata" (list $ $part) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $part.name }} }
  minReplicaCount: {{ $minReplicas }}
  maxReplicaCount: {{ int .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      # KEDA's own name for it is longer, and might not fit.
      name: {{ $part.name }}-keda
      behavior:
        {{- toYaml $autoscaler.behavior | nindent 8 }}
  triggers:
    {{- range $agent, $concurrency := .agents }}
    {{- $series := printf "{namespace=%q,service=%q,muster_namespace=%q,agent=%q}" $.Release.Namespace $service $namespace $agent }}
    - type: prometheus
      name: {{ quote $agent }}
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote $autoscaler.prometheusUrl }}
        query: max(muster_agent_tasks_demand{{ $series }})
        threshold: {{ int $concurrency | quote }}
        # The gauge is absent while Redis can't be read. That is no reason to scale in.
        ignoreNullValues: 'false'
      {{- with $autoscaler.authentication.name }}
        authModes: {{ quote $autoscaler.authentication.modes }}
      authenticationRef: { name: {{ quote . }} }
      {{- end }}
    {{- end }}
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "muster.metadata" (list $ $part) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $part.name }} }
  minReplicas: {{ $minReplicas }}
  maxReplicas: {{ int .maxReplicas }}
  behavior:
    {{- toYaml $autoscaler.behavior | nindent 4 }}
  metrics:
    {{- range $agent, $concurrency := .agents }}
    - type: External
      external:
        metric:
          name: muster_agent_tasks_demand
          selector:
            matchLabels: { service: {{ $service }}, muster_namespace: {{ quote $namespace }}, agent: {{ quote $agent }} }
        target: { type: AverageValue, averageValue: {{ int $concurrency | quote }} }
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
