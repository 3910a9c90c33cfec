{{- $volume := .Values.blobs.volume }}
{{- if not (or .Values.blobs.s3 $volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "muster.metadata" (list . (dict "component" "coordinator" "name" (print (include "muster.fullname" .) "-blobs"))) | nindent 2 }}
  annotations:
    # Runs in Redis and the archive outlive the release, and refer to these files.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ $volume.accessMode }}]
  {{- with $volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ $volume.size }} }
{{- end }}
