{{- /*
These are no hooks. A gateway is ready only once its agents have been applied, and with --wait a hook would run
only once the gateways are ready.
*/}}
{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- if eq .component "apply" }}
{{- $both := list $ $part }}
{{- $pod := include "muster.applyPod" $both }}
{{- /* A Job can't be changed, so each revision has its own. Where the revision is always 1, each change has. */}}
{{- $name := printf "%s-%s" .name (print $.Release.Revision $pod | sha256sum | trunc 6) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "muster.metadata" (list $ (merge (dict "name" $name) $part)) | nindent 2 }}
spec:
  # Its definitions may name those of another Job, which has yet to run.
  backoffLimit: 4
  activeDeadlineSeconds: 1800
  template:
    {{- $pod | nindent 4 }}
{{- end }}
{{- end }}

{{- define "muster.applyPod" -}}
{{- $root := first . -}}
{{- $part := last . -}}
{{ include "muster.pod" . }}
  restartPolicy: Never
  initContainers:
    - name: await-coordinator
      {{- include "muster.container" (list $root (omit $part "image")) | nindent 6 }}
      command:
        - node
        - --input-type=module
        - --eval
        - |
          const ask = () => fetch(process.argv[1], { signal: AbortSignal.timeout(5000) });
          while (!(await ask().then(({ ok }) => ok, () => false))) await new Promise((go) => setTimeout(go, 1000));
        - {{ include "muster.internalUrl" $root }}/readyz
  containers:
    - name: apply
      args:
        - apply
        {{- if $part.agents }}
        - --agents
        {{- end }}
        - --reason
        - Helm release {{ $root.Release.Name }}
        - {{ include "muster.path" $part }}
      {{- include "muster.container" . | nindent 6 }}
      {{- include "muster.surroundings" . | nindent 6 }}
  volumes:
    {{- include "muster.volumes" . | nindent 4 }}
{{- end }}
