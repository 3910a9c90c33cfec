{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- if (.disruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "muster.metadata" (list $ $part) | nindent 2 }}
spec:
  maxUnavailable: {{ .disruptionBudget.maxUnavailable }}
  # No pod is ready while the broker is down, and that must not stop a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "muster.selector" (list $ $part) | nindent 6 }}
{{- end }}
{{- end }}
