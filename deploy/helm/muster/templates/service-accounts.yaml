{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- if not .serviceAccount.name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "muster.metadata" (list $ $part) | nindent 2 }}
  {{- with .serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
{{- end }}
