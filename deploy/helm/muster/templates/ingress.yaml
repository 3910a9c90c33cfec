{{- with .Values.ingress }}
{{- if .enabled }}
{{- $fullname := include "muster.fullname" $ }}
{{- /*
Every path but /metrics, /healthz and /readyz, which ask for no token. Some controllers take a dot only in a
path that is ImplementationSpecific.
*/}}
{{- $paths := dict
  "Exact" (list "/")
  "ImplementationSpecific" (list "/icon.svg" "/.well-known/agent-card.json")
  "Prefix" (list "/assets" "/v1" "/a2a" "/mcp") }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "muster.metadata" (list $ (dict "component" "coordinator" "name" $fullname)) | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
    - hosts: [{{ quote .host }}]
      secretName: {{ quote .tlsSecretName }}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- range $type, $ofType := $paths }}
          {{- range $ofType }}
          - path: {{ . }}
            pathType: {{ $type }}
            backend:
              service: { name: {{ $fullname }}, port: { name: http } }
          {{- end }}
          {{- end }}
{{- end }}
{{- end }}
