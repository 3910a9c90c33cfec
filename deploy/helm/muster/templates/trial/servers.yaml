{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- if .isTrial }}
{{- $both := list $ $part }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "muster.metadata" $both | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ .name }}
  selector:
    matchLabels:
      {{- include "muster.selector" $both | nindent 6 }}
  template:
    {{- include "muster.pod" $both | nindent 4 }}
      terminationGracePeriodSeconds: 60
      containers:
        - name: {{ .component }}
          image: {{ quote .image }}
          securityContext:
            {{- toYaml .securityContext | nindent 12 }}
          resources:
            {{- toYaml .resources | nindent 12 }}
          ports:
            - { name: {{ .component }}, containerPort: {{ .port }} }
          {{- include (print "muster.trial." .component) $both | nindent 10 }}
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: {{ .tmpSize }} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .storage.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .storage.size }} }
{{- end }}
{{- end }}
